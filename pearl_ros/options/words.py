"""Options and plans, in words."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.spacat import Region, SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.abstraction.words import describe_region
from pearl_ros.policy.option import Option, OptionSignature

MAX_BOXES = 3


def describe_option(universal: SpaCat, option: Option | OptionSignature) -> str:
    """For example `passenger = 2, in_taxi = 0, row < 1.9, column >= 28.1 → passenger = -4, in_taxi = 1`."""
    return f"{describe_set(universal, option.initiation)} → {describe_set(universal, option.termination)}"


def describe_set(universal: SpaCat, states: StateSet) -> str:
    """Each box's conditions or, of many boxes, those of the one box around them."""
    if len(states.low) > MAX_BOXES:
        hull = _describe_box(universal, states.low.min(axis=0), states.high.max(axis=0))
        return f"{len(states.low)} places{'' if hull == 'anywhere' else f' with {hull}'}"
    return " or ".join(_describe_box(universal, low, high) for low, high in zip(*states, strict=True))


def _describe_box(universal: SpaCat, low: Floats, high: Floats) -> str:
    names, pinned = universal.signature.names, low == high
    values = [f"{names[index]} = {low[index] + 0.0:g}" for index in np.flatnonzero(pinned)]
    everywhere = universal.region(0)
    low, high = np.maximum(low, everywhere.low), np.minimum(high, everywhere.high)
    whole = everywhere.whole & (np.ceil(low) <= np.floor(high))
    low, high = np.where(whole, np.ceil(low), low), np.where(whole, np.floor(high), high)
    rest = Region(np.where(pinned, everywhere.low, low), np.where(pinned, everywhere.high, high), whole, False)
    conditions = [text for text in (*values, describe_region(universal, rest)) if text != "anywhere"]
    return ", ".join(conditions) or "anywhere"
