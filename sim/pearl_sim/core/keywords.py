"""Checks of the keywords that environments are made with. Each error names the keyword and the cure."""

import math
import reprlib
from collections.abc import Collection, Mapping
from typing import Any

MAX_HORIZON = 10**9

Point = tuple[float, float]


def number(name: str, value: Any) -> float:
    """A finite number, given as one or as text."""
    try:
        result = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        raise ValueError(f"{name}: expected a finite number, not {value!r}")
    return result


def between(name: str, value: Any, low: float, high: float) -> float:
    """A number from `low` to `high`."""
    result = number(name, value)
    if not low <= result <= high:
        raise ValueError(f"{name}: expected a number from {low:g} to {high:g}, not {value!r}")
    return result


def flag(name: str, value: Any) -> bool:
    """True or false; the text "false" must not count as true."""
    if value not in (True, False):
        raise ValueError(f"{name}: expected true or false, not {value!r}")
    return bool(value)


def items(name: str, value: Any, most: int, example: str) -> list[Any]:
    """A list of at least one item and at most `most`."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Collection) or not 0 < len(value) <= most:
        raise ValueError(f"{name}: expected a list of 1 to {most} items, such as {example}, not {reprlib.repr(value)}")
    return list(value)


def integer(name: str, value: Any, low: int, high: int) -> int:
    """A whole number from `low` to `high`, which may be written as 4e2 or 400.0."""
    result = number(name, value)
    if not result.is_integer() or not low <= result <= high:
        raise ValueError(f"{name}: expected a whole number from {low:,} to {high:,}, not {value!r}")
    return int(result)


def point(name: str, value: Any, size: Point = (1.0, 1.0)) -> Point:
    """A position on a map that spans [0, size) on each coordinate."""
    try:
        first, second = [value] if isinstance(value, str | dict) else value
    except (TypeError, ValueError):
        raise ValueError(f"{name}: expected two numbers, such as [0.1, 0.2], not {value!r}") from None
    position = number(name, first), number(name, second)
    if not all(0 <= coordinate < limit for coordinate, limit in zip(position, size, strict=True)):
        raise ValueError(
            f"{name}: {list(position)} is outside the map; choose a point in [0, {size[0]:g}) x [0, {size[1]:g})"
        )
    return position
