"""Options learnt by the replay learner: explored for where they must be, and fitted to the steps of all tasks."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Bools, Floats, Rng, new_rng
from pearl_ros.abstraction.moves import Moves
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.data.buffer import NO_STEP, ReplayBuffer
from pearl_ros.data.dataset import Dataset
from pearl_ros.data.kinds import VariableKinds
from pearl_ros.data.noise import tame_states
from pearl_ros.envs.handle import ENDED, TIMED_OUT, WON
from pearl_ros.learning.distil.policy_tree import Examples, distil
from pearl_ros.learning.explore.collector import CLASSIFICATION_GROWTH, Collector
from pearl_ros.learning.teachers.forest_values import ForestTeacher
from pearl_ros.learning.teachers.protocol import Objective, Teacher
from pearl_ros.learning.teachers.roadmap import RoadmapTeacher, step_costs
from pearl_ros.options.execution.stepping import STALLED
from pearl_ros.options.execution.task import Run, Task
from pearl_ros.options.learners.context_steps import ContextSteps
from pearl_ros.options.learners.protocol import Lesson
from pearl_ros.options.learners.subgoal_policy import NEAR, SubgoalPolicy, best_base
from pearl_ros.options.library import Library
from pearl_ros.options.planning.subgoals import SAME_PLACE, Context, Subgoal, Subgoals
from pearl_ros.options.settings import ChirpReplaySettings
from pearl_ros.policy.chain import Chain
from pearl_ros.policy.decide import Greedy
from pearl_ros.policy.option import Option

# An option is fitted by the first of these that applies.
TEACHERS: tuple[Teacher, ...] = (RoadmapTeacher(), ForestTeacher())
# Steps that are explored before any variable is taken for a context.
FIRST_STEPS = 100
# After so many policies have slipped into another context, the way is taken to lead through it.
MAX_SLIPS = 3


class ReplayOptions:
    """An `OptionLearner`. Its replay buffer holds the steps of all tasks; the present one's begin at `_first_row`."""

    goes_direct = True

    def __init__(self, signature: Signature, settings: ChirpReplaySettings, seed: int) -> None:
        self.library = Library(SpaCat.coarsest(signature), settings.bridge_cost)
        self._signature, self.settings, self._seed = signature, settings, seed
        self._buffer, self._moves = ReplayBuffer.empty(signature, 0), Moves.of(signature)
        self._subgoals, self._rng, self._first_row = Subgoals(), new_rng(seed), 0
        self._classify()

    @property
    def data(self) -> Dataset:
        """A view of the steps of all tasks."""
        return Dataset(self._signature, self._buffer.used(), self.library.universal.ranges, self._kinds, self._moves)

    def begin_task(self, number: int) -> None:
        if self.settings.transfer == "options":
            self._buffer.size[0] = 0
        self._subgoals, self._rng, self._first_row = Subgoals(), new_rng(self._seed, number), self._buffer.n_rows
        self._classify()
        if self._buffer.n_rows > 2 * self.settings.steps_per_fit:  # so that later tasks take no longer
            self._thin_out()

    def remember(self, steps: ReplayBuffer, first_row: int = 0) -> None:
        if self._buffer.n_rows > self.settings.capacity:
            self._thin_out()
        self._buffer = self._buffer.with_room(steps.n_rows)
        self._buffer.extend(steps, first_row)
        is_new = np.any(self._ranges_then != np.array(self.library.universal.ranges))
        if is_new or self._buffer.n_rows > CLASSIFICATION_GROWTH * self._rows_then:
            self._classify()

    def learn(self, task: Task, prefix: Chain, termination: StateSet | None) -> Lesson | None:
        """Go from subgoal to subgoal, by policy or else by exploring, until policies alone get through."""
        pursuits: dict[tuple[Context, Context], SubgoalPolicy] = {}
        last_step = task.handle.steps + self.settings.option_steps if prefix.options or termination else task.budget
        wins = task.wins
        while task.handle.steps <= last_step:
            if task.wins > wins:  # the goal has turned up on the way, so the plan is out of date
                termination = None
            if not task.approach(prefix):
                continue
            states, policies, clean = [task.state[None]], [], True
            while task.running and not (termination and termination.holds(task.state)):
                seen, subgoal = self._seen(task), Subgoal()
                self.library.is_forked |= seen.is_forked
                if self._buffer.n_rows >= FIRST_STEPS or self.library.options:
                    subgoal = self._subgoals.choose(seen, termination or task.goal, not termination, task.starts[-1])
                pursuit = pursuits.setdefault((seen.context, subgoal.leads_to), SubgoalPolicy())
                if (run := self._pursue(task, seen, subgoal, pursuit, termination)) and pursuit.policy:
                    states.append(run.states[1:])
                    policies += [pursuit.policy] * len(states[-1])
                else:
                    clean = False
            if clean and policies and run:
                self.library.changes.note(trajectory := np.concatenate(states))
                return Lesson(policies, trajectory, run.status == WON)
            if clean and task.running:
                return None  # the bridge has no length, so the option after it is at fault
            task.end_episode()
        return None

    def tune(self, task: Task, prefix: Chain, option: Option, termination: StateSet | None) -> Lesson | None:
        """Learn on from where the option failed. It is stale if its way or its change has moved."""
        lesson = self.learn(task, prefix, termination)
        if lesson is None or not option.context.holds(lesson.trajectory[0]):
            return lesson
        place = option.initiation.widened(SAME_PLACE * self.library.changes.stride)
        has_moved = option.changes_context and not place.holds(lesson.trajectory[-2])
        return lesson if lesson.policies[0] is lesson.policies[-1] and not has_moved else None

    def tree_from(self, teacher: Teacher, data: Dataset, objective: Objective, rng: Rng) -> SpaCat | None:
        """What `teacher` proposes, with no memory of its earlier fits."""
        taught = teacher.teach(data, objective, self.settings, np.full(data.buffer.n_rows, np.nan), rng)
        if isinstance(taught, Examples):
            return distil(data, taught, self.settings.refinement, [self.settings.max_leaves])[0]
        return taught

    def to_arrays(self) -> Arrays:
        return self._buffer.to_arrays()

    def restore(self, arrays: Arrays) -> None:
        self._buffer = self._buffer.with_room(len(arrays["label"]))
        self._buffer.restore(arrays, self._signature)

    def _classify(self) -> None:
        """Cut wild readings out, and judge the kinds of variable afresh."""
        buffer, changes, ranges = self._buffer.used(), self.library.changes, self.library.universal.ranges
        if _cut_spikes(buffer, self._signature):
            ranges.low[:], ranges.high[:] = buffer.states.min(axis=0), buffer.states.max(axis=0)
        self._kinds = kinds = VariableKinds.of(buffer, self._signature, self._moves)
        self._rows_then, self._ranges_then = buffer.n_rows, np.array(ranges)
        if buffer.n_rows >= FIRST_STEPS:
            changes.note_noise(kinds.noise, kinds.steerable)

    def _steps_from(self, state: Floats, slow: Bools, most: int) -> ContextSteps:
        return ContextSteps(self.data, self._first_row, slow, self.library.changes.precision, state, most)

    def _seen(self, task: Task) -> ContextSteps:
        changes = self.library.changes
        slow = changes.slow & task.steady & (changes.counts.max() >= FIRST_STEPS / 4)
        return self._steps_from(task.state, slow, self.settings.steps_per_fit)

    def _thin_out(self) -> None:
        most = min(self.settings.steps_per_fit, self.settings.capacity // 3)
        self._first_row = self._steps_from(self._buffer.states[0], self.library.changes.slow, most).thin_out()
        self._subgoals = Subgoals()
        self._classify()

    def _pursue(
        self, task: Task, seen: ContextSteps, subgoal: Subgoal, pursuit: SubgoalPolicy, termination: StateSet | None
    ) -> Run | None:
        """The policy's run if it ended as it should, here or by leaving the context. Else explore a while."""
        stops = StateSet.leaving(seen.state, seen.slow)
        stops = stops.union(termination) if termination else stops
        if pursuit.policy is None and not pursuit.must_explore:
            pursuit.policy = self._fit(seen, subgoal, termination is None and not task.entry_suffices)
        if pursuit.policy is not None:
            run = task.run(Greedy.of(pursuit.policy), stops)
            arrived = run.status == WON or (termination is not None and termination.holds(task.state))
            has_slipped = run.succeeded and not arrived and tuple(task.state[seen.slow]) != subgoal.leads_to
            pursuit.slips += has_slipped
            if run.succeeded and (not has_slipped or pursuit.slips > MAX_SLIPS):
                return run
            pursuit.policy, pursuit.must_explore = None, len(run.states) > self.library.horizon / 2
            if run.status not in (STALLED, TIMED_OUT):
                return None
            # Where two policies in turn have got no farther, the ways of earlier tasks are no longer believed.
            if seen.distances(task.state[None], np.array(pursuit.stalls))[0] <= SAME_PLACE:
                self._seen(task).forget_near(SAME_PLACE)
            pursuit.stalls.append(task.state)
            if not task.running:
                return None
            seen = self._seen(task)
        # Known ground is crossed by a policy, since the explorer is slow at that.
        base = None if pursuit.must_explore else subgoal.place and best_base(seen, subgoal.place)
        if base and (policy := self._fit(seen, Subgoal(base, arrive=True), must_end=False)):
            pursuit.must_explore = not task.run(Greedy.of(policy), stops.union(base)).succeeded
            seen = self._seen(task)
        if task.running and not stops.holds(task.state):
            self._explore(task, seen, subgoal, pursuit, stops)
        return None

    def _fit(self, seen: ContextSteps, subgoal: Subgoal, must_end: bool) -> SpaCat | None:
        if not subgoal.is_known:
            return None
        steps, achieved = subgoal.successes(seen, must_end)
        if not achieved.any():
            return None
        data, rows = seen.dataset(steps)
        lost = ~achieved & (data.buffer.status[rows] == ENDED)
        costs = np.where(lost, 1 / (1 - self.settings.gamma), step_costs(data.buffer.reward[rows]))
        objective = Objective(rows, -costs * ~achieved, achieved | lost, achieved)
        teacher = next((teacher for teacher in TEACHERS if teacher.applies(data, objective)), TEACHERS[-1])
        return self.tree_from(teacher, data, objective, self._rng)

    def _explore(
        self, task: Task, seen: ContextSteps, subgoal: Subgoal, pursuit: SubgoalPolicy, stops: StateSet
    ) -> None:
        """Towards a place, all that is known of the way is used. A search everywhere counts only this task's steps."""
        steps = seen.own(seen.first_row)
        if subgoal.place is not None:  # what did nothing there before may do something now
            known = seen.recalled
            is_near = seen.within(subgoal.place.widened(NEAR * seen.stride), known)
            steps = np.union1d(steps, known[~is_near | seen.moved(known)])
        task.require_steps()
        length = min(pursuit.exploration, task.steps_left)
        data, _ = seen.dataset(steps, room=length + 1)
        view, first, lure = data.buffer, data.buffer.n_rows, pursuit.lure(seen, subgoal.place)
        status = Collector(data, self._rng).explore_for(task.handle, task.target(stops), lure, length)
        run = Run(view.used().states[first:], status)

        self._subgoals.searched[seen.context] += len(run.states) - 1
        pursuit.note_exploration(lure, run.states, run.succeeded)
        if not subgoal.arrive and pursuit.is_hopeless(self._moves.n_moves, is_guess=not subgoal.is_known):
            self._subgoals.give_up(seen, subgoal)
            pursuit.begin_search()
        self.library.changes.note(run.states)
        self.remember(view, first)
        task.settle(status)


def _cut_spikes(buffer: ReplayBuffer, signature: Signature) -> bool:
    """Cut out the steps to and from each wild reading that did not last. Returns whether there was one."""
    wild = (tame_states(buffer.states, signature) != buffer.states).any(axis=1)
    # Where one run ends and the next begins, a state has two rows.
    wild &= (sum(np.roll(wild, shift) for shift in range(-2, 3)) <= 2) & ~np.roll(buffer.terminal(), 1)
    wild[-2:] = False
    if wild.any():
        buffer.label[wild | np.roll(wild, -1)], buffer.states[wild] = NO_STEP, buffer.states[np.argmin(wild)]
    return bool(wild.any())
