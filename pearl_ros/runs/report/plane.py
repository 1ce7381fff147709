"""The plane that an abstraction is drawn in, and where the other variables are held.

The plane is the environment's map. Without one, it is the two variables that the tree splits most, directly or through
features. There is a panel for each of up to 12 contexts, those of greedy episodes first. With no context but other
variables that matter, such as a ball's velocity, the panels hold them at three moments of a greedy episode.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from PIL import Image

from pearl_ros.abstraction.arrays import Bools, Floats
from pearl_ros.abstraction.expressions import Expression
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_tree import GRID
from pearl_sim.backdrop import Backdrop

MAX_SLICES = 12
_MAX_CONTEXT_VALUES = 12
_MOMENTS = (0.0, 0.35, 0.7)  # of a greedy episode


class Plane(NamedTuple):
    """Variable `across` runs along the width, and `down`, if there is a second, along the height."""

    spacat: SpaCat
    across: int
    down: int | None
    extent: tuple[float, float, float, float]
    backdrop: Callable[..., Backdrop] | None  # the environment's hook, if it has a map
    pixels: int = 560  # along the longer side

    @classmethod
    def of(cls, spacat: SpaCat, backdrop: Callable[..., Backdrop] | None) -> Plane:
        """The environment's map or, without one, the two variables that the tree splits most."""
        if backdrop is not None:
            drawn = backdrop()
            return cls(spacat, drawn.across, drawn.down, drawn.extent, backdrop)
        across, *rest = sorted(np.argsort(-split_counts(spacat), kind="stable")[:2].tolist())
        low, high = _bounds(spacat)
        margin = np.where(spacat.region(0).whole | (low == high), 0.5, 0.0)
        low, high = low - margin, high + margin
        height = (low[rest[0]], high[rest[0]]) if rest else (0.0, 1.0)
        return cls(spacat, across, rest[0] if rest else None, (low[across], high[across], *height), None)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of pixels. A map keeps its proportions."""
        left, right, bottom, top = self.extent
        ratio = abs((top - bottom) / (right - left)) if self.backdrop else 0.25 if self.down is None else 0.85
        return max(2, round(self.pixels * min(ratio, 1))), max(2, round(self.pixels / max(ratio, 1)))

    @property
    def others(self) -> Bools:
        return np.array([index not in (self.across, self.down) for index in range(len(self.spacat.signature.names))])

    @property
    def context(self) -> Bools:
        """The other variables that are flags or small counters."""
        low, high = _bounds(self.spacat)
        return self.others & self.spacat.region(0).whole & (low < high) & (high - low < _MAX_CONTEXT_VALUES)

    def background(self, state: Floats) -> NDArray[np.float64]:
        """The map that `state` is on, or white, as RGB from 0 to 1."""
        if self.backdrop is None:
            return np.ones((*self.shape, 3))
        image = Image.fromarray(self.backdrop(state).image)
        return np.asarray(image.resize(self.shape[::-1], Image.Resampling.LANCZOS)) / 255

    def look(self, state: Floats) -> int:
        """The same for states that are on the same map."""
        return hash(self.backdrop(state).image.tobytes()) if self.backdrop else 0

    def states(self, state: Floats) -> Floats:
        """The state at each pixel: `state`, moved in the plane."""
        (rows, columns), (left, right, bottom, top) = self.shape, self.extent
        states = np.tile(state, (rows, columns, 1))
        states[..., self.across] = left + (np.arange(columns) + 0.5) / columns * (right - left)
        if self.down is not None:
            states[..., self.down] = (top + (np.arange(rows) + 0.5) / rows * (bottom - top))[:, None]
        return np.where(self.spacat.region(0).whole & (self.backdrop is None), np.round(states), states)

    def project(self, states: Floats) -> tuple[Floats, Floats]:
        across = states[..., self.across]
        return across, np.full_like(across, 0.5) if self.down is None else states[..., self.down]

    def show(self, axes: Axes, image: NDArray[np.float64], labelled: bool = True) -> None:
        names, (rows, columns) = self.spacat.signature.names, self.shape
        axes.imshow(image.clip(0, 1), extent=self.extent, aspect="auto")
        axes.set(xlim=self.extent[:2], ylim=self.extent[2:], box_aspect=rows / columns)
        axes.grid(False)
        axes.spines[:].set_visible(True)
        axes.tick_params(length=0, labelsize=8)
        if labelled:
            axes.set_xlabel(names[self.across], labelpad=1)
            axes.set_ylabel("" if self.down is None else names[self.down], labelpad=1)
        else:
            axes.set_xticks([])
        if self.down is None or not labelled:
            axes.set_yticks([])

    def slices(self, played: list[Floats]) -> list[Floats]:
        """A state for each panel: one in each context, those of the `played` episodes first.

        With no context but other variables that matter, they are moments of an episode.
        """
        low, high = _bounds(self.spacat)
        middle = np.where(self.spacat.region(0).whole, np.floor((low + high) / 2), (low + high) / 2)
        if not self.context.any():
            moments = [played[0][int(share * (len(played[0]) - 1))] for share in _MOMENTS] if played else [middle]
            return list({state[self.held].tobytes(): state for state in moments}.values())
        seen = np.concatenate([states[:-1] for states in played]) if played else middle[:0].reshape(0, len(middle))
        contexts = dict.fromkeys(map(tuple, seen[:, self.context]))
        values = [np.arange(*ends) for ends in zip(low[self.context], high[self.context] + 1, strict=True)]
        possible = list(itertools.islice(itertools.product(*values), MAX_SLICES + 1))
        if len(possible) <= MAX_SLICES or not played:
            contexts |= dict.fromkeys(possible)
        slices = []
        for context in list(contexts)[:MAX_SLICES]:
            inside = seen[(seen[:, self.context] == context).all(axis=1)]
            slices.append(np.quantile(inside, 0.5, axis=0, method="nearest") if len(inside) else middle.copy())
            slices[-1][self.context] = context
        return slices

    @property
    def held(self) -> Bools:
        """The variables whose values tell one slice from another."""
        return self.context | (self.others & (split_counts(self.spacat) > 0))

    def caption(self, state: Floats, most: int = 6) -> str:
        """Where the slice through `state` lies, by its context and then its most split variables."""
        order = np.lexsort((-split_counts(self.spacat) * ~self.context, ~self.context))
        held = order[self.held[order]]
        values = [f"{self.spacat.signature.names[index]} = {state[index] + 0.0:.3g}" for index in held[:most]]
        return ", ".join(values + ["…"] * (len(held) > most))


def split_counts(spacat: SpaCat) -> Floats:
    """How often each variable is split. An SVM counts for each by how much narrower its children are.

    A split on a feature counts for the variables that it is made of.
    """
    tree, bounds = spacat.tree, _bounds(spacat)
    widths = np.clip(tree.high, *bounds) - np.clip(tree.low, *bounds)
    parents = tree.parent[1:]
    kept = np.divide(widths[1:], widths[parents], out=np.ones_like(widths[1:]), where=widths[parents] > 0)
    counts = 2 * ((1 - kept).clip(0, 1) / tree.n_children[parents, None]).sum(axis=0)
    for node in np.flatnonzero(tree.kind == GRID) if len(tree.features) else ():
        if (feature := int(tree.coefficients[tree.split_start[node]]) - len(counts)) >= 0:
            variables = Expression("", tuple(tree.features[feature])).variables
            counts[variables] += 1
    return counts


def _bounds(spacat: SpaCat) -> tuple[Floats, Floats]:
    everywhere = spacat.region(0)
    return np.nan_to_num(everywhere.low, neginf=-1.0), np.nan_to_num(everywhere.high, posinf=1.0)
