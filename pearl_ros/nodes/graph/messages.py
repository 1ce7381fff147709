"""Between the library's objects and the messages of pearl_interfaces."""

import array
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from pearl_interfaces import msg
from pearl_ros.abstraction.arrays import section
from pearl_ros.abstraction.signature import Label, Parameter, Signature, Variable
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.envs.episodes import Episode
from pearl_ros.errors import PearlError
from pearl_ros.nodes.serving.answers import AbstractAction, AbstractState

# The fields of these messages are named as the arrays of SpaCat.to_arrays are.
_PARTS = {"ranges": msg.Ranges, "tree": msg.StateTree, "actions": msg.ActionTable}


def signature_to_message(signature: Signature) -> msg.Signature:
    return msg.Signature(
        variables=_intervals(signature.variables),
        labels=[msg.ActionLabel(name=each.name, parameters=_intervals(each.parameters)) for each in signature.labels],
    )


def signature_from_message(message: msg.Signature) -> Signature:
    def label(each: msg.ActionLabel) -> Label:
        parameters = (Parameter(name=p.name, low=p.low, high=p.high, integer=p.integer) for p in each.parameters)
        return Label(name=each.name, parameters=tuple(parameters))

    if not (message.variables and message.labels):
        raise PearlError("its signature needs at least one variable and one label.")
    return Signature(
        variables=tuple(Variable(name=each.name, low=each.low, high=each.high) for each in message.variables),
        labels=tuple(map(label, message.labels)),
    )


def spacat_to_message(spacat: SpaCat) -> msg.SpaCat:
    arrays = spacat.to_arrays()
    return msg.SpaCat(
        signature=signature_to_message(spacat.signature),
        visits=_sequence(arrays["visits"]),
        midpoint=bool(arrays["midpoint"]),
        feature_names=list(spacat.feature_names),
        **{part: kind(**_sequences(section(part, arrays))) for part, kind in _PARTS.items()},
    )


def spacat_from_message(message: msg.SpaCat) -> SpaCat:
    """Raises PearlError unless the message holds a sound SPA-CAT."""
    signature = signature_from_message(message.signature)
    arrays = {"visits": _array(message.visits), "midpoint": np.array(message.midpoint)}
    arrays["feature_names"] = np.frombuffer(json.dumps(list(message.feature_names)).encode(), np.uint8)
    for part, kind in _PARTS.items():
        for name in kind.get_fields_and_field_types():
            arrays[f"{part}.{name}"] = _array(getattr(getattr(message, part), name))
    widths = dict.fromkeys(("tree.low", "tree.high"), len(signature.variables))
    for name in ("low", "high", "integer", "anchor"):
        widths[f"actions.{name}"] = max(signature.max_parameters, 1)
    if message.feature_names:
        widths["tree.features"] = max(arrays["tree.features"].size // len(message.feature_names), 1)
    else:
        arrays["tree.features"] = np.zeros((0, 0))
    for name, width in widths.items():
        if arrays[name].size % width == 0:  # if not, from_arrays refuses its shape
            arrays[name] = arrays[name].reshape(-1, width)
    return SpaCat.from_arrays(signature, arrays)


def episode_to_message(episode: Episode) -> msg.Episode:
    fields = episode._asdict() | {"has_success": episode.success is not None, "success": bool(episode.success)}
    return msg.Episode(**fields)


def state_to_message(state: AbstractState) -> msg.AbstractState:
    ranges = {"intervals": _intervals(state.intervals), "features": _intervals(state.features)}
    return msg.AbstractState(**dict(state) | ranges)


def action_to_message(action: AbstractAction) -> msg.AbstractAction:
    return msg.AbstractAction(**dict(action) | {"parameters": _intervals(action.parameters)})


def _intervals(items: tuple[BaseModel, ...]) -> list[msg.Interval]:
    return [msg.Interval(**dict(item)) for item in items]


def _sequences(arrays: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    return {name: _sequence(values) for name, values in arrays.items()}


def _sequence(values: NDArray[Any]) -> Any:
    """rclpy takes an `array.array` whole, and checks anything else item by item."""
    if values.dtype == np.bool_:
        return values.ravel().tolist()
    return array.array("d" if values.dtype == np.float64 else "q", values.tobytes())


def _array(sequence: Any) -> NDArray[Any]:
    if isinstance(sequence, array.array):
        return np.array(sequence, np.float64 if sequence.typecode == "d" else np.int64)
    return np.array(sequence, np.bool_)
