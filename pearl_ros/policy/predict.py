"""Acting as Stable-Baselines3's `predict` does: on one observation, or on one from each of several environments."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from pearl_ros.errors import PearlError

# A policy for each environment. It holds what an episode remembers, such as how far its parameters' draws have got.
PolicyState = tuple[Callable[[Any], Any], ...]


def predict(
    new_policy: Callable[[], Callable[[Any], Any]],
    space: spaces.Space[Any],
    observation: Any,
    state: PolicyState | None,
    episode_start: Any,
) -> tuple[Any, PolicyState]:
    """The action for `observation`, a member of `space` or a batch of them, and the state for the next call."""
    try:
        count = _batch_size(space, observation)
        observations = [observation] if count is None else [_row(space, observation, row) for row in range(count)]
    except (LookupError, TypeError, ValueError):
        raise PearlError(f"The observation {reprlib.repr(observation)} does not have the form of {space}.") from None
    starts = np.ravel(False if episode_start is None else episode_start)
    if len(starts) not in (1, len(observations)) or (state is not None and len(state) != len(observations)):
        raise PearlError(f"state and episode_start must each be for {len(observations)} environments, or None.")
    policies = tuple(
        new_policy() if state is None or start else state[row]
        for row, start in enumerate(np.broadcast_to(starts, len(observations)))
    )
    actions = tuple(policy(each) for policy, each in zip(policies, observations, strict=True))
    if count is None:
        return actions[0], policies
    return actions if any(isinstance(action, tuple | dict) for action in actions) else np.array(actions), policies


def _batch_size(space: spaces.Space[Any], observation: Any) -> int | None:
    """None for a single observation. A batch has one more axis, in front, in each of its parts."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        key = next(iter(space.spaces)) if isinstance(space, spaces.Dict) else 0
        return _batch_size(space[key], observation[key])  # type: ignore[index]
    return len(observation) if np.ndim(observation) == len(space.shape or ()) + 1 else None


def _row(space: spaces.Space[Any], batch: Any, row: int) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _row(part, batch[key], row) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_row(part, batch[index], row) for index, part in enumerate(space.spaces))
    return batch[row]
