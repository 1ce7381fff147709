"""Environments that are not ours, behind the simulator node, teach exactly what they do in one process."""

import json

import pytest
from graph_helpers import assert_same_spacat

from pearl_ros import Pearl
from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.folder.run_folder import RunFolder

PLAYGROUND = """
import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Playground(gym.Env):
    observation_space = spaces.Dict(ball=spaces.Box(-np.inf, np.inf, (2,)), lives=spaces.Discrete(3, start=1))
    action_space = spaces.Tuple([spaces.Discrete(3, start=1), spaces.Box(-1, 1, (2,)), spaces.Discrete(5)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.ball = self.np_random.normal(size=2)
        return {"ball": self.ball, "lives": 3}, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.ball = self.ball + action[1] * (1 + action[2])
        won = self.ball[0] > 1
        return {"ball": self.ball, "lives": action[0]}, np.float32(won), won, False, {"is_success": won}


gym.register("Playground-v0", entry_point=Playground, max_episode_steps=3)
"""
SLOTS = "agent: {action_slots: {wait: [], kick: [0, 2], nudge: [1]}}\n"


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1", "Pendulum-v1", "playground:Playground-v0"])
def test_training_over_ros_equals_training_in_process(graph, name):
    (graph.folder / "playground.py").write_text(PLAYGROUND)
    path = graph.folder / "own.yaml"
    path.write_text(f"env: {{id: '{name}'}}\nsteps: 600\nevaluation_episodes: 1\n" + SLOTS * (":" in name))
    graph.start("simulator", config=path)
    graph.start("learner", config=path, out="run", peer_timeout=180).finish()
    config = load_config(path)
    local = Pearl(make_env(config.env), config.seed, **config.agent).learn(config.steps)
    remote = RunFolder.open(graph.folder / "run").load_agent()
    assert_same_spacat(remote.spacat, local.spacat)
    assert remote.adapter_for(make_env(config.env)).signature == local.signature
    assert json.loads((graph.folder / "run" / "summary.json").read_text())["steps"] == 600
