"""The steps so far in abstract terms: in which facts, which skill was called at which place, and what came of it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.relational.facts import Facts, extra_variables
from pearl_ros.learning.relational.geometry.axes import ABSENT, Axes
from pearl_ros.learning.relational.geometry.calibration import frames, is_steered
from pearl_ros.learning.relational.geometry.frame import Frame
from pearl_ros.learning.relational.geometry.history import History
from pearl_ros.learning.relational.geometry.places import Effects, Places, find_places, robot_variables, skill_offsets
from pearl_ros.learning.relational.geometry.sites import with_sites

ANYWHERE = -1
# A parameter outside the plane is in one of so many bands, or else within this share of its range from a variable.
BANDS, MATCH = 4, 0.08
# After this many steps with no effect, the other guesses at the frame have their turns.
PATIENCE = 40
STEPS_TO_GLANCE_AT = 200


class Calls(NamedTuple):
    """Skill calls in the abstract. A step that was aimed at two coinciding places makes two, with the same `step`.

    `manner` has a number for each parameter that the place leaves open: its band, or -1 less a variable that it
    matched. A robot that moves by steps `arrives` with the last of them.
    """

    step: Ints
    label: Ints
    place: Ints
    manner: Ints
    arrives: Bools


class Outcomes(NamedTuple):
    """The facts around some steps, those that each step `sets`, and those that it `needs` to have been as they were.

    A thing that is moved ends up where it does, wherever it was. So its facts are set but not needed, unless they
    join it to another thing that moved with it.
    """

    before: Ints
    after: Ints
    sets: Bools
    needs: Bools


def has_things(data: Dataset) -> bool:
    """A quick test, on the latest exploration, of whether there may be a scene."""
    axes, no_wins = Axes.of(data.signature), np.zeros(data.buffer.n_rows, bool)
    steps = data.buffer.steps()
    explored = steps[~data.buffer.guided[steps]][-STEPS_TO_GLANCE_AT:]  # a policy may stall, and so seem to rest
    if not len(axes.low) or not len(explored):
        return False
    glance = History(data.signature, data.buffer, no_wins, explored)
    if not glance.shows_things or not is_steered(glance, axes):
        return glance.shows_things
    return bool(frames(History(data.signature, data.buffer, no_wins), axes))


class Scene:
    """The frame, the places and the facts that explain `history`, and its steps in their terms."""

    def __init__(self, history: History, frame: Frame) -> None:
        self.history, self.frame = history, frame
        self.radius, self.unit = frame.radius(history), frame.unit
        self.effects, self.robot = Effects.of(history, frame), robot_variables(history, frame)
        self.places, self.evidence = find_places(history, frame, self.effects, self.radius)
        self.offsets = skill_offsets(history, frame, self.places, self.effects, self.radius)
        width = history.parameters.shape[1]
        self.low, self.high = np.zeros((2, len(frame.aimed), width))
        self.integer = np.zeros((len(frame.aimed), width), bool)
        for row, label in enumerate(history.signature.labels):
            for column, parameter in enumerate(label.parameters):
                self.low[row, column], self.high[row, column] = parameter.low, parameter.high
                self.integer[row, column] = parameter.integer

    @classmethod
    def of(cls, history: History, min_belief: float = 0.0) -> Scene | None:
        """None if no skill could be aimed at anything. Less likely places are left out."""
        axes = Axes.of(history.signature)
        if not len(axes.low):
            return None
        candidates = frames(history, axes)
        is_stuck = len(history) >= PATIENCE and not (history.changed & ~history.restless)[-PATIENCE:].any()
        if is_stuck:
            candidates = candidates[len(history.starts) % max(len(candidates), 1) :][:1]
        elif candidates and candidates[0].calibrated:
            candidates = candidates[:1]
        scenes = [scene for frame in candidates if not (scene := cls(history, frame)).places.robot.all()]
        if not scenes:
            return None
        scene = max(scenes, key=lambda scene: scene.evidence)
        scene.places = Places._make(
            column[scene.places.belief >= min(min_belief, scene.places.belief[~scene.places.robot].max())]
            for column in scene.places
        )
        scene._abstract()
        return scene

    def facts_of(self, states: Floats) -> Ints:
        return self.facts(self.frame, self.places, states)

    def aim(self, label: Ints | int, states: Floats) -> Floats:
        """For each state and place, the parameters along the plane that call `label` there, before they are clipped."""
        origin = self.frame.points(states, self.frame.origin[None, : self.frame.planar])
        return self.places.points(self.frame, states) + self.offsets[label][..., None, :] - origin

    def matching(self, axis: int, variable: int | Ints, states: Floats) -> Floats:
        """For each state, the parameter along `axis` that matches `variable`."""
        frame, origin = self.frame, self.frame.origin[axis]
        point = frame.scale[axis, variable] * states[:, variable] + frame.shift[axis, variable]
        here = frame.scale[axis, origin] * states[:, origin] if origin != ABSENT else np.zeros(len(states))
        return np.asarray((point.T - here).T)

    def calls(self, label: Ints, parameters: Floats, states: Floats) -> Calls:
        """What some steps come to in the abstract."""
        frame, plane = self.frame, slice(self.frame.planar)
        along = frame.axes.along(label, parameters)
        low, high = (frame.axes.along(label, limit[label]) for limit in (self.low, self.high))
        aims = self.aim(label, states)
        within, at = (
            np.linalg.norm((each - along[:, None, plane]) / self.unit[plane], axis=2) < self.radius
            for each in (aims, aims.clip(low[:, None, plane], high[:, None, plane]))
        )
        step, place = np.nonzero(np.column_stack([~(at & ~self.places.robot).any(axis=1), at & ~self.places.robot]))

        counts = np.where(self.integer, np.minimum(self.high - self.low + 1, 4 * BANDS), BANDS)[label]
        shares = (parameters - self.low[label]) / np.maximum(self.high - self.low + self.integer, 1e-300)[label]
        manner = np.minimum(shares * counts + 1e-9, counts - 1).astype(np.int64)
        for axis, slot in enumerate(frame.axes.slot[label].T):
            rows = np.flatnonzero((slot != ABSENT) & (frame.aimed[label] | (axis >= frame.planar)))
            if axis < frame.planar:
                manner[rows, slot[rows]] = 0
            elif len(variables := self.extras[axis]):
                wanted = self.matching(axis, variables, states[rows]).clip(
                    low[rows, axis, None], high[rows, axis, None]
                )
                gaps = np.abs(wanted - along[rows, axis, None]) / self.unit[axis]
                matched = gaps.min(axis=1) < MATCH
                manner[rows[matched], slot[rows[matched]]] = -1 - variables[gaps.argmin(axis=1)[matched]]
        arrives = within[step, place - 1] | (place == 0) | (frame.origin[0] == ABSENT)
        return Calls(step, label[step], place - 1, manner[step], arrives)

    def outcomes(self, label: Ints, states: Floats, reached: Floats) -> Outcomes:
        places, facts, before, after = self.places, self.facts, self.facts_of(states), self.facts_of(reached)
        sent = np.any(self.frame.follows & self.robot, axis=1)[label]
        moved = (sent | (np.abs(reached - states) > self.history.noise))[:, places.variables].any(
            axis=2
        ) & places.movable
        movers = np.zeros(before.shape, np.int64)
        movers[:, : len(facts.pairs)] = moved[:, facts.pairs].sum(axis=2)
        movers[:, len(facts.pairs) : facts.n_relations] = sent[:, facts.alignments[:, 1]]
        changed = before != after
        return Outcomes(before, after, changed | (movers > 0), (changed & (movers == 0)) | (movers == 2))

    def _abstract(self) -> None:
        history, things = self.history, self.places
        self.extras = [extra_variables(self.frame, things, axis) for axis in range(len(self.unit))]
        events = self.effects.telling.copy()
        if self.frame.origin[0] != ABSENT:  # what happens on the way to a thing is put down to that thing
            calls = self.calls(history.label, history.parameters, history.before)
            events[calls.step[(calls.place != ANYWHERE) & (things.belief[calls.place] > 0.2)]] = False
        self._describe(things, events)
        # If the facts do not tell a win from a miss, it may matter where things were put on the way to it.
        results = np.unique(np.column_stack([self.after, history.label]), axis=0, return_inverse=True)[1]
        if (
            np.bincount(results, ~history.won)[results[history.won]]
            > np.bincount(results, history.won)[results[history.won]]
        ).any():
            put = (
                self.effects.any
                & ~np.isnan(self.effects.spot).any(axis=1)
                & np.isin(history.episode, history.episode[history.won])
            )
            moves = put[:, None] & history.changed[:, things.variables].any(axis=2) & ~things.robot
            last = {(history.episode[step], thing): step for step, thing in np.argwhere(moves).tolist()}
            self._describe(things, events | np.isin(np.arange(len(history)), list(last.values())))
        self.taken = self.calls(history.label, history.parameters, history.before)

    def _describe(self, things: Places, events: Bools) -> None:
        history = self.history
        spots = (self.effects.spot - self.offsets[history.label])[events]
        self.places = with_sites(things, self.frame, history.before[events], spots, self.radius)
        self.facts = Facts.of(history, self.frame, self.places, self.robot, self.radius)
        self.before, self.after, self.sets, self.needs = self.outcomes(history.label, history.before, history.after)
