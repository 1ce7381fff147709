"""Options learnt by CAT+RL, as in the paper: the td learner on each option's MDP."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Floats, below, new_rng
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.abstraction.uniform import initial_abstraction
from pearl_ros.data.buffer import ReplayBuffer
from pearl_ros.envs.handle import WON
from pearl_ros.envs.target import ARRIVED
from pearl_ros.learning.td.learner import TdLearner
from pearl_ros.options.execution.task import Task
from pearl_ros.options.invention.universal import narrow
from pearl_ros.options.learners.protocol import Lesson
from pearl_ros.options.library import Library
from pearl_ros.options.settings import ChirpTdSettings
from pearl_ros.policy.chain import Chain
from pearl_ros.policy.decide import Greedy
from pearl_ros.policy.option import Option

TUNING_EPSILON = 0.4
EPISODES_BETWEEN_CHECKS = 50
SHORTEST_STEPMAX = 30
FINEST_STRIDES = 2
# In multiples of e_max: how long a bridge to the goal may go without success, and how long any option may take.
GOAL_PATIENCE, MAX_EPISODES = 5, 20


class TdOptions:
    """An `OptionLearner`."""

    goes_direct = False

    def __init__(self, signature: Signature, settings: ChirpTdSettings, seed: int) -> None:
        universal = initial_abstraction(signature, settings.initial_splits, 0, "uniform")
        self.library = Library(universal, settings.bridge_cost)
        self._settings, self._seed = settings, seed
        self._seeds = new_rng(seed)

    def begin_task(self, number: int) -> None:
        self._seeds = new_rng(self._seed, number)

    def remember(self, steps: ReplayBuffer) -> None:
        """CAT+RL uses a step once, as it is taken."""

    def learn(self, task: Task, prefix: Chain, termination: StateSet | None) -> Lesson | None:
        # Fresh Q-values spread slower over the universal CAT's many leaves than over a tree that grows with them.
        signature, settings = self.library.universal.signature, self._settings
        spacat = initial_abstraction(
            signature, settings.initial_splits, settings.initial_action_splits, settings.sampling
        )
        spacat.actions.q[:] = settings.initial_q
        if termination is None and not prefix.options:
            return self._train(task, prefix, None, spacat, 1.0, None)
        self._refine_around(spacat, termination or task.goal, task.end_of(prefix.options))
        patience = settings.e_max * (GOAL_PATIENCE if termination is None else 1)
        return self._train(task, prefix, termination, spacat, 1.0, patience)

    def tune(self, task: Task, prefix: Chain, option: Option, termination: StateSet | None) -> Lesson | None:
        task.end_episode()
        spacat = option.spacat.copy()
        if termination is not None:
            # Values learnt for a goal that paid more than this end does would teach the option never to end.
            spacat.actions.q[:] -= max(0.0, spacat.actions.q.max() - self._settings.intrinsic_reward)
        return self._train(task, prefix, termination, spacat, TUNING_EPSILON, self._settings.e_max)

    def to_arrays(self) -> Arrays:
        return {}

    def restore(self, arrays: Arrays) -> None:
        pass

    def _refine_around(self, spacat: SpaCat, target: StateSet, start: Floats) -> None:
        """A bridge knows where it ends, so its tree is fine there from the start."""
        changes = self.library.changes
        low, high = target.low[0], target.high[0]
        placed = ~changes.slow & np.isfinite(high - low)
        end = np.clip(start, low, high)
        end[placed] = (low[placed] + high[placed]) / 2
        if (end == start)[changes.slow].all():
            narrow(spacat, end, FINEST_STRIDES * placed * changes.stride)

    def _train(
        self,
        task: Task,
        prefix: Chain,
        termination: StateSet | None,
        spacat: SpaCat,
        epsilon: float,
        patience: int | None,
    ) -> Lesson | None:
        """Gives up after `patience` episodes in a row without success. With None, this is CAT+RL on the whole task."""
        settings = self._settings
        if patience is not None:
            settings = settings.model_copy(update={"k_cap": settings.option_k_cap})
        learner = TdLearner(spacat.signature, settings, below(self._seeds, 2**53))
        learner.start_from(replace(spacat, ranges=self.library.universal.ranges), epsilon)
        target, stepmax, last_success = task.target(termination, settings.intrinsic_reward), task.budget, -1
        for episode in itertools.count():
            if task.approach(prefix):
                task.require_steps()
                before = task.handle.steps
                status = task.settle(learner.run_option(task.handle, target, min(stepmax, task.steps_left)))
                task.end_episode()
                if status in (WON, ARRIVED):
                    last_success = episode
                    if patience is not None:
                        stepmax = max(SHORTEST_STEPMAX, round(settings.s_factor * (task.handle.steps - before)))
                if episode % EPISODES_BETWEEN_CHECKS == 0:
                    self.library.changes.note(learner.recent_states[-(task.handle.steps - before) :])
            due = (episode + 1) % EPISODES_BETWEEN_CHECKS == 0 and episode - last_success < EPISODES_BETWEEN_CHECKS
            if due and last_success >= 0 and (lesson := self._check(task, prefix, termination, learner.spacat)):
                return lesson
            if patience is not None and (
                episode - last_success >= patience or episode >= MAX_EPISODES * settings.e_max
            ):
                break
        return None

    def _check(self, task: Task, prefix: Chain, termination: StateSet | None, policy: SpaCat) -> Lesson | None:
        """The shortest of `trials` greedy runs, if none of them fails."""
        runs = []
        for _ in range(self._settings.trials):
            if task.approach(prefix):
                runs.append(task.run(Greedy.of(policy), termination))
                task.end_episode()
                if not runs[-1].succeeded:
                    return None
        if not runs:
            return None
        states, status = min(runs, key=lambda run: len(run.states))
        self.library.changes.note(states)
        return Lesson([policy] * len(states), states, status == WON)
