"""A configuration's `demonstrations`, given to a new agent."""

from typing import Any

import gymnasium as gym

from pearl_ros import Chirp, Pearl
from pearl_ros.data.demonstrations.log import at
from pearl_ros.learning.demonstrations.sources import is_bag
from pearl_ros.runs.config.schema import Config


def show_demonstrations(agent: Pearl | Chirp, env: gym.Env[Any, Any], config: Config) -> None:
    sources: list[Any] = []
    with at(f"{config.env.source}: demonstrations" if config.env.source else "demonstrations"):
        for path in config.demonstrations:
            if is_bag(path):
                from pearl_ros.nodes.recording.bags import read_bag  # which needs ROS

                sources += read_bag(path, config)
            else:
                sources.append(path)
        if sources and isinstance(agent, Chirp):
            agent.learn_from(sources, env)
        elif sources:
            agent.learn_from(sources)
