"""The default learner's arrays in earlier formats, as the present one has them."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, prefixed, section

_RENAMED = {
    "memory.experience": "collector.buffer",
    "memory.ranges": "collector.ranges",
    "memory.survey": "collector.kinds",
    "champion": "gate.incumbent",
    "challenger": "gate.challenger.0",
}
_NEW_IN_FORMAT_3: Arrays = {"collector.kinds.shift": np.zeros(1), "gate.waited": np.zeros(1, np.int64)}


def migrated(arrays: Arrays, format_version: int) -> Arrays:
    """Until the kinds of variable are next judged, an agent from before format 3 knows no move's usual shift."""
    if format_version < 2:
        arrays = _from_format_1(arrays)
    return arrays | _NEW_IN_FORMAT_3 if format_version < 3 else arrays


def _from_format_1(old: Arrays) -> Arrays:
    """Every step, tree and record stays. The kinds of variable are judged afresh before the next episode."""
    new: Arrays = {}
    for before, after in _RENAMED.items():
        new |= prefixed(after, section(before, old))
    revision, steps, fitted_at = old["counters"].tolist()
    progress = json.loads(old["progress"].tobytes())
    lengths, failure = progress["goal_lengths"], np.mean(progress["failures"] or [0.0])
    for name in ("gate.incumbent", "gate.challenger.0"):
        if (returns := new.get(f"{name}.returns")) is not None:
            won = returns > (returns.max(initial=failure) + failure) / 2
            new[f"{name}.path"] = np.zeros(0, np.int64)
            new |= {f"{name}.wins": 1.0 * (won & bool(lengths)), f"{name}.teacher": np.frombuffer(b"forest", np.uint8)}
    has_paid = progress["rewarded"] or len(progress["reward_levels"]) > 12
    progress |= {
        "steps": steps,
        "paid_at": steps - progress["steps_since_goal"] if has_paid else 0,
        "has_wins": bool(lengths),
        "lengths": lengths,
        "explored_returns": progress["failures"],
    }
    unknown = np.zeros_like(old["memory.survey.low"])
    return new | {
        "collector.kinds.noise": unknown,
        "collector.kinds.stride": unknown,
        "collector.costs": np.zeros(0),
        "collector.due": np.zeros(2, np.int64),
        "collector.rng": old["memory.stream"],
        "values.fitted_q" if old["champion.spacat.midpoint"] else "values.forest": old["values"],
        "gate.repeats": np.zeros(1, np.int64),
        "progress": _as_array(progress),
        "schedule": _as_array({"spent": old["spent"].tolist(), "fitted_at": fitted_at}),
        "revision": np.array([revision]),
    }


def _as_array(values: dict[str, Any]) -> np.ndarray[Any, Any]:
    return np.frombuffer(json.dumps(values).encode(), np.uint8)
