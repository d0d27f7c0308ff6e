"""The SSN with a pretrained encoder."""

import math

import pytest
import torch
import transformers
from torch.nn import functional as F
from torch.testing import assert_close
from transformers import pipeline

from hf_ssn.data_scripts.triples import order_triples
from hf_ssn.modeling import utterance_encoder
from hf_ssn.modeling.encoding import pad
from hf_ssn.modeling.modeling_matcher import matching_losses
from hf_ssn.modeling.scorer import Scorer
from hf_ssn.modeling.utterance_encoder import utterance_tokens

DIALOGUE = [
    "Good morning.",
    "Hello, what can I get you today?",
    "A tea, please.",
    "Small or large?",
    "Large.",
    "",
    "Hm.",
]
TINY = {"vocab_size": 700, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
BACKBONES = {
    "bert": TINY | {"intermediate_size": 8},
    "gpt2": TINY | {"bos_token_id": 1, "eos_token_id": 2},
    "t5": TINY | {"d_ff": 8, "d_kv": 8},
}


@pytest.mark.parametrize("kind", BACKBONES)
def test_any_backbone_scores_alike_in_any_batch_and_after_saving(make_scorer, tokenizer, tmp_path, kind):
    model = make_scorer(transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **BACKBONES[kind])))
    [together] = Scorer(model, tokenizer).score_turns([DIALOGUE])
    alone = [Scorer(model, tokenizer).score_replies([DIALOGUE[: turn + 1]])[0] for turn in range(len(DIALOGUE))]
    assert together == pytest.approx(alone, abs=1e-5)
    assert (together[0], *together[5:]) == (None, 0, None)
    assert len(set(together[1:5])) == 4
    model.save_pretrained(tmp_path)
    assert Scorer(transformers.AutoModel.from_pretrained(tmp_path), tokenizer).score_turns([DIALOGUE]) == [together]


def test_the_encoder_keeps_its_pretrained_weights(scorer, encoder_folder):
    assert_close(scorer.backbone.state_dict(), transformers.AutoModel.from_pretrained(encoder_folder).state_dict())


def test_length_groups_give_the_plain_mean(scorer, tokenizer, monkeypatch):
    monkeypatch.setattr(utterance_encoder, "TOKENS_PER_CALL", (12, 12))
    rows = utterance_tokens(tokenizer, DIALOGUE, 48)
    plain = torch.cat([scorer.backbone(torch.tensor([ids])).last_hidden_state.mean(dim=1) for ids in rows])
    assert_close(utterance_encoder.encode_utterances(scorer.backbone, *pad(rows, 0)), F.normalize(plain))


def test_a_long_text_keeps_both_ends(tokenizer):
    [ids] = utterance_tokens(tokenizer, ["Yes. " + "more " * 5000 + "please?"], 12)
    text = tokenizer.decode(list(ids))
    assert (len(ids), text[:4], text[-11:]) == (12, "Yes.", "please?</s>")


def test_matching_one_reply_equals_matching_all(scorer):
    vectors, replies = F.normalize(torch.randn(6, 32)), torch.tensor([5, 0])
    contexts = torch.tensor([[4, 3, 2, 1, 0], [2, -1, -1, -1, -1]])
    assert_close(scorer.matcher(vectors, contexts, replies), scorer.matcher(vectors, contexts)[[0, 1], replies])


def test_the_matching_loss_by_hand():
    logits = torch.tensor([[math.log(3), 0.0, 0.0]])
    assert matching_losses(logits, torch.tensor([0])).item() == pytest.approx(math.log(5 / 3 * 4 / 3 * 2))


def test_links_change_sign_when_the_target_is_misordered(scorer, tokenizer):
    inputs = scorer.encode(tokenizer, [DIALOGUE], *order_triples([DIALOGUE], "strict", 21, 2)[:2])
    vectors = F.normalize(torch.randn(len(inputs["input_ids"]), 32))
    logits = scorer.composer.link_logits(scorer.matcher, vectors, inputs["pairs"], inputs["triples"])
    assert_close(logits[::2], -logits[1::2])
    assert logits.abs().min() > 0


def test_the_score_weighs_its_parts_and_one_utterance_is_context_enough(scorer, tokenizer):
    dialogues = [DIALOGUE[:2], DIALOGUE[:5]]
    score, matching = (torch.tensor(part).logit() for part in Scorer(scorer, tokenizer).score_parts(dialogues).values())
    order = scorer.score_features(tokenizer, dialogues)[:, 3]
    assert order[0] == 0
    assert_close(score, -0.5 + 0.1 * matching + torch.tensor([0, 0.2]) + order, atol=0.01, rtol=0)


def test_the_pipeline_ranks_candidates_and_encodes_the_context_once(scorer, tokenizer):
    score, rows = pipeline("dialogue-coherence", scorer, tokenizer=tokenizer), []
    scorer.backbone.register_forward_hook(lambda _, __, output: rows.append(len(output.last_hidden_state)))
    ranked = score({"context": DIALOGUE[:4], "candidates": DIALOGUE[4:]})
    assert sum(rows) == len(DIALOGUE) - 1  # The blank one needs no model.
    assert [row["score"] for row in ranked] == sorted((row["score"] for row in ranked), reverse=True)
    for row in ranked:
        assert row["reply"] == DIALOGUE[4 + row["index"]]
        assert score({"context": DIALOGUE[:4], "reply": row["reply"]})["score"] == pytest.approx(row["score"], abs=1e-5)
    mixed = [{"context": ["Hi."], "candidates": []}, {"context": [], "reply": "Hello."}]
    assert score(mixed) == [[], {"score": None}]


def test_a_part_that_the_model_lacks_or_that_misleads_is_refused(ssn, scorer, tokenizer):
    for model, part in ((ssn, "matching"), (scorer, "order")):
        with pytest.raises(ValueError, match=f"has no '{part}'"):
            Scorer(model, tokenizer).score_replies([DIALOGUE], part)
