"""The benchmark at a tiny size: that it runs, and that its two sides compute the same things. Nothing is timed."""

from collections import Counter

import pytest
import torch
from torch.testing import assert_close

from benchmarks.speed import against_baseline
from hf_ssn.modeling.encoding import encode_replies
from hf_ssn.recipes.launch import RECIPES
from hf_ssn.recipes.settings import apply, defaults
from hf_ssn.training.gan.updates import DialogueGAN


@pytest.fixture
def contest(data, tmp_path):
    settings = defaults(RECIPES["ssn"], "demo") | defaults(RECIPES["acts"], "demo")
    changes = {"tie_word_embeddings": False, "max_utterance_tokens": 6, "embedding_size": 8, "decoder_hidden_size": 16}
    apply(settings, RECIPES["acts"].sections, changes | {"vocab_size": 300, "max_context_tokens": 20})
    return against_baseline.Contest(data["train"], settings, "cpu", tmp_path, warm_steps=1)


def test_the_table_has_every_ratio_of_the_clocks(contest, read_table):
    results = against_baseline.measure(contest, rounds=1, peak_size=64)
    rows = read_table(against_baseline.markdown(results), "Ratios")
    shown = {name.strip("`"): float(row["Value"]) for name, row in rows.items()}
    assert shown == pytest.approx(against_baseline.ratios(contest.clocks), abs=1e-3, rel=1e-5)
    assert results["reply_tokens"]["people"] > 5


def test_an_adversarial_epoch_gives_every_example_to_both_updates(contest, monkeypatch):
    batches, forward = Counter(), DialogueGAN.forward

    def counted(gan, update, batch):
        batches[update.__name__, len(batch["prompts"])] += 1
        return forward(gan, update, batch)

    monkeypatch.setattr(DialogueGAN, "forward", counted)
    contest.gan_epoch(size=20, batch_size=8)
    assert batches == {("generator_update", 8): 3, ("reward_update", 8): 3}


def test_the_baseline_computes_what_the_product_does(contest):
    # One example a batch: the baseline's BiGRU reads padding, of which a sorted batch has little.
    batch, plain = contest.collate(contest.scattered(1)), contest.plain
    flat = contest.likelihood_runs["flat"].trainer.model.eval()
    assert_close(
        plain.generator.likelihood_loss(plain.generator.eval().encode(batch), batch["labels"]), flat(**batch).loss
    )

    batch = contest.collate(contest.scattered(2))
    ids, mask = encode_replies(contest.tokenizer, flat.config, ["No.", "A large tea, please."])
    output = contest.discriminator.eval()(
        ids, mask, batch["input_ids"], batch["attention_mask"], None, batch["act_ids"]
    )
    human, acts, tokens = plain.discriminator.eval()(batch, ids, mask)
    assert_close([human, acts, tokens * mask], [output.logits, output.act_logits, output.token_logits])

    pairs = torch.randint(3, 300, (9, 5))
    logits = contest.ssn(pairs, torch.ones_like(pairs), torch.arange(9).view(1, 3, 3)).logits
    assert_close(contest.plain_ssn(pairs, torch.full((9,), 5), torch.arange(9).view(1, 1, 3, 3)), logits.sigmoid())


def test_the_baselines_quick_completions_are_the_textbooks(contest):
    batch, generator = contest.collate(contest.scattered(4)), contest.plain.generator.eval()
    generator.head.weight.data *= 1e5  # So that every draw is the likeliest token.
    ids, mask = generator.sample(state := generator.encode(batch))
    assert_close((ids, mask), generator.complete_naively(state, ids[:, :0]))
    contest.plain.discriminator.eval()
    prefixes = torch.randint(3, 300, (4, 3))
    real = torch.ones_like(prefixes).bool()
    assert_close(
        contest.plain.rollout(batch, state, prefixes, real),
        contest.plain.textbook_rollout(batch, state, prefixes)[real],
    )
