import pytest
import torch
from torch.testing import assert_close

from hf_ssn.modeling import kernels
from hf_ssn.training.gan.policies.recurrent import Decoder, by_race, draw_tokens


@pytest.mark.parametrize("size", [5, 64, 128, 150])
@pytest.mark.parametrize("draw", [draw_tokens, lambda logits: by_race(logits.softmax(dim=1))], ids=["CPU", "GPU"])
def test_tokens_are_drawn_by_their_probability(size, draw):
    logits = torch.randn(size).index_fill(0, torch.tensor([0, size - 2]), -torch.inf)
    shares = draw(logits.repeat(100_000, 1)).bincount(minlength=size) / 100_000
    assert_close(shares, logits.softmax(dim=0), rtol=0.03, atol=0.002)
    assert shares[0] == shares[-2] == 0


@pytest.mark.parametrize("changes", [{}, {"tie_word_embeddings": False}, {"context_encoder": "attention"}])
@torch.no_grad()
def test_the_decoder_equals_the_models_forward_pass(make_generator, monkeypatch, changes):
    monkeypatch.setattr(kernels, "MIN_REUSED_WEIGHTS", 0)
    generator, ids = make_generator(**changes), torch.randint(300, (4, 3))
    encoded = generator.encoder(torch.randint(300, (4, 6)))
    decoder, state = Decoder(generator), generator.initial_state(encoded[0], None, None)
    for tokens in ids.unbind(dim=1):
        state = decoder.advance(state, tokens)
    assert_close(decoder.logits(state), generator(encoder_outputs=encoded, decoder_input_ids=ids).logits[:, -1])
