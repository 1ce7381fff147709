import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from playing import wins

from pearl_ros import Chirp


class Sensor(gym.ObservationWrapper):
    """Reads the state through `read`, which is also told how many readings there have been."""

    def __init__(self, env, read, scale=1):
        super().__init__(env)
        self.read, self.count, self.scale = read, 0, np.array([scale, scale, 1, 1])
        self.observation_space = self.scaled(env.observation_space)

    def scaled(self, box):
        return spaces.Box(box.low * self.scale, box.high * self.scale, dtype=np.float64)

    def observation(self, observation):
        self.count += 1
        return np.array(self.read(observation, self.count), float)


def noisy(*sigmas):
    return lambda state, count: state + np.random.default_rng(count).normal(0, sigmas, 4)


@pytest.mark.parametrize(
    ("read", "scale"),
    [
        pytest.param(noisy(1e-6), 1, id="faint noise"),
        pytest.param(noisy(0.06, 0.06, 0, 0), 1, id="noise of a tenth of a step"),
        pytest.param(noisy(0.06), 1, id="and on the flags too"),
        pytest.param(lambda state, _: np.round(state * [1000, 1000, 1, 1]), 1000, id="millimetres"),
        pytest.param(lambda state, _: np.round(state * 4) / 4, 1, id="quantised"),
        pytest.param(lambda state, count: state + np.array([65535, 0, 0, 0]) * (count == 150), 1, id="a wild position"),
        pytest.param(lambda state, count: state + np.array([0, 0, 255, 0]) * (count == 150), 1, id="a wild flag"),
    ],
)
def test_real_sensors_cost_little(rooms, read, scale):
    agent = Chirp()
    for desk in ((1, 7), (7, 2)):
        env = Sensor(rooms("pearl/OfficeGrid-v0", coffee=(7, 0), mail=(7, 7), desk=desk, horizon=300), read, scale)
        result = agent.solve(env, env.scaled(env.unwrapped.goal), budget=8_000)
        assert result.solved and wins(agent, env, 20) >= 0.9
    assert result.reused == 4 and agent.library.universal.unfamiliar([100 * scale, 1, 0, 0])
    policy = agent.policy()
    standing = [policy(env.observation(np.array([6.9, 3.1, 0, 0]))) for _ in range(15)]
    assert len(set(standing)) > 1
