"""Any nest of Gymnasium spaces as a flat list of scalars."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.errors import PearlError

_ARRAY_SPACES = (spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary)


class Scalar(NamedTuple):
    """One number in a space. `path` is its keys and indices."""

    path: tuple[str, ...]
    low: float
    high: float
    integer: bool

    def name(self, stem: str) -> str:
        """Its `Dict` key where it has one, else `stem`; then its indices."""
        keyed = self.path and not self.path[0].isdigit()
        return "_".join(self.path if keyed else (stem, *self.path))


def count_scalars(space: spaces.Space[Any]) -> int:
    """How many numbers a member of `space` holds. Refuses a space that is not made of numbers."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return sum(count_scalars(part) for _, part in _parts(space))
    if isinstance(space, (*_ARRAY_SPACES, spaces.Discrete)):
        return int(np.prod(space.shape or ()))
    raise PearlError(
        f"A {type(space).__name__} space cannot be learnt from. Wrap the environment so that it uses "
        "Box, Discrete, MultiDiscrete, MultiBinary, or a Tuple or Dict of those."
    )


def scalars(space: spaces.Space[Any], path: tuple[str, ...] = ()) -> Iterator[Scalar]:
    """The numbers of `space`, in the order of `flatten`."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for key, part in _parts(space):
            yield from scalars(part, (*path, str(key)))
        return
    low, high = _bounds(space)
    integer = not np.issubdtype(space.dtype, np.floating)
    for index in range(low.size):
        indices = (str(index),) if low.size > 1 else ()
        yield Scalar(path + indices, float(low.flat[index]), float(high.flat[index]), integer)


def flatten(space: spaces.Space[Any], member: Any) -> Floats:
    """A member of `space` as a vector. Unlike Gymnasium's `flatten`, an integer stays one number."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return np.concatenate([np.zeros(0), *(flatten(part, member[key]) for key, part in _parts(space))])
    return np.asarray(member, np.float64).ravel()


def unflatten(space: spaces.Space[Any], values: Iterator[float]) -> Any:
    """The member of `space` made of the next of `values`."""
    if isinstance(space, spaces.Tuple):
        return tuple(unflatten(part, values) for part in space.spaces)
    if isinstance(space, spaces.Dict):
        return {key: unflatten(part, values) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Discrete):
        return int(next(values))
    member = np.empty(space.shape or (), space.dtype)
    for index in range(member.size):
        member.flat[index] = next(values)
    return member


def _parts(space: spaces.Tuple | spaces.Dict) -> Iterator[tuple[Any, spaces.Space[Any]]]:
    return iter(space.spaces.items()) if isinstance(space, spaces.Dict) else enumerate(space.spaces)


def _bounds(space: Any) -> tuple[Floats, Floats]:
    if isinstance(space, spaces.Box):
        return np.asarray(space.low, np.float64), np.asarray(space.high, np.float64)
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    first = np.asarray(space.start, np.float64)
    return first, np.asarray(first + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1)
