"""Sparse regression on products of hinges, as in Friedman's MARS.

Physics is mostly a few products of the variables, with a kink here and there. Such a model needs few steps, holds
beyond them, and is quick to work out.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pearl_ros.abstraction.arrays import Bools, Floats, Ints

Singles = NDArray[np.float32]
MAX_TERMS = 24
KNOT_QUANTILES = (0.03, 0.2, 0.5, 0.8, 0.97)
# A term must explain this many times what a useless one would. A fit is exact once this share of the variance is left.
MIN_GAIN, EXACT = 20.0, 1e-6
# A term's gain counts this much less for each factor and each hinge, so that the plainer of two equals is taken.
PLAINNESS = 0.85


class Terms(NamedTuple):
    """A sum of terms over the rows of a table, in which row 0 is all ones and the other inputs follow.

    Term k is row `parent[k]` times `clip(row factor[k] - knot[k], low[k], high[k])`. It goes in row `row[k]`, after the
    inputs, where later terms can use it. It adds `weight[k]` times itself to output number `output[k]`.
    """

    row: Ints
    parent: Ints
    factor: Ints
    output: Ints
    knot: Singles
    low: Singles
    high: Singles
    weight: Singles

    @classmethod
    def joined(cls, parts: list[Terms]) -> Terms:
        """One output for each of `parts`."""
        numbered = [part._replace(output=part.output + output) for output, part in enumerate(parts)]
        return cls(*map(np.concatenate, zip(*numbered, strict=True)))


class Library:
    """The factors that terms are made of.

    Args:
        inputs: A row for each input, with a column for each step. Row 0 is all ones.
        plain: Which inputs may have hinges, and may be multiplied by others before they are of use alone.
        first_row: The row of the first term.
    """

    def __init__(self, inputs: Singles, plain: Bools, first_row: int) -> None:
        varying = np.flatnonzero(np.ptp(inputs, axis=1) > 0)
        factors = [(row, 0.0, -np.inf, np.inf) for row in varying]
        for row in varying[plain[varying]]:
            knots = np.unique(np.quantile(inputs[row], KNOT_QUANTILES, method="nearest"))
            for knot in knots[(inputs[row].min() < knots) & (knots < inputs[row].max())]:
                factors += [(row, knot, 0.0, np.inf), (row, knot, -np.inf, 0.0)]
        self._factors = np.array([(0, 0.0, -np.inf, np.inf), *factors])
        rows, knot, low, high = self._factors.T[:, :, None]
        self._inputs, self._first_row = inputs.astype(np.float64), first_row
        self._values = np.clip(self._inputs[rows[:, 0].astype(int)] - knot, low, high)
        self._squares = self._values**2
        self._merit = PLAINNESS ** (np.isfinite(low) | np.isfinite(high) | ~plain[rows.astype(int)])[:, 0]
        self._seeds = [0, *varying[plain[varying]].tolist()]

    def fit(self, target: Floats, weights: Floats, max_terms: int = MAX_TERMS) -> tuple[Terms, Floats]:
        """Add the term that explains most, again and again (orthogonal least squares). Also gives the residuals."""
        root, values, count = np.sqrt(weights), self._values, len(self._seeds)
        rows, merit = list(self._seeds), [1.0] + [PLAINNESS] * (count - 1)
        parents = np.zeros((count + max_terms, len(target)))
        parents[:count] = self._inputs[rows] * root
        # For every parent and factor: their product's squared length, what of that is new, and its share of the error.
        size, fresh, overlap = np.zeros((3, len(parents), len(values)))
        size[:count] = fresh[:count] = parents[:count] ** 2 @ self._squares.T
        residual, basis = target * root, np.zeros((max_terms, len(target)))
        overlap[:count] = (parents[:count] * residual) @ values.T
        chosen, floor = [(0, 0)], len(target) * (EXACT * target.var() + 1e-12 * target.mean() ** 2)
        for index in range(max_terms):
            parent, factor = chosen[-1]
            term = parents[parent] * values[factor]
            direction = term - basis[:index].T @ (basis[:index] @ term)
            direction = basis[index] = direction / np.linalg.norm(direction)
            explained = direction @ residual
            residual = residual - explained * direction
            if residual @ residual <= floor or index + 1 == max_terms:
                break
            along = (parents[:count] * direction) @ values.T
            fresh[:count] -= along**2
            overlap[:count] -= explained * along
            parents[count], size[count] = term, self._squares @ term**2
            along = (np.vstack([basis[: index + 1], residual]) * term) @ values.T
            fresh[count], overlap[count] = size[count] - (along[:-1] ** 2).sum(axis=0), along[-1]
            rows.append(self._first_row + index)
            merit.append(merit[parent] * self._merit[factor] * PLAINNESS)
            count += 1
            is_new = fresh[:count] > 1e-6 * size[:count]
            gain = is_new * overlap[:count] ** 2 / np.where(is_new, fresh[:count], 1.0)
            gain[gain * max(len(target) - 2 * index, 0) < MIN_GAIN * (residual @ residual)] = 0.0
            if not gain.any():
                break
            chosen.append(divmod(int(np.argmax(gain * np.outer(merit, self._merit))), len(values)))
        return self._terms(chosen, rows, target, root)

    def _terms(
        self, chosen: list[tuple[int, int]], rows: list[int], target: Floats, root: Floats
    ) -> tuple[Terms, Floats]:
        table = list(self._inputs[self._seeds])
        for parent, factor in chosen:
            table.append(table[parent] * self._values[factor])
        design, (parents, factors) = np.array(table[len(self._seeds) :]).T, np.array(chosen).T
        weight = np.linalg.lstsq(design * root[:, None], target * root, rcond=None)[0]
        inputs, *shape = self._factors[factors].T
        places = self._first_row + np.arange(len(chosen)), np.array(rows)[parents], inputs.astype(np.int64)
        numbers = np.array([*shape, weight], np.float32)
        return Terms(*places, np.zeros(len(chosen), np.int64), *numbers), target - design @ weight
