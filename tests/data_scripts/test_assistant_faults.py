"""The faults of fluent assistants, as they are planted."""

from random import Random

import pytest

from hf_ssn.data_scripts.corruptions.assistants import ASSISTANT_FAULTS
from hf_ssn.data_scripts.corruptions.base import Chat, Corpus


def chat(*texts):
    return Chat.of(texts, ["user", "assistant"] * (len(texts) // 2))


BOOKING = chat(
    "I need a room in Porto.",
    "Happy to help. Rooms start at a fair price. How many nights would you like?",
    "It is for 3 nights. Is breakfast included?",
    "Breakfast comes with all 3 nights in Porto, under code XK3Q. Shall I book?",
)
ANSWERED = chat(*BOOKING.utterances[:2], "It is for 3 nights.", "Good, one is free. Shall I book?")
OTHER_RUN = chat("A room in Lyon, please.", "Happy to help. How many nights would you like at a fair price?")


def planted(name, source=BOOKING, turn=3):
    corpus = Corpus((), chats=[source, OTHER_RUN], tasks=["room", "room"])
    [kind] = (kind(corpus) for kind in ASSISTANT_FAULTS if kind.name == name)
    return set(filter(None, (kind.plant(source, turn, Random(seed)) for seed in range(40))))


def test_a_question_moves_to_after_its_answer_and_only_if_it_was_answered():
    [found] = planted("question_after_answer", ANSWERED)
    assert found.utterances[1::2] == [
        "Happy to help. Rooms start at a fair price.",
        "Good, one is free. How many nights would you like?",
    ]
    unanswered = chat(*ANSWERED.utterances[:2], "I don't know yet.", ANSWERED[3].text)
    assert (found[-1].fault, planted("question_after_answer", unanswered)) == ("forgetting", set())


def test_a_loop_has_the_words_of_another_run_and_a_late_answer_is_not_said_twice():
    [loop], [late] = planted("other_run"), planted("late_answer")
    assert loop[-1] == ("assistant", OTHER_RUN[1].text, "repetition")
    assert (f"{late[1].text} {late[3].text}", late[3].fault) == (BOOKING[1].text, "ignored_request")


def test_only_a_detail_that_the_user_gave_is_changed():
    numbers = {found[-1].text for found in planted("changed_number")}
    assert numbers == {BOOKING[3].text.replace("all 3", f"all {digit}") for digit in "2456789"}
    assert {found[-1].text for found in planted("changed_name")} == {BOOKING[3].text.replace("Porto", "Lyon")}


def test_a_cut_reply_ends_in_mid_sentence_and_a_leak_adds_what_no_reply_has():
    cuts, leaks = ([found[-1].text for found in planted(name)] for name in ("cut_off", "leak"))
    assert cuts and all(BOOKING[3].text.startswith(f"{text} ") and text[-1].isalpha() for text in cuts)
    assert len(leaks) > 5 and all(text.startswith(BOOKING[3].text) != ("Porto" not in text) for text in leaks)


@pytest.mark.parametrize("kind", ASSISTANT_FAULTS)
def test_a_user_s_turn_gets_no_fault(kind):
    assert planted(kind.name, turn=2) == set()
