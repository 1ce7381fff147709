import gymnasium as gym
import numpy as np

from pearl_ros import Pearl
from pearl_ros.envs.goal_space import GoalSpace
from pearl_ros.learning.evaluation import evaluate


def is_free(point):
    return abs(point[0] - 0.5) > 0.15 or point[1] > 0.65


class Drifter(gym.Env):
    """A puck that is pushed to a goal, which lies anywhere in a U-shaped corridor."""

    def __init__(self):
        place = gym.spaces.Box(0, 1, (2,), np.float64)
        speed = gym.spaces.Box(-1, 1, (2,), np.float64)
        self.observation_space = gym.spaces.Dict(observation=speed, achieved_goal=place, desired_goal=place)
        self.action_space = gym.spaces.Box(-1, 1, (2,), np.float64)

    def compute_reward(self, achieved, desired, info):
        return (np.linalg.norm(achieved - desired, axis=-1) < 0.08).astype(float)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.goal = [point for point in self.np_random.uniform(size=(50, 2)) if is_free(point)][:2]
        self.speed = np.zeros(2)
        return self._observe(), {}

    def step(self, action):
        self.speed = 0.5 * self.speed + 0.025 * action
        for along in np.diag(self.speed):
            if is_free(onward := np.clip(self.at + along, 0, 1)):
                self.at = onward
        won = bool(self.compute_reward(self.at, self.goal, {}))
        return self._observe(), float(won), won, False, {"is_success": won}

    def _observe(self):
        return {"observation": self.speed.copy(), "achieved_goal": self.at.copy(), "desired_goal": self.goal.copy()}


def drifter():
    return gym.wrappers.TimeLimit(Drifter(), 80)


def test_a_goal_environment_is_known_by_its_keys_and_its_reward():
    goals = GoalSpace.of(drifter())

    assert (goals.achieved.tolist(), goals.desired.tolist()) == ([2, 3], [4, 5])
    assert goals.rewards(np.zeros((2, 2)), np.array([[0.0, 0.05], [0.0, 0.5]])).tolist() == [1, 0]
    assert GoalSpace.of(gym.wrappers.FlattenObservation(drifter())) is None


def test_hindsight_finds_the_way_to_goals_that_were_never_asked_for():
    agent = Pearl(drifter(), seed=0).learn(8000)

    assert evaluate(agent, drifter(), episodes=50).success_rate >= 0.8
