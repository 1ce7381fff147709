"""What users of Gymnasium and Stable-Baselines3 expect of an agent."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from pearl_ros import Pearl, PearlError
from pearl_ros.learning.callbacks import vouches_for
from pearl_ros.learning.evaluation import evaluate

BOX, WORD = spaces.Box(-1, 1, (2,)), spaces.Discrete(3, start=1)
FORMS = {
    "arrays": (BOX, BOX),
    "integers": (WORD, WORD),
    "one number": (spaces.Box(-1, 1, (1,)), spaces.MultiDiscrete([2, 3])),
    "nested": (spaces.Dict(a=BOX, b=WORD), spaces.OneOf([BOX, spaces.Box(0, 1, (1,))])),
    "tuple": (spaces.Tuple([WORD, BOX]), BOX),
}


class Diary(gym.Env):
    """Shows the same three observations in every episode, and notes the actions."""

    def __init__(self, form, length=3):
        (self.observation_space, self.action_space), self.length, self.episodes = FORMS[form], length, []
        self.observation_space.seed(0)
        self.shown = [self.observation_space.sample() for _ in range(length + 1)]

    def reset(self, *, seed=None, options=None):
        self.episodes.append([])
        return self.shown[0], {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.episodes[-1].append(action)
        return self.shown[len(self.episodes[-1])], 1.0, len(self.episodes[-1]) == self.length, False, {}


def test_an_id_stands_for_its_environment(tmp_path):
    by_id, made = (Pearl(env, learner="td").learn(200) for env in ("CartPole-v1", gym.make("CartPole-v1")))
    assert by_id.episodes == made.episodes and (by_id.spacat.actions.q == made.spacat.actions.q).all()
    by_id.save(tmp_path / "agent")
    assert Pearl.load(tmp_path / "agent", env="CartPole-v1").learn(10).steps == 210
    with pytest.raises(PearlError, match="Did you mean 'CartPole-v1'"):
        Pearl("Cartpole-v1")


@pytest.mark.filterwarnings("ignore:Evaluation environment")
@pytest.mark.parametrize("form", FORMS)
def test_evaluate_policy_gives_every_episode_of_every_environment_the_actions_of_a_fresh_policy(form):
    evaluation = pytest.importorskip("stable_baselines3.common.evaluation")
    from stable_baselines3.common.vec_env import DummyVecEnv

    agent, envs = Pearl(Diary(form), learner="td").learn(60), [Diary(form, 2), Diary(form, 3)]
    vectorised = DummyVecEnv([lambda env=env: env for env in envs])
    assert evaluation.evaluate_policy(agent, vectorised, n_eval_episodes=6)[0] == 2.5
    assert evaluation.evaluate_policy(agent, Diary(form), n_eval_episodes=2) == (3, 0)
    for env in envs:
        expected = list(map(agent.policy(), env.shown[:-1]))
        np.testing.assert_equal(env.episodes[:3], [expected] * 3)


@pytest.mark.parametrize("form", FORMS)
def test_predict_takes_one_observation_or_gymnasium_s_batch(form):
    agent, env = Pearl(Diary(form), learner="td"), Diary(form)
    np.testing.assert_equal(agent.predict(env.shown[0])[0], agent.policy()(env.shown[0]))
    envs = gym.vector.SyncVectorEnv([lambda: Diary(form)] * 2)
    actions, state = agent.predict(envs.reset()[0])
    assert envs.step(actions)[1].tolist() == [1, 1]
    with pytest.raises(PearlError, match="for 1 environments"):
        agent.predict(env.shown[0], state)


@pytest.mark.parametrize("learner", ["td", "replay"])
def test_callbacks_see_every_episode_and_false_stops(learner):
    seen, batches = [], []
    callbacks = [lambda agent, episode: seen.append((agent.episodes, episode.index)), lambda _, each: each.index < 2]
    agent = Pearl("pearl/Office-v0", learner=learner, horizon=20).learn(1000, None, batches.extend, callbacks)
    assert seen == [(1, 0), (2, 1), (3, 2)] and len(batches) == agent.episodes == 3


def test_until_stops_at_a_policy_that_is_that_good():
    agent = Pearl("pearl/Tabletop-v0", seed=100).learn(5_000, until=0.9)
    assert agent.steps < 5_000 and evaluate(agent, agent.env).success_rate >= 0.9


def test_until_is_a_success_rate(caplog):
    agent = Pearl("CartPole-v1", learner="td")
    with pytest.raises(PearlError, match="To stop at a return, use a callback"):
        agent.learn(100, until=475)
    assert agent.learn(100, until=0.5).steps == 100 and "reported no success" in caplog.text


@pytest.mark.parametrize(("rate", "wins"), [(0.9, 25), (0.95, 52), (0.99, 200), (1, 200)])
def test_the_manual_s_runs_of_wins_are_the_shortest_that_vouch(rate, wins):
    assert vouches_for(np.ones(wins), rate) and not vouches_for(np.ones(wins - 1), rate)
