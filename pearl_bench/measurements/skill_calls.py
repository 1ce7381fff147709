"""A described robot's skills, with real processes: what a call costs, how soon one is cancelled, and what faults do."""

import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
from std_msgs.msg import Bool

from pearl_bench.measurements.skill_rig import BRIDGE, CELL, SkillRig, described
from pearl_bench.measurements.stand_in_cell import DESCRIPTION
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.nodes.graph.remote_env import RemoteEnv
from pearl_ros.nodes.robot import interlock

Table = list[list[str]]

SKILLS = tuple(DESCRIPTION["skills"])
FAULTS = ("killed", "silent tip", "silent tool", "silent joint", "reject", "fail", "late", "disarm", "emergency stop")
_IN_FLIGHT = 0.05  # seconds in which something that was sent before a stop may still arrive


def overhead_table(calls: int = 300) -> Table:
    """A learner's whole `step`, through the bridge, for a skill that takes no time.

    Nothing is subtracted. The one sensor publishes every 10 ms, so about half of that is the wait for a fresh message.
    """
    table = [["Skill", "Median ms", "95th percentile ms"]]
    observe = {name: DESCRIPTION["observe"][name] for name in ("joint", "high")}
    with SkillRig(described(observe=observe, success="joint > 2", horizon=10**6)) as rig:
        rig.start(BRIDGE)
        rig.arm()
        with rig.remote_env() as env:
            env.reset()
            for label, kind in enumerate(("action", "service")):
                times = []
                for call in range(calls):
                    since = time.perf_counter()
                    env.step((label, np.array([0.2 + 0.6 * (call % 2)])))
                    times.append(1000 * (time.perf_counter() - since))
                table.append([kind, *(f"{each:.1f}" for each in np.percentile(times, [50, 95]))])
    return table


def cancel_table(repeats: int = 3) -> Table:
    """From each cause to the cancel request's arrival at its server, while the learner node runs a long skill."""
    worst: dict[str, float] = {}
    for _ in range(repeats):
        for cause, seconds in cancel_latencies():
            worst[cause] = max(worst.get(cause, 0.0), seconds)
    return [["Cause", "Worst seconds to the cancel request"]] + [[cause, f"{it:.3f}"] for cause, it in worst.items()]


def cancel_latencies() -> Iterator[tuple[str, float]]:
    with SkillRig(described(skills={"move": DESCRIPTION["skills"]["move"]})) as rig:
        rig.set_fault("slow")
        ros = ["--ros-args", "-r", f"__ns:={rig.namespace}", "-p", "config:=config.yaml"]
        launch = ["pearl_ros", "up", "robot", "config:=config.yaml", f"namespace:={rig.namespace}", "out:=launched"]
        with _running(rig, *launch) as up:
            yield "emergency stop topic", _time_cancel(rig, lambda: rig.button.publish(Bool(data=True)))
            yield "emergency stop service", _time_cancel(rig, lambda: rig.call(interlock.EMERGENCY_STOP))
            yield "disarm", _time_cancel(rig, lambda: rig.call(interlock.DISARM))
            yield "Ctrl-C of the launch", _time_cancel(rig, lambda: up.send_signal(signal.SIGINT))
        rig.start(BRIDGE)
        for number in (signal.SIGINT, signal.SIGKILL):
            with _running(rig, "pearl_ros.nodes.learner", *ros, "-p", f"out:={number.name}") as learner:
                yield f"{number.name} of the learner", _time_cancel(rig, lambda: learner.send_signal(number))  # noqa: B023


@contextmanager
def _running(rig: SkillRig, *command: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([sys.executable, "-m", *command], cwd=rig.folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def _time_cancel(rig: SkillRig, cause: Callable[[], object]) -> float:
    since = time.monotonic()
    rig.arm()

    def under_way() -> bool:
        latest = rig.events("move", "cancel", since=since)[-1:]
        return any(event.kind == "move" and time.monotonic() - event.time > 0.3 for event in latest)

    rig.wait_for(under_way, "a skill")
    since = time.monotonic()
    cause()
    return float(rig.wait_for(lambda: rig.events("cancel", since=since), "a cancel request")[0].time - since)


class Tally(NamedTuple):
    faults: int
    resumed: int  # faults after which a step was completed again
    steps: int
    dropped: int
    sent_twice: int
    sent_unarmed: int
    out_of_range: int
    stale: int


def fault_table(count: int = 100) -> Table:
    faults = np.random.default_rng(0).choice(FAULTS, count).tolist()
    return [[name.replace("_", " ").capitalize() for name in Tally._fields], list(map(str, inflict(faults)))]


def inflict(faults: list[str], seed: int = 0) -> Tally:
    """Call random skills without a pause, and let each fault strike at a random moment.

    No two calls have the same `x`, so the cell's log shows any that came twice. A step is stale unless every sensor
    gives where the joint was when the step returned. One call in twenty asks for an `x` that is out of range.
    """
    rng, unarmed, resumed = np.random.default_rng(seed), [], 0
    with SkillRig(described(timeout=1.0)) as rig, ThreadPoolExecutor(1) as pool:
        rig.start(BRIDGE)
        with rig.remote_env() as env:
            caller = _Caller(env, np.random.default_rng(seed + 1))
            calling = pool.submit(caller.run)
            try:
                time.sleep(1.0)
                unarmed.append((0.0, time.monotonic()))
                rig.arm()
                for fault in [*faults, ""]:
                    steps = len(caller.steps)
                    rig.wait_for(lambda: calling.done() or len(caller.steps) > steps + 1, "a step")  # noqa: B023
                    if calling.done():
                        break
                    resumed += 1
                    time.sleep(rng.uniform(0, 0.2))
                    unarmed += _strike(rig, fault, rng.uniform(0.2, 1.6)) if fault else []
            finally:
                caller.done = True
            calling.result()
        sent, moves = rig.events(*SKILLS), rig.events("moved")
        arrivals = [event.time for event in rig.events(*SKILLS, "home")]
    stale = 0
    for returned, state in caller.steps:
        x = [move.x for move in moves if move.time < returned][-1]
        stale += not np.allclose(state, [x, x, x, x > 0.5], rtol=0, atol=1e-9)
    return Tally(
        faults=len(faults),
        resumed=resumed - 1,
        steps=len(caller.steps),
        dropped=caller.dropped,
        sent_twice=sum(count > 1 for count in Counter(event.x for event in sent).values()),
        sent_unarmed=sum(start < arrival < end for arrival in arrivals for start, end in unarmed),
        out_of_range=sum(not 0.1 <= event.x <= 0.9 for event in sent),
        stale=stale,
    )


def _strike(rig: SkillRig, fault: str, seconds: float) -> list[tuple[float, float]]:
    """Returns from when to when the robot was not armed."""
    if fault in ("disarm", "emergency stop"):
        rig.call(interlock.DISARM if fault == "disarm" else interlock.EMERGENCY_STOP)
        start = time.monotonic() + _IN_FLIGHT
        time.sleep(seconds)
        end = time.monotonic()
        rig.arm()
        return [(start, end)]
    if fault == "killed":
        rig.kill(CELL)
        rig.start(CELL)
    else:
        rig.set_fault(fault)
        time.sleep(seconds)
        rig.set_fault("")
    return []


class _Caller:
    """Takes the learner's place, and keeps each step that a learner would have learnt from."""

    def __init__(self, env: RemoteEnv, rng: np.random.Generator) -> None:
        self.steps: list[tuple[float, list[float]]] = []
        self.dropped, self.done = 0, False
        self._env, self._rng = env, rng

    def run(self) -> None:
        while not self.done:
            try:
                self._play()
            except EpisodeInterrupted:
                self.dropped += 1

    def _play(self) -> None:
        self._env.reset()
        over = False
        while not (over or self.done):
            label = int(self._rng.integers(len(SKILLS)))
            if self._rng.random() < 0.05:
                with suppress(PearlError):
                    self._env.step((label, self._rng.uniform(0.91, 2, 1)))
            state, _, terminated, truncated, _ = self._env.step((label, self._rng.uniform(0.1, 0.9, 1)))
            self.steps.append((time.monotonic(), state.tolist()))
            over = terminated or truncated
