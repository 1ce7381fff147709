"""The explorer for objects. `curiosity.py` chooses its calls."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats, below
from pearl_ros.data.dataset import Dataset
from pearl_ros.envs.handle import RUNNING, TIMED_OUT_WINNING, WON, EnvHandle
from pearl_ros.learning.explore.collector import Collector
from pearl_ros.learning.relational.attempt import Attempt
from pearl_ros.learning.relational.curiosity import Curiosity
from pearl_ros.learning.relational.geometry.axes import Axes
from pearl_ros.learning.relational.geometry.history import History
from pearl_ros.learning.relational.scene import Scene, has_things
from pearl_ros.learning.settings import FitSettings

# It takes this many steps to tell what lies still, and about this many to know the noise.
FIRST_STEPS, EARLY_STEPS = 8, 30
# The scene is worked out afresh in mid-episode when something changes that has not changed this often.
FAMILIAR_CHANGES = 4


class RelationalExplorer:
    """Calls skills at the things that lie about, in ever new combinations."""

    head_start = 2000

    def applies(self, data: Dataset) -> bool:
        if len(data.buffer.steps()) < FIRST_STEPS:
            return len(Axes.of(data.signature).low) > 0
        return has_things(data)

    def explore(self, collector: Collector, handle: EnvHandle, max_steps: int, settings: FitSettings) -> int:
        status, last_step = RUNNING, handle.steps + max_steps
        curiosity: Curiosity | None = None
        attempt: Attempt | None = None
        if (missing := FIRST_STEPS - len(collector.data.buffer.steps())) > 0:
            status = collector.explore(handle, min(missing, max_steps), settings.planning)
        rng = np.random.default_rng(below(collector.rng, 2**31))
        while status == RUNNING and handle.steps < last_step:
            if curiosity is None:
                if not has_things(collector.data) or (scene := _scene(collector.data)) is None:
                    return collector.explore(handle, last_step - handle.steps, settings.planning)
                curiosity = Curiosity(scene, rng)
            state = collector.data.buffer.states[-1].copy()
            if attempt is None or not attempt.goes_on(state):
                attempt = Attempt(curiosity.scene, curiosity.choose(state), rng)
            label, parameters = attempt.label, attempt.parameters(state)
            status = collector.take(handle, label, parameters)
            reached = collector.data.buffer.states[-1]
            if _is_news(curiosity.scene, state, reached):
                curiosity = None
            else:
                curiosity.note(state, label, parameters, reached)
        return status


def _scene(data: Dataset) -> Scene | None:
    data = data.tamed()
    buffer = data.buffer
    wins = np.isin(buffer.status, (WON, TIMED_OUT_WINNING)) | (buffer.terminal() & (buffer.reward > 0))
    return Scene.of(History(data.signature, buffer, wins))


def _is_news(scene: Scene, state: Floats, reached: Floats) -> bool:
    history = scene.history
    changed = (np.abs(reached - state) > history.noise) & ~history.restless & ~scene.robot.any(axis=0)
    return len(history) < EARLY_STEPS or bool((history.changed[:, changed].sum(axis=0) < FAMILIAR_CHANGES).any())
