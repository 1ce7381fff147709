"""The greedy policy of a SPA-CAT."""

from __future__ import annotations

from typing import Any

from pearl_ros.abstraction.arrays import Stream, new_stream
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.learning.adapter import Adapter


def policy_stream() -> Stream:
    """Where every greedy episode's parameter draws begin, so that a policy is repeatable."""
    return new_stream(0)


class Policy:
    """Maps an observation to a member of the action space. Take a fresh one for each episode."""

    def __init__(self, spacat: SpaCat, adapter: Adapter) -> None:
        self._spacat, self._adapter, self._stream = spacat, adapter, policy_stream()

    def __call__(self, observation: Any) -> Any:
        row = self._spacat.best_action(self._spacat.leaf(self._adapter.state(observation)))
        return self._adapter.action(*self._spacat.grounded(row, self._stream))
