"""The default learner: it plays an episode, lets a teacher propose, and lets the gate decide.

There are three kinds of episode. Exploration looks for what is new. A trial follows a tree exactly, and goes on its
record. Practice follows a tree with detours, which shows what the other actions are worth along its way.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Floats, new_rng, prefixed, section, uniform
from pearl_ros.abstraction.expressions import Expression
from pearl_ros.abstraction.integrity import require, require_layout
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.data.buffer import ends
from pearl_ros.data.dataset import Dataset
from pearl_ros.data.demonstrations.log import Log
from pearl_ros.data.kinds import is_perilous
from pearl_ros.data.noise import tame_rewards
from pearl_ros.envs.episodes import LOG_WIDTH
from pearl_ros.envs.goal_space import GoalSpace
from pearl_ros.envs.handle import ABORTED, RUNNING, EnvHandle, is_success, is_terminal
from pearl_ros.learning.demonstrations.lessons import AFTER_DEMONSTRATIONS, note_log
from pearl_ros.learning.distil.policy_tree import Examples, distil
from pearl_ros.learning.distil.rehearsal import rehearsed
from pearl_ros.learning.explore.acting import NEVER, Guide
from pearl_ros.learning.explore.collector import Collector
from pearl_ros.learning.gate import CUT_SHORT, Contender, Gate
from pearl_ros.learning.progress import Progress
from pearl_ros.learning.registry import LAST_RESORT, STEADY, all_but
from pearl_ros.learning.schedule import EXPLORATION, PRACTICE, TRIAL, Schedule
from pearl_ros.learning.settings import ReplaySettings
from pearl_ros.learning.teachers.protocol import Objective
from pearl_ros.policy.decide import Greedy, policy_rng

DETOURS_PER_EPISODE, MAX_DETOURS_PER_STEP, JITTER = 6.0, 0.08, 0.2
# Practice makes a detour after this many steps that lead nowhere new. It takes over so many from a failed trial.
PRACTICE_PATIENCE, STEPS_AFTER_FAILURE = 5, 40
# An episode's rewards are judged wild or sound among this many of the latest.
REWARDS_COMPARED = 2000
# The explorers are asked whether they apply whenever the steps have grown by this factor.
EXPLORERS_ASKED_GROWTH = 1.2
# A teacher that can price a tree's size chooses from sizes that fall by this factor.
SIZE_STEP = 1.5
# Below 1, explorers start more often from late in a tree's way, which is less known.
LEAD_IN_POWER = 0.7


@dataclass
class _Episode:
    """The episode being played, by an `explorer` or else by a `contender` as `guide` says, until step `deadline`.

    If an explorer has a guide too, it takes over from that after `lead_in` steps.
    """

    kind: int
    explorer: str = ""
    contender: Contender | None = None
    guide: Guide | None = None
    deadline: int = NEVER
    lead_in: int = 0


class ReplayLearner:
    """The default learner. `revision` counts the trees that it has put in use.

    Args:
        signature: The problem's variables and actions.
        settings: How to learn.
        seed: Decides all that is left to chance.
        features: What its trees may split on, beside the variables.
    """

    def __init__(
        self, signature: Signature, settings: ReplaySettings, seed: int, features: tuple[Expression, ...] = ()
    ) -> None:
        self.settings = settings
        self.revision = 0
        self._teachers, self._explorers = all_but(settings.without)
        self.collector = Collector.empty(signature, features, new_rng(seed))
        self.gate = Gate(signature, settings)
        self._progress, self._schedule = Progress(), Schedule()
        self._values: dict[str, Floats] = {}
        self._goals: GoalSpace | None = None
        self._episode = _Episode(EXPLORATION)

    @property
    def spacat(self) -> SpaCat:
        return self.gate.incumbent.spacat

    def run(self, handle: EnvHandle, max_steps: int, max_episodes: int) -> Floats:
        """Play one episode, or go on with the one that `handle` is in. Returns the log of the steps taken."""
        self._goals = handle.goals
        if not handle.in_episode and self._begin(handle) == ABORTED:
            return np.zeros((0, LOG_WIDTH))
        buffer, kind, first_step = self.collector.buffer, self._episode.kind, handle.steps
        status, is_over = self._play(handle, first_step + max_steps)
        steps, handle.in_episode = handle.steps - first_step, not is_over
        if steps == 0:
            return np.zeros((0, LOG_WIDTH))
        log = np.array(
            [[steps, buffer.reward[buffer.n_rows - 1 - steps : buffer.n_rows - 1].sum(), is_success(status)]]
        )
        self._progress.steps += steps
        self._progress.reports_success |= handle.reports_success
        self._schedule.spend(kind, steps, self._progress, self.gate, self.settings, is_perilous(buffer))
        news = is_over and status != ABORTED and self._conclude(handle, status)
        self._ask_a_teacher(at_once=news)
        self.gate.rescore(self._progress.baseline, self._progress.has_wins)
        self.revision += self.gate.promote(at_once=not (self._progress.paid_at and self.settings.contest))
        return log

    def learn_from(self, log: Log) -> None:
        """Store episodes that others played, and let a teacher propose. They go on no tree's record."""
        is_untested = not (self.gate.incumbent.trials and self._progress.paid_at and self.settings.contest)
        note_log(self._progress, log, self.settings.gamma)
        self.collector.add(log.buffer)
        self._progress.was_shown = True
        self._schedule.spent, self._schedule.explorers_asked_at = [0.0, 0.0, 0.0], 0
        self._ask_a_teacher(at_once=True)
        self.gate.rescore(self._progress.baseline, self._progress.has_wins)
        self.revision += self.gate.promote(is_untested)

    def _begin(self, handle: EnvHandle) -> int:
        collector = self.collector
        if collector.buffer.n_rows >= self.settings.capacity:
            kept = collector.thin_out(self.settings.capacity)
            self._values = {name: values[kept[: len(values)]] for name, values in self._values.items()}
        status = collector.begin_episode(handle)
        if status != ABORTED:
            self._episode = self._next_episode()
        return status

    def _next_episode(self) -> _Episode:
        gate, schedule, progress = self.gate, self._schedule, self._progress
        on_trial, kind = gate.next_on_trial(), schedule.next_kind()
        # A new proposal is tried at once, unless trials are far ahead of their share.
        may_hurry = schedule.may_hurry(progress) or on_trial.teacher in STEADY
        if gate.in_doubt or (on_trial.teacher and not on_trial.trials and may_hurry):
            kind = TRIAL
        has_lost = progress.has_wins and on_trial.trials > 0 and not on_trial.wins.any()
        if kind == EXPLORATION or not progress.paid_at or has_lost or not on_trial.teacher:
            explorer, claim = self._next_explorer()
            if kind == EXPLORATION or claim > 0 or not (on_trial.teacher or progress.paid_at):
                return _Episode(EXPLORATION, explorer)
        if kind == TRIAL or not self.settings.practice:
            patience = self.settings.patience if progress.must_move else NEVER
            guide = Guide(Greedy.of(on_trial.spacat), policy_rng(), patience=patience)
            return _Episode(TRIAL, "", on_trial, guide, progress.deadline)
        newest = gate.challengers[-1:] if uniform(self.collector.rng) < 0.5 else []
        return self._practice([*gate.hopeful, *newest, gate.incumbent][0], 0, progress.deadline)

    def _next_explorer(self) -> tuple[str, int]:
        """The one with the greatest claim, and that claim."""
        schedule, steps = self._schedule, self._progress.steps
        if steps >= EXPLORERS_ASKED_GROWTH * schedule.explorers_asked_at:
            schedule.idle_explorers = [
                name for name, each in self._explorers.items() if not each.applies(self.collector.data)
            ]
            schedule.explorers_asked_at = steps
        claims = {name: schedule.claim(name, each) for name, each in self._explorers.items()}
        return max(
            (claim for claim in claims.items() if claim[0] not in schedule.idle_explorers), key=lambda claim: claim[1]
        )

    def _practice(self, contender: Contender, first_step: int, steps: int) -> _Episode:
        """An explorer with a head start takes the place of a tree that never won, or that came from a plan.

        Where a wrong step is usually the last, detours would seldom get far. A tree that never won then leads an
        explorer in.
        """
        is_planned = contender.teacher in self._teachers and self._teachers[contender.teacher].cheap
        if is_planned or not contender.wins.any():
            explorer, claim = self._next_explorer()
            if claim > 0:
                return _Episode(PRACTICE, explorer)
            if not contender.wins.any() and is_perilous(self.collector.buffer):
                lead_in = int(uniform(self.collector.rng) ** LEAD_IN_POWER * self._progress.trial_length)
                leader = Guide(Greedy.of(contender.spacat), self.collector.rng)
                return _Episode(PRACTICE, explorer, guide=leader, lead_in=lead_in)
        progress = self._progress
        rate = min(MAX_DETOURS_PER_STEP, DETOURS_PER_EPISODE / min(steps, progress.guided_length))
        patience = PRACTICE_PATIENCE if progress.must_move else NEVER
        guide = Guide(Greedy.of(contender.spacat), self.collector.rng, rate, JITTER, patience)
        return _Episode(PRACTICE, "", contender, guide, first_step + steps)

    def _play(self, handle: EnvHandle, last_step: int) -> tuple[int, bool]:
        """Returns the last step's status, and whether the episode is over. One that gets nowhere is cut short."""
        episode, collector, clock = self._episode, self.collector, handle.compiled.clock
        if episode.guide and (left := episode.lead_in - int(clock[0])) > 0:
            status = collector.follow(handle, episode.guide, min(left, last_step - handle.steps))
            if status != RUNNING or handle.steps == last_step:
                return status, status != RUNNING
        if episode.contender is None or episode.guide is None:
            first_step, dry_steps = handle.steps, self._schedule.dry_steps
            status = self._explorers[episode.explorer].explore(collector, handle, last_step - first_step, self.settings)
            dry_steps[episode.explorer] = dry_steps.get(episode.explorer, 0) + handle.steps - first_step
            return status, status != RUNNING
        status = collector.follow(
            handle, episode.guide, min(episode.deadline - int(clock[0]), last_step - handle.steps)
        )
        overdue = bool(clock[0] >= episode.deadline)
        if status != RUNNING or episode.kind != TRIAL or not (overdue or collector.has_stalled(episode.guide)):
            return status, status != RUNNING or overdue
        if overdue:
            self._progress.note_length(int(clock[0]))
        self.gate.record(episode.contender, CUT_SHORT, False, collector.data.buffer.states[-1 - clock[0] :])
        self.gate.rescore(self._progress.baseline, self._progress.has_wins)
        self._episode = self._practice(episode.contender, int(clock[0]), STEPS_AFTER_FAILURE)
        if self.gate.in_doubt or self.gate.world_changed or not self.settings.practice:
            return status, True
        return self._play(handle, last_step)

    def _conclude(self, handle: EnvHandle, status: int) -> bool:
        """Take in a finished episode. Returns whether it brought news that calls for a new tree at once."""
        episode, progress, gate, buffer = self._episode, self._progress, self.gate, self.collector.buffer
        length, before = int(handle.compiled.clock[0]), (progress.has_wins, progress.paid_at > 0)
        latest = slice(max(0, buffer.n_rows - 1 - length - REWARDS_COMPARED), buffer.n_rows - 1)
        rewards = tame_rewards(buffer.reward[latest], ends(buffer.status[latest]))[-length:]
        won = progress.note(rewards, status, episode.kind != EXPLORATION, self.settings.gamma)
        if won and episode.explorer:
            self._schedule.dry_steps[episode.explorer] = 0
        if episode.contender and episode.kind == TRIAL:
            # A time-out is no end: the pay of the last steps would go on.
            future = 0.0 if is_terminal(status) else rewards[-1 - length // 10 :].mean() / (1 - self.settings.gamma)
            gate.record(episode.contender, float(rewards.sum() + future), won, buffer.used().states[-1 - length :])
            progress.note_trial(float(rewards.sum()), length)
        gate.rescore(progress.baseline, progress.has_wins)
        if changed := gate.world_changed:
            gate.start_afresh()
            if status == RUNNING:
                self.collector.forget_moves_here()
                self._values = {}
        news = changed or (progress.has_wins, progress.paid_at > 0) != before
        if news:
            self._schedule.spent = [0.0, 0.0, 0.0]
        return news

    def _ask_a_teacher(self, at_once: bool) -> None:
        """If it is time, let the teacher whose turn it is propose. One that has nothing to offer passes its turn on."""
        schedule, progress, gate, settings = self._schedule, self._progress, self.gate, self.settings
        last = self._teachers.get(schedule.proposer)
        due = at_once or schedule.fit_is_due(progress, gate, settings)
        if not (due or (last and last.cheap and schedule.cheap_fit_is_due(progress, gate, settings))):
            return
        data = self.collector.data.tamed()._replace(goals=self._goals)
        gate.incumbent.spacat.ranges = data.ranges  # a robot refuses states far outside them, and a tree may be old
        wins = progress.wins(data.buffer.status, data.buffer.reward, settings.gamma)
        objective = Objective.of_task(data.buffer, wins, settings.gamma)
        names = [name for name in self._teachers if progress.was_shown or name not in AFTER_DEMONSTRATIONS]
        teachers = {name: self._teachers[name] for name in names if self._teachers[name].applies(data, objective)}
        teachers = teachers or {LAST_RESORT: self._teachers[LAST_RESORT]}
        if progress.paid_at:
            schedule.note_results(gate)
        for name in schedule.take_turn(teachers, progress.steps):
            if not (due or teachers[name].cheap):
                return
            known = self._values.get(name, np.zeros(0))
            values = self._values[name] = np.append(known, np.full(data.buffer.n_rows - len(known), np.nan))
            proposal = teachers[name].teach(data, objective, settings, values, self.collector.rng)
            if proposal is not None:
                gate.admit([Contender(tree, name) for tree in self._trees_from(proposal, data)])
                schedule.note_proposal(name, progress.steps)
                return

    def _trees_from(self, proposal: Examples | SpaCat, data: Dataset) -> list[SpaCat]:
        if isinstance(proposal, SpaCat):
            return [proposal]
        settings = self.settings
        if proposal.size_price is not None and settings.contest and not self.gate.is_flawless:
            # Trials could not tell the sizes apart.
            sizes = [round(settings.max_leaves / SIZE_STEP**power) or 1 for power in range(10)]
            return distil(data, proposal, settings.refinement, sizes, proposal.size_price)
        sizes = self.gate.sizes_wanted() if self._progress.paid_at and settings.contest else [settings.max_leaves]
        return rehearsed(data, proposal, settings.refinement, sizes)

    def to_arrays(self) -> Arrays:
        return {
            **prefixed("collector", self.collector.to_arrays()),
            **prefixed("gate", self.gate.to_arrays()),
            **prefixed("values", self._values),
            "progress": np.frombuffer(self._progress.model_dump_json().encode(), np.uint8),
            "schedule": np.frombuffer(self._schedule.model_dump_json().encode(), np.uint8),
            "revision": np.array([self.revision]),
        }

    def restore(self, arrays: Arrays) -> None:
        self.collector.restore(section("collector", arrays))
        self.gate.restore(section("gate", arrays))
        self._progress = Progress.model_validate_json(arrays["progress"].tobytes())
        self._schedule = Schedule.model_validate_json(arrays["schedule"].tobytes())
        self.gate.rescore(self._progress.baseline, self._progress.has_wins)
        self._values = section("values", arrays)
        for values in self._values.values():
            require_layout(np.float64, (values.size,), values)
            require(len(values) <= self.collector.buffer.n_rows, "it has more values than states")
        require_layout(np.int64, (1,), arrays["revision"])
        self.revision = int(arrays["revision"][0])
