from random import Random

import pytest

from hf_ssn.data_scripts.corruptions import CORRUPTIONS
from hf_ssn.data_scripts.corruptions.base import Chat, Corpus
from hf_ssn.data_scripts.corruptions.generic import generic_replies
from hf_ssn.data_scripts.corruptions.planting import plant
from hf_ssn.modeling.weighing import FAULTS

DIALOGUE = ["Shall we take the early boat today?", "Only if the wind drops first.", "It will.", "我们明天再去吧。"]


def draws(name, turn, dialogue=DIALOGUE, others=()):
    [corruption] = (kind(Corpus([dialogue, others])) for kind in CORRUPTIONS if kind.name == name)
    return {corruption(dialogue, turn, Random(seed)) for seed in range(30)}


@pytest.mark.parametrize("turn", [1, 3])
def test_scrambling_keeps_the_words_and_the_closing_mark(turn):
    texts = draws("scrambled", turn) - {None}
    assert len(texts) > 20
    assert all(sorted(text) == sorted(DIALOGUE[turn]) and text[-1] == DIALOGUE[turn][-1] for text in texts)


def test_each_kind_gives_what_it_says():
    assert draws("elsewhere", 1) == set(DIALOGUE[2:])
    assert draws("echo", 3) == set(DIALOGUE[1:3])
    assert draws("repeated", 2) == {"It will. It will.", "It will. It will. It will."}
    assert all(text in DIALOGUE[0] for text in draws("partial_echo", 1))
    assert all(len(text) > len(DIALOGUE[1]) for text in draws("stuttered", 1))
    assert draws("random", 1, others=["Tea?", "Please."]) == {"Please.", None}


def test_a_keyword_negative_has_an_uncommon_word_of_the_context_and_comes_from_elsewhere():
    boats = {"Boat for sale.", "I missed my boat!", "A paper boat?"}
    rest = [f"Take the number {number} bus." for number in range(1000)]
    others = [*sorted(boats), "The wind is cold.", *rest]
    assert draws("keyword", 1, others=others) == draws("keyword", 2, others=others) == boats
    assert draws("keyword", 3, others=others) == {None}


def test_the_true_reply_is_never_its_own_negative():
    assert draws("echo", 1, ["Bye!", "bye."]) == draws("elsewhere", 3) == {None}


def test_generic_replies_are_the_commonest_short_ones():
    assert generic_replies(["No.", "OK.", "OK.", "", "", "", *["long " * 20] * 5]) == ["OK.", "No."]


def test_every_kind_plants_its_own_fault_and_a_harmless_one_none():
    user = [
        "Hello, I have a cat. Where can I book room {}?",
        "I want to stay near the old harbour in Leeds. Is breakfast or dinner served there?",
        "Please reserve table {} for the evening.",
    ]
    bot = [
        "Welcome to hotel {}, where guests can book every room at our desk.",
        "Breakfast is served daily from seven, and costs {} pounds.",
        "Table {0} is reserved for eight tonight. " * 5,
    ]
    turns = [text for pair in zip(user, bot, strict=True) for text in pair]
    chats = [Chat.of((text.format(n) for text in turns), ["user", "assistant"] * 3) for n in range(10, 20)]
    chats += [Chat(chat[1:]) for chat in chats]
    found = {}
    for kind, chat, _, changed in plant(chats, 40, Random(0)):
        assert changed != chat
        found.setdefault(kind, set()).update(said.fault for said in changed if said.fault)
    expected = {kind.name: {kind.fault} - {None} for kind in CORRUPTIONS if kind.weight and kind.name != "keyword"}
    assert {name: found.get(name) for name in expected} == expected
    assert set().union(*expected.values()) == set(FAULTS)
