"""Solving for a stated goal: with options over roles where there are things, and else as for a box around the goal."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Rng, below
from pearl_ros.options.execution.solver import Solver
from pearl_ros.options.execution.task import Task
from pearl_ros.options.goals import Condition
from pearl_ros.options.learners.protocol import OptionLearner
from pearl_ros.options.learners.replay import ReplayOptions
from pearl_ros.options.planning.goal_box import box_around
from pearl_ros.options.roles.solver import RoleSolver
from pearl_ros.options.settings import OptionSettings
from pearl_ros.policy.option import Option


class StatedSolver:
    """As `Solver`, for a `task` whose handle ends episodes where `goal` holds."""

    def __init__(self, task: Task, learner: OptionLearner, settings: OptionSettings, goal: Condition, rng: Rng) -> None:
        self._task, self._learner, self._goal, self._rng = task, learner, goal, rng
        self._boxed = Solver(task, learner, settings)
        self._solver: Solver | RoleSolver = self._boxed
        self.failed = self._boxed.failed

    @property
    def chain(self) -> list[Option]:
        return self._solver.chain

    def solve(self) -> None:
        task, learner, universal = self._task, self._learner, self._learner.library.universal
        task.guide_by(task.goal)
        task.restart()
        self._goal.holds(task.state)  # on a real state, so that a fault in the user's function shows at once
        known = np.array(task.starts)
        if isinstance(learner, ReplayOptions):
            self._solver = RoleSolver(task, learner, self._goal, self._rng)
            if self._solver.solve():
                return
            known, self._solver = np.vstack([learner.data.buffer.states, known]), self._boxed
        task.guide_by(box_around(self._goal, universal, known, np.random.default_rng(below(self._rng, 2**31))))
        self._boxed.solve()
