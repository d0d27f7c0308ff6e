"""The measures of planted faults, with judges whose verdicts are known."""

import pytest

from hf_ssn.data_scripts.corruptions.base import Chat
from hf_ssn.evaluation.faults import fault_metrics, search_metrics, separation, spread
from hf_ssn.modeling.verdicts import Verdict

CHATS = [Chat.of((f"This is turn {turn} of chat {n}." for turn in range(6)), "ABABAB") for n in range(40)]


def knowing(texts):
    is_true = texts[-1] == f"This is turn {len(texts) - 1} of chat {texts[0].split()[-1]}"
    return Verdict({"score": float(is_true)}, None if is_true else "off_topic")


def test_a_judge_that_knows_finds_every_planted_turn_and_one_that_guesses_few():
    def search(judge):
        metrics = search_metrics(
            lambda chats: [[Verdict(), *(judge(own[: n + 1]) for n in range(1, len(own)))] for own in chats], CHATS
        )
        return [estimate.value for estimate in metrics.values()]

    assert search(knowing) == [1, 1, 1]
    assert max(search(lambda texts: Verdict({"score": 0.5}))) < 0.6


def test_names_count_among_the_faults_that_were_found():
    metrics = fault_metrics(lambda chats: list(map(knowing, chats)), CHATS)
    names = ["flagged_untouched", "flagged_same_side", "named_off_topic", "named_repetition"]
    assert [metrics[name].value for name in names] == [0, 1, 1, 0]
    assert separation(lambda chats: list(map(knowing, chats)), CHATS) > 0.85
    assert separation(lambda chats: [Verdict({"score": 0.3})] * len(chats), CHATS) == pytest.approx(0.5)


def test_a_sample_is_spread_over_the_dialogues():
    assert spread([*CHATS, Chat(CHATS[0][:1])], 100) == CHATS[::3]
