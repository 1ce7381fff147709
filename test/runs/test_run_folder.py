import csv
import json
import threading

import gymnasium as gym
import pytest

from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.folder.run_folder import RunFolder
from pearl_ros.runs.training import score, train


class AtStep(gym.Wrapper):
    """Calls `event` just before the given step."""

    def __init__(self, env, step, event):
        super().__init__(env)
        self.left, self.event = step, event

    def step(self, action):
        self.left -= 1
        if self.left == 0:
            self.event()
        return super().step(action)


def failing(step, error):
    def fail():
        raise error

    return lambda env: AtStep(env, step, fail)


def totals(out):
    with (out / "metrics.csv").open() as rows:
        return [int(row["total_steps"]) for row in csv.DictReader(rows)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_finished_run(run, out):
    run(seed=5)
    summary, folder = json.loads((out / "summary.json").read_text()), RunFolder.open(out)
    assert summary.items() >= {"format_version": 1, "finished": True, "steps": 1000, "success_rate": 0.0}.items()
    assert summary["n_abstract_states"] == folder.load_agent().n_abstract_states
    assert totals(out) == list(range(50, 1001, 50))
    assert folder.config.seed == 5 and len(folder.config.agent) > 5


def test_nothing_is_overwritten(run, out):
    out.mkdir(parents=True)
    (out / "config.yaml").write_text("mine")
    with pytest.raises(PearlError, match="not empty"):
        run()
    assert (out / "config.yaml").read_text() == "mine"
    (out / "config.yaml").unlink()
    run()
    before = contents(out)
    with pytest.raises(PearlError, match="already holds a run"):
        run()
    assert contents(out) == before


def test_there_is_one_writer(run, experiment, out):
    with RunFolder.begin(out, load_config(experiment)):
        for resume in (False, True):
            with pytest.raises(PearlError, match="another process"):
                run(resume=resume)
    assert run(resume=True).steps == 1000


@pytest.mark.parametrize("options", [{"steps": -1}, {"resume": True}, {"wrap": failing(1, PearlError("broken"))}])
def test_a_failed_start_leaves_no_folder(run, out, options):
    with pytest.raises(PearlError):
        run(**options)
    assert not out.parent.exists()


def test_a_failure_later_on_keeps_what_was_learnt(run, out):
    with pytest.raises(RuntimeError):
        run(failing(301, RuntimeError()))
    assert RunFolder.open(out).load_agent().steps == totals(out)[-1] == 300


def test_training_goes_on_after_an_interrupted_episode(run):
    summary = run(failing(120, EpisodeInterrupted()))
    assert summary.finished and summary.steps == 1000


def test_a_limit_on_episodes_ends_the_run(run, experiment):
    experiment.write_text(experiment.read_text().replace("learner: td", "learner: td, max_episodes: 4"))
    summary = run()
    assert (summary.finished, summary.steps) == (True, 200)


def test_a_stop_during_evaluation_gives_no_score(run):
    stop = threading.Event()
    summary = run(lambda env: AtStep(env, 1010, stop.set), stop=stop)
    assert (summary.finished, summary.steps, summary.success_rate) == (False, 1000, None)
    assert run(resume=True).success_rate == 0


def test_a_stop_ends_an_endless_episode(experiment, out):
    experiment.write_text("env: {id: Pendulum-v1, max_episode_steps: -1}\nagent: {learner: td}")
    config, stop = load_config(experiment), threading.Event()
    with RunFolder.begin(out, config) as folder:
        summary = train(folder, AtStep(make_env(config.env), 700, stop.set), stop=stop)
    assert not summary.finished and RunFolder.open(out).load_agent().steps == 700


def test_a_stopped_and_resumed_run_equals_an_unbroken_one(run, out):
    def history():
        return [row.split(",")[:5] for row in (out / "metrics.csv").read_text().splitlines()]

    unbroken = run(seed=3, steps=20_000), history()
    out.rename(out.with_name("unbroken"))
    stopped = run(gym.Wrapper, lambda agent, _: agent.steps >= 500, seed=3, steps=20_000)
    assert (stopped.finished, stopped.steps) == (False, 500)
    assert (run(resume=True), history()) == unbroken


def test_resuming_drops_rows_that_the_checkpoint_never_saw(run, out):
    run()
    with (out / "metrics.csv").open("a") as rows:
        rows.write("20,1050,50,-50,0,1\n21,11")
    run(resume=True, steps=1200)
    assert totals(out) == list(range(50, 1201, 50))


def test_checkpoints_and_metrics_are_written_as_the_run_goes(run, experiment, out):
    experiment.write_text(experiment.read_text() + "checkpoint_seconds: 0\n")
    seen = []
    run(gym.Wrapper, lambda *_: seen.append((RunFolder.open(out).load_agent().steps, len(totals(out)))), steps=150)
    assert seen == [(0, 0), (50, 1), (100, 2), (150, 3)]


def test_resuming_follows_edited_steps_but_refuses_another_experiment(run, experiment, out):
    run()
    experiment.write_text(experiment.read_text().replace("steps: 1000", "steps: 1100"))
    assert run(resume=True).steps == 1100
    before = contents(out)
    with pytest.raises(PearlError, match="another seed"):
        run(resume=True, seed=1)
    experiment.with_name("my map.cfg").write_text("polygon 0 0 0.1 0 0 0.1")
    with pytest.raises(PearlError, match=r"another env\.map"):
        run(resume=True)
    assert contents(out) == before


def test_a_moved_run_needs_none_of_the_original_files(run, experiment, out, tmp_path):
    summary = run()
    experiment.with_name("my map.cfg").write_text("no longer a map")
    folder = RunFolder.open(out.rename(tmp_path / "moved"))
    env = make_env(folder.config.env)
    assert score(folder.load_agent(env), env, 3, 0).mean_reward == summary.mean_reward


def test_a_nav2_map_is_copied_with_its_image(experiment, out):
    experiment.with_name("floor.yaml").write_text("image: floor.pgm")
    experiment.with_name("floor.pgm").write_text("P2")
    experiment.write_text("env: {id: pearl/Navigation-v0, map: floor.yaml}")
    with RunFolder.begin(out, load_config(experiment)):
        copy = RunFolder.open(out).config.env.keywords["map"]
    assert out in copy.parents and copy.with_name("floor.pgm").read_text() == "P2"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("run.json", '{"format_version": 2}', "newer"),
        ("run.json", '{"format_ver', "damaged"),
        ("config.yaml", "env: {id", "line 1"),
        ("agent.pearl", "PK", ""),
    ],
)
def test_a_damaged_or_newer_file_is_refused_by_name(run, out, name, text, message):
    run()
    (out / name).write_text(text)
    before = contents(out)
    with pytest.raises(PearlError, match=f"{name}.*{message}"):
        run(resume=True)
    assert contents(out) == before
