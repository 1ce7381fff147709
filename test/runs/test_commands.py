"""`pearl train` and `pearl eval` as real processes."""

import json
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from pearl_ros.runs.folder.run_folder import RunFolder

PEARL = [sys.executable, "-m", "pearl_ros"]
DEADLINE = 300


def pearl(*arguments, **options):
    return subprocess.run([*PEARL, *map(str, arguments)], capture_output=True, text=True, timeout=DEADLINE, **options)


def last_total(out):
    return int((out / "metrics.csv").read_text().splitlines()[-1].split(",")[1])


def test_train_then_eval(experiment, tmp_path):
    trained = pearl("train", experiment, "--steps", "2e3", "--seed", 7, cwd=tmp_path)
    assert trained.returncode == 0, trained.stderr
    (out,) = (tmp_path / "runs").iterdir()
    summary, scores = json.loads((out / "summary.json").read_text()), json.loads(pearl("eval", out, "--json").stdout)
    assert summary["steps"] == 2000 and scores.items() <= summary.items()


def test_a_mistake_is_one_line_and_leaves_nothing(experiment, out):
    experiment.with_name("my map.cfg").write_text("polygon 0 0 [red]")
    result = pearl("train", experiment, "--out", out)
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and "my map.cfg, line 1" in result.stderr
    assert not out.parent.exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_a_run_to_resume(run, experiment, out, number):
    process = subprocess.Popen([*PEARL, "train", experiment, "--out", out, "--steps", "1e12"])
    try:
        metrics, deadline = out / "metrics.csv", time.monotonic() + DEADLINE
        while not (metrics.exists() and metrics.stat().st_size > 1000):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        process.send_signal(number)
        process.wait(DEADLINE)
    finally:
        process.kill()
    saved = RunFolder.open(out).load_agent().steps
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number and saved == last_total(out)
    summary = run(resume=True, steps=saved + 100)
    assert last_total(out) == saved + 100 and len(metrics.read_text().splitlines()) == summary.episodes + 1


def test_a_second_signal_closes_an_environment_that_hangs_and_keeps_the_run(experiment, out):
    experiment.with_name("sticky.py").write_text(
        "import itertools, time, gymnasium\n"
        "from gymnasium.envs.classic_control import CartPoleEnv\n"
        "class Sticky(CartPoleEnv):\n"
        "    steps = itertools.count()\n"
        "    def step(self, action):\n"
        "        if next(self.steps) == 200:\n"
        "            print('stuck', flush=True)\n"
        "            time.sleep(1000)\n"
        "        return super().step(action)\n"
        "    def close(self):\n"
        "        print('closed')\n"
        "gymnasium.register('Sticky-v0', Sticky)\n"
    )
    experiment.write_text("env: sticky:Sticky-v0\nagent: {learner: td}")
    with subprocess.Popen([*PEARL, "train", experiment, "--out", out], stdout=subprocess.PIPE, text=True) as process:
        assert "stuck\n" in process.stdout
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(3)
        assert "closed" in process.stdout.read()
    assert (out / "journal.bin").exists() and last_total(out) > 0


def test_a_full_disk_ends_with_a_message_and_a_whole_checkpoint(run, experiment, out):
    run()
    limit = (out / "agent.pearl").stat().st_size // 2
    result = pearl(
        *("train", experiment, "--out", out, "--resume", "--steps", 2000),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert result.returncode == 1 and "Free some space" in result.stderr and "Traceback" not in result.stderr
    assert RunFolder.open(out).load_agent().steps == 1000 and not list(out.glob(".*"))


def test_a_run_folder_imports_no_module_unasked(experiment, out):
    marker = experiment.with_name("imported")
    experiment.with_name("my_lake.py").write_text(
        "import pathlib, gymnasium\n"
        "pathlib.Path(__file__).with_name('imported').touch()\n"
        "gymnasium.register('Lake-v0', 'gymnasium.envs.toy_text:FrozenLakeEnv', max_episode_steps=20)\n"
    )
    experiment.write_text("env: {id: 'my_lake:Lake-v0'}\nagent: {learner: td}\nsteps: 200")
    assert pearl("train", experiment, "--out", out).returncode == 0
    assert json.loads((out / "summary.json").read_text())["success_rate"] is None
    marker.unlink()
    refused = pearl("eval", out, cwd=experiment.parent)
    assert refused.returncode == 1 and "--import my_lake" in refused.stderr and not marker.exists()
    assert pearl("eval", out, "--import", "my_lake", cwd=experiment.parent).returncode == 0
