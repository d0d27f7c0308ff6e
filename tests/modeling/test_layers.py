import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.testing import assert_close

from hf_ssn.modeling.layers import Bidirectional, LabelEmbedding, final_states, no_dropout


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_bidirectional_equals_the_stock_layer_on_a_packed_sequence(kind):
    layer, stock = Bidirectional(kind, 3, 4), kind(3, 4, batch_first=True, bidirectional=True)
    reverse = {f"{name}_reverse": weight for name, weight in layer.backward.state_dict().items()}
    stock.load_state_dict(layer.onward.state_dict() | reverse)
    inputs, lengths = torch.randn(3, 6, 3), torch.tensor([2, 6, 1])

    packed, final = stock(pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False))
    final = final[0] if kind is nn.LSTM else final
    mask = torch.arange(6) < lengths[:, None]
    assert_close(layer(inputs, lengths)[mask], pad_packed_sequence(packed, batch_first=True)[0][mask])
    assert_close(final_states(layer(inputs, lengths), lengths), torch.cat([final[0], final[1]], dim=-1))


def test_training_shows_the_model_unknown_labels():
    embedding = LabelEmbedding(3, 2, dropout=0.25)
    labels = torch.tensor([[0, 2]]).expand(2000, -1)
    unknown = embedding(torch.tensor([[-1, -1]]), 1)
    assert_close(unknown, embedding(None, 1))
    assert (embedding(labels, 2000) == unknown).all(dim=1).float().mean() == pytest.approx(0.25, abs=0.04)
    assert not (embedding.eval()(labels, 2000) == unknown).any()


def test_no_dropout_leaves_recurrent_layers_in_training_mode(generator):
    with no_dropout(generator.train()):
        assert generator.decoder.training
        assert not generator.dropout.training
    assert generator.dropout.training
