"""Kills the nodes of `pearl up sim` at random, and checks that nothing is lost, hung or left running.

It trains on CartPole. Each round sends SIGKILL to a random choice of the three nodes at random moments, and resumes the
run if the learner was among them. It fails if an episode that had ended is gone or changed, if training or the
abstraction server is not back within 180 s, or if a process outlives its launch. At the end, the agent's steps must
match the environment's own count, less an episode for each killed learner and a step for each killed simulator.
"""

import argparse
import json
import os
import random
import signal
import sys
import tempfile
import time
import uuid
from collections import Counter
from contextlib import closing
from pathlib import Path

from launched import Launched
from tallied_env import HORIZON

from pearl_ros.nodes.serving.live_tree import fetch_knowledge

CHANCES = {"simulator": 0.7, "abstraction_server": 0.7, "learner": 0.25}  # of being killed in one round
CONFIG = "env: tallied_env:Tallied-v0\nagent: %s\nsteps: 1e9\ncheckpoint_seconds: 3\n"


class Soak:
    """One run under `pearl up`, which is resumed whenever its learner is killed."""

    def __init__(self, folder, agent):
        self.folder, self.namespace, self.kills = folder, f"soak_{uuid.uuid4().hex[:8]}", Counter()
        (folder / "soak.yaml").write_text(CONFIG % agent)
        self._up()

    def strike(self, victims, pause):
        """SIGKILL each of `victims` after `pause()` seconds, and wait until all is at work again."""
        for name in victims:
            time.sleep(pause())
            node = self.launch.node(f"nodes.{name}")
            node.kill()
            self.launch.until(lambda node=node: not node.is_running())
            self.kills[name] += 1
        rows = self._rows()
        if "learner" in victims:
            assert self.launch.exit_code() == 1, self.launch.output
            assert "resume:=true" in self.launch.output
            self._up("resume:=true")
        self.wait_until_at_work(rows)

    def wait_until_at_work(self, rows=b""):
        """Two episodes have followed `rows`, which are unchanged, and the abstraction server has a tree."""

        def has_gone_on():
            assert self.launch.process.poll() is None, self.launch.output
            return self._rows().count(b"\n") > rows.count(b"\n") + 2

        self.launch.until(has_gone_on)
        assert self._rows().startswith(rows), "an episode that had ended was lost"
        assert fetch_knowledge(self.namespace, timeout=180).n_abstract_states > 0
        assert "Traceback" not in self.launch.output and "unplayed" not in self.launch.output, self.launch.output

    def finish(self):
        """Stop as Ctrl-C does. Returns the steps that the environment took, and those that the agent has."""
        os.killpg(self.launch.process.pid, signal.SIGINT)
        assert self.launch.exit_code() == 128 + signal.SIGINT, self.launch.output
        taken = (self.folder / "tally").stat().st_size
        summary = json.loads((self.folder / "run" / "summary.json").read_text())
        rows = [row.split(b",") for row in self._rows().splitlines()[1:]]
        assert [int(row[0]) for row in rows] == list(range(summary["episodes"]))
        assert sum(int(row[2]) for row in rows) == summary["steps"]
        # A killed learner may lose an episode; a killed simulator, and Ctrl-C, the step that was not answered.
        assert 0 <= taken - summary["steps"] <= HORIZON * self.kills["learner"] + self.kills["simulator"] + 1
        return taken, summary["steps"]

    def close(self):
        self.launch.process.terminate()
        self.launch.process.wait()

    def _up(self, *words):
        path = os.pathsep.join(filter(None, [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")]))
        command = [sys.executable, "-m", "pearl_ros", "up", "sim", "config:=soak.yaml", "out:=run", *words]
        command += [f"namespace:={self.namespace}", "peer_timeout:=120"]
        variables = {"PYTHONPATH": path, "TALLY": str(self.folder / "tally")}
        self.launch = Launched(command, self.folder, env=os.environ | variables)

    def _rows(self):
        path = self.folder / "run" / "metrics.csv"
        text = path.read_bytes() if path.exists() else b""
        return text[: text.rfind(b"\n") + 1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--learner", choices=["td", "replay"], default="td")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop after this long, with fewer kills")
    options = parser.parse_args()
    draws, started, folder = random.Random(options.seed), time.monotonic(), Path(tempfile.mkdtemp(prefix="soak-"))
    print(f"The run and the logs are in {folder}", flush=True)
    with closing(Soak(folder, f"{{learner: {options.learner}}}")) as soak:
        soak.wait_until_at_work()
        while (left := options.kills - soak.kills.total()) and time.monotonic() - started < 60 * options.minutes:
            if victims := [name for name, chance in CHANCES.items() if draws.random() < chance][:left]:
                soak.strike(victims, lambda: draws.uniform(0, 1.5))
                print(f"{time.monotonic() - started:5.0f} s, {soak.kills.total()} kills:", *victims, flush=True)
        taken, learnt = soak.finish()
    print(f"Passed {soak.kills.total()} kills, {dict(soak.kills)}. The agent has {learnt:,} of {taken:,} steps taken.")


if __name__ == "__main__":
    main()
