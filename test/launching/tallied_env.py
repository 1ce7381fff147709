"""CartPole that keeps its own count of steps, outside the run and across restarts."""

import os
import time

import gymnasium as gym
from gymnasium.envs.classic_control import CartPoleEnv

HORIZON = 20


class Tallied(CartPoleEnv):
    """Appends a byte to the file that TALLY names for each step."""

    def __init__(self):
        super().__init__()
        self.tally = os.open(os.environ["TALLY"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def step(self, action):
        time.sleep(0.005)  # leaves the processor to the nodes that are starting
        os.write(self.tally, b".")
        return super().step(action)


gym.register("Tallied-v0", Tallied, max_episode_steps=HORIZON)
