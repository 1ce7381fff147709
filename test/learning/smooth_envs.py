"""Small tasks with smooth dynamics, each of which needs one thing of the model's teacher."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from pearl_bench.tasks.particles import Particle


class Smooth(gym.Env):
    """A subclass gives `start`, and `move`, which returns the reward and whether it has won, or None to go on."""

    action_space, horizon = spaces.Box(-1, 1, (1,), np.float64), 40

    def __init__(self):
        self.observation_space = spaces.Box(-np.inf, np.inf, (len(self.variable_names),), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.steps = self.start(self.np_random), 0
        return self.state.copy(), {}

    def step(self, action):
        (reward, won), self.steps = self.move(action), self.steps + 1
        return self.state.copy(), reward, won is not None, self.steps >= self.horizon, {"is_success": bool(won)}


class Mixer(Smooth):
    """The best action is the product of two drifting variables."""

    variable_names = ("left", "right")

    def start(self, rng):
        return rng.uniform(-1, 1, 2)

    def move(self, action):
        error = action[0] - self.state.prod()
        self.state = self.state @ [[0.98, 0.1], [-0.1, 0.98]]
        return -(error**2), None


class Rover(Smooth):
    """It drives at one speed and steers. Its yaw wraps round."""

    variable_names = ("x", "y", "yaw", "goal_x", "goal_y")

    def start(self, rng):
        return rng.uniform(-1, 1, 5) * [1, 1, np.pi, 1, 1]

    def move(self, action):
        yaw = self.state[2] = (self.state[2] + 0.8 * action[0] + np.pi) % (2 * np.pi) - np.pi
        self.state[:2] += 0.1 * np.array([np.cos(yaw), np.sin(yaw)])
        distance = np.linalg.norm(self.state[3:] - self.state[:2])
        return (10.0, True) if distance < 0.15 else (-distance, None)


class Hoist(Smooth):
    """A falling load breaks if it lands fast. It wins by resting on the ground for five steps, which nothing shows."""

    variable_names, horizon = ("height", "speed", "grounded"), 80

    def start(self, rng):
        self.rested = 0
        return np.array([rng.uniform(0.5, 1), 0, 0])

    def move(self, action):
        before, speed = self.state[0] + abs(self.state[1]), self.state[1] + 0.1 * action[0] - 0.03
        height = self.state[0] + 0.1 * speed
        self.state = np.array([height, speed, 0] if height > 0 else [0, 0, 1], float)
        self.rested = (self.rested + 1) * (height <= 0)
        if height <= 0 and speed < -0.25:
            return -2.0, False
        return (2.0, True) if self.rested == 5 else (before - self.state[0] - abs(self.state[1]) - 0.005, None)


class Thrusters(Particle):
    """A particle with seven levels of push along each axis."""

    def __init__(self):
        super().__init__()
        self.action_space, self.steps = spaces.MultiDiscrete([7, 7]), 0

    def reset(self, **arguments):
        self.steps = 0
        return super().reset(**arguments)

    def step(self, action):
        observation, reward, won, _, info = self._push(action / 3 - 1, True)
        self.steps += 1
        return observation, reward, won, self.steps >= 30, info
