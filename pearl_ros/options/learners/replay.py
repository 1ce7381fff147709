"""Options learnt by the replay learner: scouted for where they must be, and fitted to the steps of all tasks."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, new_rng
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.data.buffer import ReplayBuffer
from pearl_ros.data.dataset import Dataset
from pearl_ros.data.kinds import VariableKinds
from pearl_ros.envs.handle import ENDED, WON
from pearl_ros.learning.distil.policy_tree import distil
from pearl_ros.learning.explore.collector import Collector
from pearl_ros.learning.teachers.forest_values import ForestTeacher
from pearl_ros.learning.teachers.protocol import Objective
from pearl_ros.options.execution.task import Run, Task
from pearl_ros.options.learners.objectives import costs, successes
from pearl_ros.options.learners.protocol import Lesson
from pearl_ros.options.learners.recollection import Frame, Recollection
from pearl_ros.options.learners.roadmap import MAX_DIMENSIONS, Roadmap
from pearl_ros.options.learners.subgoal_policy import NEAR, SubgoalPolicy, best_base
from pearl_ros.options.library import Library
from pearl_ros.options.planning.subgoals import Context, Subgoal, Subgoals
from pearl_ros.options.settings import ChirpReplaySettings
from pearl_ros.policy.chain import STALLED, Chain, Trace
from pearl_ros.policy.option import Option

# With all experience at hand a known option is always the better way, so a bridge is a last resort.
BRIDGE_COST = 1000.0
# Steps that are scouted before any variable is taken for a context.
FIRST_STEPS = 100
# Steps after which anything less than the whole task is given up.
MAX_STEPS = 20_000
# Where two policies in turn have stalled within this many strides, the ways of earlier tasks are no longer believed.
STALE_STRIDES = 3.0
# Beside an action that moves nothing, the scout takes the others to reach only this share as far.
WALKING_REACH = 0.6


class ReplayOptions:
    """An `OptionLearner`."""

    trials = 1
    patience = 35
    goes_direct = True

    def __init__(self, signature: Signature, settings: ChirpReplaySettings, seed: int) -> None:
        self.library = Library(SpaCat.coarsest(signature), BRIDGE_COST)
        self._settings, self._seed = settings, seed
        self._recollection = Recollection(signature, settings.capacity)
        self._subgoals, self._rng = Subgoals(self._recollection), new_rng(seed)
        self._policies: list[SpaCat] = []  # of each step of the latest lesson

    def begin_task(self, number: int) -> None:
        self._subgoals, self._rng = Subgoals(self._recollection), new_rng(self._seed, number)
        self._recollection.task = number
        if self._settings.transfer == "options":
            self._recollection.forget_all()

    def remember(self, run: Run) -> None:
        self._recollection.add(*run, guided=True)

    def learn(self, task: Task, prefix: Chain, termination: StateSet | None) -> Lesson | None:
        """Go from aim to aim, by policy where there is one and else by scouting, until policies alone get through."""
        pursuits: dict[tuple[Context, Context], SubgoalPolicy] = {}
        if not prefix.options:
            task.restart()
        last_step = task.handle.steps + MAX_STEPS if prefix.options or termination else task.budget
        wins = len(self._recollection.wins())
        while task.handle.steps <= last_step:
            if len(self._recollection.wins()) > wins:  # the goal has turned up on the way, so the plan is out of date
                termination = None
            if not task.approach(prefix):
                continue
            runs, policies, clean = [], [], True
            while task.running and not (termination and termination.holds(task.state)):
                subgoal = self._subgoal(task, termination)
                pursuit = pursuits.setdefault((subgoal.context, subgoal.leads_to), SubgoalPolicy())
                run = self._pursue(task, subgoal, pursuit, termination)
                if run is None or pursuit.policy is None:
                    clean = False
                else:
                    runs.append(run)
                    policies += [pursuit.policy] * len(run.trace.labels)
            if clean and runs and runs[-1].succeeded:
                trajectory = np.concatenate([runs[0].trace.states[:1], *(run.trace.states[1:] for run in runs)])
                self.library.changes.note(trajectory)
                self._policies = policies
                return Lesson(policies[-1], trajectory, runs[-1].status == WON)
            if clean and task.running:
                return None  # the bridge has no length, so the option after it is at fault
            task.end_episode()
        return None

    def finish(self, task: Task, options: list[Option]) -> None:
        """Each gets the policy of its context. That fits all of it, so a way to a place starts anywhere in it."""
        first = 0
        for before, option in zip([None, *options], options, strict=False):
            option.spacat, first = self._policies[first], first + option.steps
            if not (option.changes_context and before and not before.changes_context):
                option.initiation = StateSet.agreeing(option.entry, self.library.context & task.steady)

    def tune(self, task: Task, prefix: Chain, option: Option, termination: StateSet | None) -> SpaCat | None:
        """Scout from where the option failed, and fit it again, until it gets through."""
        pursuit, last_step = SubgoalPolicy(), task.handle.steps + MAX_STEPS
        if not option.context.holds(task.state):
            task.end_episode()
        while task.handle.steps <= last_step:
            if not task.approach(prefix):
                continue
            subgoal = self._subgoal(task, termination)
            if not (subgoal.arrive or len(subgoal.event)) or pursuit.given_up:
                break
            run = self._pursue(task, subgoal, pursuit, termination)
            if run is not None and run.succeeded:
                arrived = run.status == WON or (termination is not None and termination.holds(task.state))
                task.end_episode()
                return pursuit.policy if arrived else None  # else the way now leads through another context
            if subgoal.context != tuple(task.state[self._frame(task).slow]) or (
                termination and termination.holds(task.state)
            ):
                task.end_episode()
        task.end_episode()
        return None

    def to_arrays(self) -> Arrays:
        return self._recollection.to_arrays()

    def restore(self, arrays: Arrays) -> None:
        self._recollection.restore(arrays)

    def _frame(self, task: Task) -> Frame:
        changes = self.library.changes
        slow = changes.slow & task.steady & (changes.counts.max() >= FIRST_STEPS / 4)
        return Frame(slow, slow & (changes.counts > 0), ~slow & (changes.counts > 0), changes.stride)

    def _subgoal(self, task: Task, termination: StateSet | None) -> Subgoal:
        if self._recollection.buffer.n_rows < FIRST_STEPS and not self.library.options:
            return Subgoal((), None, np.zeros(0, np.int64))
        return self._subgoals.choose(
            self._frame(task), task.state, termination or task.goal, termination is None, task.starts[-1]
        )

    def _pursue(self, task: Task, subgoal: Subgoal, pursuit: SubgoalPolicy, termination: StateSet | None) -> Run | None:
        """The policy's run if it ended as it should, here or by leaving the context. Else scout a while."""
        frame, state = self._frame(task), task.state
        stops = StateSet.leaving(state, frame.slow)
        stops = stops.union(termination) if termination else stops
        if pursuit.policy is None and not pursuit.must_explore:
            pursuit.policy = self._fit(task, frame, subgoal, termination is None and not task.entry_suffices)
        if pursuit.policy is not None:
            run = task.run(pursuit.policy, stops)
            arrived = termination is not None and termination.holds(task.state)
            if run.status == WON or (run.succeeded and (arrived or tuple(task.state[frame.slow]) == subgoal.leads_to)):
                return run
            pursuit.policy, pursuit.must_explore = None, len(run.trace.labels) > self.library.horizon / 2
            if run.status == STALLED:
                if frame.distances(task.state[None], np.array(pursuit.stalls))[0] <= STALE_STRIDES:
                    self._recollection.forget_near(frame, task.state, STALE_STRIDES)
                pursuit.stalls.append(task.state)
            if run.succeeded or not task.running:
                return None
        if pursuit.must_explore or self._travel(task, frame, subgoal, pursuit, stops):
            self._explore(task, frame, subgoal, pursuit, stops)
        return None

    def _travel(self, task: Task, frame: Frame, subgoal: Subgoal, pursuit: SubgoalPolicy, stops: StateSet) -> bool:
        """Cross known ground by a policy, which the scout is slow at. Returns whether there is still cause to scout."""
        base = subgoal.place and best_base(self._recollection, frame, task.state, subgoal.place)
        policy = base and self._fit(
            task, frame, Subgoal(subgoal.context, base, subgoal.event[:0], arrive=True), must_end=False
        )
        if not (base and policy):
            return True
        pursuit.must_explore = not task.run(policy, stops.union(base)).succeeded
        return task.running and not stops.holds(task.state)

    def _fit(self, task: Task, frame: Frame, subgoal: Subgoal, must_end: bool) -> SpaCat | None:
        if not (subgoal.arrive or len(subgoal.event)):
            return None
        recollection, state = self._recollection, task.state
        steps, achieved = successes(recollection, frame, state, subgoal, must_end)
        if not achieved.any():
            return None
        (cost, lost), (view, rows) = costs(recollection, frame, steps, achieved), recollection.view(steps, frame, state)
        settings = self._settings
        if not 0 < np.count_nonzero(frame.moving) <= MAX_DIMENSIONS:
            objective = Objective(
                rows,
                np.where(achieved, 0.0, np.where(lost, -1 / (1 - settings.gamma), -cost)),
                achieved | lost,
                achieved,
            )
            data = self._dataset(view, frame)
            taught = ForestTeacher().teach(data, objective, settings, np.full(view.n_rows, np.nan), self._rng)
            return distil(data, taught, settings.refinement, [settings.max_leaves])[0]
        candidate = recollection.moves.candidates_of(view.label[rows], view.parameters[rows])
        places, move = frame.places(view.states), recollection.move_of[steps]
        roadmap = Roadmap(places, rows, move, candidate, cost, achieved, lost)
        haunts = frame.places(recollection.haunts(frame, state))
        examples = roadmap.examples(view.states, frame.places(state), haunts, recollection.moves)
        if examples is None:
            return None
        spacat = distil(self._dataset(view, frame), examples, settings.refinement, [settings.max_leaves])[0]
        spacat.visits = np.bincount(spacat.tree.leaves_of(view.states[rows]), minlength=spacat.tree.n_nodes)
        return spacat

    def _dataset(self, view: ReplayBuffer, frame: Frame) -> Dataset:
        signature, ranges = self._recollection.signature, self.library.universal.ranges
        kinds = VariableKinds.of(self._recollection.buffer, signature, self._recollection.moves)
        kinds = kinds._replace(
            context=kinds.context & ~frame.moving | frame.slow,
            steerable=kinds.steerable & ~frame.slow | kinds.context & frame.moving,
        )
        # An action that moves nothing, such as a pick-up, has to be tried in every cell, which takes the scout there.
        used, steps = self._recollection.buffer, self._recollection.buffer.steps()
        moved = np.bincount(
            used.label[steps], (used.states[steps + 1] != used.states[steps]).any(axis=1), len(signature.labels)
        )
        walks = moved > np.bincount(used.label[steps], minlength=len(moved)) / 4
        if not walks.all():
            kinds.reach[walks[self._recollection.moves.candidates.label]] *= WALKING_REACH
        return Dataset(signature, view, ranges, kinds, self._recollection.moves)

    def _explore(self, task: Task, frame: Frame, subgoal: Subgoal, pursuit: SubgoalPolicy, stops: StateSet) -> None:
        """Towards a place, all that is known of the way is used. A search everywhere counts only this task's steps."""
        recollection, state = self._recollection, task.state
        steps = recollection.buffer.steps()
        steps = steps[
            (recollection.task_of[steps] == recollection.task) & recollection.agreeing(steps, state, frame.slow)
        ]
        if subgoal.place is not None:  # what did nothing there before may do something now
            known, near = recollection.recalled(frame, state), subgoal.place.widened(NEAR * frame.stride)
            starts, ends = recollection.buffer.states[known], recollection.buffer.states[known + 1]
            steps = np.union1d(
                steps, known[~near.holds(np.where(frame.slow, state, starts)) | (starts != ends).any(axis=1)]
            )
        task.require_steps()
        length = min(pursuit.exploration, task.steps_left)
        view, rows = recollection.view(steps, frame, state, room=length + 1)
        view.status[rows[np.isin(steps, recollection.changes(frame.slow))]] = ENDED  # they lead nowhere here
        lure, first = pursuit.lure(frame, subgoal.place), view.n_rows
        status = Collector(self._dataset(view, frame), self._rng).explore_for(
            task.handle, task.target(stops), lure, length
        )
        states, taken = view.states[first : view.n_rows], slice(first, view.n_rows - 1)
        run = Run(Trace(states, view.label[taken], view.parameters[taken], view.reward[taken]), status)
        recollection.add(*run, guided=False)
        self.library.changes.note(states)
        task.settle(status)

        self._subgoals.searched[subgoal.context] += len(run.trace.labels)
        pursuit.note_exploration(lure, states, run.succeeded)
        if not subgoal.arrive and pursuit.is_hopeless(recollection.moves.n_moves, is_guess=not len(subgoal.event)):
            self._subgoals.give_up(frame, subgoal)
            pursuit.give_up()
