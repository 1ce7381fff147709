import signal
import subprocess
import time
from contextlib import suppress
from importlib.util import find_spec

import psutil
import pytest

from pearl_bench.figures import FIGURES

CORRIDORS = """
env: {id: "bench_corridor:Corridor-v0"}
agent: {learner: td, refinement: uniform, n_refine: 10}
steps: 2e3
"""


def untimed(rows):
    return [{key: value for key, value in row.items() if not (key in FIGURES and FIGURES[key].timed)} for row in rows]


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_failed_trials_are_reported_and_stop_no_other(bench):
    domains = 'seeds: 1\ndomains: {raises: {env: {fault: raise}}, dies: {env: {fault: die}}, "=[b]$x^$|<i>": }'
    result = bench(CORRIDORS + domains, "--jobs", "2")
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "Failed: raises, default, seed 0: env: making" in result.stdout and "[red]no corridor" in result.stdout
    assert "Failed: dies, default, seed 0: its process ended with status 7" in result.stdout
    assert "=[b]$x^$|<i>" in result.stdout
    [row] = bench.rows()
    assert (row["domain"], row["steps"], row["success"], row["path_length"]) == ("'=[b]$x^$|<i>", "2000", "1", "5")
    out = bench.folder / "out"
    assert "| dies | default | 0 of 1 |" in (out / "table.md").read_text()
    assert r"| =\[b]$x^$\|\<i> | default | 1 |" in (out / "table.md").read_text()
    assert "RuntimeError" in (out / "failures.log").read_text()
    assert all((out / name).read_bytes().startswith(b"\x89PNG") for name in ("curves.png", "figures.png"))


def test_an_interrupted_suite_leaves_no_worker_and_goes_on(bench):
    gate = bench.folder / "gate"
    suite = CORRIDORS + "seeds: 1\nfigures: [peak_megabytes]\ndomains: {open: , gated: {env: {gate: gate}}}"
    with subprocess.Popen(
        bench.command(suite, "--jobs", "1"), cwd=bench.folder, stdout=subprocess.PIPE, text=True
    ) as process:
        pid_file = gate.with_suffix(".pid")
        wait_for(lambda: process.poll() is not None or (pid_file.exists() and pid_file.read_text().endswith("\n")))
        process.send_signal(signal.SIGTERM)
        assert "Stopped." in process.communicate()[0] and process.returncode == 130
    assert not psutil.pid_exists(int(pid_file.read_text()))
    [first] = bench.rows()
    assert float(first["peak_megabytes"]) > 20

    gate.touch()
    result = bench(suite)
    assert result.returncode == 0 and "2 trials, 1 to run" in result.stdout
    assert bench.rows()[0] == first and len(bench.rows()) == 2


def test_a_killed_command_leaves_no_worker(bench):
    pid_file = bench.folder / "gate.pid"
    command = bench.command(CORRIDORS + "seeds: 1\ndomains: {gated: {env: {gate: gate}}}")
    with subprocess.Popen(command, cwd=bench.folder, stdout=subprocess.DEVNULL) as process:
        wait_for(lambda: process.poll() is not None or (pid_file.exists() and pid_file.read_text().endswith("\n")))
        worker = psutil.Process(int(pid_file.read_text()))
        process.kill()
    with suppress(psutil.NoSuchProcess):
        wait_for(lambda: worker.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")
def test_ray_gives_the_same_results_and_stays_on_loopback(bench):
    (bench.folder / "my map.cfg").write_text("polygon 0.5 0 0.51 0 0.51 0.8 0.5 0.8\n")
    suite = """
    seeds: 2
    steps: 3000
    agent: {learner: td, refinement: uniform, n_refine: 10}
    domains:
      office: {env: {map: my map.cfg, horizon: 50}}
      corridor: {env: {id: "bench_corridor:Corridor-v0"}}
      dies: {env: {id: "bench_corridor:Corridor-v0", fault: die}, seeds: 1}
    """
    assert bench(suite).returncode == 1
    addresses, command = set(), bench.command(suite, "--ray", "local", "--jobs", "1", out="ray")
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:

        def watch():
            family = {child.pid for child in process.children(recursive=True)} | {process.pid}
            sockets = [each for each in psutil.net_connections() if each.pid in family]
            addresses.update(end.ip for each in sockets for end in (each.laddr, each.raddr) if end)
            time.sleep(0.3)
            return process.poll() is not None

        wait_for(watch)
        output = process.stdout.read()
    if "timed out during startup" in output:
        pytest.skip("the machine is too busy for Ray, whose deadline for starting is fixed")
    assert "Failed: dies, default, seed 0: Ray lost it" in output
    assert addresses and addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert len(bench.rows()) == 4 and untimed(bench.rows("ray")) == untimed(bench.rows())


@pytest.mark.skipif(not find_spec("stable_baselines3"), reason="needs the ppo extra")
def test_ppo_learns_and_takes_parameterized_actions(bench):
    suite = """
    seeds: 1
    agent: {learner: ppo, n_steps: 128}
    domains:
      corridor: {env: {id: "bench_corridor:Corridor-v0"}, steps: 5000, until_solved: true}
      multi_city: {env: {horizon: 5}, steps: 203}
      maze: {steps: 100, tasks: 1}
    """
    assert bench(suite, "--jobs", "1").returncode == 0
    corridor, multi_city, maze = bench.rows()
    assert corridor["success"] == "1" and corridor["steps_to_solve"] == corridor["steps"] != "5000"
    assert (multi_city["steps"], multi_city["steps_to_solve"]) == ("203", "inf")
    assert (maze["steps"], maze["tasks_solved"]) == ("100", "0")


def test_a_folder_of_other_things_is_left_alone(bench):
    result = bench("domains: [office]", out=".")
    assert result.returncode == 1 and "choose another --out" in result.stderr
    assert not (bench.folder / "trials").exists()
