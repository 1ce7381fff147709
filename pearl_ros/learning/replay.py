"""The replay learner: which kind of episode comes next, and when to fit a new tree.

A scouting episode explores. A trial follows a tree exactly, and goes on its record. A practice episode follows a tree
with detours, which shows what the other actions are worth along its way.
"""

from __future__ import annotations

import statistics

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Floats, new_rng, prefixed, section, uniform
from pearl_ros.abstraction.integrity import require, require_layout
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.envs.episodes import LOG_WIDTH, log_episode
from pearl_ros.envs.handle import ABORTED, RUNNING, WON, EnvHandle, is_success, is_terminal
from pearl_ros.learning.change import Stalls, forget_around
from pearl_ros.learning.explore.acting import NEVER, Guide
from pearl_ros.learning.explore.collector import Collector
from pearl_ros.learning.gate import ENOUGH_TRIALS, Contender
from pearl_ros.learning.progress import Progress
from pearl_ros.learning.settings import ReplaySettings
from pearl_ros.learning.teachers.fitting import Objective, fit_policy, least_prize
from pearl_ros.policy.decide import Greedy, policy_rng

EXPLORATION, PRACTICE, TRIAL = range(3)
# The scout's share of steps: with nothing to exploit; with no success yet, or none for LOST_AFTER steps; otherwise.
SEARCHING_SHARE, CLIMBING_SHARE, IMPROVING_SHARE = 0.92, 0.7, 0.15
LOST_AFTER = 500
# Of the steps that are not the scout's.
TRIAL_SHARE = 0.3
DETOURS_PER_EPISODE, MAX_DETOURS_PER_STEP, JITTER = 6.0, 0.08, 0.2
# A trial on its way to a goal has failed after this many steps that change nothing, or this many times the usual steps.
PATIENCE, OVERDUE = 8, 2
STEPS_AFTER_FAILURE = 40
# A new tree is fitted when the steps have grown by this share, so that fitting takes a constant time per step.
GROWTH_PER_FIT, MIN_STEPS_PER_FIT = 0.08, 50
# The wait is longer with nothing to exploit, while a challenger proves itself, or once the policy is reliable.
WAIT_SEARCHING, WAIT_PROVING, WAIT_SETTLED, WAIT_FAILING = 10, 4, 2, 1 / 3


class ReplayLearner:
    """The default learner. `revision` counts the trees that it has put in use."""

    def __init__(self, signature: Signature, settings: ReplaySettings, seed: int) -> None:
        self.settings = settings
        self.revision = 0
        self._collector = Collector(signature, settings.capacity, settings.horizon, new_rng(seed))
        self._progress = Progress()
        self._stalls = Stalls()
        self._incumbent = self._challenger = Contender(SpaCat.coarsest(signature))
        self._values: Floats = np.zeros(0)
        self._spent = np.zeros(3)
        self._steps = self._fitted_at = 0

    @property
    def spacat(self) -> SpaCat:
        return self._incumbent.spacat

    def run(self, handle: EnvHandle, max_steps: int, max_episodes: int) -> Floats:
        """Learn from one episode, and return its log."""
        collector, progress, log = self._collector, self._progress, np.zeros((1, LOG_WIDTH))
        if (kept := collector.make_room()) is not None:
            self._values = self._values[kept[: len(self._values)]]
        if collector.begin_episode(handle) == ABORTED:
            return log[:0]
        first_row, kind = collector.buffer.n_rows - 1, self._next_kind()
        status = self._explore(handle, max_steps) if kind == EXPLORATION else self._follow(handle, kind, max_steps)
        rewards = collector.buffer.reward[first_row : collector.buffer.n_rows - 1]
        if len(rewards) == 0:
            return log[:0]

        self._steps += len(rewards)
        self._spent[kind] += len(rewards) / self._shares()[kind]
        before, knew_failure = (progress.exploitable, progress.rewarded), bool(progress.failures)
        progress.reports_success |= handle.reports_success
        progress.note(rewards, status, kind != EXPLORATION, self.settings.gamma)
        news = (progress.exploitable, progress.rewarded) != before
        if self._stalls.world_changed:
            forget_around(collector, collector.buffer.n_rows - 1, self._stalls.first_row)
            self._stalls, self._values, news = Stalls(), np.zeros(0), True
        if news:
            self._spent[:] = 0
        # Until a failure's return was known, a trial that stood still and was cut short looked cheap.
        if news or (progress.failures and not knew_failure):
            self._incumbent.set_record([])
        if news or self._fit_is_due():
            self._fit()
        self._promote()
        log_episode(log, 0, handle.compiled, status)
        return log

    def _next_kind(self) -> int:
        progress = self._progress
        if self._fitted_at == 0:
            return EXPLORATION
        if self._stalls.suspicious or (progress.exploitable and not self._challenger.returns):
            return TRIAL
        return int(np.argmin(self._spent))

    def _shares(self) -> Floats:
        """The share of steps that each kind of episode is now due."""
        progress = self._progress
        lost = progress.steps_since_goal > LOST_AFTER or (progress.reports_success and not progress.rewarded)
        share = CLIMBING_SHARE if lost else IMPROVING_SHARE
        share = share if progress.exploitable else SEARCHING_SHARE
        return np.array([share, (1 - share) * (1 - TRIAL_SHARE), (1 - share) * TRIAL_SHARE])

    def _explore(self, handle: EnvHandle, max_steps: int) -> int:
        if self.settings.planning:
            return self._collector.explore(handle, max_steps)
        all_detours = Guide.none(self._collector.signature)._replace(detour_rate=1 - 1e-9)
        return self._collector.follow(handle, all_detours, max_steps)

    def _follow(self, handle: EnvHandle, kind: int, max_steps: int) -> int:
        """Play a trial or a practice episode. Where there is a goal to reach, one that gets nowhere is cut short."""
        collector, progress, clock = self._collector, self._progress, handle.compiled.clock
        contender = self._next_contender(kind)
        policy = Greedy.of(contender.spacat)
        limit = int(OVERDUE * statistics.median(progress.goal_lengths)) + 20 if progress.goal_lengths else NEVER
        must_move = bool(progress.goal_lengths) or not progress.exploitable
        if kind == TRIAL or not self.settings.practice:
            exact = Guide(policy, policy_rng(), 0.0, 0.0, PATIENCE if must_move else NEVER)
            status = collector.follow(handle, exact, min(limit, max_steps))
            if status == ABORTED or (status == RUNNING and clock[0] == max_steps):
                return status
            contender.note(self._score(handle, status, must_move), progress.failure)
            self._stalls.note(must_move and status == RUNNING, collector.buffer.n_rows - 1 - int(clock[0]))
            if status != RUNNING or self._stalls.suspicious or not self.settings.practice:
                return status
            limit = STEPS_AFTER_FAILURE
        rate = min(MAX_DETOURS_PER_STEP, DETOURS_PER_EPISODE / min(limit, progress.guided_length))
        loose = Guide(policy, collector.rng, rate, JITTER, 2 if must_move else NEVER)
        return collector.follow(handle, loose, min(limit, max_steps - int(clock[0])))

    def _next_contender(self, kind: int) -> Contender:
        """A hopeful challenger plays, unless the champion is in doubt or has less of a record to stand on."""
        incumbent, challenger = self._incumbent, self._challenger
        if self._stalls.suspicious or (kind == TRIAL and len(incumbent.returns) < len(challenger.returns)):
            return incumbent
        if self._challenger_has_hope() or (kind == PRACTICE and uniform(self._collector.rng) < 0.5):
            return challenger
        return incumbent

    def _score(self, handle: EnvHandle, status: int, must_move: bool) -> float:
        """A trial's return. One that missed its goal is a failure; otherwise a time-out is no end, and pay goes on."""
        episode_return, buffer = float(handle.compiled.reward[1]), self._collector.buffer
        if status == WON:
            return episode_return + max(
                0.0, least_prize(buffer, self.settings.gamma) - float(handle.compiled.reward[0])
            )
        if is_terminal(status):
            return episode_return
        if must_move and not is_success(status):
            return min(episode_return, self._progress.failure)
        last_steps = buffer.reward[: buffer.n_rows - 1][-1 - int(handle.compiled.clock[0]) // 10 :]
        return episode_return + float(last_steps.mean()) / (1 - self.settings.gamma)

    def _challenger_has_hope(self) -> bool:
        failure = self._progress.failure
        return self._challenger is not self._incumbent and self._challenger.upper_bound(
            failure
        ) > self._incumbent.lower_bound(failure)

    def _fit_is_due(self) -> bool:
        progress, steps, wait = self._progress, self._steps, 1.0
        if not progress.exploitable:
            wait = WAIT_SEARCHING
        elif self._challenger_has_hope() and self._challenger.is_rising(progress.failure):
            wait = WAIT_PROVING
        elif self._incumbent.is_failing(progress.failure):
            steps, wait = min(steps, self.settings.capacity), WAIT_FAILING if progress.goal_lengths else 1.0
            if progress.goal_lengths and self.spacat.sampling == "midpoint":
                wait *= 2  # brief episodes may never win every time, and their fits cost more
        elif len(self._incumbent.returns) >= ENOUGH_TRIALS:
            wait = WAIT_SETTLED
        interval = wait * max(MIN_STEPS_PER_FIT, GROWTH_PER_FIT * steps)
        return self._fitted_at == 0 or self._steps - self._fitted_at >= interval

    def _fit(self) -> None:
        objective = Objective.of_task(self._collector.buffer, self.settings.gamma)
        spacat, self._values = fit_policy(self._collector, objective, self.settings, self._values)
        self._challenger, self._fitted_at = Contender(spacat), self._steps

    def _promote(self) -> None:
        failure = self._progress.failure
        earned = self._challenger.lower_bound(failure) >= self._incumbent.lower_bound(failure)
        if self._challenger is not self._incumbent and (
            earned or not (self._progress.exploitable and self.settings.contest)
        ):
            self._incumbent = self._challenger
            self.revision += 1

    def to_arrays(self) -> Arrays:
        return {
            **prefixed("memory", self._collector.to_arrays()),
            **prefixed("champion", self._incumbent.to_arrays()),
            **prefixed("challenger", {} if self._challenger is self._incumbent else self._challenger.to_arrays()),
            "progress": np.frombuffer(self._progress.model_dump_json().encode(), np.uint8),
            "stalls": np.frombuffer(self._stalls.model_dump_json().encode(), np.uint8),
            "values": self._values,
            "spent": self._spent,
            "counters": np.array([self.revision, self._steps, self._fitted_at]),
        }

    def restore(self, arrays: Arrays) -> None:
        signature = self._collector.signature
        self._collector.restore(section("memory", arrays))
        self._incumbent = self._challenger = Contender.from_arrays(signature, section("champion", arrays))
        if challenger := section("challenger", arrays):
            self._challenger = Contender.from_arrays(signature, challenger)
        self._progress = Progress.model_validate_json(arrays["progress"].tobytes())
        self._stalls = Stalls.model_validate_json(arrays["stalls"].tobytes())
        self._values, self._spent[:] = arrays["values"], arrays["spent"]
        require_layout(np.float64, (self._values.size,), self._values)
        require(len(self._values) <= self._collector.buffer.n_rows, "it has more values than states")
        require_layout(np.int64, (3,), arrays["counters"])
        self.revision, self._steps, self._fitted_at = arrays["counters"].tolist()
