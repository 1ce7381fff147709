"""What the explorer and the abstract models act with: coarse moves, each made of a few finer candidate actions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable
from pearl_ros.abstraction.arrays import Bools, Floats, Ints, tight_kernel
from pearl_ros.abstraction.by_reference import by_reference
from pearl_ros.abstraction.signature import Signature

MAX_CANDIDATES = 64
FINEST_DEPTH = 3
FEW_VALUES = 8


@by_reference
class Moves(NamedTuple):
    """The candidates, where each label's begin, and the move that each belongs to. `whole` is each label's range."""

    candidates: ActionTable
    first_of_label: Ints
    move_of: Ints
    n_moves: int
    whole: ActionTable

    @classmethod
    def of(cls, signature: Signature) -> Moves:
        levels = _levels(signature)
        candidates = levels[-1]
        counts = np.bincount(candidates.label)
        # A few whole numbers are choices, not amounts: each is a move of its own.
        exact = np.bincount(candidates.label, (candidates.low != candidates.high).any(axis=1)) == 0
        own = (exact & (counts <= FEW_VALUES))[candidates.label]
        halves = _contains(levels[1], candidates).argmax(axis=0)
        move_of = np.unique(np.where(own, len(halves) + np.arange(len(own)), halves), return_inverse=True)[1]

        first_of_label = np.concatenate([[0], np.cumsum(counts)])
        return cls(candidates, first_of_label, move_of, int(move_of.max()) + 1, levels[0])

    def candidates_of(self, label: Ints, parameters: Floats) -> Ints:
        """The candidate that holds each grounded action."""
        found = np.empty(len(label), np.int64)
        _find_candidates(self, label, parameters, found)
        return found


def _levels(signature: Signature) -> list[ActionTable]:
    """The tables that halving every parameter again and again gives, from whole labels down to the candidates."""
    levels = [ActionTable.coarsest(signature)]
    for depth in range(FINEST_DEPTH + 3):
        table = levels[-1]
        finer = table.halved(table.rows(0), signature)
        integers_only = ~(table.splittable() & ~table.integer).any(axis=1)
        fits = (np.bincount(finer.label) <= MAX_CANDIDATES)[table.label] & (integers_only | (depth < FINEST_DEPTH))
        levels.append(table.halved(np.flatnonzero(fits).tolist(), signature))
    return levels


def _contains(coarse: ActionTable, fine: ActionTable) -> Bools:
    """For each row of `coarse` and each of `fine`, whether the first holds the second."""
    inside = coarse.label[:, None] == fine.label
    for column in range(fine.low.shape[1]):
        inside &= (coarse.low[:, column, None] <= fine.low[:, column]) & (
            fine.high[:, column] <= coarse.high[:, column, None]
        )
    return inside


@tight_kernel
def find_candidate(moves: Moves, label: int, parameters: Floats) -> int:
    table = moves.candidates
    for row in range(moves.first_of_label[label], moves.first_of_label[label + 1]):
        inside = True
        for column in range(table.low.shape[1]):
            inside &= table.low[row, column] <= parameters[column] <= table.high[row, column]
        if inside:
            return row
    return int(moves.first_of_label[label])


@tight_kernel
def _find_candidates(moves: Moves, label: Ints, parameters: Floats, found: Ints) -> None:
    for row in range(len(label)):
        found[row] = find_candidate(moves, label[row], parameters[row])
