"""The replay learner: which kind of episode comes next, and when to fit a new tree.

A scouting episode explores. A trial follows a tree exactly, and goes on its record. A practice episode follows a tree
with detours, which shows what the other actions are worth along its way.
"""

from __future__ import annotations

import statistics

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Floats, new_stream, prefixed, section, uniform
from pearl_ros.abstraction.integrity import require, require_layout
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.learning.episodes import LOG_WIDTH, log_episode
from pearl_ros.learning.link import ABORTED, RUNNING, WON, Link, is_success, is_terminal
from pearl_ros.learning.policy import policy_stream
from pearl_ros.learning.replay.acting import NEVER, Guide
from pearl_ros.learning.replay.change import Stalls, forget_around
from pearl_ros.learning.replay.contest import ENOUGH_TRIALS, Contender
from pearl_ros.learning.replay.fitting import Objective, fit_policy, least_prize
from pearl_ros.learning.replay.memory import Memory
from pearl_ros.learning.replay.progress import Progress
from pearl_ros.learning.settings import ReplaySettings

SCOUTING, PRACTICE, TRIAL = range(3)
# The scout's share of steps: with nothing to exploit; with no success yet, or none for LOST_AFTER steps; otherwise.
SEARCHING_SHARE, CLIMBING_SHARE, IMPROVING_SHARE = 0.92, 0.7, 0.15
LOST_AFTER = 500
# Of the steps that are not the scout's.
TRIAL_SHARE = 0.3
DETOURS_PER_EPISODE, MOST_DETOURS_PER_STEP, JITTER = 6.0, 0.08, 0.2
# A trial on its way to a goal has failed after this many steps that change nothing, or this many times the usual steps.
PATIENCE, OVERDUE = 8, 2
STEPS_AFTER_FAILURE = 40
# A new tree is fitted when the steps have grown by this share, so that fitting takes a constant time per step.
GROWTH_PER_FIT, FEWEST_STEPS_PER_FIT = 0.08, 50
# The wait is longer with nothing to exploit, while a challenger proves itself, or once the policy is reliable.
WAIT_SEARCHING, WAIT_PROVING, WAIT_SETTLED, WAIT_FAILING = 10, 4, 2, 1 / 3


class ReplayLearner:
    """The default learner. `revision` counts the trees that it has put in use."""

    def __init__(self, signature: Signature, settings: ReplaySettings, seed: int) -> None:
        self.settings = settings
        self.revision = 0
        self._memory = Memory(signature, settings.capacity, settings.horizon, new_stream(seed))
        self._progress = Progress()
        self._stalls = Stalls()
        self._champion = self._challenger = Contender(SpaCat.coarsest(signature))
        self._values: Floats = np.zeros(0)
        self._spent = np.zeros(3)
        self._steps = self._fitted_at = 0

    @property
    def spacat(self) -> SpaCat:
        return self._champion.spacat

    def run(self, link: Link, max_steps: int, max_episodes: int) -> Floats:
        """Learn from one episode, and return its log."""
        memory, progress, log = self._memory, self._progress, np.zeros((1, LOG_WIDTH))
        if (kept := memory.make_room()) is not None:
            self._values = self._values[kept[: len(self._values)]]
        if memory.begin_episode(link) == ABORTED:
            return log[:0]
        first_row, kind = memory.experience.n_rows - 1, self._next_kind()
        status = self._scout(link, max_steps) if kind == SCOUTING else self._follow(link, kind, max_steps)
        rewards = memory.experience.reward[first_row : memory.experience.n_rows - 1]
        if len(rewards) == 0:
            return log[:0]

        self._steps += len(rewards)
        self._spent[kind] += len(rewards) / self._shares()[kind]
        before, knew_failure = (progress.exploitable, progress.rewarded), bool(progress.failures)
        progress.reports_success |= link.reports_success
        progress.note(rewards, status, kind != SCOUTING, self.settings.gamma)
        news = (progress.exploitable, progress.rewarded) != before
        if self._stalls.world_changed:
            forget_around(memory, memory.experience.n_rows - 1, self._stalls.first_row)
            self._stalls, self._values, news = Stalls(), np.zeros(0), True
        if news:
            self._spent[:] = 0
        # Until a failure's return was known, a trial that stood still and was cut short looked cheap.
        if news or (progress.failures and not knew_failure):
            self._champion.set_record([])
        if news or self._fit_is_due():
            self._fit()
        self._crown()
        log_episode(log, 0, link.wires, status)
        return log

    def _next_kind(self) -> int:
        progress = self._progress
        if self._fitted_at == 0:
            return SCOUTING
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

    def _scout(self, link: Link, max_steps: int) -> int:
        if self.settings.planning:
            return self._memory.scout(link, max_steps)
        all_detours = Guide.none(self._memory.signature)._replace(detour_rate=1 - 1e-9)
        return self._memory.follow(link, all_detours, max_steps)

    def _follow(self, link: Link, kind: int, max_steps: int) -> int:
        """Play a trial or a practice episode. Where there is a goal to reach, one that gets nowhere is cut short."""
        memory, progress, clock = self._memory, self._progress, link.wires.clock
        contender = self._next_contender(kind)
        tree, actions = contender.spacat.tree, contender.spacat.actions
        midpoint = contender.spacat.sampling == "midpoint"
        limit = int(OVERDUE * statistics.median(progress.goal_lengths)) + 20 if progress.goal_lengths else NEVER
        must_move = bool(progress.goal_lengths) or not progress.exploitable
        if kind == TRIAL or not self.settings.practice:
            exact = Guide(tree, actions, policy_stream(), 0.0, 0.0, PATIENCE if must_move else NEVER, midpoint)
            status = memory.follow(link, exact, min(limit, max_steps))
            if status == ABORTED or (status == RUNNING and clock[0] == max_steps):
                return status
            contender.note(self._score(link, status, must_move), progress.failure)
            self._stalls.note(must_move and status == RUNNING, memory.experience.n_rows - 1 - int(clock[0]))
            if status != RUNNING or self._stalls.suspicious or not self.settings.practice:
                return status
            limit = STEPS_AFTER_FAILURE
        rate = min(MOST_DETOURS_PER_STEP, DETOURS_PER_EPISODE / min(limit, progress.guided_length))
        loose = Guide(tree, actions, memory.stream, rate, JITTER, 2 if must_move else NEVER, midpoint)
        return memory.follow(link, loose, min(limit, max_steps - int(clock[0])))

    def _next_contender(self, kind: int) -> Contender:
        """A hopeful challenger plays, unless the champion is in doubt or has less of a record to stand on."""
        champion, challenger = self._champion, self._challenger
        if self._stalls.suspicious or (kind == TRIAL and len(champion.returns) < len(challenger.returns)):
            return champion
        if self._challenger_has_hope() or (kind == PRACTICE and uniform(self._memory.stream) < 0.5):
            return challenger
        return champion

    def _score(self, link: Link, status: int, must_move: bool) -> float:
        """A trial's return. One that missed its goal is a failure; otherwise a time-out is no end, and pay goes on."""
        episode_return, experience = float(link.wires.reward[1]), self._memory.experience
        if status == WON:
            return episode_return + max(0.0, least_prize(experience, self.settings.gamma) - float(link.wires.reward[0]))
        if is_terminal(status):
            return episode_return
        if must_move and not is_success(status):
            return min(episode_return, self._progress.failure)
        last_steps = experience.reward[: experience.n_rows - 1][-1 - int(link.wires.clock[0]) // 10 :]
        return episode_return + float(last_steps.mean()) / (1 - self.settings.gamma)

    def _challenger_has_hope(self) -> bool:
        failure = self._progress.failure
        return self._challenger is not self._champion and self._challenger.hoped(failure) > self._champion.proven(
            failure
        )

    def _fit_is_due(self) -> bool:
        progress, steps, wait = self._progress, self._steps, 1.0
        if not progress.exploitable:
            wait = WAIT_SEARCHING
        elif self._challenger_has_hope() and self._challenger.is_rising(progress.failure):
            wait = WAIT_PROVING
        elif self._champion.is_failing(progress.failure):
            steps, wait = min(steps, self.settings.capacity), WAIT_FAILING if progress.goal_lengths else 1.0
            if progress.goal_lengths and self.spacat.sampling == "midpoint":
                wait *= 2  # brief episodes may never win every time, and their fits cost more
        elif len(self._champion.returns) >= ENOUGH_TRIALS:
            wait = WAIT_SETTLED
        interval = wait * max(FEWEST_STEPS_PER_FIT, GROWTH_PER_FIT * steps)
        return self._fitted_at == 0 or self._steps - self._fitted_at >= interval

    def _fit(self) -> None:
        objective = Objective.of_task(self._memory.experience, self.settings.gamma)
        spacat, self._values = fit_policy(self._memory, objective, self.settings, self._values)
        self._challenger, self._fitted_at = Contender(spacat), self._steps

    def _crown(self) -> None:
        failure = self._progress.failure
        earned = self._challenger.proven(failure) >= self._champion.proven(failure)
        if self._challenger is not self._champion and (
            earned or not (self._progress.exploitable and self.settings.contest)
        ):
            self._champion = self._challenger
            self.revision += 1

    def to_arrays(self) -> Arrays:
        return {
            **prefixed("memory", self._memory.to_arrays()),
            **prefixed("champion", self._champion.to_arrays()),
            **prefixed("challenger", {} if self._challenger is self._champion else self._challenger.to_arrays()),
            "progress": np.frombuffer(self._progress.model_dump_json().encode(), np.uint8),
            "stalls": np.frombuffer(self._stalls.model_dump_json().encode(), np.uint8),
            "values": self._values,
            "spent": self._spent,
            "counters": np.array([self.revision, self._steps, self._fitted_at]),
        }

    def restore(self, arrays: Arrays) -> None:
        signature = self._memory.signature
        self._memory.restore(section("memory", arrays))
        self._champion = self._challenger = Contender.from_arrays(signature, section("champion", arrays))
        if challenger := section("challenger", arrays):
            self._challenger = Contender.from_arrays(signature, challenger)
        self._progress = Progress.model_validate_json(arrays["progress"].tobytes())
        self._stalls = Stalls.model_validate_json(arrays["stalls"].tobytes())
        self._values, self._spent[:] = arrays["values"], arrays["spent"]
        require_layout(np.float64, (self._values.size,), self._values)
        require(len(self._values) <= self._memory.experience.n_rows, "it has more values than states")
        require_layout(np.int64, (3,), arrays["counters"])
        self.revision, self._steps, self._fitted_at = arrays["counters"].tolist()
