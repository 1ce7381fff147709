"""What a SPA-CAT says about one state. Imports no ROS: the server and `pearl query` give the same answers."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.signature import Parameter as Interval
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.words import anchor_names, describe_action, describe_region
from pearl_ros.nodes.protocol import check_request_size
from pearl_ros.policy.decide import Greedy, policy_rng
from pearl_ros.policy.decide import decide as greedy_row


class AbstractState(BaseModel):
    """As AbstractState.msg."""

    id: int
    description: str
    intervals: tuple[Interval, ...]
    approximate: bool
    features: tuple[Interval, ...]


class AbstractAction(BaseModel):
    """As AbstractAction.msg."""

    label: int
    name: str
    description: str
    parameters: tuple[Interval, ...]
    q: float
    anchors: list[str]


class Decision(BaseModel):
    """As the response of QueryAction.srv."""

    abstract_state: AbstractState
    action: AbstractAction
    parameters: list[float]
    alternatives: list[AbstractAction]
    draws: int
    unfamiliar: bool
    message: str


def locate(spacat: SpaCat, state: Sequence[float]) -> AbstractState:
    check_request_size(state)
    return abstract_state(spacat, spacat.leaf(state), state)


def decide(spacat: SpaCat, state: Sequence[float], draws: int = 0) -> Decision:
    """What `Pearl.policy()` does in `state`. Pass each decision's `draws` to the next to follow it for an episode."""
    check_request_size(state)
    rng = np.array([draws], np.uint64) if draws else policy_rng()
    parameters = np.zeros(spacat.actions.low.shape[1])
    row = greedy_row(Greedy.of(spacat), spacat.checked(state), rng, parameters)
    return decision(spacat, state, row, parameters, int(rng[0]), spacat.unfamiliar(state))


def decision(spacat: SpaCat, state: Sequence[float], row: int, parameters: Floats, draws: int, doubt: str) -> Decision:
    """Abstract action `row`, as an answer. `doubt` says why it is a guess, if it is."""
    where, action = locate(spacat, state), _abstract_action(spacat, row)
    return Decision(
        abstract_state=where,
        action=action,
        parameters=parameters[: len(action.parameters)].tolist(),
        alternatives=abstract_actions(spacat, where.id),
        draws=draws,
        unfamiliar=bool(doubt),
        message=doubt,
    )


def abstract_state(spacat: SpaCat, node: int, member: Sequence[float] | None = None) -> AbstractState:
    """An SVM region's box bounds only the states seen in it, so it is widened to hold a known `member` too."""
    region = spacat.region(node)
    if region.approximate and member is not None:
        region = region._replace(low=np.minimum(region.low, member), high=np.maximum(region.high, member))
    intervals = (
        Interval(name=name, low=low, high=high, integer=bool(whole))
        for name, low, high, whole in zip(spacat.signature.names, region.low, region.high, region.whole, strict=True)
    )
    return AbstractState(
        id=node,
        description=describe_region(spacat, region),
        intervals=tuple(intervals),
        approximate=region.approximate,
        features=tuple(Interval(name=name, low=low, high=high) for name, low, high in region.features),
    )


def abstract_actions(spacat: SpaCat, node: int) -> list[AbstractAction]:
    """Best first; none for an inner node."""
    return sorted((_abstract_action(spacat, row) for row in spacat.actions.rows(node)), key=lambda action: -action.q)


def _abstract_action(spacat: SpaCat, row: int) -> AbstractAction:
    table = spacat.actions
    label = spacat.signature.labels[table.label[row]]
    parameters = (
        Interval(name=parameter.name, low=low, high=high, integer=parameter.integer)
        for parameter, low, high in zip(label.parameters, table.low[row], table.high[row], strict=False)
    )
    return AbstractAction(
        label=int(table.label[row]),
        name=label.name,
        description=describe_action(spacat, row),
        parameters=tuple(parameters),
        q=table.q[row],
        anchors=anchor_names(spacat, row),
    )
