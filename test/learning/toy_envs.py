"""Tiny tasks, and ways to compare agents."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

import pearl_sim  # noqa: F401


def box(low, high, shape=(1,), dtype=np.float32):
    return spaces.Box(low, high, shape, dtype)


class Quiz(gym.Env):
    """Each episode is one question: `show(bit, rng)` is the observation, and `read(action)` must give the bit."""

    def __init__(self, observation_space=None, show=None, action_space=None, read=None):
        self.observation_space = spaces.Discrete(2) if observation_space is None else observation_space
        self.action_space = spaces.Discrete(2) if action_space is None else action_space
        self.show, self.read = show or (lambda bit, rng: bit), read or (lambda action: action)
        self.bit = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bit = int(self.np_random.integers(2))
        return self.show(self.bit, self.np_random), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        right = bool(self.read(action) == self.bit)
        return self.show(self.bit, self.np_random), 10.0 if right else 0.0, True, False, {"is_success": right}


class Corridor(gym.Env):
    """Fetch a key at the left end, then leave at the right. The flag is an undeclared part of a float Box."""

    observation_space = box(0, 1, (2,))
    action_space = spaces.OneOf([box(-0.2, 0), box(0, 0.2)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.key, self.clock = self.np_random.uniform(0.4, 0.6), False, 0
        return np.float32([self.x, self.key]), {}

    def step(self, action):
        self.x, self.clock = min(max(self.x + action[1][0], 0), 1), self.clock + 1
        self.key |= self.x < 0.15
        won = bool(self.key and self.x > 0.85)
        return np.float32([self.x, self.key]), 100.0 if won else -1.0, won, self.clock >= 60, {"is_success": won}


class Room(gym.Env):
    """Cross a room in small steps, past a wall with two doors. Either can be shut. The last variable is noise."""

    observation_space = spaces.Box(0.0, 1.0, (3,), np.float64)
    action_space = spaces.Discrete(4)
    doors = {"near": (0.1, 0.3), "far": (0.7, 0.9)}

    def __init__(self, shut=None):
        self.shut = shut

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.steps = np.array([0.1, 0.2]), 0
        return self._observe(), {}

    def step(self, action):
        end = self.position + np.array([[1, 0], [-1, 0], [0, 1], [0, -1]][action]) * self.np_random.uniform(0.05, 0.08)
        crosses = (self.position[0] < 0.5) != (end[0] < 0.5)
        at_door = any(low < end[1] < high for name, (low, high) in self.doors.items() if name != self.shut)
        if (end > 0).all() and (end < 1).all() and (at_door or not crosses):
            self.position = end
        self.steps += 1
        won = bool(np.abs(self.position - [0.9, 0.2]).max() < 0.1)
        return self._observe(), 100.0 if won else -1.0, won, self.steps == 100, {"is_success": won}

    def _observe(self):
        return np.append(self.position, self.np_random.random())


class Spy(gym.Wrapper):
    """Counts steps and resets, and raises `failure` in place of the calls whose numbers are in `failing`."""

    def __init__(self, env, failure=None, failing=()):
        super().__init__(env)
        self.failure, self.failing = failure, failing
        self.steps = self.resets = self.calls = 0

    def reset(self, **keywords):
        self._call()
        self.resets += 1
        return self.env.reset(**keywords)

    def step(self, action):
        self._call()
        self.steps += 1
        return self.env.step(action)

    def _call(self):
        self.calls += 1
        if self.calls in self.failing:
            raise self.failure


def short_office():
    """Compiled, and near enough to be won by chance."""
    places = {"start": (0.1, 0.9), "coffee": (0.1, 0.8), "mail": (0.15, 0.8), "target": (0.2, 0.9)}
    return gym.make("pearl/Office-v0", horizon=30, **places)


def contents(agent):
    """All that decides what an agent does, in a form that compares exactly."""
    arrays = {name: array.tobytes() for name, array in agent.spacat.to_arrays().items()}
    return agent.steps, agent.episodes, arrays
