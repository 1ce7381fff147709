"""What each call does and what wins, as short conjunctions of facts: learnt STRIPS operators, with probabilities.

They claim as much as the steps allow. A policy that leans on a wrong claim fails its trial, which refutes the claim.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.learning.relational.scene import Scene

ANY = np.int8(-128)
# A condition must tell successes from failures by this much, in FOIL's information gain.
MIN_GAIN = 0.3
# A conjunction counts as having failed this many times more than it has.
DOUBT = 0.25
# A win is put down to facts rather than to the call that made them, and to a fact that was made rather than found.
PREFERENCE_FOR_CALLS, PREFERENCE_FOR_FOUND = 0.4, 0.8


class _Claim(NamedTuple):
    """With this `chance`, something follows where the facts and the call match these patterns."""

    facts: Ints
    call: Ints
    chance: float


class Operators(NamedTuple):
    """`actions` has a row of (label, place, manner) for each call worth making.

    Where the facts match `needs[i]`, action `action[i]` sets those of `sets[i]`, or loses the episode if `loses[i]`,
    with probability `chance[i]`. Facts that match `goals[j]` win with probability `goal_chance[j, action]`: whenever
    they have just come about, and if `by_call[j]` also when the call changed nothing.
    """

    actions: Ints
    action: Ints
    needs: Ints
    sets: Ints
    loses: Bools
    chance: Floats
    goals: Ints
    goal_chance: Floats
    by_call: Bools

    @classmethod
    def of(cls, scene: Scene) -> Operators:
        """`scene` must hold a win."""
        taken, n_facts = scene.taken, scene.before.shape[1]
        calls = np.column_stack([taken.label, taken.place, taken.manner])
        effects, goals = list(_effects(scene, calls)), _goals(scene, calls)

        # Of the calls that a claim allows, the one that has worked most often stands for them all.
        worked = ((scene.before != scene.after).any(axis=1) | scene.history.won)[taken.step]
        known = np.array([call for call, _ in Counter(map(tuple, calls[worked].tolist())).most_common()], np.int64)
        allowed = matches(np.array([claim.call for claim in (*(claim for claim, _, _ in effects), *goals)]), known)
        chosen = np.unique(allowed.argmax(axis=0)[np.any(allowed, axis=0)])
        action, effect = np.nonzero(allowed[chosen, : len(effects)])
        rows = [effects[each] for each in effect.tolist()]
        return cls(
            actions=known[chosen],
            action=action,
            needs=np.array([claim.facts for claim, _, _ in rows], scene.before.dtype).reshape(len(rows), n_facts),
            sets=np.array([sets for _, sets, _ in rows], scene.before.dtype).reshape(len(rows), n_facts),
            loses=np.array([loses for _, _, loses in rows], bool),
            chance=np.array([claim.chance for claim, _, _ in rows]),
            goals=np.array([goal.facts for goal in goals], np.int8),
            goal_chance=np.array([[goal.chance] for goal in goals]) * allowed[chosen, len(effects) :].T,
            by_call=np.array([(goal.call != ANY).any() for goal in goals]),
        )


def matches(patterns: Ints, rows: Ints) -> Bools:
    """For each row and pattern, whether they agree wherever the pattern is not ANY."""
    return np.asarray(((patterns == rows[:, None]) | (patterns == ANY)).all(axis=2))


def _effects(scene: Scene, calls: Ints) -> Iterator[tuple[_Claim, Ints, bool]]:
    """When each outcome follows, the facts that it sets, and whether it loses the episode."""
    step, about = scene.taken.step, scene.facts.about(len(scene.places.belief))
    before, after, lost = scene.before[step], scene.after[step], scene.history.lost[step]
    sets, needs = scene.sets[step], scene.needs[step]
    outcomes: dict[bytes, list[int]] = defaultdict(list)
    for row in np.flatnonzero(sets.any(axis=1) | lost).tolist():
        change = np.where([needs[row], sets[row]], [before[row], after[row]], ANY)
        outcomes[np.concatenate([calls[row, :2], change.ravel(), [lost[row]]]).tobytes()].append(row)
    for rows in outcomes.values():
        row = rows[0]
        own = np.flatnonzero((calls[:, :2] == calls[row, :2]).all(axis=1))
        # What stood near its place may well have mattered, until a success without it shows otherwise.
        assumed = needs[row] | (about[calls[row, 1]] & ~sets[row] & (before[rows] == before[row]).all(axis=0))
        required = np.tile(np.append(assumed, np.arange(calls.shape[1]) < 2), (len(own), 1))
        preference = np.append(~sets[row], np.ones(calls.shape[1]))
        for claim in _claims(before[own], calls[own], np.isin(own, rows), required, preference):
            yield claim, np.where(sets[row], after[row], ANY), bool(lost[row])


def _goals(scene: Scene, calls: Ints) -> list[_Claim]:
    """A win is taken to need what its last step changed or, if that changed nothing, its skill."""
    history, step = scene.history, scene.taken.step
    starts = scene.before[np.searchsorted(history.episode, history.episode[history.won])]
    is_made = (scene.after[history.won] != starts).any(axis=0)
    preference = np.append(np.where(is_made, 1.0, PREFERENCE_FOR_FOUND), np.full(calls.shape[1], PREFERENCE_FOR_CALLS))
    changed = (scene.before != scene.after)[step]
    required = np.hstack([changed, np.outer(~changed.any(axis=1), np.arange(calls.shape[1]) == 0)])
    return list(_claims(scene.after[step], calls, history.won[step], required, preference))


def _claims(facts: Ints, calls: Ints, positive: Bools, required: Bools, preference: Floats) -> Iterator[_Claim]:
    """Patterns that together match all `positive` rows and few others, by sequential covering (FOIL).

    Each grows from the latest row that is still unmatched, and keeps the values that are `required` of that row.
    """
    rows, left = np.hstack([facts, calls]), positive.copy()
    while left.any():
        seed = np.flatnonzero(left)[-1]
        agrees, kept = rows == rows[seed], required[seed].copy()
        covered = agrees[:, kept].all(axis=1)
        while (covered & ~positive).any():
            good, bad = agrees[covered & left], agrees[covered & ~positive]
            hits, misses = good.sum(axis=0), bad.sum(axis=0)
            gain = (preference > 0) * hits * np.log(hits / (hits + misses + 1) * (len(good) + len(bad) + 1) / len(good))
            column = int(np.argmax(gain * preference * (gain >= MIN_GAIN)))
            if gain[column] < MIN_GAIN:
                break
            kept[column], covered = True, covered & agrees[:, column]
        left &= ~covered
        pattern, chance = np.where(kept, rows[seed], ANY), (covered & positive).sum() / (covered.sum() + DOUBT)
        yield _Claim(pattern[: facts.shape[1]], pattern[facts.shape[1] :], float(chance))
