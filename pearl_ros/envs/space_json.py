"""Gymnasium spaces as JSON values, so that a saved agent keeps the form of its observations and actions."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces


def space_to_json(space: spaces.Space[Any]) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        keys = [key if isinstance(key, str | int) else str(key) for key in space.spaces]
        return {"type": "Dict", "keys": keys, "spaces": [space_to_json(part) for part in space.spaces.values()]}
    if isinstance(space, spaces.Tuple | spaces.OneOf):
        kind = "Tuple" if isinstance(space, spaces.Tuple) else "OneOf"
        return {"type": kind, "spaces": [space_to_json(part) for part in space.spaces]}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", "shape": list(map(int, space.shape))}
    assert isinstance(space, spaces.Box | spaces.MultiDiscrete)
    kind, fields = ("Box", ("low", "high")) if isinstance(space, spaces.Box) else ("MultiDiscrete", ("nvec", "start"))
    arrays = {field: getattr(space, field).ravel().tolist() for field in fields}
    return {"type": kind, "shape": list(map(int, space.shape)), "dtype": str(space.dtype), **arrays}


def space_from_json(stored: dict[str, Any]) -> spaces.Space[Any]:
    def array(field: str) -> Any:
        return np.array(stored[field], stored["dtype"]).reshape(stored["shape"])

    parts = [space_from_json(part) for part in stored.get("spaces", ())]
    match stored["type"]:
        case "Dict":
            return spaces.Dict(list(zip(stored["keys"], parts, strict=True)))
        case "Tuple":
            return spaces.Tuple(parts)
        case "OneOf":
            return spaces.OneOf(parts)
        case "Discrete":
            return spaces.Discrete(stored["n"], start=stored["start"])
        case "MultiBinary":
            return spaces.MultiBinary(stored["shape"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(array("nvec"), stored["dtype"], start=array("start"))
        case "Box":
            return spaces.Box(array("low"), array("high"), dtype=stored["dtype"])
    raise ValueError(f"there is no space of type {stored['type']!r}")
