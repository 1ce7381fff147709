"""Spots for a plan that things alone do not give: somewhere out of the way, and wherever the goal wants a thing."""

from __future__ import annotations

from itertools import islice

import numpy as np
from scipy.spatial import KDTree

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.options.roles.layout import Layout, Thing, View, spot_at
from pearl_ros.options.roles.pieces import CLEAR
from pearl_ros.options.roles.search import Imagination

POINTS, GUESSES, MAX_ARRANGEMENTS = 1500, 3000, 8
MAX_PARKING = 2
# A guess at a point near a thing strays from it by about so many reaches.
NEARBY = 3.0


def parking(layout: Layout, starts: Floats, rng: np.random.Generator) -> list[Thing]:
    """The points that are farthest from wherever things have lain, and from each other."""
    points, taken, spots = _anywhere(layout, rng), layout.points(starts).reshape(-1, len(layout.reach)), []
    for _ in range(min(MAX_PARKING, len(layout.movable) - 1)):
        point = points[KDTree(taken / layout.reach).query(points / layout.reach)[0].argmax()]
        gaps = layout.gaps(points, point)
        points = points[gaps >= np.median(gaps)]  # the emptiest corner would get them all, with no room for fingers
        spots.append(spot_at(point))
    return spots


def wanted_spots(imagination: Imagination, starts: Floats, rng: np.random.Generator) -> list[Thing]:
    """Guess arrangements until one meets the goal. One in which every moved thing is in a pile shows no spot."""
    guesses = (_guess(imagination, starts[0], rng) for _ in range(GUESSES))
    for state in islice(filter(imagination.goal.would_hold, guesses), MAX_ARRANGEMENTS):
        if spots := _spots_in(imagination, state, starts, rng):
            return spots
    return []


def _spots_in(imagination: Imagination, state: Floats, starts: Floats, rng: np.random.Generator) -> list[Thing]:
    """Each thing's spot is the middle of where it could be in `state`, which meets the goal.

    That spot is fixed or goes with another thing, whichever serves more of `starts`.
    """
    layout, goal = imagination.layout, imagination.goal
    for index in layout.movable:  # undo what the goal does not need
        thing, undone = layout.things[index], state.copy()
        own = [*(term.variable for term in thing.point), *thing.gauges]
        undone[own] = starts[0][own]
        state = undone if goal.would_hold(undone) else state
    spots = []
    for index in layout.movable:
        thing, view = layout.things[index], View(layout, state)
        if sum(view.near[index]) > 1 or layout.gaps(view.points[index], thing.at(starts[0])) == 0:
            continue
        points = np.vstack([view.points[index], _anywhere(layout, rng)])
        others = np.delete(view.points, index, axis=0)
        fits = np.array([goal.would_hold(_with(thing, state, point)) for point in points])
        movable = view.points[[each for each in layout.movable if each != index]]
        clear = layout.gaps(points[:, None], movable).min(axis=1, initial=np.inf)
        depth = KDTree(points[~fits] / layout.reach).query(points / layout.reach)[0] * fits
        point = points[np.minimum(depth, np.maximum(clear - CLEAR, 0) + 1e-9 * fits).argmax()]
        state = _with(thing, state, point)
        spots.append(spot_at(point))
        # It goes with a thing if the goal follows that thing about.
        for other, origin in zip([each for each in layout.things if each is not thing], others, strict=True):
            if not other.spot and not all(goal.would_hold(_with(other, state, other.at(each))) for each in starts[1:]):
                spots.append(spot_at(point - origin, other))
    return spots


def _anywhere(layout: Layout, rng: np.random.Generator, count: int = POINTS) -> Floats:
    low, high = np.add(layout.low, layout.reach), np.subtract(layout.high, layout.reach)
    return rng.uniform(low, high, (count, len(low)))


def _with(thing: Thing, state: Floats, point: Floats) -> Floats:
    thing.move(state := state.copy(), point)
    return state


def _guess(imagination: Imagination, state: Floats, rng: np.random.Generator) -> Floats:
    """Each thing in turn stays, is put at another, or lies anywhere or near another."""
    layout = imagination.layout
    carriers = [option for option in imagination.options if option.carries]
    for index in rng.permutation(layout.movable).tolist() if carriers else ():
        thing, target, way = layout.things[index], int(rng.integers(len(layout.things))), rng.integers(4)
        if way == 0:
            state = _with(thing, state, _anywhere(layout, rng, 1)[0])
        elif way == 1:
            point = layout.things[target].at(state) + NEARBY * rng.normal(0, layout.reach)
            state = _with(thing, state, point.clip(layout.low, layout.high))
        elif way == 2 and target != index:
            view = View(layout, state)
            if forecast := carriers[0].forecast(view, (index, target)):
                state = carriers[0].imagine(view, (index, target), forecast)
    return state
