"""One task of a stream: its environment, goal and budget. Every step that CHiRP takes is counted here."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Rng
from pearl_ros.abstraction.ranges import note_state
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.envs.handle import ABORTED, ENDED, RUNNING, TIMED_OUT, WON, EnvHandle, reset
from pearl_ros.envs.target import ARRIVED, GoalTest, Target
from pearl_ros.errors import EpisodeInterrupted
from pearl_ros.options.library import Library
from pearl_ros.policy.chain import STALLED, Chain, Cursor, Trace, follow
from pearl_ros.policy.decide import Greedy
from pearl_ros.policy.option import Option

# The environment's own success counts this share of each variable's range beyond the goal box.
GOAL_MARGIN = 0.1
# Tries of each action in each stride-sized cell of the goal box, after which it is taken never to end an episode.
TRIES_IN_GOAL, MIN_STEPS_IN_GOAL = 4, 100
TRACE_STEPS = 4096


class OutOfSteps(Exception):
    """The task's budget is spent, or its caller has asked to stop."""


class Run(NamedTuple):
    """A policy's steps from some state on, and the last one's status."""

    trace: Trace
    status: int

    @property
    def succeeded(self) -> bool:
        return self.status in (WON, ARRIVED)


class Task:
    """`on_run` gets every greedy run. `on_episode` gets an episode's steps, reward and success; True stops."""

    def __init__(
        self,
        handle: EnvHandle,
        library: Library,
        goal: StateSet,
        budget: int,
        seeds: Rng,
        on_run: Callable[[Run], None] = lambda _: None,
        on_episode: Callable[[int, float, bool], bool | None] = lambda *_: None,
    ) -> None:
        self.handle, self.goal, self.budget = handle, goal, budget
        self.starts: list[Floats] = []
        self.patience = float(handle.compiled.horizon)  # steps without progress, after which a run has stalled
        self.slipped = False  # whether the latest chain to be played fell into another leg's context
        self._library, self._seeds, self._on_run, self._on_episode = library, seeds, on_run, on_episode
        self._count = count = goal.low.shape[1]
        silent, entry_suffices = np.ones(1, bool), np.zeros(1, bool)
        self._test = GoalTest(goal.low[0], goal.high[0], np.zeros(count), silent, entry_suffices, np.zeros(1, np.int64))
        self._trace = Trace(
            np.empty((TRACE_STEPS + 1, count)),
            np.empty(TRACE_STEPS, np.int64),
            np.empty((TRACE_STEPS, len(handle.compiled.parameters))),
            np.empty(TRACE_STEPS),
        )
        self._cursor = Cursor.fresh(library.changes.spot)
        self._done: tuple[Option, ...] | None = None  # the options that the running episode has got through
        self._confirmed = self._stopped = False

    @property
    def steps_left(self) -> int:
        return self.budget - self.handle.steps

    @property
    def episode_steps(self) -> int:
        return int(self.handle.compiled.clock[0])

    @property
    def state(self) -> Floats:
        return self.handle.compiled.state[: self._count].copy()

    @property
    def running(self) -> bool:
        return self._done is not None

    @property
    def entry_suffices(self) -> bool:
        """Whether being in the goal box counts as success, since the environment turned out not to end the task."""
        return bool(self._test.entry_suffices[0])

    @property
    def steady(self) -> Bools:
        """The variables that have had one value at every start."""
        return np.ptp(self.starts, axis=0) == 0

    def fix_goal_test(self, entry_suffices: bool) -> None:
        """Take it as known whether being in the goal box counts as success."""
        self._test.entry_suffices[0], self._confirmed = entry_suffices, True

    def target(self, termination: StateSet | None, reward: float = 0.0) -> Target:
        """What ends an option's run: its `termination` set, if it has one, and the goal."""
        return Target(self._test, *(termination or StateSet.nowhere(self._count)), reward)

    def restart(self) -> None:
        """Begin an episode, unless one has just begun."""
        while self._done is None or self.handle.compiled.clock[0] > 0:
            self.end_episode()
            self.require_steps()
            self._done, self._cursor = (), Cursor.fresh(self._library.changes.spot)
            self.settle(reset(self.handle.compiled, self._seeds))
            if self.running:
                note_state(self._library.universal.ranges, self.handle.compiled.state)
                self.starts = [*self.starts[:15], self.state]
                self._measure()
        self._done = ()

    def require_steps(self) -> None:
        if self._stopped or self.steps_left <= 0:
            raise OutOfSteps

    def settle(self, status: int) -> int:
        """Take note of the status that a kernel's steps ended with, and return it as it should be read."""
        if self.handle.reports_success and self._test.silent[0]:
            self._test.silent[0] = False
        library, length = self._library, self.episode_steps
        library.horizon = length if status == TIMED_OUT else max(library.horizon, length)
        library.is_risky |= status == ENDED
        if status not in (RUNNING, ARRIVED, STALLED):
            self._confirmed |= status == WON
            self.end_episode(status == WON)
        try:
            self.handle.raise_failure()
        except EpisodeInterrupted:
            return ABORTED
        if not self._confirmed and self._test.steps_inside[0] > MIN_STEPS_IN_GOAL:
            self._test.entry_suffices[0] |= self._test.steps_inside[0] > self._steps_to_search_goal()
        return status

    def end_episode(self, won: bool = False) -> None:
        handle, was_running, self._done = self.handle.compiled, self.running, None
        if was_running and handle.clock[0] > 0:
            self._stopped |= bool(self._on_episode(int(handle.clock[0]), float(handle.reward[1]), won))

    def run(self, policy: SpaCat, termination: StateSet | None, indulgence: float = 1.0) -> Run:
        """Follow `policy` from the present state until it terminates, or stalls for `indulgence` times the patience."""
        greedy, target = Greedy.of(policy), self.target(termination)
        parts: list[Trace] = []
        patience, ranges = int(indulgence * self.patience), self._library.universal.ranges
        status = RUNNING
        while status == RUNNING:
            self.require_steps()
            before, allowed = self.handle.steps, min(TRACE_STEPS, self.steps_left)
            status = follow(self.handle.compiled, greedy, self._cursor, target, patience, ranges, self._trace, allowed)
            taken, (states, labels, parameters, rewards) = self.handle.steps - before, self._trace
            parts.append(copy.deepcopy(Trace(states[: taken + 1], labels[:taken], parameters[:taken], rewards[:taken])))
            self._on_run(Run(parts[-1], status))
        return Run(_joined(parts), self.settle(status))

    def play(self, chain: Chain, indulgence: float = 1.0) -> tuple[int, int]:
        """Run `chain` in a new episode. Returns the last status, and the first leg that slipped or else the last."""
        self.restart()
        status, leg = ARRIVED, chain.leg_at(0, self.state)
        slipped: list[int] = []
        while status == ARRIVED and leg < len(chain.options):
            self._done = chain.options[:leg]
            status = self.run(chain.policies[leg], chain.exits[leg], indulgence).status
            if status == ARRIVED:
                slipped += [] if chain.stops[leg].holds(self.state) else [leg]
                leg = chain.leg_at(leg, self.state)
        if status == ARRIVED:
            self._done = chain.options
        self.slipped = bool(slipped)
        return status, [*slipped, leg][0]

    def approach(self, prefix: Chain) -> bool:
        """Be in an episode that has got through `prefix`: the running one, if it has. False if `prefix` failed."""
        self.require_steps()
        if self._done == prefix.options or self.play(prefix)[0] == ARRIVED:
            return True
        self.end_episode()
        return False

    def end_of(self, options: Sequence[Option]) -> Floats:
        """Where `options` lead from the start."""
        return options[-1].outcome if options else self.starts[-1]

    def pass_through(self, options: Sequence[Option]) -> None:
        """Say that the running episode has done the work of `options`."""
        if self.running:
            self._done = tuple(options)

    def _measure(self) -> None:
        """Bring the goal's margin up to date."""
        universal = self._library.universal
        low, high = universal.ranges.working_bounds(universal.signature)
        self._test.margin[:] = GOAL_MARGIN * (high - low)

    def _steps_to_search_goal(self) -> float:
        universal, changes = self._library.universal, self._library.changes
        moving = ~changes.slow
        widths = np.minimum(self.goal.high[0], universal.ranges.high) - np.maximum(
            self.goal.low[0], universal.ranges.low
        )
        cells = np.prod(1 + np.maximum(widths[moving], 0) / changes.stride[moving])
        return float(min(TRIES_IN_GOAL * len(universal.signature.labels) * cells, self.budget / 4))


def _joined(parts: list[Trace]) -> Trace:
    if len(parts) == 1:
        return parts[0]
    parts = [part._replace(states=part.states[index > 0 :]) for index, part in enumerate(parts)]
    return Trace(*map(np.concatenate, zip(*parts, strict=True)))
