"""Exploring among objects: call the skill, at the place, that is likeliest to do something not yet seen."""

from __future__ import annotations

import heapq
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.learning.relational.facts import APART, NEAR
from pearl_ros.learning.relational.scene import ANYWHERE, Calls, Outcomes, Scene

# How much less a past call counts, as a power of e, for each fact that was otherwise then: one that the call needed,
# one about its place, a level, and any other.
NEEDED, ABOUT_ITS_PLACE, LEVEL, UNRELATED = 30.0, 5.0, 1.0, 0.1
# The same for a skill as a whole: at least, and more where a fact has told its effects from its failures.
ANY_FACT, TELLING_FACT = 0.1, 10.0
MAX_TELLING_FACTS = 3
# A skill that has never had an effect may only have been waiting for another level.
UNTRIED_LEVEL = 5.0
LOOKAHEAD, DISCOUNT = 25, 0.8
# The weight of a call that is aimed at no place, against one at a thing.
WEIGHT_OF_ANYWHERE = 0.4
# What it counts as an effect that only the robot has moved.
MERE_TRAVEL = 0.3
# Simple goals are likelier. A call is this much less promising for each thing at its place beyond two.
CROWDING = 0.3
# And this much less for each time that it was made in the same facts in this episode.
FATIGUE = 0.5
# The chance at each step of thinking again which places are real.
SECOND_THOUGHTS = 0.3
# The novelty that is left in a call whose place and level are known: for each relation elsewhere that is new to it,
# and for aiming around its place, if it takes something there or if it does not.
NEW_RELATION, ROAMING_WITH_A_LOAD, ROAMING = 0.15, 0.08, 0.01
AT_IT, AROUND_IT = -1, -2


class Choice(NamedTuple):
    """A call, and how many like it have been made. One on the way to another has an `example` to follow.

    That is the manner and the parameters with which it had the outcome that is counted on. One that `roams` is
    to be aimed around its place, and not at it.
    """

    label: int
    place: int
    familiarity: float
    example: tuple[Ints, Floats] | None
    roams: bool = False


class _Past(NamedTuple):
    """Calls with their outcomes, one to a row."""

    label: Ints
    place: Ints
    manner: Ints
    parameters: Floats
    before: Ints
    after: Ints
    sets: Bools
    needs: Bools
    effect: Floats
    ended: Bools


class Curiosity:
    """Chooses the calls of one episode. Its `scene` grows out of date, so make a new one after a surprise."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self.scene, self._rng = scene, rng
        history, calls, facts = scene.history, scene.taken, scene.facts
        self._n_labels, self._n_places = len(scene.offsets), len(scene.places.belief) + 1
        self._about = facts.about(self._n_places - 1)
        self._is_level = np.arange(scene.before.shape[1]) >= facts.n_relations
        self._of_robot = np.asarray(self._about[:-1][scene.places.robot].any(axis=0))
        self._of_robot[len(facts.pairs) : facts.n_relations] = True
        self._owners = self._gauge_owners()
        outcomes = Outcomes(scene.before, scene.after, scene.sets, scene.needs)
        self._past = self._as_past(calls, history.parameters, outcomes, history.won | history.lost)
        self._by_skill = np.array([self._telling_facts(label) for label in range(self._n_labels)], np.float32)
        self._costs = self._costs_of(self._past)
        sends = np.any(scene.frame.follows, axis=(1, 2))[:, None]
        has_place = np.outer(scene.frame.aimed, np.arange(self._n_places) < self._n_places - 1)
        self._roaming = (has_place * np.where(sends, ROAMING_WITH_A_LOAD, ROAMING)).ravel()
        self._repeats: dict[bytes, Floats] = {}

    def note(self, state: Floats, label: int, parameters: Floats, reached: Floats) -> None:
        """Count one more step, in the terms of the same scene."""
        labels, no = np.array([label]), np.zeros(1, bool)
        calls = self.scene.calls(labels, parameters[None], state[None])
        new = self._as_past(calls, parameters[None], self.scene.outcomes(labels, state[None], reached[None]), no)
        self._past = _Past._make(map(np.concatenate, zip(self._past, new, strict=True)))
        self._costs = np.vstack([self._costs, self._costs_of(new)])

    def _as_past(self, calls: Calls, parameters: Floats, outcomes: Outcomes, ended: Bools) -> _Past:
        steps, changed = calls.step[calls.arrives], outcomes.before != outcomes.after
        effect = np.where(changed[:, ~self._of_robot].any(axis=1) | ended, 1.0, MERE_TRAVEL * changed.any(axis=1))
        columns = (each[steps] for each in (parameters, *outcomes, effect, ended))
        return _Past._make(
            [calls.label[calls.arrives], calls.place[calls.arrives], calls.manner[calls.arrives], *columns]
        )

    def _gauge_owners(self) -> Bools:
        """For each place, the gauges that change when it is moved and not when others are, such as its height."""
        scene, places = self.scene, self.scene.places
        moved = scene.history.changed[:, places.variables].any(axis=2) & places.movable & ~places.robot
        changes = moved.T.astype(float) @ (scene.before != scene.after)[:, self._is_level]
        owners = (changes > 0.7 * changes.sum(axis=0)) & (np.count_nonzero(moved.any(axis=0)) > 1)
        return np.vstack([owners, np.zeros(owners.shape[1], bool)])

    def _telling_facts(self, label: int) -> Floats:
        """For each fact, how much it has had to do with whether the skill had an effect."""
        scene, past = self.scene, self._past
        before, effect = past.before[past.label == label], past.effect[past.label == label]
        if not scene.effects.any[scene.history.label == label].any() and not effect.any():
            return np.where(self._is_level, UNTRIED_LEVEL, ANY_FACT if scene.frame.aimed[label] else 2.0)
        costs = (
            np.where(self._is_level, 1.0, 1.5)
            if not scene.frame.aimed[label]
            else np.full(len(self._is_level), ANY_FACT)
        )
        left = effect - effect.sum() / max(len(effect), 1)
        spread, holds = left @ left + 1, before == np.unique(before)[:, None, None]
        for _ in range(MAX_TELLING_FACTS if holds.size else 0):  # each for what those before it leave unexplained
            means = left @ holds / np.maximum(holds.sum(axis=1), 1)
            explained = (means * (left @ holds)).sum(axis=0)
            fact = explained.argmax()
            costs[fact] += TELLING_FACT * explained[fact] / spread
            left = left - means[:, fact] @ holds[:, :, fact]
        return costs

    def _costs_of(self, past: _Past) -> Floats:
        n_gauges, about = self._owners.shape[1], self._about[past.place]
        # The things at a call's place are that place itself, and those near it.
        there = (about & (past.before == NEAR)) @ self._about.T | np.eye(self._n_places, dtype=bool)[past.place]
        about[:, about.shape[1] - n_gauges :] = there @ self._owners
        is_general = self._is_level.copy()
        is_general[self._is_level] = ~self._owners.any(axis=0)
        costs = np.where(about, ABOUT_ITS_PLACE, np.where(is_general, LEVEL, UNRELATED))
        costs = np.maximum(costs, self._by_skill[past.label]) * ~past.sets
        return np.where(past.needs, NEEDED, costs).astype(np.float32)

    def choose(self, state: Floats) -> Choice:
        """The first call on the way, by known outcomes, to the most novel call."""
        past, rng = self._past, self._rng
        if not self._repeats or rng.random() < SECOND_THOUGHTS:
            self._believe()
        facts = np.where(self._heeded, self.scene.facts_of(state[None])[0], APART).astype(past.before.dtype)
        # A way that keeps coming back here does not lead where it was thought to.
        fatigue = self._repeats.setdefault(facts.tobytes(), np.ones(self._offered.size))
        call = past.label * self._n_places + past.place % self._n_places
        record = self._record(call)
        best, choice, seen = -1.0, (0, AT_IT), {facts.tobytes()}
        frontier = [(-1.0, 0, choice, facts)]
        for expansion in range(LOOKAHEAD):
            if not frontier or -frontier[0][0] < best:
                break
            minus_odds, _, first, here = heapq.heappop(frontier)
            novelty, chance, likeness = self._prospects(here, call, record)
            odds = -minus_odds * self._offered * (1.0 if expansion else fatigue)
            promise = odds * np.maximum(novelty, self._roaming * chance) * rng.uniform(0.5, 1, len(odds))
            if promise[most := int(promise.argmax())] > best:
                best = promise[most]
                choice = (
                    first
                    if expansion
                    else (most, AT_IT if novelty[most] > self._roaming[most] * chance[most] else AROUND_IT)
                )
            useful = np.flatnonzero((past.effect > 0) & ~past.ended & (likeness > 1e-4) & self._offered[call])
            useful = useful[np.argsort(-likeness[useful] * rng.uniform(0.3, 1, len(useful)))]
            for row in useful[np.unique(call[useful], return_index=True)[1]].tolist():
                if (there := self._outcome(row, here)).tobytes() not in seen:
                    seen.add(there.tobytes())
                    onward = odds[call[row]] * min(chance[call[row]] / past.effect[row], 1) * DISCOUNT
                    way = first if expansion else (int(call[row]), row)
                    heapq.heappush(frontier, (-onward * rng.uniform(0.8, 1), len(seen), way, there))
        fatigue[choice[0]] *= FATIGUE
        (label, place), row = divmod(choice[0], self._n_places), choice[1]
        place = ANYWHERE if place == self._n_places - 1 else place
        if row >= 0:
            return Choice(label, place, 0.0, (past.manner[row], past.parameters[row]))
        return Choice(
            label, place, float(self._prospects(facts, call, record)[2] @ (call == choice[0])), None, row == AROUND_IT
        )

    def _believe(self) -> None:
        """Draw which of the places to take for real for a while (Thompson sampling)."""
        places, aimed = self.scene.places, self.scene.frame.aimed
        is_real = self._rng.random(self._n_places) < np.append(places.belief, WEIGHT_OF_ANYWHERE)
        offered = np.outer(aimed, is_real & ~np.append(places.robot, False))
        offered[~aimed | ~offered.any(axis=1), ANYWHERE] = True
        self._offered = offered.ravel()
        self._heeded = ~np.any(self._about[:-1][~is_real[:-1] & ~places.movable], axis=0)

    def _record(self, call: Ints) -> Floats:
        """How often each call has had an effect, against how often its skill has."""
        shape = self._n_labels, self._n_places
        tries, hits = (
            np.bincount(call, weights, self._offered.size).reshape(shape) for weights in (None, self._past.effect)
        )
        rate = hits.sum(axis=1, keepdims=True) / (tries.sum(axis=1, keepdims=True) + 1)
        return np.asarray(np.minimum((hits + 1) / (tries * rate + 1), 1.5))

    def _prospects(self, facts: Ints, call: Ints, record: Floats) -> tuple[Floats, Floats, Floats]:
        """For each call in `facts`, the chance of a new effect and of any; and how well each past call bears on it."""
        past, size = self._past, self._offered.size
        differs = ((past.before != facts) & self._heeded).astype(np.float32)
        likeness = np.exp(-np.einsum("ij,ij->i", differs, self._costs))
        of_skill = np.exp(-(differs @ self._by_skill.T)[np.arange(len(call)), past.label])
        skill_hits, skill_tries = (
            np.bincount(past.label, each, self._n_labels) for each in (of_skill * past.effect, of_skill)
        )
        familiarity = np.bincount(call, likeness, size)
        # Calls at places that coincide are the same call.
        is_near = self._about & (facts == NEAR) & ~self._of_robot
        together = is_near @ self._about.T | np.eye(self._n_places, dtype=bool)
        known = (familiarity.reshape(record.shape)[:, None] * together).max(axis=2)
        new = 0.5 * np.minimum(((skill_hits + 0.5) / (skill_tries + 1))[:, None] * record, 1) / (known + 0.5)
        chance = new.ravel() + np.bincount(call, likeness * past.effect, size) / (familiarity + 0.5)
        for fact in np.flatnonzero(is_near.any(axis=0)):
            tries = np.bincount(call, likeness * (past.before[:, fact] == NEAR), size).reshape(record.shape)
            new = np.maximum(new, NEW_RELATION * chance.reshape(record.shape) / (1 + 2 * tries))
        return (new * CROWDING ** np.maximum(together.sum(axis=1) - 2, 0)).ravel(), chance, likeness

    def _outcome(self, row: int, facts: Ints) -> Ints:
        """What a past call would make of `facts`. What the robot then happened to be near, it would not be again."""
        past = self._past
        by_chance = self._of_robot & self._about.any(axis=0) & ~self._about[past.place[row]] & ~past.needs[row]
        after = np.where(by_chance | ~self._heeded, APART, past.after[row])
        return np.where(past.sets[row], after, facts).astype(facts.dtype)
