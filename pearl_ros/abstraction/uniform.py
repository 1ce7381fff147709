"""Uniform refinement (PEARL, Sec. 3.2): halving intervals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pearl_ros.abstraction.action_table import NARROWEST_INTERVAL, NARROWEST_SHARE
from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import Sampling, SpaCat
from pearl_ros.abstraction.state_tree import Split
from pearl_ros.errors import PearlError, did_you_mean

DEFAULT_INITIAL_VARIABLES = 8
MAX_INITIAL_HALVINGS = 14
MAX_INITIAL_ACTIONS = 2_000_000


def halve(spacat: SpaCat, leaf: int, variables: Sequence[int]) -> Split:
    """Cut the leaf's interval of each of `variables` in the middle."""
    region = spacat.region(leaf)
    return spacat.tree.grid_split(
        leaf, variables, [(region.low[index] + region.high[index]) / 2 for index in variables]
    )


def uniform_split(spacat: SpaCat, leaf: int, visited: Floats, most_variables: int) -> Split | None:
    """Halve the variables that vary most among the leaf's `visited` states; None if none can be halved."""
    if len(visited) < 2:
        return None
    region, everywhere = spacat.region(leaf), spacat.region(0)
    narrowest = np.minimum(NARROWEST_INTERVAL, NARROWEST_SHARE * (everywhere.high - everywhere.low))
    columns = np.ascontiguousarray(visited.T)
    splittable = (region.high - region.low >= narrowest) & (np.ptp(columns, axis=1) > 0)
    variables = [index for index in np.argsort(-columns.std(axis=1), kind="stable").tolist() if splittable[index]]
    return halve(spacat, leaf, sorted(variables[:most_variables])) if variables else None


def initial_abstraction(
    signature: Signature, levels: Sequence[Sequence[str | int]] | None, action_halvings: int, sampling: Sampling
) -> SpaCat:
    """The SPA-CAT that learning starts from: each level halves its variables, by name or index, in every leaf."""
    spacat = SpaCat.coarsest(signature, sampling)
    everywhere = spacat.region(0)
    width = everywhere.high - everywhere.low
    bounded = np.flatnonzero(np.isfinite(width) & (width > 0)).tolist()
    if levels is None:
        levels = [bounded[:DEFAULT_INITIAL_VARIABLES]]
    halvings = sum(map(len, levels))
    if halvings > MAX_INITIAL_HALVINGS:
        raise PearlError(f"initial_splits halves {halvings} times; the limit is {MAX_INITIAL_HALVINGS}.")
    for _ in range(action_halvings):
        spacat.actions = spacat.actions.halved(spacat.actions.rows(0), signature)
        if len(spacat.actions.q) * 2**halvings > MAX_INITIAL_ACTIONS:
            raise PearlError(f"initial_action_splits makes over {MAX_INITIAL_ACTIONS:,} abstract actions. Lower it.")
    for level in filter(None, levels):
        variables = list(dict.fromkeys(_variable_index(signature, variable, bounded) for variable in level))
        spacat.refine({leaf: halve(spacat, leaf, variables) for leaf in spacat.tree.leaves.tolist()})
    return spacat


def _variable_index(signature: Signature, variable: str | int, bounded: list[int]) -> int:
    names = signature.names
    if variable not in names and variable not in range(len(names)):
        raise PearlError(f"initial_splits: unknown variable '{variable}'. {did_you_mean(variable, names)}")
    index = names.index(variable) if isinstance(variable, str) else variable
    if index not in bounded:
        raise PearlError(f"initial_splits: {names[index]} has no finite range to halve. Leave it out.")
    return index
