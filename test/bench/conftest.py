import csv
import subprocess
import sys

import pytest

CORRIDOR = '''
import os
import pathlib
import time

import gymnasium as gym


class Corridor(gym.Env):
    """Six cells, with the goal at the right end."""

    observation_space, action_space = gym.spaces.Box(0, 5, (1,)), gym.spaces.Discrete(2)

    def __init__(self, fault="", gate=""):
        if fault == "raise":
            raise RuntimeError("[red]no corridor[/red]")
        if fault == "die":
            os._exit(7)
        if gate:
            pathlib.Path(gate + ".pid").write_text(f"{os.getpid()}\\n")
        while gate and not os.path.exists(gate):
            time.sleep(0.05)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return [self.cell], {}

    def step(self, action):
        self.cell = max(0, self.cell + (1 if action else -1))
        return [self.cell], -1.0, self.cell == 5, False, {"is_success": self.cell == 5}


gym.register("Corridor-v0", Corridor, max_episode_steps=30)
'''


class Bench:
    """Runs `pearl bench` on a suite that has an environment of the user's own beside it."""

    def __init__(self, folder):
        self.folder, self.suite = folder, folder / "my suite.yaml"
        folder.mkdir()
        (folder / "bench_corridor.py").write_text(CORRIDOR)

    def command(self, text, *options, out="out"):
        self.suite.write_text(text, encoding="utf-8")
        return [sys.executable, "-m", "pearl_ros", "bench", str(self.suite), "--out", str(self.folder / out), *options]

    def __call__(self, text, *options, out="out"):
        command = self.command(text, *options, out=out)
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=900)

    def rows(self, out="out"):
        with (self.folder / out / "trials.csv").open(encoding="utf-8") as stream:
            return list(csv.DictReader(stream))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "mes essais é")
