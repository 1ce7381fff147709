"""The greedy policy of a SPA-CAT."""

from __future__ import annotations

from typing import Any

from pearl_ros.abstraction.arrays import Rng, new_rng
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.envs.adapter import Adapter


def policy_rng() -> Rng:
    """Where every greedy episode's parameter draws begin, so that a policy is repeatable."""
    return new_rng(0)


class Policy:
    """Maps an observation to a member of the action space. Take a fresh one for each episode."""

    def __init__(self, spacat: SpaCat, adapter: Adapter) -> None:
        self._spacat, self._adapter, self._rng = spacat, adapter, policy_rng()

    def __call__(self, observation: Any) -> Any:
        row = self._spacat.best_action(self._spacat.leaf(self._adapter.state(observation)))
        return self._adapter.action(*self._spacat.grounded(row, self._rng))
