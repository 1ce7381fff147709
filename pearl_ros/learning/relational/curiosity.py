"""Exploring among objects: call the skill, at the place, that is likeliest to do something not yet seen."""

from __future__ import annotations

import heapq
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.learning.relational.facts import NEAR
from pearl_ros.learning.relational.scene import ANYWHERE, Calls, Outcomes, Scene

# How much less a past call counts, as a power of e, for each fact that was otherwise then: one that the call needed,
# one about its place, a level, and any other.
NEEDED, ABOUT_ITS_PLACE, LEVEL, UNRELATED = 30.0, 5.0, 1.0, 0.1
# The same for a skill as a whole: at least, and more where a fact has told its effects from its failures.
ANY_FACT, TELLING_FACT = 0.1, 10.0
MAX_TELLING_FACTS = 3
LOOKAHEAD, DISCOUNT = 25, 0.8
# The weight of a call that is aimed at no place, against one at a thing.
WEIGHT_OF_ANYWHERE = 0.4
# What it counts as an effect that only the robot has moved.
MERE_TRAVEL = 0.3
# Simple goals are likelier. A call is this much less promising for each thing at its place beyond two.
CROWDING = 0.3


class _Past(NamedTuple):
    """Calls with their outcomes, one to a row."""

    label: Ints
    place: Ints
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
        self._past = self._as_past(calls, outcomes, history.won, history.won | history.lost)
        self._by_skill = np.array([self._telling_facts(label) for label in range(self._n_labels)], np.float32)
        self._costs = self._costs_of(self._past)

    def note(self, state: Floats, label: int, parameters: Floats, reached: Floats) -> None:
        """Count one more step, in the terms of the same scene."""
        labels, no = np.array([label]), np.zeros(1, bool)
        calls = self.scene.calls(labels, parameters[None], state[None])
        new = self._as_past(calls, self.scene.outcomes(labels, state[None], reached[None]), no, no)
        self._past = _Past._make(map(np.concatenate, zip(self._past, new, strict=True)))
        self._costs = np.vstack([self._costs, self._costs_of(new)])

    def _as_past(self, calls: Calls, outcomes: Outcomes, won: Bools, ended: Bools) -> _Past:
        steps, changed = calls.step[calls.arrives], outcomes.before != outcomes.after
        effect = np.where(changed[:, ~self._of_robot].any(axis=1) | won, 1.0, MERE_TRAVEL * changed.any(axis=1))
        columns = (each[steps] for each in (*outcomes, effect, ended))
        return _Past._make([calls.label[calls.arrives], calls.place[calls.arrives], *columns])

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
            return np.where(self._is_level | (not scene.frame.aimed[label]), 2.0, ANY_FACT)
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

    def choose(self, state: Floats) -> tuple[int, int]:
        """The label and the place of the first call on the way, by known outcomes, to the most novel call."""
        scene, past, rng = self.scene, self._past, self._rng
        facts = scene.facts_of(state[None])[0]
        belief = np.append(scene.places.belief * ~scene.places.robot, WEIGHT_OF_ANYWHERE)
        offered = np.outer(scene.frame.aimed, rng.random(self._n_places) < belief)
        offered[~scene.frame.aimed | ~offered.any(axis=1), ANYWHERE] = True
        call = past.label * self._n_places + past.place % self._n_places
        tries, hits = np.bincount(call, minlength=offered.size), np.bincount(call, past.effect, offered.size)
        rate = np.repeat(
            hits.reshape(offered.shape).sum(axis=1) / (tries.reshape(offered.shape).sum(axis=1) + 1), self._n_places
        )
        record = np.minimum((hits + 1) / (tries * rate + 1), 1.5)

        best, best_call, frontier, seen = -1.0, 0, [(-1.0, 0, -1, facts)], {facts.tobytes()}
        for _ in range(LOOKAHEAD):
            if not frontier or -frontier[0][0] < best:
                break
            reach, _, first, here = heapq.heappop(frontier)
            differs = (past.before != here).astype(np.float32)
            likeness = np.exp(-np.einsum("ij,ij->i", differs, self._costs))
            of_skill = np.exp(-(differs @ self._by_skill.T)[np.arange(len(call)), past.label])
            skill_rate = (np.bincount(past.label, of_skill * past.effect, self._n_labels) + 0.5) / (
                np.bincount(past.label, of_skill, self._n_labels) + 1
            )
            familiarity = np.bincount(call, likeness, offered.size)
            effects = np.bincount(call, likeness * past.effect, offered.size)
            # Calls at places that coincide are the same call.
            together = (self._about & (here == NEAR) & ~self._of_robot) @ self._about.T | np.eye(
                self._n_places, dtype=bool
            )
            known = (familiarity.reshape(offered.shape)[:, None] * together).max(axis=2).ravel()
            unknown = 0.5 * np.minimum(np.repeat(skill_rate, self._n_places) * record, 1) / (known + 0.5)
            chance = unknown + effects / (familiarity + 0.5)
            crowding = np.tile(CROWDING ** np.maximum(together.sum(axis=1) - 2, 0), self._n_labels)
            promise = -reach * offered.ravel() * unknown * crowding * rng.uniform(0.5, 1, offered.size)
            if promise.max() > best:
                best, best_call = promise.max(), int(promise.argmax()) if first < 0 else first
            useful = np.flatnonzero((past.effect > 0) & ~past.ended & (likeness > 1e-4))
            useful = useful[np.argsort(-likeness[useful], kind="stable")]
            for row in useful[np.unique(call[useful], return_index=True)[1]].tolist():
                there = np.where(past.sets[row], past.after[row], here)
                if there.tobytes() not in seen:
                    seen.add(there.tobytes())
                    odds = reach * DISCOUNT * min(chance[call[row]] / past.effect[row], 1) * rng.uniform(0.8, 1)
                    heapq.heappush(frontier, (odds, len(seen), call[row] if first < 0 else first, there))
        label, place = divmod(int(best_call), self._n_places)
        return label, ANYWHERE if place == self._n_places - 1 else place
