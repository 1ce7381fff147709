"""What an option library says about a state. Imports no ROS: the server and `pearl query` give the same answers."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

from pearl_ros import Chirp, Pearl
from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.envs.target import rounded
from pearl_ros.errors import PearlError
from pearl_ros.nodes.protocol import check_request_size
from pearl_ros.nodes.serving.answers import Decision, decision
from pearl_ros.options.goals import Condition, read_goal
from pearl_ros.options.library import Library
from pearl_ros.policy.chain import Chain, Position
from pearl_ros.policy.option import Option, Plan

MAX_POSITIONS = 50_000


class Shelf(NamedTuple):
    """A library, and the chain of the last task with its ways back."""

    library: Library
    chain: tuple[Option, ...]
    ways_back: tuple[Option, ...] = ()

    def applicable(self, state: Sequence[float]) -> list[Option]:
        check_request_size(state)
        return self.library.applicable(state)

    def plan(self, state: Sequence[float], goal: StateSet | str | None) -> Plan:
        check_request_size(state)
        if goal is None:
            raise PearlError("a plan needs a goal: give its low and high for each variable, or an expression")
        return self.library.plan_to(state, read_goal(goal, self.library.universal.signature))[0]

    def aimed_at(self, goal: Condition, state: Floats) -> "Shelf":
        """The same library, with the chain that it plans for `goal`."""
        if (chain := self.library.plan_to(state, goal)[1]) is None:
            raise PearlError(f"the library has no plan for '{goal.text}' from here; add it to the stream, and train on")
        return Shelf(self.library, chain.options, chain.legs[len(chain.options) :])


class ChainAnswers:
    """What `Chirp.policy()` does, one state at a time, for any number of clients.

    A chain remembers more of an episode than a number can hold, so `draws` names a position that is kept here. No
    position ever changes: a request can be repeated, and an episode goes on with the chain that it began with.
    """

    def __init__(self) -> None:
        self._positions: OrderedDict[int, Position] = OrderedDict()
        self._start: Position | None = None
        self._revision = -1

    def serve(self, shelf: Shelf) -> None:
        """Begin new episodes with the chain of `shelf`."""
        self._universal, self._revision = shelf.library.universal, self._revision + 1
        self._start = shelf.library.start(Chain(shelf.chain, True, shelf.ways_back)) if shelf.chain else None

    def decide(self, state: Sequence[float], draws: int = 0) -> tuple[Option, Decision]:
        """The option that acts in `state`, and what it does."""
        check_request_size(state)
        vector = self._universal.checked(state)
        if (position := self._positions.get(draws) if draws else self._start) is None:
            if draws:
                raise PearlError(
                    f"draws {draws} is not from one of this server's last {MAX_POSITIONS:,} answers; "
                    "start the episode again with draws 0"
                )
            raise PearlError("there is no chain of options to follow yet; solve a task first")
        position, row, parameters = position.decide(vector)
        history = f"{draws or -self._revision} {vector.tolist()}".encode()
        token = int.from_bytes(hashlib.sha256(history).digest()[:7], "big") + 1
        self._positions[token] = position
        self._positions.move_to_end(token)
        if len(self._positions) > MAX_POSITIONS:
            self._positions.popitem(last=False)
        doubt = self._universal.unfamiliar(vector)
        if not (doubt or position.chain.legs_for(rounded(vector, position.precision))):
            doubt = "the last task's chain has no option for this context, and knows no way back from it"
        return position.option, decision(position.chain.spacats[position.leg], state, row, parameters, token, doubt)


def knowledge_of(agent: Pearl | Chirp) -> SpaCat | Shelf:
    return Shelf(agent.library, agent.chain, agent.ways_back) if isinstance(agent, Chirp) else agent.spacat
