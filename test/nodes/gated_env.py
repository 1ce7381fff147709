"""An environment that a test controls through files in the simulator's working folder."""

import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from pearl_ros.errors import EpisodeInterrupted


class Gated(gym.Env):
    """Counts its steps. A step blocks while `hold` exists, and is interrupted, once, if `interrupt` does."""

    def __init__(self, length: int = 10):
        self.observation_space = gym.spaces.Box(0.0, length, (1,), np.float64)
        self.action_space = gym.spaces.Discrete(2)
        self._length = length

    def reset(self, *, seed=None, options=None):
        self._count = 0
        return np.zeros(1), {}

    def step(self, action):
        while Path("hold").exists():
            Path("holding").touch()
            time.sleep(0.02)
        if Path("interrupt").exists():
            Path("interrupt").unlink()
            raise EpisodeInterrupted("the operator stepped in")
        self._count += 1
        return np.array([float(self._count)]), -1.0, self._count == self._length, False, {}

    def close(self):
        with Path("closed").open("a") as file:
            file.write("x")


gym.register("Gated-v0", Gated)
