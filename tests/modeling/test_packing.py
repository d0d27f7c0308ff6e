import pytest
import torch
from torch import nn
from torch.testing import assert_close

from hf_ssn.modeling import kernels
from hf_ssn.modeling.packing import Packing, run_on_cpu, run_on_tokens, run_stock


@pytest.mark.parametrize("run", [run_on_cpu, run_stock])
@pytest.mark.parametrize("lengths", [[2, 6, 1, 6], [1], [3, 3]])
@pytest.mark.parametrize(("kind", "both_ways"), [(nn.GRU, False), (nn.GRU, True), (nn.LSTM, True)])
def test_states_and_gradients_equal_the_stock_layer_on_one_sequence_at_a_time(
    monkeypatch, run, lengths, kind, both_ways
):
    monkeypatch.setattr(kernels, "MIN_REUSED_WEIGHTS", 0)
    layer, stream = kind(3, 4, bidirectional=both_ways), torch.randn(sum(lengths), 3, requires_grad=True)
    first = None if both_ways else torch.randn(len(lengths), 4, requires_grad=True)
    packing = Packing(torch.tensor(lengths))
    fast = run(layer, stream[packing.places], packing, first)

    outputs = [layer(part, None if both_ways else first[[row]]) for row, part in enumerate(stream.split(lengths))]
    plain = torch.cat([states for states, _ in outputs])[packing.places]
    assert_close(fast, plain)
    if both_ways:
        finals = [final[0] if kind is nn.LSTM else final for _, final in outputs]
        assert_close(packing.final_states(fast), torch.stack(finals).flatten(1))
    sources, grad = [stream, *layer.parameters(), *([] if both_ways else [first])], torch.randn_like(plain)
    assert_close(*(torch.autograd.grad(states, sources, grad) for states in (fast, plain)))


def test_each_distinct_token_is_multiplied_once_to_the_same_effect():
    layer, embeddings, ids = nn.GRU(3, 4, bidirectional=True), nn.Embedding(5, 3), torch.randint(5, (15,))
    packing = Packing(torch.tensor([2, 6, 1, 6]))
    both = run_on_tokens(layer, embeddings, ids, packing), run_stock(layer, embeddings(ids), packing, None)
    assert_close(*both)
    sources, grad = [embeddings.weight, *layer.parameters()], torch.randn(15, 8)
    assert_close(*(torch.autograd.grad(states, sources, grad) for states in both))


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_under_autocast_the_states_stay_float32_and_near_the_exact_ones(monkeypatch, kind):
    monkeypatch.setattr(kernels, "MIN_REUSED_WEIGHTS", 0)
    layer, inputs, packing = kind(3, 4, bidirectional=True), torch.randn(15, 3), Packing(torch.tensor([2, 6, 1, 6]))
    with torch.autocast("cpu", torch.bfloat16):
        rounded = run_on_cpu(layer, inputs, packing, None)
    both, grad = (rounded, run_stock(layer, inputs, packing, None)), torch.randn(15, 8)
    assert_close(*both, rtol=0, atol=0.02)
    assert_close(*(torch.autograd.grad(states, [*layer.parameters()], grad) for states in both), rtol=0.03, atol=0.05)
