"""Any nest of Gymnasium spaces as a flat list of scalars."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.errors import PearlError

_ARRAY_SPACES = (spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary)
_SHORTEST_IMAGE_SIDE = 9  # a chessboard is not a picture


class Scalar(NamedTuple):
    """One number in a space. `path` is its keys and indices, and `part` names the array that it is in."""

    path: tuple[str, ...]
    part: str
    low: float
    high: float
    integer: bool

    @property
    def key(self) -> str:
        """Its path from the first `Dict` key on; empty if it is in no `Dict`."""
        return "_".join(dropwhile(str.isdigit, self.path))


def count_scalars(space: spaces.Space[Any]) -> int:
    """How many numbers a member of `space` holds. Refuses a space that is not made of numbers."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return sum(count_scalars(part) for _, part in _parts(space))
    if isinstance(space, (*_ARRAY_SPACES, spaces.Discrete)):
        return math.prod(space.shape or ())
    kind = (
        type(space).__name__ if isinstance(space, spaces.Space) else f"{type(space).__module__}.{type(space).__name__}"
    )
    raise PearlError(
        f"A {kind} space cannot be learnt from. Wrap the environment so that it uses Gymnasium's "
        "Box, Discrete, MultiDiscrete, MultiBinary, or a Tuple or Dict of those."
    )


def find_image(space: spaces.Space[Any]) -> spaces.Box | None:
    """The first part of `space` that looks like a picture: a `Box` with rows and columns of some size."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return next(filter(None, (find_image(part) for _, part in _parts(space))), None)
    if isinstance(space, spaces.Box) and sum(side >= _SHORTEST_IMAGE_SIDE for side in space.shape) >= 2:
        return space
    return None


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
        yield Scalar(path + indices, "_".join(path), float(low.flat[index]), float(high.flat[index]), integer)


def flatten(space: spaces.Space[Any], member: Any) -> Floats:
    """A member of `space` as a vector. Unlike Gymnasium's `flatten`, an integer stays one number."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return np.concatenate([np.zeros(0), *(flatten(part, member[key]) for key, part in _parts(space))])
    return np.array(member, np.float64).ravel()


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
