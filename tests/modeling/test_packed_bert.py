import pytest
import torch
from torch.testing import assert_close
from transformers import BertConfig, BertModel

from hf_ssn.modeling import kernels, packed_bert
from hf_ssn.modeling.encoding import pad
from hf_ssn.modeling.utterance_encoder import encode_utterances


@pytest.mark.parametrize("fewest_weights", [1, 10**9], ids=["oneDNN", "plain"])
def test_packed_texts_get_the_vectors_of_the_models_own_pass(monkeypatch, fewest_weights):
    monkeypatch.setattr(kernels, "MIN_REUSED_WEIGHTS", fewest_weights)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}
    model = BertModel(BertConfig(vocab_size=50, initializer_range=0.3, **sizes)).eval()
    ids, mask = pad([torch.randint(50, (length,)).tolist() for length in torch.randint(1, 30, (150,))], 0)
    assert not packed_bert.can_pack(model, mask)
    expected = encode_utterances(model, ids, mask)
    with torch.no_grad():
        assert packed_bert.can_pack(model, mask)
        assert_close(encode_utterances(model, ids, mask), expected)
        model.encoder.layer[0].output.dense = torch.nn.Identity()  # As an adapter or a quantiser would replace it.
        assert not packed_bert.can_pack(model, mask)
