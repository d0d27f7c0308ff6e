import pytest
import torch
from torch import nn
from torch.testing import assert_close

from hf_ssn.modeling import kernels
from hf_ssn.modeling.packing import Packing, run_on_cpu, run_stock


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
