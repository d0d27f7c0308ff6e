import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from hf_ssn.modeling.modeling_booking import BookingPolicy, BookingPolicyConfig

NAME = "hf_ssn/MovieBooking-v0"


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checks():
    env = gymnasium.make(NAME)
    check_env(env.unwrapped)
    assert (env.action_space.n, env.observation_space.shape) == (31, (213,))


def test_only_the_last_step_has_the_outcome_and_rendering_prints_each_line_once(capsys):
    env = gymnasium.make(NAME, render_mode="human")
    env.reset(seed=0, options={"goal": 0})
    steps = [env.step(action) for action in (19, 21, 25, 22, 20, 23, 11, 2)]
    assert [step[4].get("success") for step in steps] == [None] * 7 + [True]
    assert steps[-1][1:4] == (80, True, False)
    assert steps[0][4]["text"] == "The film is the paper lighthouse."
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 19
    assert lines[2:4] == ["Agent: Which film would you like?", "User:  The film is the paper lighthouse."]
    assert lines[-1] == "Success, with a reward of 73."
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_a_wrong_action_or_goal_is_refused():
    env = gymnasium.make(NAME).unwrapped
    with pytest.raises(ValueError, match="from 0 to 35, not 36"):
        env.reset(options={"goal": 36})
    env.reset()
    for action in (-1, 31, 1.5, "thanks"):
        with pytest.raises(ValueError, match="from 0 to 30"):
            env.step(action)


def test_a_policy_plays_a_vector_of_environments():
    envs, policy = gymnasium.make_vec(NAME, num_envs=3), BookingPolicy(BookingPolicyConfig())
    observations, _ = envs.reset(seed=0)
    actions = policy.act(observations)
    assert actions == [policy.act(observation) for observation in observations]
    assert envs.step(actions)[0].shape == (3, 213)


def test_nothing_is_rendered_without_a_mode(capsys):
    env = gymnasium.make("hf_ssn/MovieBooking-v0").unwrapped
    env.reset(seed=0)
    assert env.render() is None
    assert capsys.readouterr().out == ""
