import math
from itertools import islice, repeat

import pytest
import torch
from torch.testing import assert_close

from hf_ssn.data_scripts.triples import order_triples
from hf_ssn.modeling.modeling_ssn import encode_pairs
from hf_ssn.modeling.order import coherence, order_loss
from hf_ssn.modeling.scorer import Scorer

DIALOGUE = [
    "Hello.",
    "Hi, what can I get you?",
    "A tea, please.",
    "Small or large?",
    "Large.",
    "Here you are.",
    "Thanks.",
]


def test_order_loss_is_the_full_binary_cross_entropy():
    logits = torch.tensor([0.8, 0.4]).logit()
    assert order_loss(logits, torch.tensor([1, 0])).item() == pytest.approx(-(math.log(0.8) + math.log(0.6)) / 2)


def test_coherence_is_the_mean_probability():
    assert_close(coherence(torch.tensor([[0.9, 0.5], [0.1, 0.2]]).logit()), torch.tensor([0.7, 0.15]))


def test_shared_encoding_equals_nine_encodings_a_sample(ssn, tokenizer):
    dialogues = [DIALOGUE, DIALOGUE[2:]]
    dialogue_index, triples, _ = order_triples(dialogues, "strict", 21, samples=1)

    def pair(dialogue, end):
        if end < 0:
            return ssn.padding_pairs[end + 3]
        first = tokenizer(dialogue[end - 1]).input_ids if end else [tokenizer.pad_token_id, tokenizer.eos_token_id]
        embedded = ssn.get_input_embeddings()(torch.tensor(first + tokenizer(dialogue[end]).input_ids))
        return ssn.pair_encoder.lstm(embedded)[1][0].flatten()

    def triple(dialogue, ends):
        return ssn.reasoning(torch.stack([pair(dialogue, end) for end in ends]))[0].max(dim=0).values

    plain = [
        ssn.mlp(torch.cat([triple(dialogues[owner], ends) for ends in sample]))
        for owner, sample in zip(dialogue_index.tolist(), triples.tolist(), strict=True)
    ]
    both = ssn(**encode_pairs(tokenizer, ssn.config, dialogues, dialogue_index, triples)).logits, torch.cat(plain)
    assert_close(*both)
    assert_close(*(torch.autograd.grad(logits.square().sum(), list(ssn.parameters())) for logits in both))


def test_each_distinct_pair_is_encoded_once_a_batch(ssn, tokenizer):
    rows = []
    ssn.pair_encoder.register_forward_hook(lambda module, inputs, output: rows.append(len(output[0])))
    Scorer(ssn, tokenizer).score_turns([DIALOGUE, DIALOGUE])
    assert rows == [len(DIALOGUE)]


def test_a_score_is_the_same_alone_in_a_batch_and_as_a_turn(ssn, tokenizer):
    alone = Scorer(ssn, tokenizer).score_replies([DIALOGUE[:6]])[0]
    assert alone != 0.5
    batch = [DIALOGUE[::-1] * 3, DIALOGUE[:6], ["word " * 200] * 4, ["Hello."]]
    assert Scorer(ssn, tokenizer).score_replies(batch)[1] == pytest.approx(alone, abs=1e-6)
    assert Scorer(ssn, tokenizer).score_turns([DIALOGUE])[0][5] == pytest.approx(alone, abs=1e-6)


@pytest.mark.parametrize("sampling", ["strict", "paper"])
def test_without_a_real_pair_in_the_history_there_is_no_score(make_ssn, tokenizer, sampling):
    scores, nothing = Scorer(make_ssn(sampling=sampling), tokenizer).score_turns([DIALOGUE[:4], []])
    assert (scores[:3], nothing) == ([None] * 3, [])
    assert 0 < scores[3] < 1


def test_a_long_history_scores_as_its_newest_part(ssn, tokenizer):
    dialogue = [f"Turn {number}." for number in range(61)]
    whole, newest, other_reply = Scorer(ssn, tokenizer).score_replies(
        [dialogue, dialogue[-22:], [*dialogue[:-1], "No."]]
    )
    assert whole == pytest.approx(newest, abs=1e-6)
    assert whole != pytest.approx(other_reply, abs=1e-6)


def test_the_word_loss_guesses_hidden_tokens_and_only_in_training(make_ssn, tokenizer):
    ssn = make_ssn(word_loss_weight=0.5, token_dropout=0.999999)
    dialogue_index, triples, labels = order_triples([DIALOGUE], "strict", 21, samples=1)
    inputs = encode_pairs(tokenizer, ssn.config, [DIALOGUE], dialogue_index, triples)
    output = ssn(**inputs, labels=labels)
    assert_close(output.loss, order_loss(output.logits, labels))

    for weight in ssn.word_guesser.projection.parameters():
        weight.data.zero_()  # Every guess is now the bias alone.
    output = ssn.train()(**inputs, labels=labels)
    real_tokens = inputs["input_ids"][inputs["attention_mask"] == 1]
    word_loss = -ssn.word_guesser.token_bias.log_softmax(dim=0)[real_tokens].mean()
    assert_close(output.loss, order_loss(output.logits, labels) + 0.5 * word_loss)


def test_scores_stream_from_an_endless_source(ssn, tokenizer):
    *_, last = islice(Scorer(ssn, tokenizer).stream(repeat(DIALOGUE)), 200)
    assert [verdict.parts.get("score") for verdict in last] == pytest.approx(
        Scorer(ssn, tokenizer).score_turns([DIALOGUE])[0], abs=1e-6
    )
    assert list(Scorer(ssn, tokenizer).stream([])) == []
