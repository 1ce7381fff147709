"""Spots that matter although no variable reports them: a shelf that is always there, or the side of a thing."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.learning.relational.geometry.axes import ABSENT
from pearl_ros.learning.relational.geometry.frame import Frame
from pearl_ros.learning.relational.geometry.places import Places

MAX_SITES, MAX_EVENTS = 6, 40
# A site may lie at an offset from a thing that is this near, as a share of the workspace.
MAX_OFFSET = 0.3
# The belief in a site where one thing has happened.
FIRST_BELIEF = 0.4


def with_sites(places: Places, frame: Frame, states: Floats, spots: Floats, radius: float) -> Places:
    """`places`, and sites for those of `spots` at which something happened in `states` with no place to account for it.

    Whether such a spot is fixed or goes with a thing nearby is not known at first, so it gives a site of each kind.
    """
    states, spots, unit = states[-MAX_EVENTS:], spots[-MAX_EVENTS:], frame.unit[: frame.planar]
    gaps = spots[:, None] - places.points(frame, states)
    distances = np.where(places.robot, np.inf, np.linalg.norm(gaps / unit, axis=2))
    left = ~np.any((distances < radius) & (places.belief > 0.02), axis=1)
    distances[:, places.belief < 0.5] = np.inf
    found: list[tuple[int, Ints, Floats]] = []
    for event in np.flatnonzero(left)[::-1].tolist():
        nearest = int(distances[event].argmin())
        kinds = [(np.full(frame.planar, ABSENT), spots)]
        kinds += [(places.variables[nearest], gaps[:, nearest])] * bool(distances[event, nearest] < MAX_OFFSET)
        alike = [left & (np.linalg.norm((offsets - offsets[event]) / unit, axis=1) < radius) for _, offsets in kinds]
        most = int(np.sum(alike, axis=1).max())
        for (variables, offsets), members in zip(kinds, alike, strict=True):
            if left[event] and np.count_nonzero(members) == most:
                found.append((most, variables, offsets[members].mean(axis=0)))
        left &= ~np.any([members for members in alike if np.count_nonzero(members) == most], axis=0)
    for count, variables, offset in sorted(found, key=lambda site: -site[0])[:MAX_SITES]:
        places = places.with_site(variables, offset, 1 - (1 - FIRST_BELIEF) ** count)
    return places
