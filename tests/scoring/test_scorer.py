import pytest

from hf_ssn import CoherenceScorer

TEXTS = ["A tea, please.", "Small or large?", "Large."]


def test_diagnose_has_a_turn_for_each_message(scorer_folder):
    scorer = CoherenceScorer(scorer_folder)
    first, second = scorer.score_replies([TEXTS[:2], TEXTS])
    roles = ["system", "user", "assistant", "user"]
    messages = [{"role": role, "content": text} for role, text in zip(roles, ["Be brief.", *TEXTS], strict=True)]
    result = scorer.diagnose(messages)
    assert [turn["score"] for turn in result["turns"]] == pytest.approx([None, None, first, second])
    assert result["score"] == pytest.approx((first + second) / 2)
    plain, empty = scorer.diagnose([TEXTS, []])
    assert (plain["score"], empty) == (pytest.approx(result["score"]), {"score": None, "turns": []})
    with pytest.raises(ValueError, match="Expected a list of strings or of messages"):
        scorer.diagnose("Hello.")
