"""A chain of options as a policy. `policy()`, the server and the runs that check a chain all act by this code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.abstraction.state_tree import find_leaf
from pearl_ros.envs.adapter import Adapter
from pearl_ros.envs.target import in_boxes, rounded
from pearl_ros.policy.decide import Greedy, decide
from pearl_ros.policy.escape import Cursor, decide_or_escape
from pearl_ros.policy.option import Option


class Chain:
    """Options that run in turn, as they were when the chain was made. Each is a leg.

    A step that leaves a leg's context by accident is a slip. The first leg that is for the new context then takes over.

    Args:
        options: The legs from the start on.
        complete: Whether the last leg leads to the goal, and so never gives way.
        ways_back: Legs for other contexts, which only a slip leads to. Their numbers are negative.
    """

    def __init__(self, options: Sequence[Option], complete: bool, ways_back: Sequence[Option] = ()) -> None:
        self.options, self.legs = tuple(options), (*options, *ways_back)
        self.spacats = [option.spacat for option in self.legs]
        self.policies = list(map(Greedy.of, self.spacats))
        self._contexts = [option.context for option in self.legs]
        self._numbers = [*range(len(options)), *range(-len(ways_back), 0)]
        self._owners = {leaf: leg for leg in self._numbers[::-1] for leaf in self.legs[leg].leaves}
        self.ends = [option.termination for option in self.legs]
        for leg in [*self._numbers[len(options) :], *[len(options) - 1] * complete]:
            self.ends[leg] = StateSet.nowhere(len(self.legs[leg].entry))
        # A leg is also over once a later one's work is done, up to the next change of context.
        changes = [leg for leg, option in enumerate(options) if option.changes_context] + [len(options) - 1]
        self.ahead = [range(leg, min(last for last in changes if last >= leg) + 1) for leg in range(len(options))]
        self.ahead += [range(leg, leg + 1) for leg in range(-len(ways_back), 0)]
        self.stops = [StateSet.joined([self.ends[leg] for leg in legs]) for legs in self.ahead]

    def legs_for(self, state: Floats) -> list[int]:
        """The legs whose contexts hold `state`."""
        return [leg for leg in self._numbers if self._contexts[leg].holds(state)]

    def leg_at(self, leg: int, state: Floats) -> int:
        """Which leg runs in `state`, after `leg` has led there; past the last, the number of `options`."""
        if self._owners:
            return self._owners.get(find_leaf(self.policies[0].tree, state), leg)
        if self.options and not (in_boxes(*self._contexts[leg], state) or in_boxes(*self.stops[leg], state)):
            others = self.legs_for(state)
            if any(not self._contexts[other].meets(self._contexts[leg]).any() for other in others):
                leg = others[0]
        while leg < len(self.options) and in_boxes(*self.stops[leg], state):
            leg = 1 + max(later for later in self.ahead[leg] if in_boxes(*self.ends[later], state))
        return leg


class Position(NamedTuple):
    """How far an episode has got: all that the chain's next action depends on, beside the state."""

    chain: Chain
    precision: Floats
    cursor: Cursor
    leg: int = 0

    def decide(self, state: Floats) -> tuple[Position, int, Floats]:
        """The position after acting in `state`, the action's row in that leg's SPA-CAT, and its parameters."""
        leg = self.chain.leg_at(self.leg, rounded(state, self.precision))
        cursor = Cursor._make(map(np.copy, self.cursor))
        policy = self.chain.policies[leg]
        parameters = np.zeros(policy.actions.low.shape[1])
        if self.chain.legs[leg].leaves:  # among things, a call at random would undo more than it frees
            row = decide(policy, state, cursor.draws, parameters)
        else:
            row = decide_or_escape(policy, cursor, state, parameters)
        return self._replace(cursor=cursor, leg=leg), row, parameters

    @property
    def option(self) -> Option:
        return self.chain.legs[self.leg]


class ChainPolicy:
    """Maps an observation to a member of the action space. Take a fresh one for each episode."""

    def __init__(self, start: Position, adapter: Adapter) -> None:
        self.position, self._adapter = start, adapter

    @property
    def option(self) -> Option:
        """The option that chose the last action."""
        return self.position.option

    def __call__(self, observation: Any) -> Any:
        self.position, row, parameters = self.position.decide(self._adapter.state(observation))
        label = self.position.chain.policies[self.position.leg].actions.label[row]
        return self._adapter.action(int(label), parameters.tolist())
