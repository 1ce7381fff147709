"""What an option library says about a state. Imports no ROS: the server and `pearl query` give the same answers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pearl_ros import Chirp, Pearl
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.errors import PearlError
from pearl_ros.nodes.protocol import check_request_size
from pearl_ros.options.goals import read_goal
from pearl_ros.options.library import Library
from pearl_ros.policy.option import Option, Plan


class Shelf(NamedTuple):
    """A library, and the chain of the last task."""

    library: Library
    chain: tuple[Option, ...]

    def applicable(self, state: Sequence[float]) -> list[Option]:
        check_request_size(state)
        return self.library.applicable(state)

    def plan(self, state: Sequence[float], goal: StateSet | None) -> Plan:
        check_request_size(state)
        if goal is None:
            raise PearlError("a plan needs a goal: give its low and high for each variable")
        return self.library.plan(state, read_goal(goal, self.library.universal.signature))

    def acting(self, state: Sequence[float]) -> Option | None:
        """The chain's option for `state`: the last that can start there, or else the first of that context."""
        starting = [option for option in self.applicable(state) if option in self.chain]
        context = StateSet.agreeing(np.array(state), self.library.context)
        alike = (option for option in self.chain if option.initiation.meets(context).any())
        return max(starting, key=self.chain.index) if starting else next(alike, None)


def knowledge_of(agent: Pearl | Chirp) -> SpaCat | Shelf:
    return Shelf(agent.library, agent.chain) if isinstance(agent, Chirp) else agent.spacat
