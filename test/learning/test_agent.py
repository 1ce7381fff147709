"""What `Pearl` promises, whichever learner it has."""

import os
import random
import signal

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from toy_envs import Corridor, Quiz, Spy, contents, short_office

from pearl_ros import Pearl
from pearl_ros.envs.adapter import Adapter
from pearl_ros.envs.handle import EnvHandle
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.learning.evaluation import evaluate


def play(agent, env, seed):
    policy, (observation, _), trace, over = agent.policy(), env.reset(seed=seed), [], False
    while not over:
        action = policy(observation)
        assert env.action_space.contains(action)
        observation, _, terminated, truncated, _ = env.step(action)
        trace.append(observation.tolist())
        over = terminated or truncated
    return trace


@pytest.mark.parametrize("refinement", ["flexible", "uniform"])
def test_a_task_in_two_stages_is_learnt(learner, refinement):
    agent = Pearl(Corridor(), learner=learner, refinement=refinement).learn(15_000)
    assert evaluate(agent, Corridor()).success_rate >= 0.9


class Fork(gym.Env):
    """Action 0 ends the episode with 1. Action 1 pays 0.5 and is then cut off or ended, though it could be repeated."""

    observation_space = action_space = spaces.Discrete(2)

    def __init__(self, truncates):
        self.truncates = truncates

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        cut_off = bool(action) and self.truncates
        return 0, 0.5 if action else 1.0, not cut_off, cut_off, {}


@pytest.mark.parametrize("truncates", [True, False])
def test_truncation_bootstraps_and_termination_does_not(learner, truncates):
    assert Pearl(Fork(truncates), learner=learner).learn(1000).policy()(0) == truncates


@pytest.mark.parametrize("make", [short_office, lambda: gym.make("pearl/Taxi-v0", horizon=30)], ids=["office", "taxi"])
def test_compiled_equals_stepped(learner, make):
    compiled, spy, logs = make(), Spy(make()), ([], [])
    assert [EnvHandle(env, Adapter(env), 10).stepped for env in (compiled, spy)] == [False, True]
    agents = [
        Pearl(env, 3, learner=learner).learn(7000, on_episodes=log.extend)
        for env, log in zip((compiled, spy), logs, strict=True)
    ]
    assert contents(agents[0]) == contents(agents[1]) and logs[0] == logs[1]
    assert spy.steps == 7000
    assert evaluate(agents[0], compiled, 10) == evaluate(agents[0], spy, 10)


def test_a_wrapper_that_changes_rewards_or_time_is_obeyed(learner):
    env, episodes = gym.make("pearl/Office-v0", max_episode_steps=7), []
    Pearl(env, learner=learner).learn(70, on_episodes=episodes.extend)
    Pearl(gym.wrappers.TransformReward(short_office(), lambda _: 2), learner=learner).learn(50, None, episodes.extend)
    assert max(episode.steps for episode in episodes if episode.reward < 0) <= 7
    assert sum(episode.reward for episode in episodes if episode.reward > 0) == 100


@pytest.mark.parametrize("wrap", [Spy, lambda env: env], ids=["stepped", "compiled"])
def test_learn_takes_exactly_its_steps_and_logs_them_all(learner, wrap):
    env, episodes, total = wrap(short_office()), [], 0
    agent = Pearl(env, learner=learner)
    for steps in (0, 1, 29, 30, 31, 1000):
        total += steps
        assert agent.learn(steps, on_episodes=episodes.extend).steps == total == getattr(env, "steps", total)
    assert [episode.index for episode in episodes] == list(range(agent.episodes))
    assert [episode.total_steps for episode in episodes] == np.cumsum([each.steps for each in episodes]).tolist()
    assert episodes[-1].total_steps == total


def test_learning_stops_after_so_many_episodes_or_when_asked(learner):
    assert Pearl(short_office(), learner=learner).learn(10**6, episodes=7).episodes == 7
    assert Pearl(Corridor(), learner=learner).learn(10**6, on_episodes=lambda new: new[-1].index == 2).episodes == 3


def test_an_endless_episode_is_cut_at_the_horizon(learner):
    episodes = []
    Pearl(gym.make("Pendulum-v1").unwrapped, learner=learner, horizon=20).learn(100, on_episodes=episodes.extend)
    assert max(episode.steps for episode in episodes) == 20 and {episode.success for episode in episodes} == {None}


@pytest.mark.parametrize("steps", [-1, 1.5, "many", float("inf"), float("nan"), None])
def test_a_bad_number_of_steps_is_refused(steps):
    with pytest.raises(PearlError, match="steps must be a whole number"):
        Pearl(Quiz()).learn(steps)


def test_one_seed_gives_one_agent_whatever_the_global_random_state(learner):
    def trained(seed, noise):
        env = Corridor()
        for reseed in (random.seed, np.random.seed, env.action_space.seed):
            reseed(noise)
        env.reset(seed=noise)
        return contents(Pearl(env, seed, learner=learner).learn(6000))

    assert trained(1, noise=1) == trained(1, noise=2) != trained(2, noise=1)


def test_a_policy_is_repeatable_and_using_it_changes_nothing(learner):
    used, untouched = (Pearl(short_office(), learner=learner).learn(3000) for _ in range(2))
    assert play(used, short_office(), seed=1) == play(used, short_office(), seed=1)
    evaluate(used, short_office(), 5)
    assert contents(used.learn(3000)) == contents(untouched.learn(3000))


def test_a_policy_keeps_its_answers_while_the_agent_learns_on(learner):
    agent, states = Pearl(Corridor(), learner=learner).learn(100), np.random.default_rng(0).random((50, 2))
    early, kept = agent.policy(), agent.policy()
    answers = [repr(early(state)) for state in states]
    agent.learn(6000)
    assert [repr(kept(state)) for state in states] == answers != list(map(repr, map(agent.policy(), states)))


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), EpisodeInterrupted(), OSError("lost"), StopIteration()])
def test_what_the_environment_raises_passes_through_and_learning_goes_on(learner, failure, tmp_path):
    env = Spy(Corridor(), failure, failing=(1, 3, 20, 150))
    agent = Pearl(env, learner=learner)
    for _ in env.failing:
        with pytest.raises(type(failure)) as raised:
            agent.learn(1000)
        assert raised.value is failure and agent.steps == env.steps
    agent.save(tmp_path / "agent")
    assert contents(Pearl.load(tmp_path / "agent", Corridor()).learn(500)) == contents(agent.learn(500))


def test_ctrl_c_stops_a_stepped_environment_at_once(learner):
    def read(action):
        if env.steps == 50:
            os.kill(os.getpid(), signal.SIGINT)
        return action

    env = Spy(Quiz(read=read))
    agent = Pearl(env, learner=learner)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        with pytest.raises(KeyboardInterrupt):
            agent.learn(1000)
    finally:
        signal.signal(signal.SIGINT, before)
    assert (env.steps, agent.steps) == (50, 49)


def test_evaluation_plays_an_interrupted_episode_again():
    env = Spy(Quiz(), EpisodeInterrupted(), failing=(2, 5))
    assert evaluate(Pearl(Quiz()).learn(300), env, episodes=10) == (1, 10, 1)
    assert env.steps == 10
