from random import Random

import pytest

from hf_ssn.booking.data.schema import BookingData, Goal
from hf_ssn.booking.dialogue import STATE_WIDTH, USER_VIEW_WIDTH, Dialogue, Domain
from hf_ssn.booking.knowledge_base import KnowledgeBase
from hf_ssn.booking.moves import ACTIONS, BOOKED, DONT_CARE, NO_MATCH, REPLIES, Move, features, move_bits
from hf_ssn.booking.playing import play, rule_policy
from hf_ssn.booking.simulator import reply_move
from hf_ssn.booking.wording import AGENT, USER, text

ROWS = [
    {"moviename": "Dune Sea", "city": "ely", "theater": "rex", "date": "today"},
    {"moviename": "dune sea", "city": "bath", "theater": "odeum"},
    {"moviename": "dune sea", "city": "bath", "theater": "odeum"},
]
GOAL = Goal({"moviename": "dune sea", "numberofpeople": "2", "city": "ely"}, ("theater", "ticket"))


def talk(*actions):
    """The user picks the first option in the alphabet, so it opens with the film and the city."""
    dialogue = Dialogue(Domain(BookingData(ROWS, [GOAL])), GOAL, min)
    for act, _, slot in (action.partition(" ") for action in actions):
        dialogue.step(ACTIONS.index((act, slot or None)))
    return dialogue


def ones(bits, width):
    return features([bits], width)[0].nonzero()[0].tolist()


def test_the_numbering_is_the_references():
    assert len(ACTIONS) == len(REPLIES) == 31
    assert [ACTIONS[number] for number in (2, 11, 19, 30)] == [
        *(("thanks", None), ("inform", "taskcomplete"), ("request", "moviename"), ("request", "price"))
    ]
    assert REPLIES[9] == REPLIES[18] == ("inform", "numberofpeople")
    assert REPLIES[29:] == (("request", "ticket"), ("inform", None))


def test_the_knowledge_base_fills_in_what_the_agent_informs():
    base = KnowledgeBase(ROWS)
    assert base.fill("theater", {"moviename": "DUNE SEA", "zip": DONT_CARE}) == {"theater": "odeum"}
    assert base.fill("theater", {"city": "ely", "numberofpeople": "9"}) == {"theater": "rex"}
    assert base.fill("date", {"city": "bath"}) == {"date": NO_MATCH}
    assert base.fill("taskcomplete", {"city": "ely", "zip": DONT_CARE}) == {"city": "ely", "taskcomplete": BOOKED}
    assert base.fill("taskcomplete", {"zip": NO_MATCH}) == {"zip": NO_MATCH, "taskcomplete": NO_MATCH}
    assert (base.fill("closing", {}), base.fill("numberofpeople", {})) == ({}, {"numberofpeople": "PLACEHOLDER"})


def test_features_are_where_the_reference_has_them():
    dialogue = talk("request numberofpeople")
    assert ones(dialogue.states[0], STATE_WIDTH) == [0, 13, 23, 62, 140, 150, 169]
    assert ones(dialogue.states[1], STATE_WIDTH) == [1, 25, 69, 123, 140, 150, 152, 171]
    view = [0, 13, 23, 62, 69, 123, 140, 150, 169]
    assert ones(dialogue.user_views[0], USER_VIEW_WIDTH) == [*view, 212 + 22, 212 + 27, 241 + 2, 241 + 12, 241 + 14]


@pytest.mark.parametrize(
    ("actions", "reward"),
    [
        (["request numberofpeople", "inform theater", "inform taskcomplete"], 80),
        (["request numberofpeople", "inform taskcomplete"], -40),  # The theater was never told.
        (["request numberofpeople", "inform theater"], -40),  # Nothing was booked.
        (["request numberofpeople", "inform theater", "inform taskcomplete", "inform zip"], -40),  # A value is missing.
    ],
)
def test_success_needs_a_booking_and_every_answer(actions, reward):
    dialogue = talk(*actions, "thanks")
    assert (dialogue.rewards, dialogue.done, dialogue.success) == ([-1] * len(actions) + [reward], True, reward > 0)


@pytest.mark.parametrize(
    ("actions", "reply"),
    [
        (["request theater"], Move("request", request="theater")),
        (["request zip"], Move("inform", {"zip": DONT_CARE})),
        (["inform theater", "request theater"], Move("inform", {"theater": "rex"})),
        (["inform moviename"], Move("inform", {"moviename": "dune sea"})),  # "Dune Sea" contradicts it.
        (["inform date"], Move("request", request="theater")),
        (["inform taskcomplete"], Move("deny")),
        (["confirm_answer"], Move("inform", {"numberofpeople": "2"})),
        (["confirm_answer", "deny"], Move("inform")),
        (["deny"] * 21, Move("closing")),
    ],
)
def test_the_user_replies_by_the_rules(actions, reply):
    dialogue = talk(*actions)
    assert (dialogue.moves[-1], dialogue.done) == (reply, len(actions) == 21)


def test_the_world_models_classes_can_say_every_real_reply(domain):
    random = Random(0)
    dialogues = play(domain, 200, lambda states: random.choices(range(31), k=len(states)), random)
    for dialogue in dialogues:
        steps = dialogue.transitions()
        assert [step.done for step in steps] == [False] * (len(steps) - 1) + [True]
        assert all(map(dialogue.text, range(len(dialogue.moves))))
        assert all(move_bits(reply_move(step.reply, step.constraints)) == step.moves[-1] for step in steps)


def test_the_rule_policy_asks_six_questions_books_and_says_thanks(domain):
    *questions, booking, thanks = play(domain, 1, rule_policy, Random(0))[0].moves[1::2]
    assert {move.request for move in questions} == {
        "moviename",
        "starttime",
        "city",
        "date",
        "theater",
        "numberofpeople",
    }
    assert ("taskcomplete" in booking.inform, thanks.act) == (True, "thanks")


def test_text_comes_from_a_template_if_one_fits():
    templates = {("inform", frozenset({"city"}), frozenset()): {"usr": "In $city$, please."}}
    assert text(Move("inform", {"city": "ely"}), USER, templates) == "In ely, please."
    assert text(Move("inform", {"city": "ely"}), AGENT, templates) == "The city is ely."
    assert text(Move("inform", {"city": DONT_CARE}), USER, templates) == "I do not care"
    assert text(Move("inform", {"city": NO_MATCH}), AGENT, templates) == "city is not available!"
