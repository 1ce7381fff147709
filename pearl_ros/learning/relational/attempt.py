"""The parameters of an exploring call: how far from its place it is aimed, and what else it varies."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.learning.relational.curiosity import Choice
from pearl_ros.learning.relational.geometry.axes import ABSENT
from pearl_ros.learning.relational.scene import ANYWHERE, Scene

# The chances of matching a variable outside the plane, of taking the one next to the place's own in the state,
# and of doing as was done when the skill worked.
MATCH, MATCH_NEIGHBOUR, REPEAT = 0.6, 0.8, 0.7
HEAD_FOR_A_PLACE = 0.6
# A skill that has an effect this often needs no care.
SURE = 0.8
# How far from a place to aim, in radii: once calibrated, once a skill has had an effect, and at most.
FINE, ROUGH, WIDE = 0.12, 0.25, 2.5
# After so many steps with no effect, the aim widens to one radius.
STEPS_TO_WIDEN = 25


class Attempt:
    """One call of a skill, or several in a row that lead somewhere by steps.

    Each parameter is what it is aimed at, if anything, plus a value that is drawn here.
    """

    def __init__(self, scene: Scene, choice: Choice, rng: np.random.Generator) -> None:
        self.label, self._scene, self._place, self._rng = choice.label, scene, choice.place, rng
        manners, plane = scene.manners, slice(scene.frame.planar)
        anywhere = rng.uniform(manners.low[self.label], manners.high[self.label] + manners.integer[self.label])
        self._values, self._cues = anywhere.copy(), np.full(len(anywhere), ABSENT)
        self._plane = scene.frame.axes.slot[self.label, plane]
        self._target, self._distance = ANYWHERE, 0.0
        if choice.example is not None:
            self._copy(*choice.example, same_place=True)
        elif not self._head_for_another_place():
            self._match_extras()
            self._repeat_a_success(choice.familiarity)
        if scene.frame.aimed[self.label]:
            offset = rng.normal(0, self._spread(choice.roams) * scene.radius * scene.unit[plane])
            self._values[self._plane] = anywhere[self._plane] if self._place == ANYWHERE else offset

    def parameters(self, state: Floats) -> Floats:
        scene, manners, label, parameters = self._scene, self._scene.manners, self.label, self._values.copy()
        if self._place != ANYWHERE:
            parameters[self._plane] += scene.aim(label, state[None])[0, self._place]
        for axis, slot in enumerate(scene.frame.axes.slot[label]):
            if slot != ABSENT and self._cues[slot] != ABSENT:
                parameters[slot] += manners.value(axis, self._cues[[slot]], np.array([self._place]), state[None])[0, 0]
        self._distance = self._distance_from(state)
        parameters = np.where(manners.integer[label], np.floor(parameters), parameters)
        return parameters.clip(manners.low[label], manners.high[label])

    def goes_on(self, state: Floats) -> bool:
        """Whether the last call brought the robot, or a thing that is being pushed, nearer but not yet there."""
        radius = self._scene.radius
        return radius / 2 < self._distance_from(state) < self._distance - radius / 4

    def _distance_from(self, state: Floats) -> float:
        scene = self._scene
        if self._target != ANYWHERE:
            way = np.subtract(*scene.places.points(scene.frame, state[None])[0, [self._target, self._place]])
        elif self._place != ANYWHERE and scene.frame.origin[0] != ABSENT:
            way = scene.aim(self.label, state[None])[0, self._place]
        else:
            return 0.0
        return float(np.linalg.norm(way / scene.unit[: scene.frame.planar]))

    def _head_for_another_place(self) -> bool:
        places = self._scene.places
        odds = places.belief * ~places.robot * (np.arange(len(places.belief)) != self._place)
        if self._place == ANYWHERE or not odds.any() or self._rng.random() > HEAD_FOR_A_PLACE:
            return False
        target = int(self._rng.choice(len(odds), p=odds / odds.sum()))
        for slot, cue in self._scene.manners.toward(self.label, target).items():
            self._cues[slot], self._values[slot], self._target = cue, 0.0, target
        return self._target != ANYWHERE

    def _match_extras(self) -> None:
        scene, rng = self._scene, self._rng
        for axis, slot in enumerate(scene.frame.axes.slot[self.label]):
            variables = scene.manners.cues[axis][scene.manners.cues[axis] < scene.manners.n_variables]
            if slot != ABSENT and axis >= scene.frame.planar and len(variables) and rng.random() < MATCH:
                neighbour = scene.places.variables[self._place, 0] + axis
                is_taken = neighbour in variables and rng.random() < MATCH_NEIGHBOUR
                self._cues[slot], self._values[slot] = neighbour if is_taken else rng.choice(variables), 0.0

    def _repeat_a_success(self, familiarity: float) -> None:
        """Mostly do as was done when the skill worked, unless it always does, or this call is well known."""
        scene, taken = self._scene, self._scene.taken
        own = taken.label == self.label
        worked = own & (scene.effects.any | (scene.before != scene.after).any(axis=1))[taken.step]
        if 0 < worked.sum() <= SURE * own.sum() and self._rng.random() < REPEAT / (1 + familiarity):
            here = worked & (taken.place == self._place)
            row = self._rng.choice(np.flatnonzero(here if here.any() else worked))
            self._copy(taken.manner[row], scene.history.parameters[taken.step[row]], same_place=here.any())

    def _copy(self, manner: Ints, parameters: Floats, same_place: bool | np.bool_) -> None:
        """The cues of a call at another place were that place's, so they are not copied."""
        copied = (manner >= 0) | same_place
        self._cues[copied] = np.where(manner < 0, -1 - manner, ABSENT)[copied]
        self._values[copied] = np.where(manner < 0, 0.0, parameters)[copied]

    def _spread(self, roams: bool) -> float:
        """Offsets are searched from near to far until a skill has an effect."""
        scene, history = self._scene, self._scene.history
        idle = len(history) - max(np.flatnonzero(scene.effects.any), default=0)
        has_a_lead = scene.effects.telling.any() or scene.frame.calibrated
        if not has_a_lead or (idle > STEPS_TO_WIDEN and not scene.places.robot.any()):
            # Some stay near all the same, as it may be another parameter that is wrong.
            return float(max(min(np.sqrt(idle / STEPS_TO_WIDEN), WIDE) * self._rng.uniform(-0.3, 1), FINE))
        if roams:
            return WIDE
        return FINE if scene.frame.calibrated else ROUGH
