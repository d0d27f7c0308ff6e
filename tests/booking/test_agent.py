from dataclasses import replace
from random import Random

import pytest
import torch
from torch.testing import assert_close

from hf_ssn.booking import judges
from hf_ssn.booking.agent import Agent
from hf_ssn.booking.dialogue import SPARE_PLACE, Dialogue
from hf_ssn.booking.gate import admitted
from hf_ssn.booking.moves import ACTIONS
from hf_ssn.booking.networks import new_world
from hf_ssn.booking.playing import greedy, metrics, play, rule_policy
from hf_ssn.booking.settings import BookingSettings
from hf_ssn.booking.simulator import outcome, world_inputs
from hf_ssn.booking.updates import policy_losses, td_targets
from hf_ssn.modeling.modeling_booking import BookingPolicyConfig


@pytest.fixture(autouse=True)
def small_ssn(monkeypatch):
    monkeypatch.setattr(judges, "PAPER_SIZES", dict.fromkeys(judges.PAPER_SIZES, 8))
    monkeypatch.setattr(judges, "VOCABULARY_DIALOGUES", 50)


def constant(values):
    def network(states):
        return values.expand(len(states), -1)

    network.config = BookingPolicyConfig()
    return network


def trained(domain, count, **settings):
    agent = Agent(domain, BookingSettings.of(**settings))
    agent.warm_start()
    return agent, [agent.train_epoch() for _ in range(count)]


def test_targets_stop_at_the_end_of_a_dialogue(domain):
    values = torch.tensor([[1.0, 10.0], [5.0, 2.0]])
    for trace, first in ((0, -1 + 0.9 * 10), (0.5, -1 + 0.9 * 45), (1, -1 + 0.9 * 80)):
        targets = td_targets(
            torch.tensor([-1.0, 80.0]), values, torch.tensor([False, True]), 0.9, torch.ones(2) * trace
        )
        assert targets.tolist() == pytest.approx([first, 80])
    last = play(domain, 1, rule_policy, Random(0))[0].transitions()[-1]._replace(reward=80.0)
    for reference, error in ((False, 10 - 80), (True, 10 - 89)):
        settings = BookingSettings(batch_size=1, discount=0.9, reference=reference)
        (loss,) = policy_losses(constant(torch.full((31,), 10.0)), [last], settings)
        assert loss == error**2


@pytest.mark.parametrize(
    ("kept", "regret", "reference", "target"),
    [([-2, -1], 0, False, -1 + 0.9 * 80), ([-3, -1], 0, False, -1), ([-2, -1], 9, False, -1), ([-2, -1], 0, True, -1)],
)
def test_a_target_follows_unbroken_greedy_steps(domain, monkeypatch, kept, regret, reference, target):
    steps = play(domain, 1, rule_policy, Random(0))[0].transitions()
    steps[-1] = steps[-1]._replace(reward=80.0)
    values = torch.zeros(31).index_fill(0, torch.tensor(steps[-1].action), -regret)
    monkeypatch.setattr("hf_ssn.booking.updates.one_pass", lambda *_: torch.tensor([[0]]))
    settings = BookingSettings(batch_size=1, discount=1, reference=reference)
    (loss,) = policy_losses(constant(values), [steps[n] for n in kept], settings)
    assert loss == pytest.approx(target**2)


def test_the_world_model_sees_a_missing_value_unless_it_is_the_references(domain):
    dialogue = Dialogue(domain, replace(domain.goals[0], constraints={"moviename": "no such film"}), min)
    for choice in (("request", "city"), ("inform", "city"), ("request", "date")):
        dialogue.step(ACTIONS.index(choice))
    world = new_world(BookingSettings())
    assert world_inputs(world, dialogue.user_views, reference=False)[:, SPARE_PLACE].tolist() == [0, 1, 1]
    assert not world_inputs(world, dialogue.user_views, reference=True)[:, SPARE_PLACE].any()
    assert not any(state >> SPARE_PLACE & 1 for state in dialogue.states)


def test_simulated_rewards():
    assert [outcome(value, True, 5, False)[0] for value in (-2, 0, 0.5, 2)] == [-40, 20, 50, 80]
    assert (outcome(2, False, 5, False), outcome(1, False, 21, False)) == ((-1, False), (-40, True))
    assert [outcome(value, False, 21, True)[0] for value in (-2, 0.9, 2)] == [-44, -1, 88]
    assert outcome(2, False, 22, True) == (-44, True)


def test_each_gate():
    scores = torch.tensor([0.1, 0.46, 0.9, 0.54, 0.56] * 20)
    assert admitted(scores, BookingSettings()).tolist() == [False, True, False, True, False] * 20
    assert admitted(scores, BookingSettings.of(learner="ppo")).tolist() == [False, True, True, True, True] * 20
    assert admitted(scores, BookingSettings.of(learner="ppo", gate="random")).sum() == 80
    assert (
        admitted(scores, BookingSettings(gate="best", keep_share=0.2)).tolist()
        == [False, False, True, False, False] * 20
    )
    by_chance = admitted(scores, BookingSettings(gate="random"))
    assert by_chance.sum() == 40
    assert len(scores[by_chance].unique()) == 5


@pytest.mark.parametrize("name", ["ddq", "d3q", "d3q-ssn"])
def test_agents_get_equal_real_experience_and_keep_every_outcome(domain, name):
    agent, logs = trained(domain, 6, agent=name)
    assert 60 <= agent.real_transitions < 60 + 21
    assert len(agent.real) == 400 + agent.real_transitions
    assert agent.real[-1].done
    assert len(agent.simulated) == sum(min(40, log["admitted"]) for log in logs) > 0


def test_the_reference_cuts_at_the_quota_and_lets_evaluation_into_the_pool(domain):
    agent, _ = trained(domain, 3, agent="d3q", reference=True)
    assert (len(agent.real), agent.settings.exploration) == (430, 0)
    assert len(agent.gate.real) >= len(agent.witnessed) + 3 * 51


@pytest.mark.parametrize(("name", "reference"), [("d3q", False), ("d3q-ssn", False), ("d3q", True)])
def test_the_gate_sees_the_reply_unless_it_is_the_references(domain, name, reference):
    agent, _ = trained(domain, 0, agent=name, reference=reference)
    real = agent.real[3]
    other = real._replace(moves=[*real.moves[:-1], 1 << 9], utterances=[*real.utterances[:-1], "Thank you."])
    assert torch.allclose(*agent.gate.judge.logits([real, other], admitting=True), atol=1e-7) == reference


def test_the_ssn_reads_the_users_utterances_alone(domain):
    judge = judges.UtteranceJudge(domain, 4)
    dialogue = play(domain, 1, rule_policy, Random(0))[0]
    spoken = ["", *(dialogue.text(place) for place in range(len(dialogue.moves)))]
    assert_close(judge.logits(dialogue.transitions()[-1:]), judge.model.reply_logits(judge.tokenizer, [spoken]))


def test_a_judge_learns_to_refuse_an_untrained_world_model_and_attempts_are_capped(domain):
    agent = Agent(domain, BookingSettings(agent="d3q", attempts=3, discriminator_updates=20))
    real = [step for dialogue in play(domain, 50, rule_policy, Random(0)) for step in dialogue.transitions()]
    agent.gate.real.extend(real)
    for _ in range(10):
        agent.gate.learn()
    scores = [agent.gate.judge.logits(steps).sigmoid().mean() for steps in (real, agent.simulator.retold(real))]
    assert scores[0] > 0.6 > 0.4 > scores[1]
    logs = agent.train_epoch()
    assert logs["admitted"] < 40
    assert logs["simulated"] == 120


def test_a_fixed_judge_is_pretrained_and_then_left(domain):
    weights = [
        trained(domain, count, agent="d3q", fixed_discriminator=fixed, discriminator_updates=1)[
            0
        ].gate.judge.model.judge.weight
        for count, fixed in ((0, False), (0, True), (4, True))
    ]
    assert not weights[0].equal(weights[1])
    assert weights[1].equal(weights[2])


@pytest.mark.slow
def test_an_agent_learns_to_beat_the_rule_policy(domain):
    agent, _ = trained(domain, 150, agent="ddq")
    learned, rule = (metrics(play(domain, 200, policy, Random(0))) for policy in (greedy(agent.network), rule_policy))
    assert learned["success"] > rule["success"] + 0.2
