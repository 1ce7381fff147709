"""The steps so far in abstract terms: in which facts, which skill was called at which place, and what came of it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.data.dataset import Dataset
from pearl_ros.data.kinds import is_perilous
from pearl_ros.data.noise import FEW_LEVELS
from pearl_ros.learning.relational.distinctions import best_threshold, kinds, unusual
from pearl_ros.learning.relational.facts import Facts
from pearl_ros.learning.relational.geometry.axes import ABSENT, Axes
from pearl_ros.learning.relational.geometry.calibration import frames, is_steered
from pearl_ros.learning.relational.geometry.frame import Frame
from pearl_ros.learning.relational.geometry.history import History
from pearl_ros.learning.relational.geometry.places import Effects, Places, find_places, robot_variables, skill_offsets
from pearl_ros.learning.relational.geometry.sites import with_sites
from pearl_ros.learning.relational.manners import Manners

ANYWHERE = -1
MAX_THRESHOLDS = 3
# After this many steps with no effect, the other guesses at the frame have their turns.
PATIENCE = 40
STEPS_TO_GLANCE_AT = 200


class Calls(NamedTuple):
    """Skill calls in the abstract. A step that was aimed at two coinciding places makes two, with the same `step`.

    `manners.py` says what a `manner` is. A robot that moves by steps `arrives` with the last of them.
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
    # A layout that never changes needs no anchors. If it is perilous too, graded rewards are the better guide.
    is_graded = len(np.unique(data.buffer.reward[explored])) > FEW_LEVELS
    if is_graded and is_perilous(data.buffer) and not glance.scattered.any():
        return False
    if not glance.shows_things or not is_steered(glance, axes):
        return glance.shows_things
    return bool(frames(History(data.signature, data.buffer, no_wins), axes))


class Scene:
    """The frame, the places and the facts that explain `history`, and its steps in their terms.

    `taken` are the steps as calls. `before`, `after`, `sets` and `needs` are their `Outcomes`.
    """

    facts: Facts
    manners: Manners
    taken: Calls
    before: Ints
    after: Ints

    def __init__(self, history: History, frame: Frame) -> None:
        self.history, self.frame = history, frame
        self.radius, self.unit = frame.radius(history), frame.unit
        self.effects, self.robot = Effects.of(history, frame), robot_variables(history, frame)
        self.places, self.evidence = find_places(history, frame, self.effects, self.radius)
        self.offsets = skill_offsets(history, frame, self.places, self.effects, self.radius)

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
        belief = scene.places.belief
        scene.places = scene.places.only(belief >= min(min_belief, belief[~scene.places.robot].max()))
        scene._abstract()
        return scene

    def facts_of(self, states: Floats) -> Ints:
        return self.facts(self.frame, self.places, states)

    def aim(self, label: Ints | int, states: Floats) -> Floats:
        """For each state and place, the parameters along the plane that call `label` there, before they are clipped."""
        origin = self.frame.points(states, self.frame.origin[None, : self.frame.planar])
        return self.places.points(self.frame, states) + self.offsets[label][..., None, :] - origin

    def calls(self, label: Ints, parameters: Floats, states: Floats) -> Calls:
        """What some steps come to in the abstract."""
        frame, plane = self.frame, slice(self.frame.planar)
        along = frame.axes.along(label, parameters)
        low, high = (frame.axes.along(label, limit[label]) for limit in (self.manners.low, self.manners.high))
        aims = self.aim(label, states)
        within, at = (
            np.linalg.norm((each - along[:, None, plane]) / self.unit[plane], axis=2) < self.radius
            for each in (aims, aims.clip(low[:, None, plane], high[:, None, plane]))
        )
        step, place = np.nonzero(np.column_stack([~(at & ~self.places.robot).any(axis=1), at & ~self.places.robot]))

        manner = self.manners.of(label[step], place - 1, parameters[step], states[step])
        arrives = within[step, place - 1] | (place == 0) | (frame.origin[0] == ABSENT)
        return Calls(step, label[step], place - 1, manner, arrives)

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
        """Describe the steps. Then add the sites and the thresholds that their outcomes call for."""
        history, things, events = self.history, self.places, self.effects.telling.copy()
        if self.frame.origin[0] != ABSENT:  # what happens on the way to a thing is put down to that thing
            self._describe(things, np.zeros(len(history), bool))
            events[self.taken.step[(self.taken.place != ANYWHERE) & (things.belief[self.taken.place] > 0.2)]] = False
        self._describe(things, events)
        if (placings := self._telling_placings(things) & ~events).any():
            self._describe(things, events | placings)
        givens = np.flatnonzero(history.resting & history.scattered & ~history.changed.any(axis=0))
        for _ in range(MAX_THRESHOLDS):
            step, effect = self.taken.step, (self.before != self.after).any(axis=1)
            situation = kinds(self.taken.label, self.taken.place, self.before[step])
            outcome = np.select([history.won, history.lost, effect], [3, 2, 1])[step]
            if (found := best_threshold(situation, kinds(outcome), history.before[step][:, givens])) is None:
                break
            self.facts = self.facts.with_gauge(givens[found[0]], found[1])
            self.before, self.after, self.sets, self.needs = self.outcomes(history.label, history.before, history.after)

    def _telling_placings(self, things: Places) -> Bools:
        """The steps that put a thing at a spot which seems to matter, though it is no place."""
        history, placings = self.history, np.zeros(len(self.history), bool)
        moves = np.any(history.changed[:, things.variables], axis=2) & things.movable & ~things.robot
        moves &= ~np.isnan(self.effects.spot).any(axis=1, keepdims=True)
        # Something unusual came of it, such as lying higher than on the floor.
        if len(
            loose := np.intersect1d(np.flatnonzero(moves.any(axis=1)), self.taken.step[self.taken.place == ANYWHERE])
        ):
            levels = np.where(self.before != self.after, self.after, -1)[loose, self.facts.n_relations :]
            situation = kinds(history.label[loose], moves[loose], levels >= 0)
            placings[loose] = unusual(situation, kinds(situation, levels))
        # Or it was the last move of a thing before a win, which the facts do not tell from a miss.
        results = kinds(self.after, history.label)
        if (np.bincount(results, np.where(history.won, 1, -1))[results[history.won]] < 0).any():
            moves &= np.isin(history.episode, history.episode[history.won])[:, None]
            placings[
                list({(history.episode[step], thing): step for step, thing in np.argwhere(moves).tolist()}.values())
            ] = True
        return placings

    def _describe(self, things: Places, events: Bools) -> None:
        history = self.history
        spots = (self.effects.spot - self.offsets[history.label])[events]
        self.places = with_sites(things, self.frame, history.before[events], spots, self.radius)
        self.facts = Facts.of(history, self.frame, self.places, self.robot, self.radius)
        self.manners = Manners(history.signature, self.frame, self.places)
        self.before, self.after, self.sets, self.needs = self.outcomes(history.label, history.before, history.after)
        self.taken = self.calls(history.label, history.parameters, history.before)
