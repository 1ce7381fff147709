"""CHiRP, Algorithm 1, for one task: plan, learn what the plan lacks, invent options, and replan on failure."""

from __future__ import annotations

from collections import Counter

from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.envs.handle import WON
from pearl_ros.envs.target import ARRIVED
from pearl_ros.options.execution.evidence import Evidence
from pearl_ros.options.execution.stepping import STALLED
from pearl_ros.options.execution.task import Task
from pearl_ros.options.invention import universal
from pearl_ros.options.invention.endpoints import identify_option_endpoints, invent_abstract_options
from pearl_ros.options.learners.protocol import Lesson, OptionLearner
from pearl_ros.options.settings import OptionSettings
from pearl_ros.policy.option import Option, OptionSignature, Plan

MAX_REPLANS = 10
# A chain that has won is given this many times as long to get out of a stall by itself, as it mostly does.
INDULGENCE = 3.0


class Solver:
    """`chain` is the options so far, from the start on. `failed` are those that could not be mended in this task."""

    def __init__(self, task: Task, learner: OptionLearner, settings: OptionSettings) -> None:
        self.chain: list[Option] = []
        self.failed: set[Option] = set()
        self._task, self._library, self._learner, self._settings = task, learner.library, learner, settings
        self._plan: Plan = []  # what is still to be added to the chain
        self._tunings: Counter[Option] = Counter()
        self._borrowed: dict[Option, StateSet] = {}  # options that start outside their initiation sets, and where
        self._evidence = Evidence(settings, learner.library)
        self._replans = self._last_leg = 0

    def solve(self) -> None:
        """Return once the chain reaches the goal reliably. The task raises OutOfSteps if it ends first."""
        self._task.patience = self._settings.patience
        self._task.restart()
        self._replan()
        while True:
            while self._plan and isinstance(option := self._plan[0], Option):
                self.chain.append(option)
                del self._plan[0]
            while self._plan and self._learner.goes_direct and self.chain and not self.chain[-1].changes_context:
                self.chain.pop()

            wins = self._task.wins
            if (leg := self._try(self.chain, complete=False) if self._plan else self._check()) is not None:
                self._mend(leg)
            elif not self._plan:
                break
            elif self._learner.goes_direct and self._task.wins - wins == self._settings.trials:
                # The goal lies on the way, so no run would ever get to the gap.
                self.chain, self._plan = self.chain[: self._last_leg + 1], []
            else:
                self._bridge()
        for option, start in self._borrowed.items():
            if option in self.chain:
                option.initiation = option.initiation.union(start)
                self._library.describe(option)

    def _replan(self) -> None:
        """Lines 6 to 8 and 16, from where the chain ends. When plans keep failing, the task is learnt as a whole."""
        self._replans += 1
        if self._replans > MAX_REPLANS:
            self._start_afresh()
        else:
            self._plan = self._library.plan(self._task.end_of(self.chain), self._task.goal, self.failed)

    def _start_afresh(self) -> None:
        self.chain, self._plan = [], [OptionSignature(self._task.goal, self._task.goal, True)]

    def _try(self, options: list[Option], complete: bool) -> int | None:
        """Run `options` a few times. Returns the leg that failed, if one did."""
        chain = self._library.chain(options, complete)
        for _ in range(self._settings.trials if options else 0):
            status, self._last_leg = self._task.play(chain)
            if status not in (WON, ARRIVED):
                return self._last_leg
        return None

    def _check(self) -> int | None:
        """Run the whole chain until it has proved itself. Returns the leg that failed, if one did."""
        chain = self._library.chain(self.chain, complete=True)
        while not self._evidence.suffices():
            status, leg = self._task.play(chain, INDULGENCE if self._evidence.has_won else 1.0)
            if status != WON:
                self._evidence.note_failure(status == STALLED)
                return leg
            self._evidence.note_win(self._task.episode_steps)
        return None

    def _mend(self, leg: int) -> None:
        """Line 11 for a known option, from where it failed. If that does not help, replan without it.

        If it slipped into a context that the chain has no option for, what is learnt there is a way back.
        """
        task, option, chain = self._task, self.chain[leg], self._library.chain(self.chain, not self._plan)
        if not option.context.holds(task.state) and max(chain.legs_for(task.state), default=-1) >= 0:
            task.end_episode()
        self._tunings[option] += 1
        lesson = None
        if self._tunings[option] <= self._settings.max_tunings:
            ends = None if leg == len(self.chain) - 1 and not self._plan else chain.stops[leg]
            lesson = self._learner.tune(task, self._library.chain(self.chain[:leg]), option, ends)
            task.end_episode()
        if lesson is None:
            self.failed.add(option)
            del self.chain[leg:]
            self._replan()
        elif option.context.holds(lesson.trajectory[0]) or not self._learner.goes_direct:
            option.spacat = lesson.policies[0]
        else:
            self._invent_options(lesson, None)

    def _bridge(self) -> None:
        """Lines 10 to 16 for the signature that heads the plan."""
        signature = self._plan.pop(0)
        assert isinstance(signature, OptionSignature)
        if not self._learner.goes_direct and self._borrow(signature):
            return
        if not self.chain:
            self._task.restart()
        termination = None if signature.to_goal else signature.termination
        lesson = self._learner.learn(self._task, self._library.chain(self.chain), termination)
        if lesson is not None:
            self.chain += self._invent_options(lesson, signature.termination)
            self._task.pass_through(self.chain)
            if lesson.won:
                self._plan = []
        elif signature.to_goal:
            self._start_afresh()
        else:
            self.failed.update(option for option in self._plan[:1] if isinstance(option, Option))
            self._replan()

    def _borrow(self, signature: OptionSignature) -> bool:
        """Spare a bridge that would duplicate an option of this context, by starting that one outside its set."""
        context = StateSet.agreeing(self._task.end_of(self.chain), self._library.context)
        candidates = [
            option
            for option in self._library.options
            if option not in self.failed and not option.changes_context and context.holds(option.entry)
        ]
        for option in candidates:
            if self._replans <= MAX_REPLANS and option.termination.inside(signature.termination).all():
                self.chain.append(option)
                self._borrowed[option] = signature.initiation
                return True
        following = self._plan[0] if self._plan else None
        for option in (option for option in candidates if option is following):
            if self._try([*self.chain, option], len(self._plan) == 1) is None:
                self._borrowed[option] = signature.initiation
                return True
        return False

    def _invent_options(self, lesson: Lesson, termination: StateSet | None) -> list[Option]:
        """Lines 13 and 14, and Algorithm 2."""
        library, settings, (policies, trajectory, won) = self._library, self._settings, lesson
        # What differs from one start to the next cannot be planned with ahead of the episode.
        steady = self._task.steady
        universal.adopt(library.universal, policies[-1].tree)
        universal.sharpen(library.universal, library.changes, library.changes.slow & steady, trajectory)
        tree, context = library.universal.tree, library.context & steady
        thresholds = settings.delta_threshold, settings.sigma_threshold
        endpoints = identify_option_endpoints(tree, context, trajectory, *thresholds)
        options = invent_abstract_options(tree, context, trajectory, endpoints, policies)
        options[-1].termination = self._task.goal if won else termination or options[-1].termination
        ends_itself = not (self._task.entry_suffices or self._task.is_stated)
        options[-1].final = won and options[-1].changes_context and ends_itself
        # A policy draws towards the end of its way through a context, so that option may start anywhere in it.
        for before, option, after in zip([None, *options], options, [*options[1:], None], strict=False):
            if option.changes_context:
                is_last_way = self._learner.goes_direct and (before is None or before.changes_context)
            else:
                is_last_way = after is None or after.changes_context
            if is_last_way:
                option.initiation = StateSet.agreeing(option.entry, context)
        options = [library.add(option) for option in options]
        self.failed.difference_update(options)
        for option in options:
            self._tunings[option] = 0
        return options
