import pytest
from torch.testing import assert_close

from hf_ssn.data_scripts.examples import ActExamples
from hf_ssn.data_scripts.triples import order_triples
from hf_ssn.modeling.modeling_ssn import encode_pairs
from hf_ssn.training import token_store
from hf_ssn.training.collators import ExampleCollator
from hf_ssn.training.gan.policies.base import TokenizedExamples
from hf_ssn.training.ssn_trainer import TokenizedWindows


@pytest.fixture(autouse=True)
def several_calls(monkeypatch):
    monkeypatch.setattr(token_store, "TEXTS_PER_CALL", 7)


@pytest.mark.parametrize("limit", [16, 100])
def test_stored_tokens_give_the_examples_that_tokenizing_does(make_generator, tokenizer, data, limit):
    collate = ExampleCollator(tokenizer, make_generator(max_context_tokens=limit, max_utterance_tokens=12).config)
    dialogues = data["train"].select([5, 2, 9])
    rows = list(TokenizedExamples(ActExamples(dialogues, 3), dialogues, tokenizer, limit))
    stored, fresh = collate(rows), collate([(example, {}) for example, _ in rows])
    assert stored.pop("prompts") == fresh.pop("prompts")
    assert_close(stored, fresh)
    assert {example.reply in known for example, known in rows} == ({True, False} if limit == 16 else {True})


def test_stored_tokens_give_the_pairs_that_tokenizing_does(make_ssn, tokenizer, data):
    config = make_ssn(max_utterance_tokens=16).config
    row = TokenizedWindows(data["train"].select([5, 2, 9]), tokenizer, config)[2]
    assert 0 < len(row.known) < len(row.utterances)
    arguments = tokenizer, config, [row.utterances], *order_triples([row.utterances], "strict", 21, samples=1)[:2]
    assert_close(encode_pairs(*arguments, known=row.known), encode_pairs(*arguments))
