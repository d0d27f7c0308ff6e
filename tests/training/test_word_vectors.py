import torch
from torch.testing import assert_close

from hf_ssn.training.word_vectors import WINDOW, positive_pmi, principal_components, word_vectors


def test_positive_pmi_equals_a_plain_count():
    ids, counts = torch.randint(0, 12, (60,)), torch.zeros(12, 12)
    for first in range(60):
        for second in range(60):
            if 0 < abs(first - second) <= WINDOW:
                counts[ids[first], ids[second]] += 1 / abs(first - second)
    totals = counts.sum(dim=1)
    expected = (counts / totals[:, None] / (totals**0.75 / (totals**0.75).sum())).log().clamp(min=0).nan_to_num()
    assert_close(positive_pmi(ids, 12).to_dense(), expected)


def test_words_that_are_used_alike_get_like_vectors(tokenizer, texts):
    vectors = word_vectors(tokenizer, texts, 32)
    saturday, sunday, please = (vectors[tokenizer(word).input_ids[0]] for word in ("Saturday", "Sunday", "please"))
    assert saturday @ sunday > 2 * abs(saturday @ please)


def test_a_tiny_text_still_gives_finite_vectors_of_any_size(tokenizer):
    vectors = word_vectors(tokenizer, ["Hi."], 1000)
    assert vectors.shape == (len(tokenizer), 1000)
    assert vectors.isfinite().all()


def test_principal_components_keep_distances_at_any_width_that_holds_them():
    vectors = torch.randn(20, 3) @ torch.randn(3, 8) + 5
    for size in (3, 12):
        reduced = principal_components(vectors, size)
        assert reduced.shape == (20, size)
        assert_close(reduced.diff(dim=0).norm(dim=1).log().diff(), vectors.diff(dim=0).norm(dim=1).log().diff())
