from copy import deepcopy

import pytest
import torch
from torch.testing import assert_close
from transformers import BertConfig, BertModel

from hf_ssn.modeling import kernels, packed_bert
from hf_ssn.modeling.encoding import pad
from hf_ssn.modeling.utterance_encoder import encode_utterances, hidden_states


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


@pytest.fixture
def rounding(monkeypatch):
    """A model whose products are in bfloat16 on any processor, and its texts by falling length."""
    monkeypatch.setattr(packed_bert, "rounding_pays", lambda weight: True)
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 128}
    texts = [torch.randint(50, (length,)).tolist() for length in range(60, 0, -1)]
    with torch.no_grad():
        yield BertModel(BertConfig(vocab_size=50, initializer_range=0.1, **sizes)).eval(), texts


def states_of(model, texts, may_round=True):
    return torch.cat([states[mask.bool()] for states, mask in hidden_states(model, *pad(texts, 0), may_round)])


def test_rounded_states_are_near_the_exact_ones_and_the_same_in_any_batch(rounding):
    model, texts = rounding
    together = states_of(model, texts)
    assert 1e-5 < (together - states_of(model, texts, may_round=False)).abs().mean() < 1e-2
    assert torch.equal(together, torch.cat([states_of(model, [text]) for text in texts]))


@pytest.mark.parametrize(
    "change",
    [
        lambda dense: dense.weight[0, 1:].add_(1),
        lambda dense: dense.weight.data[:, -1].zero_(),
        lambda dense: dense.weight.data[7].zero_(),
        lambda dense: setattr(dense, "bias", torch.nn.Parameter(torch.randn(64))),
    ],
)
def test_weights_are_laid_out_once_and_again_when_they_change(rounding, change):
    model, texts = rounding
    before, layers = states_of(model, texts[:2]), packed_bert._layers(model, torch.bfloat16)
    assert packed_bert._layers(model, torch.bfloat16) is layers
    change(model.encoder.layer[1].output.dense)
    assert not torch.equal(after := states_of(model, texts[:2]), before)
    assert torch.equal(after, states_of(deepcopy(model), texts[:2]))
