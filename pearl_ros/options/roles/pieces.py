"""Episodes cut into pieces, each of which begins and ends with nothing in hand and has one effect."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.data.buffer import NO_STEP, ReplayBuffer
from pearl_ros.envs.handle import ENDED
from pearl_ros.options.roles.layout import Layout

# A call within this many reaches of a thing is aimed at it. Up to the second it may be either, and so tells nothing.
AIMED, CLEAR = 0.6, 1.5


class Piece(NamedTuple):
    """The `labels` that had an effect: two that carry the thing `moved`, or one that moves no thing.

    The last acted at `spot`, where the things `targets` were. `ends` says that the environment then ended the episode.
    """

    labels: tuple[int, ...]
    before: Floats
    after: Floats
    moved: int | None
    spot: Floats | None
    targets: list[int]
    ends: bool


def pieces_of(layout: Layout, buffer: ReplayBuffer) -> Iterator[Piece]:
    """Detours are left out, and so is a piece in which anything else happened."""
    states = buffer.used().states
    busy, points, taken_at = layout.is_busy(states).tolist(), layout.points(states), None
    levels = [layout.levels(state, layout.general) for state in states]
    for row, label in enumerate(buffer.used().label.tolist()):
        if label == NO_STEP:
            taken_at = None
        elif busy[row + 1]:
            taken_at = row if not busy[row] else taken_at if levels[row] == levels[row + 1] else None
        elif (taken_at is not None) if busy[row] else (levels[row] != levels[row + 1] or label == layout.travel):
            rows = [row] if taken_at is None else [taken_at, row]
            taken_at = None
            if piece := _piece(layout, buffer, points, rows):
                yield piece


def _piece(layout: Layout, buffer: ReplayBuffer, points: Floats, rows: list[int]) -> Piece | None:
    first, last = rows[0], rows[-1]
    spots = [layout.spot_of(int(buffer.label[row]), buffer.parameters[row], buffer.states[row + 1]) for row in rows]
    before, spot, targets = buffer.states[first].copy(), spots[-1], []
    moved = [index for index in layout.movable if layout.gaps(points[first, index], points[last + 1, index]) > 1]
    for index in list(moved) if len(moved) > 1 else ():
        has_stayed = layout.gaps(points[last, index], points[last + 1, index]) < 1
        if has_stayed and not layout.things[index].in_hand(buffer.states[last]):
            layout.things[index].move(before, points[last, index])  # pushed aside on the way
            moved.remove(index)
    if len(moved) != len(rows) - 1:
        return None
    for thing in moved:
        for where, row in zip(spots, (first, last + 1), strict=True):
            if where is None or layout.gaps(points[row, thing], where) > CLEAR:
                return None
    if spot is not None:
        gaps = layout.gaps(layout.points(before), spot)
        gaps[moved] = np.inf
        targets = np.flatnonzero(gaps < AIMED).tolist()
        if not targets and (gaps < CLEAR).any():
            return None
    if not (moved or targets) and layout.skills[buffer.label[last]].slots:
        return None
    labels, ends = tuple(buffer.label[rows].tolist()), bool(buffer.status[last] == ENDED)
    return Piece(labels, before, buffer.states[last + 1], next(iter(moved), None), spot, targets, ends)
