"""From a state to an action. Every greedy step goes through `decide`: in trials, in `policy()` and on the server."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import NO_ANCHOR, ActionTable, best_row, ground
from pearl_ros.abstraction.arrays import Floats, Rng, new_rng, tight_kernel
from pearl_ros.abstraction.by_reference import by_reference
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_tree import StateTree, column_value, find_leaf
from pearl_ros.envs.adapter import Adapter


def policy_rng() -> Rng:
    """Where every greedy episode's parameter draws begin, so that a policy is repeatable."""
    return new_rng(0)


@by_reference
class Greedy(NamedTuple):
    """What kernels need of a SPA-CAT to act by it. `low` and `high` are each label's limits on its parameters."""

    tree: StateTree
    actions: ActionTable
    midpoint: bool
    low: Floats
    high: Floats

    @classmethod
    def of(cls, spacat: SpaCat) -> Greedy:
        limits = ActionTable.coarsest(spacat.signature)
        return cls(spacat.tree, spacat.actions, spacat.sampling == "midpoint", limits.low, limits.high)


@tight_kernel
def decide(policy: Greedy, state: Floats, draws: Rng, parameters: Floats) -> int:
    """The row of the greedy abstract action in `state`. Writes its parameters."""
    row = best_row(policy.actions, find_leaf(policy.tree, state))
    write_parameters(policy, row, state, draws, parameters)
    return row


@tight_kernel
def write_parameters(policy: Greedy, row: int, state: Floats, draws: Rng, parameters: Floats) -> None:
    """Ground abstract action `row`: each parameter is its anchor plus a value from its interval, within its limits."""
    actions, label = policy.actions, policy.actions.label[row]
    ground(actions, row, policy.midpoint, draws, parameters)
    for column in range(actions.low.shape[1]):
        if actions.anchor[row, column] != NO_ANCHOR:
            anchor = column_value(policy.tree, actions.anchor[row, column], state)
            value = parameters[column] + (0.0 if np.isnan(anchor) else anchor)
            value = np.rint(value) if actions.integer[row, column] else value
            parameters[column] = min(max(value, policy.low[label, column]), policy.high[label, column])


class Policy:
    """Maps an observation to a member of the action space. Take a fresh one for each episode."""

    def __init__(self, spacat: SpaCat, adapter: Adapter) -> None:
        self._greedy, self._adapter, self._draws = Greedy.of(spacat), adapter, policy_rng()
        self._parameters = np.zeros(spacat.actions.low.shape[1])

    def __call__(self, observation: Any) -> Any:
        row = decide(self._greedy, self._adapter.state(observation), self._draws, self._parameters)
        return self._adapter.action(int(self._greedy.actions.label[row]), self._parameters.tolist())
