import pytest
import torch

from hf_ssn import train_tokenizer
from hf_ssn.training.vector_file import copy_vectors

VECTORS = "3 2\nTea 1 2\ntea 3 4\nmilk 5 6\n. . . 7 8\n"


@pytest.fixture(params=[True, False], ids=["words", "bytes"])
def tokenizer(request):
    return train_tokenizer([["Tea or tea with Milk and steam", str(n)] for n in range(5)], word_level=request.param)


def test_a_word_takes_its_own_vector_or_its_lowercase_form_s(tokenizer, write):
    embeddings = torch.nn.Embedding(len(tokenizer), 2)
    before = embeddings.weight.clone()
    copy_vectors(str(write("glove.zip", {"2d.txt": VECTORS, "3d.txt": "tea 1 1 1"})), tokenizer, embeddings)
    assert embeddings(torch.tensor(tokenizer("Tea tea Milk")["input_ids"][:3])).tolist() == [[1, 2], [3, 4], [5, 6]]
    assert (embeddings.weight != before).any(dim=1).sum() == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("tea 1 2 3", "3 wide, and the embeddings 2. Pass --embedding-size"),
        ("jam 1 2\ntea 1", "line 2: expected a word and then 2 numbers"),
        ("jam 1 2\ntea 1 nan", "line 2: expected a word and then 2 numbers"),
        ("jam 1 2", "none of the training text's words"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(tokenizer, write, content, message):
    with pytest.raises(ValueError, match=message):
        copy_vectors(str(write("glove.txt", content)), tokenizer, torch.nn.Embedding(len(tokenizer), 2))
