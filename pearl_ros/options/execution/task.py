"""One task of a stream: its environment, goal and budget. Every step that CHiRP takes is counted here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Rng
from pearl_ros.abstraction.ranges import note_state
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.data.buffer import ReplayBuffer, add_step
from pearl_ros.envs.handle import ABORTED, ENDED, RUNNING, TIMED_OUT, WON, EnvHandle, reset, step
from pearl_ros.envs.target import ARRIVED, GoalTest, Target, rounded
from pearl_ros.errors import EpisodeInterrupted
from pearl_ros.options.execution.stepping import STALLED, follow
from pearl_ros.options.library import Library
from pearl_ros.policy.chain import Chain
from pearl_ros.policy.decide import Greedy
from pearl_ros.policy.option import Option

# The environment's own success counts this share of each variable's range beyond the goal box.
GOAL_MARGIN = 0.1
# Tries of each action in each stride-sized cell of the goal box, after which it is taken never to end an episode.
TRIES_IN_GOAL, MIN_STEPS_IN_GOAL = 4, 100
# Greedy steps are taken, and handed on, so many at a time.
STRETCH = 4096
# A stall may be slow progress, so the next run is given this many times longer.
PATIENCE_GROWTH = 1.1


class OutOfSteps(Exception):
    """The task's budget is spent, or its caller has asked to stop."""


class Run(NamedTuple):
    """The states that a policy led through, from where it began, and its last step's status."""

    states: Floats
    status: int

    @property
    def succeeded(self) -> bool:
        return self.status in (WON, ARRIVED)


class Task:
    """`on_steps` gets every greedy step. `on_episode` gets an episode's steps, reward and success; True stops."""

    def __init__(
        self,
        handle: EnvHandle,
        library: Library,
        goal: StateSet,
        budget: int,
        seeds: Rng,
        on_steps: Callable[[ReplayBuffer], None] = lambda _: None,
        on_episode: Callable[[int, float, bool], bool | None] = lambda *_: None,
    ) -> None:
        self.handle, self.goal, self.budget = handle, goal, budget
        self.starts: list[Floats] = []
        self.wins = 0
        self.patience = float(handle.compiled.horizon)  # steps without progress, after which a run has stalled
        self._library, self._seeds, self._on_steps, self._on_episode = library, seeds, on_steps, on_episode
        self._count = count = goal.low.shape[1]
        silent, entry_suffices = np.ones(1, bool), np.zeros(1, bool)
        self._test = GoalTest(goal.low[0], goal.high[0], np.zeros(count), silent, entry_suffices, np.zeros(1, np.int64))
        self._stretch = ReplayBuffer.empty(library.universal.signature, STRETCH + 1)
        self._cursor = library.cursor()
        self._done: tuple[Option, ...] | None = None  # the options that the running episode has got through
        self._confirmed = self._stopped = self.is_stated = False

    @property
    def steps_left(self) -> int:
        return self.budget - self.handle.steps

    @property
    def episode_steps(self) -> int:
        return int(self.handle.compiled.clock[0])

    @property
    def state(self) -> Floats:
        return self._read(self.raw_state)

    @property
    def raw_state(self) -> Floats:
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
        return np.ptp(self._read(np.array(self.starts)), axis=0) == 0

    def fix_goal_test(self, entry_suffices: bool) -> None:
        """Take it as known whether being in the goal box counts as success."""
        self._test.entry_suffices[0], self._confirmed = entry_suffices, True

    def guide_by(self, box: StateSet) -> None:
        """For a stated goal, at which the handle ends episodes wherever it holds: `box` only says where to look."""
        self.goal, self.is_stated, self._confirmed = box, True, True
        self._test = self._test._replace(low=box.low[0], high=box.high[0], margin=np.full(self._count, np.inf))

    def target(self, termination: StateSet | None, reward: float = 0.0) -> Target:
        """What ends an option's run: its `termination` set, if it has one, and the goal."""
        return Target(
            self._test,
            *(termination or StateSet.nowhere(self._count)),
            reward,
            self._library.changes.precision,
            self.state,
        )

    def restart(self) -> None:
        """Begin an episode, unless one has just begun."""
        while self._done is None or self.handle.compiled.clock[0] > 0:
            self.end_episode()
            self.require_steps()
            self._done, self._cursor = (), self._library.cursor()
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
            self.wins += status == WON
            self.end_episode(status == WON)
        try:
            self.handle.raise_failure()
        except EpisodeInterrupted:
            return ABORTED
        if not (self._confirmed or self.wins) and self._test.steps_inside[0] > MIN_STEPS_IN_GOAL:
            self._test.entry_suffices[0] |= self._test.steps_inside[0] > self._steps_to_search_goal()
        return status

    def end_episode(self, won: bool = False) -> None:
        handle, was_running, self._done = self.handle.compiled, self.running, None
        if was_running and handle.clock[0] > 0:
            self._stopped |= bool(self._on_episode(int(handle.clock[0]), float(handle.reward[1]), won))

    def run(self, policy: Greedy, termination: StateSet | None, indulgence: float = 1.0) -> Run:
        """Follow `policy` from the present state until it terminates, or stalls for `indulgence` times the patience."""
        target, ranges = self.target(termination), self._library.universal.ranges
        patience = int(indulgence * self.patience)
        status, states, stretch = RUNNING, [self.state[None]], self._stretch
        while status == RUNNING:
            self.require_steps()
            stretch.size[0], allowed = 0, min(STRETCH, self.steps_left)
            status = follow(self.handle.compiled, policy, self._cursor, target, patience, ranges, stretch, allowed)
            states.append(stretch.used().states[1:].copy())
            self._on_steps(stretch.used())
        return Run(self._read(np.concatenate(states)), self.settle(status))

    def take(self, label: int, parameters: Floats, steps: ReplayBuffer) -> int:
        """Take one greedy step, and add it to `steps`. Returns its status, which is yet to be settled."""
        self.require_steps()
        handle = self.handle.compiled
        handle.parameters[:] = parameters
        if (status := step(handle, label)) != ABORTED:
            note_state(self._library.universal.ranges, handle.state)
            add_step(steps, handle, label, status, True)
        return status

    def play(self, chain: Chain, indulgence: float = 1.0) -> tuple[int, int]:
        """Run `chain` in a new episode. Returns the last status, and the last leg to run that is no way back."""
        status, context = ABORTED, np.any([np.zeros(self._count, bool), *(leg.pinned for leg in chain.legs)], axis=0)
        while status == ABORTED:
            self.restart()
            status, leg, last = ARRIVED, 0, 0
            while status == ARRIVED and (leg := chain.leg_at(leg, self.state)) < len(chain.options):
                last = last if leg < 0 else leg
                self._done = chain.options[:last]
                stops = StateSet.joined([chain.stops[leg], StateSet.leaving(self.state, context)])
                status = self.run(chain.policies[leg], stops, indulgence).status
        if status == ARRIVED:
            self._done = chain.options
        self.patience *= PATIENCE_GROWTH if status == STALLED else 1
        return status, last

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

    def _read(self, states: Floats) -> Floats:
        return rounded(states, self._library.changes.precision)

    def _measure(self) -> None:
        """Bring the goal's margin up to date."""
        universal = self._library.universal
        low, high = universal.ranges.working_bounds(universal.signature)
        self._test.margin[:] = np.inf if self.is_stated else GOAL_MARGIN * (high - low)

    def _steps_to_search_goal(self) -> float:
        universal, changes = self._library.universal, self._library.changes
        moving = ~changes.slow
        widths = np.minimum(self.goal.high[0], universal.ranges.high) - np.maximum(
            self.goal.low[0], universal.ranges.low
        )
        cells = np.prod(1 + np.maximum(widths[moving], 0) / changes.stride[moving])
        return float(min(TRIES_IN_GOAL * len(universal.signature.labels) * cells, self.budget / 4))
