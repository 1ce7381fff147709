"""Run folders of each released format must still open, score as they did, and go on."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pearl_ros.cli.main import app
from pearl_ros.errors import PearlError
from pearl_ros.robot.mobile.settings import load_robot
from pearl_ros.robot.mobile.task import make_task
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.config.yaml_file import read_yaml, yaml_text
from pearl_ros.runs.folder.run_folder import RunFolder, hosted_tasks

RUNS = sorted(Path(__file__).parent.glob("*/*_run"))


def pearl(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def summary_of(run):
    return json.loads((run / "summary.json").read_text(encoding="utf-8"))


@pytest.fixture(params=RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")
def run(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "run")


def test_it_scores_as_it_did(run):
    scores, stored = json.loads(pearl("eval", run, "--json")), summary_of(run)
    assert scores == {key: pytest.approx(stored[key]) for key in scores}


def test_it_resumes_and_keeps_its_past(run):
    before, metrics = summary_of(run), (run / "metrics.csv").read_text(encoding="utf-8")
    pearl("train", run / "config.yaml", "--out", run, "--resume", "--steps", before["steps"] + 300)
    after = summary_of(run)
    assert before["steps"] < after["steps"] <= before["steps"] + 300
    assert (run / "metrics.csv").read_text(encoding="utf-8").startswith(metrics)
    assert json.loads(pearl("eval", run, "--json"))["success_rate"] is not None


def test_it_resumes_from_a_configuration_that_names_no_default(run, tmp_path):
    stored, before = read_yaml(run / "config.yaml"), summary_of(run)
    original = {key: stored[key] for key in stored.keys() & {"env", "stream", "steps"}}
    original["agent"] = {"learner": stored["agent"]["learner"]}
    if (run / "files").exists():
        shutil.copytree(run / "files", tmp_path / "files")
    (tmp_path / "original.yaml").write_text(yaml_text(original), encoding="utf-8")
    settings = RunFolder.open(run).load_agent().settings
    pearl("train", tmp_path / "original.yaml", "--out", run, "--resume", "--steps", before["steps"] + 300)
    assert summary_of(run)["steps"] > before["steps"] and RunFolder.open(run).load_agent().settings == settings
    kept = read_yaml(run / "config.yaml")["agent"]
    assert all(kept[key] == value for key, value in stored["agent"].items() if key in kept)


def test_a_rotated_map_serves_its_stored_run_s_simulator_and_nothing_else(tmp_path):
    run = shutil.copytree(Path(__file__).parent / "1" / "rotated_map_run", tmp_path / "run")
    pearl("train", run / "config.yaml", "--out", run, "--resume", "--steps", summary_of(run)["steps"] + 10)
    stored, config = RunFolder.open(run).config, load_config(run / "config.yaml")
    with hosted_tasks(config, resumed=str(run)) as tasks:
        assert tasks.env.unwrapped.map.origin[2] == 0.5
    with pytest.raises(PearlError, match="the yaw is 0.5"):
        pearl("train", run / "config.yaml", "--out", tmp_path / "new")
    with pytest.raises(PearlError, match="the yaw is 0.5"), hosted_tasks(config, resumed=None):
        pass
    with pytest.raises(PearlError, match="the yaw is 0.5"):
        make_task(stored, load_robot("turtlebot3", stored))
