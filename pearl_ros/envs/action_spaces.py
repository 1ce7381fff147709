"""How an action space divides into labels, each with its own parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from pearl_ros.envs.scalars import count_scalars
from pearl_ros.errors import PearlError

MAX_LABELS = 4096
MAX_PARAMETERS = 16

ActionSlots = Mapping[str, Sequence[int]] | Sequence[Sequence[int]]


def label_selector(space: spaces.Space[Any]) -> spaces.Discrete | None:
    """The `Discrete` that heads a `Tuple` and chooses the label."""
    if not isinstance(space, spaces.Tuple) or all(isinstance(part, spaces.Discrete) for part in space.spaces):
        return None
    head = space.spaces[0]
    return head if isinstance(head, spaces.Discrete) else None


def parameter_spaces(
    space: spaces.Space[Any], action_slots: ActionSlots | None
) -> tuple[list[spaces.Space[Any]], list[Sequence[int]]]:
    """For each label, the space that carries its parameters, and which of that space's numbers are its own."""
    selector = label_selector(space)
    choice = selector or space
    count = (
        int(choice.n) if isinstance(choice, spaces.Discrete) else len(space) if isinstance(space, spaces.OneOf) else 1
    )
    if count > MAX_LABELS:
        raise PearlError(f"There are {count} actions; the limit is {MAX_LABELS}. Give them as a label and parameters.")
    if isinstance(space, spaces.Tuple) and selector is not None:
        shared = spaces.Tuple(space.spaces[1:])
        return [shared] * count, _shared_slots(shared, count, action_slots)
    if action_slots is not None:
        raise PearlError("action_slots is only for an action space of the form Tuple(Discrete, Box). Remove it.")
    carriers: list[spaces.Space[Any]] = [space]
    if isinstance(space, spaces.Discrete | spaces.OneOf):
        carriers = list(space.spaces) if isinstance(space, spaces.OneOf) else [spaces.Tuple(())] * count
    return carriers, [_checked_slots(range(count_scalars(carrier))) for carrier in carriers]


def _shared_slots(shared: spaces.Tuple, n_labels: int, action_slots: ActionSlots | None) -> list[Sequence[int]]:
    total = count_scalars(shared)
    if action_slots is not None:
        slots = list(action_slots.values() if isinstance(action_slots, Mapping) else action_slots)
        sound = all(len(set(own)) == len(own) and all(0 <= slot < total for slot in own) for own in slots)
        if len(slots) != n_labels or not sound:
            raise PearlError(
                f"action_slots needs a list for each of {n_labels} actions, of different slots from 0 to {total - 1}."
            )
        return [_checked_slots(own) for own in slots]
    parts = shared.spaces[0] if len(shared) == 1 and isinstance(shared.spaces[0], spaces.Tuple) else shared
    if len(parts) != n_labels:
        raise PearlError(
            f"{n_labels} actions share {total} parameters, and the space does not say whose each is. Set action_slots "
            "(under 'agent' in a configuration) to each action's slots, such as {kick: [0, 1], turn: [2], wait: []}."
        )
    ends = np.cumsum([count_scalars(part) for part in parts.spaces]).tolist()
    return [_checked_slots(range(start, end)) for start, end in zip([0, *ends], ends, strict=False)]


def _checked_slots(slots: Sequence[int]) -> Sequence[int]:
    if len(slots) > MAX_PARAMETERS:
        raise PearlError(
            f"An action has {len(slots)} parameters; the limit is {MAX_PARAMETERS}. Control fewer at once."
        )
    return slots
