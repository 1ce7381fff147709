"""The names that an environment gives to its variables, actions and parameters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from pearl_ros.envs.scalars import Scalar
from pearl_ros.errors import PearlError

# In the order of a space's numbers or, for a `Dict`, by key.
Names = Sequence[str] | Mapping[str, str | Sequence[str]]


def declared_names(env: gym.Env[Any, Any], attribute: str) -> Any:
    """The names of the outermost layer that has them, unless a wrapper outside it has changed the space."""
    space = "observation_space" if attribute == "variable_names" else "action_space"
    while (
        not hasattr(env, attribute) and isinstance(env, gym.Wrapper) and getattr(env.env, space) == getattr(env, space)
    ):
        env = env.env
    names = getattr(env, attribute, None)
    if attribute == "variable_names" and isinstance(names, Mapping) and isinstance(env.observation_space, spaces.Dict):
        return names
    # Anything else, such as a method, is the environment's own business under the same name.
    return list(names) if isinstance(names, list | tuple | np.ndarray) else None


def checked_names(attribute: str, names: Sequence[str], count: int) -> list[str]:
    if len(names) != count:
        raise PearlError(f"The environment's {attribute} has {len(names)} names; its space needs {count}.")
    if len(set(names)) < count:
        raise PearlError(f"The environment's {attribute} has a name twice. Give each its own: {list(names)}.")
    return [str(name) for name in names]


def names_in_order(
    attribute: str, names: Names, space: spaces.Space[Any], numbers: Sequence[Scalar], learnt: Sequence[str] = ()
) -> list[str]:
    """A name for each of `numbers`, which are of `space`.

    Gymnasium sorts a `Dict`'s keys and forgets the order in which they were written, so names are matched to keys.
    The exception is a list that an agent has already `learnt` under.
    """
    sizes = Counter(number.part for number in numbers)
    if isinstance(names, Mapping):
        by_part = {str(key): [own] if isinstance(own, str) else list(own) for key, own in names.items()}
        if {part: len(own) for part, own in by_part.items()} != sizes:
            raise PearlError(f"The environment's {attribute} must have these keys, with so many names: {dict(sizes)}.")
    else:
        listed = list(map(str, names))
        if len(listed) != len(numbers) or len(sizes) < 2 or not _has_sorted_keys(space) or listed == list(learnt):
            return listed
        by_part = _matched_to_parts(attribute, listed, sizes)
    return [str(by_part[number.part].pop(0)) for number in numbers]


def _matched_to_parts(attribute: str, names: list[str], sizes: Counter[str]) -> dict[str, list[str]]:
    """A name belongs to the longest key that it begins with. Those that are left go to the one key that is left."""
    owners = [max((part for part in sizes if _begins_with(name, part)), key=len, default=None) for name in names]
    unnamed = [part for part in sizes if part not in owners]
    if len(unnamed) == 1:
        owners = [owner or unnamed[0] for owner in owners]
    if Counter(owners) != sizes:
        example = ", ".join(f"{part!r}: {('...',) * size}" for part, size in sizes.items())
        raise PearlError(
            f"Gymnasium sorts the keys of a Dict, so {attribute} does not say which name is whose. "
            f"Begin each name with its key, or give the names by key: {{{example}}}."
        )
    return {part: [name for name, owner in zip(names, owners, strict=True) if owner == part] for part in sizes}


def _begins_with(name: str, key: str) -> bool:
    return name.lower().startswith(key.lower()) and not name[len(key) : len(key) + 1].islower()


def _has_sorted_keys(space: spaces.Space[Any]) -> bool:
    if isinstance(space, spaces.Tuple):
        return any(map(_has_sorted_keys, space.spaces))
    if not isinstance(space, spaces.Dict):
        return False
    keys = list(space.spaces)
    comparable = len(keys) > 1 and len({isinstance(key, str) for key in keys}) == 1
    in_order = comparable and keys == sorted(keys, key=lambda key: key if isinstance(key, int) else str(key))
    return in_order or any(map(_has_sorted_keys, space.spaces.values()))
