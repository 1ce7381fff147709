"""A carriage on a rail, as a Gymnasium environment that talks to its driver over ROS.

The driver takes a position on `rail/command` and reports on `rail/position`. With it running:

    pearl up sim config:=examples/rail.yaml out:=runs/rail
"""

import sys
import time
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import numpy as np
from std_msgs.msg import Float64

from pearl_ros.errors import EpisodeInterrupted
from pearl_ros.nodes.graph import open_node, spinning


class Rail(gym.Env):
    observation_space = gym.spaces.Box(0.0, 1.0, (1,), np.float64)
    action_space = gym.spaces.OneOf([gym.spaces.Box(0.05, 0.2, (1,), np.float64)] * 2)
    variable_names, action_names = ("position",), ("back", "forward")

    def __init__(self) -> None:  # must move nothing: a launch also makes one just to check it
        self.position, self.ros = np.nan, ExitStack()
        node = self.ros.enter_context(open_node("rail", args=sys.argv))
        self.command = node.create_publisher(Float64, "rail/command", 1)
        node.create_subscription(Float64, "rail/position", lambda message: setattr(self, "position", message.data), 1)
        self.ros.enter_context(spinning(node))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        return self.go_to(0.1), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        label, (distance,) = action
        state = self.go_to(self.position + (distance if label else -distance))
        won = bool(0.7 <= state[0] <= 0.9)
        return state, 100.0 if won else -1.0, won, False, {"is_success": won}

    def go_to(self, target: float) -> np.ndarray:
        target, deadline = float(np.clip(target, 0, 1)), time.monotonic() + 5
        while not abs(self.position - target) < 0.001:
            if time.monotonic() > deadline:
                raise EpisodeInterrupted("the rail has not arrived")  # the step is not learnt from
            self.command.publish(Float64(data=target))
            time.sleep(0.005)
        return np.array([self.position])

    def close(self) -> None:
        self.ros.close()


gym.register("Rail-v0", entry_point=f"{__name__}:Rail", max_episode_steps=30)
