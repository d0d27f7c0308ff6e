from dataclasses import replace
from random import Random

import pytest
import torch

from hf_ssn.booking import agent as schedule
from hf_ssn.booking.data.files import load_booking
from hf_ssn.booking.dialogue import PAPER_STATE, STATE_WIDTH, Dialogue, Domain
from hf_ssn.booking.gradient_agent import advantages, new_agent
from hf_ssn.booking.history import BITS
from hf_ssn.booking.moves import ACTIONS, REPLIES, Move, reply_class
from hf_ssn.booking.playing import exploring, greedy, metrics, play, rule_policy
from hf_ssn.booking.settings import BookingSettings
from hf_ssn.booking.simulator import reply_move
from hf_ssn.booking.world_error import possible_replies, world_error


@pytest.fixture(scope="module")
def remembering():
    return Domain(load_booking("demo"), history=True)


def agent_of(domain, **settings):
    agent = new_agent(domain, BookingSettings.of(**{"agent": "ddq", "learner": "ppo"} | settings))
    agent.warm_start()
    return agent


def at_random(domain, count):
    rng = Random(0)
    return play(domain, count, lambda states: rng.choices(range(len(ACTIONS)), k=len(states)), rng)


def test_the_history_adds_to_the_papers_state_and_changes_nothing_else(domain, remembering):
    for plain, longer in zip(at_random(domain, 20), at_random(remembering, 20), strict=True):
        assert plain.states == [state & PAPER_STATE for state in longer.states]
        assert plain.rewards == longer.rewards


def test_the_history_shows_who_first_gave_a_slot_and_nothing_of_the_goal(remembering):
    def state(constraints, *choices):
        dialogue = Dialogue(remembering, replace(remembering.goals[0], constraints=constraints), min)
        for choice in choices:
            dialogue.step(ACTIONS.index(choice))
        return dialogue.states[-1] >> STATE_WIDTH

    known = {name: remembering.goals[0].constraints[name] for name in ("moviename", "city")}
    hidden = known | {"state": "nowhere"}
    assert state(known) == state(hidden)
    later = ("request", "zip"), ("request", "price")
    offered, asked = (state(hidden, (act, "state"), *later) for act in ("inform", "request"))
    assert offered & BITS["agent_gave_first", "state"] and offered & BITS["changed", "state"]
    assert not asked & (BITS["agent_gave_first", "state"] | BITS["changed", "state"])
    assert asked & BITS["user_gave", "state"] and asked & BITS["user_does_not_care", "zip"]


def test_advantages_stop_at_the_end_of_a_dialogue():
    assert advantages([0, 1, -1], [0.2, 0.5, 0.1], [False, True, True], 1) == pytest.approx(
        [0.3 + 0.8 * 0.5, 0.5, -1.1]
    )


@pytest.mark.slow
def test_it_beats_the_rule_policy_on_the_papers_real_experience(remembering):
    agent = agent_of(remembering, epochs=60)
    for _ in range(60):
        agent.train_epoch()
    assert 600 <= agent.real_transitions < 621
    learned, rule = (metrics(play(remembering, 200, own, Random(0))) for own in (greedy(agent.network), rule_policy))
    assert learned["success"] > rule["success"] + 0.2


def test_a_refused_reply_is_drawn_again(remembering, monkeypatch):
    monkeypatch.setattr(schedule, "PRETRAINING_ROUNDS", 0)
    agent = agent_of(remembering, agent="d3q", world_noise=1, attempts=400)
    thanks, deny = (REPLIES.index((act, None)) for act in ("thanks", "deny"))
    dialogues = [Dialogue(remembering, remembering.goals[0], min) for _ in range(2)]
    for dialogue in dialogues:
        dialogue.act(19)
    monkeypatch.setattr(agent.gate, "passes", lambda steps: [step.reply == thanks for step in steps])
    assert (agent.gate.vetted(dialogues, [deny, thanks]), agent.gate.refused) == ([thanks, thanks], 1)
    monkeypatch.setattr(agent.gate, "passes", lambda steps: [False] * len(steps))
    assert agent.gate.vetted(dialogues, [deny, thanks]) == [deny, thanks]


def test_a_judge_sees_a_supposed_reply_as_it_would_a_real_one(remembering):
    dialogue = Dialogue(remembering, remembering.goals[0], min)
    dialogue.step(19)
    reply = dialogue.user.reply(dialogue.act(21))
    supposed = dialogue.supposing(reply)
    dialogue.hear(reply, 0.0, False)
    assert supposed == dialogue.transitions()[-1]._replace(next_state=supposed.next_state)


def test_every_real_reply_is_a_possible_one_and_noise_shows_as_error(remembering):
    for goal in remembering.goals:
        dialogue = Dialogue(remembering, goal, Random(0).choice)
        possible = possible_replies(dialogue.user, Move("confirm_answer"))
        assert len(possible) == len(dialogue.user.pending)
        assert reply_class(dialogue.user.reply(Move("confirm_answer"))) in possible
    agent, errors = agent_of(remembering), []
    for agent.simulator.noise in (0, 0.5):
        before = torch.get_rng_state()
        errors.append(world_error(agent.simulator, exploring(rule_policy, 0, Random(0)), Random(0))["reply_error"])
        assert before.equal(torch.get_rng_state())
    assert errors[0] < 0.2
    assert errors[1] == pytest.approx((errors[0] + 30 / 31) / 2, abs=0.05)


def test_a_dqn_can_take_as_many_gradient_steps_as_a_planner(domain):
    steps = []
    for settings in ({"agent": "ddq", "planning_steps": 9}, {"agent": "dqn", "planning_steps": 1, "updates_as_for": 9}):
        agent = new_agent(domain, BookingSettings(batch_size=8, **settings))
        agent.warm_start()
        for _ in range(5):
            agent.train_epoch()
        steps.append(int(next(iter(agent.learners["policy"].optimizer.state.values()))["step"]))
    assert steps[1] == pytest.approx(steps[0], rel=0.04)


def test_a_world_model_can_be_kept_from_later_dialogues(remembering):
    agent = agent_of(remembering, world_examples=405)
    agent.train_epoch()
    assert len(agent.witnessed) == 405 < len(agent.real)


def test_a_simulated_user_repeats_what_it_was_told_as_a_real_one_does(remembering):
    goal = next(goal for goal in remembering.goals if "theater" in goal.wanted)
    dialogue = Dialogue(remembering, goal, min)
    dialogue.step(ACTIONS.index(("inform", "theater")))
    real = dialogue.user.reply(dialogue.act(ACTIONS.index(("request", "theater"))))
    assert reply_move(reply_class(real), dialogue.users_values()) == real


def test_a_random_gate_leaves_the_replies_shares_as_they_are(remembering, monkeypatch):
    monkeypatch.setattr(schedule, "PRETRAINING_ROUNDS", 0)
    agent, rng = agent_of(remembering, agent="d3q", gate="random"), Random(0)
    (dialogue := Dialogue(remembering, remembering.goals[0], min)).act(19)
    monkeypatch.setattr(agent.simulator, "predict", lambda views, _: [rng.choices([0, 1], [4, 1], k=len(views))])
    monkeypatch.setattr(agent.gate, "passes", lambda steps: [rng.random() < 0.5 for _ in steps])
    chosen = agent.gate.vetted([dialogue] * 3000, rng.choices([0, 1], [4, 1], k=3000))
    assert sum(chosen) / 3000 == pytest.approx(0.2, abs=0.025)
