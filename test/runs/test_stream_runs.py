import json
import threading
from contextlib import closing

import pytest
from typer.testing import CliRunner

from pearl_ros import PearlError
from pearl_ros.cli.main import app
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.config.stream_tasks import LocalTasks
from pearl_ros.runs.config.yaml_file import read_yaml
from pearl_ros.runs.folder.run_folder import RunFolder
from pearl_ros.runs.stream_training import StreamRun


@pytest.fixture
def config(tmp_path):
    (tmp_path / "open.map").write_text("......\n" * 6)
    (tmp_path / "walled.map").write_text("......\n" * 3 + "####..\n" + "......\n" * 2)
    path = tmp_path / "rides.yaml"
    path.write_text(
        "env: {id: pearl/Taxi-v0, map: open.map, start: [2.13, 2.72], horizon: 200}\n"
        "stream:\n"
        "  - {passenger: 1, destination: 4}\n"
        "  - {passenger: 1, destination: 2}\n"
        "  - {passenger: 1, destination: 4, map: walled.map}\n"
        "evaluation_episodes: 20\n"
    )
    return path


def train(config, out, stop_after=None, **keywords):
    stop = threading.Event()
    with RunFolder.begin(out, load_config(config), **keywords) as folder, closing(LocalTasks(folder.config)) as tasks:
        return StreamRun(folder, tasks, None, stop, lambda task: task.number == stop_after and stop.set()).train()


def pearl(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_a_stream_resumed_between_tasks_equals_one_that_was_not_stopped(config, tmp_path):
    whole = train(config, tmp_path / "whole")
    assert (whole.finished, whole.tasks_solved, whole.tasks) == (True, 3, 3) and whole.success_rate >= 0.9
    stopped = train(config, tmp_path / "parts", stop_after=1)
    assert (stopped.finished, stopped.tasks_solved) == (False, 1)
    assert train(config, tmp_path / "parts", resume=True) == whole
    for name in ("tasks.json", "metrics.csv"):
        assert (tmp_path / "parts" / name).read_text() == (tmp_path / "whole" / name).read_text()


def test_steps_bound_the_whole_run_and_a_cut_task_is_taken_up_again(config, tmp_path):
    cut = train(config, tmp_path / "run", steps=150)
    assert (cut.steps, cut.tasks_solved) == (150, 0)
    summary = train(config, tmp_path / "run", resume=True, steps=50_000)
    tasks = json.loads((tmp_path / "run" / "tasks.json").read_text())["tasks"]
    assert summary.tasks_solved == 3 and sum(task["steps"] for task in tasks) == summary.steps


def test_eval_and_query_need_only_the_run_folder(config, tmp_path):
    train(config, run := tmp_path / "run", stop_after=2)
    for path in tmp_path.glob("*.map"):
        path.unlink()
    assert json.loads(pearl("eval", run, "--json"))["success_rate"] >= 0.9
    assert "→ passenger = -4, in_taxi = 1" in pearl("query", run, "--options")
    assert json.loads(pearl("query", run, "3,3,1,0", "--json"))["action"]["name"] in ("up", "left")
    plan = json.loads(pearl("query", run, "--state", "3,3,1,0", "--goal", "passenger=2, in_taxi=0..0", "--json"))
    assert plan["complete"] and len(plan["plan"]) == 4
    assert "Option" in pearl("query", run, "--rules") and "anywhere" in pearl("query", run, "--tree")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stream: {cont: 3}", "Did you mean 'count'"),
        ("stream: [{goal_box: {low: [0]}}]", "task 1: goal_box: 'high' is missing"),
        ("stream: {}\nagent: {e_max: 3}", "setting of the td learner"),
    ],
)
def test_mistakes_in_a_stream_are_named(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(f"env: pearl/Maze-v0\n{text}\n")
    with pytest.raises(PearlError, match=message):
        load_config(tmp_path / "bad.yaml")


@pytest.mark.parametrize("name", ["maze", "four_rooms", "taxi", "office_grid", "minecraft"])
def test_the_papers_tables_have_the_budgets_and_horizons_of_the_authors_streams(instances, name):
    stream = read_yaml(instances / "streams" / f"{name.removeprefix('four_')}.yaml")
    config = load_config(f"{name}_td")
    assert (stream["budget_per_task"], stream["horizon"]) == (config.stream.budget, config.env.keywords["horizon"])
