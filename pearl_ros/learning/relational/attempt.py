"""The parameters of an exploring call: how far from its place it is aimed, and what else it varies."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.learning.relational.geometry.axes import ABSENT
from pearl_ros.learning.relational.scene import ANYWHERE, Scene

# The chances of matching a variable outside the plane, of taking the one next to the place's own in the state,
# and of doing as was done when the skill worked.
MATCH, MATCH_NEIGHBOUR, REPEAT = 0.8, 0.8, 0.7
# A skill that has an effect this often needs no care.
SURE = 0.8
# How far from a place to aim, in radii: once calibrated, once a skill has had an effect, and at most.
FINE, ROUGH, WIDE = 0.12, 0.25, 2.5
# After so many steps with no effect, the aim widens to one radius. After so many with no win, every tenth is wide.
STEPS_TO_WIDEN, STEPS_TO_ROAM = 25, 500


class Attempt:
    """Calls `label` at `place`. Each parameter is what it is aimed at, if anything, plus a value drawn here.

    If a `manner` is given, the call matches the variables that it names.
    """

    def __init__(self, scene: Scene, label: int, place: int, manner: Ints | None, rng: np.random.Generator) -> None:
        self.label, self._scene, self._place, self._rng = label, scene, place, rng
        self._values = rng.uniform(scene.low[label], scene.high[label] + scene.integer[label])
        self._matched = np.full(len(self._values), ABSENT)
        self._plane = scene.frame.axes.slot[label, : scene.frame.planar]
        self._distance = 0.0
        anywhere = self._values.copy()
        self._match_extras()
        self._repeat_a_success()
        if manner is not None and (manner < 0).any():
            self._matched[manner < 0], self._values[manner < 0] = -1 - manner[manner < 0], 0.0
        if scene.frame.aimed[label]:
            offset = rng.normal(0, self._spread() * scene.radius * scene.unit[: scene.frame.planar])
            self._values[self._plane] = anywhere[self._plane] if place == ANYWHERE else offset

    def parameters(self, state: Floats) -> Floats:
        scene, label, parameters = self._scene, self.label, self._values.copy()
        if self._place != ANYWHERE:
            parameters[self._plane] += scene.aim(label, state[None])[0, self._place]
        for axis, slot in enumerate(scene.frame.axes.slot[label]):
            if slot != ABSENT and axis >= scene.frame.planar and self._matched[slot] != ABSENT:
                parameters[slot] += scene.matching(axis, self._matched[slot], state[None])[0]
        self._distance = self._distance_from(state)
        return np.where(scene.integer[label], np.floor(parameters), parameters).clip(
            scene.low[label], scene.high[label]
        )

    def goes_on(self, state: Floats) -> bool:
        """A robot that moves by steps takes another if the last brought it nearer, but not yet there."""
        radius = self._scene.radius
        return radius / 2 < self._distance_from(state) < self._distance - radius / 4

    def _distance_from(self, state: Floats) -> float:
        scene = self._scene
        if self._place == ANYWHERE or scene.frame.origin[0] == ABSENT:
            return 0.0
        way = scene.aim(self.label, state[None])[0, self._place]
        return float(np.linalg.norm(way / scene.unit[: scene.frame.planar]))

    def _match_extras(self) -> None:
        scene, rng = self._scene, self._rng
        for axis, slot in enumerate(scene.frame.axes.slot[self.label]):
            if slot != ABSENT and axis >= scene.frame.planar and len(scene.extras[axis]) and rng.random() < MATCH:
                neighbour = scene.places.variables[self._place, 0] + axis
                is_taken = neighbour in scene.extras[axis] and rng.random() < MATCH_NEIGHBOUR
                self._matched[slot], self._values[slot] = neighbour if is_taken else rng.choice(scene.extras[axis]), 0.0

    def _repeat_a_success(self) -> None:
        """What worked at another place is copied too, but for the variables that it matched there."""
        scene, taken = self._scene, self._scene.taken
        own = taken.label == self.label
        worked = own & (scene.effects.any | (scene.before != scene.after).any(axis=1))[taken.step]
        if not 0 < worked.sum() <= SURE * own.sum() or self._rng.random() > REPEAT:
            return
        here = worked & (taken.place == self._place)
        row = self._rng.choice(np.flatnonzero(here if here.any() else worked))
        manner = taken.manner[row]
        copied = (manner >= 0) | here.any()
        self._matched[copied] = np.where(manner < 0, -1 - manner, ABSENT)[copied]
        self._values[copied] = np.where(manner < 0, 0.0, scene.history.parameters[taken.step[row]])[copied]

    def _spread(self) -> float:
        """Offsets are searched from near to far until a skill has an effect, and now and then again."""
        scene, history = self._scene, self._scene.history
        idle = len(history) - max(np.flatnonzero(scene.effects.any), default=0)
        has_a_lead = scene.effects.telling.any() or scene.frame.calibrated
        if not has_a_lead or (idle > STEPS_TO_WIDEN / 2 and not scene.places.robot.any()):
            # Some stay near all the same, as it may be another parameter that is wrong.
            return float(max(min(np.sqrt(idle / STEPS_TO_WIDEN), WIDE) * self._rng.uniform(-0.3, 1), FINE))
        if not history.won.any() and self._rng.random() < min(len(history) / STEPS_TO_ROAM, 3) / 10:
            return WIDE
        return FINE if scene.frame.calibrated else ROUGH
