import pytest
import torch
from torch.testing import assert_close

from hf_ssn.modeling.layers import LabelEmbedding, no_dropout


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
