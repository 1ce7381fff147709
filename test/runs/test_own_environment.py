"""A user's own environment, by configuration alone."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from pearl_ros.learning.settings import LEARNERS
from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.folder.run_folder import RunFolder
from pearl_ros.runs.training import train

MANUAL = Path(__file__).parents[2] / "docs" / "own-environment.md"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, encoding="utf-8", timeout=600)


@pytest.fixture
def crane(tmp_path):
    (tmp_path / "crane.py").write_text(blocks("python")[0])
    (tmp_path / "crane.yaml").write_text(blocks("yaml")[0])
    return tmp_path


def test_the_manuals_commands_learn_its_example(crane):
    results = [python(crane, "-m", "pearl_ros", *shlex.split(line)[1:]) for line in blocks("sh")[0].splitlines()]
    assert not [result.stderr for result in results if result.returncode]
    assert re.search(r"position.* → move\(", results[1].stdout)
    assert json.loads((crane / "runs" / "crane" / "summary.json").read_text())["success_rate"] >= 0.9


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (("Box(0, 10, (1,), float)", "Box(0, 255, (64, 64, 3))"), "an image of shape (64, 64, 3)"),
        (("np.array([self.position]", "np.array([np.nan]"), "gave nan for position"),
        (("done, False, {", "done, {"), "terminated, truncated, info"),
    ],
    ids=["image", "NaN", "old API"],
)
def test_what_cannot_work_is_refused_in_a_line_and_leaves_no_run(crane, fault, message):
    (crane / "crane.py").write_text(blocks("python")[0].replace(*fault))
    result = python(crane, "-m", "pearl_ros", "train", "crane.yaml", "--out", "run")
    assert result.returncode == 1 and message in result.stderr and result.stderr.count("\n") == 1
    assert not (crane / "run").exists()


# Random play earns about 22, 0.015 and -1230.
@pytest.mark.parametrize(("name", "least"), [("CartPole-v1", 50), ("FrozenLake-v1", 0.1), ("Pendulum-v1", -1100)])
@pytest.mark.parametrize("learner", LEARNERS)
def test_gymnasiums_classics_are_learnt_from_three_lines(tmp_path, learner, name, least):
    path = tmp_path / "classic.yaml"
    path.write_text(f"env: {{id: {name}}}\nagent: {{learner: {learner}}}\nsteps: 40000\n")
    config = load_config(path)
    with RunFolder.begin(tmp_path / "run", config) as folder:
        summary = train(folder, make_env(config.env))
    assert (summary.steps, summary.success_rate) == (40_000, None) and summary.mean_reward > least
