"""What an exported Python file has below its rules, from the first class on. It acts as `pearl_ros.policy.decide`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Between(NamedTuple):
    """A parameter that is drawn from an interval."""

    low: float
    high: float


class At(NamedTuple):
    """A parameter that follows a variable or a feature."""

    anchor: float
    offset: float | Between


class Skill(NamedTuple):
    """`limits` are each parameter's (low, high, is it an integer). `action` gives the environment's form."""

    limits: list[tuple[float, float, bool]]
    action: Callable[..., Any]


class Draws:
    """SplitMix64, which begins each episode at the same place, so that the policy is repeatable."""

    def __init__(self, seed: int) -> None:
        self.state = seed

    def uniform(self) -> float:
        bits = self.state = (self.state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return ((bits ^ bits >> 31) >> 11) / 2**53


UNDEFINED = float("-inf")  # a feature that is not a number is below every threshold, and as an anchor it is zero


def feature(value: float) -> float:
    return UNDEFINED if math.isnan(value) else value


def act(skills: dict[str, Skill], choice: tuple[Any, ...], draws: Draws) -> Any:
    """The environment's action for what a rule has chosen: a skill's name, then its parameters."""
    skill, values = skills[choice[0]], []
    for parameter, (low, high, is_integer) in zip(choice[1:], skill.limits, strict=True):
        value = parameter.offset if isinstance(parameter, At) else parameter
        if isinstance(value, Between):
            share, width = draws.uniform(), value.high - value.low
            part = math.floor(share * (width + 1)) if is_integer else share * width
            value = min(value.low + part, value.high)
        if isinstance(parameter, At):
            value += 0.0 if parameter.anchor is UNDEFINED else parameter.anchor
            value = min(max(float(np.rint(value)) if is_integer else value, low), high)
        values.append(value)
    return skill.action(*values)


def numbers(parts: list[Any], names: Sequence[str]) -> list[float]:
    """The parts of an observation as one list of variables."""
    state = np.concatenate([np.array(part, np.float64).ravel() for part in parts])
    if len(state) != len(names) or not np.isfinite(state).all():
        raise ValueError(f"Expected {len(names)} finite numbers ({', '.join(names)}), not {state}.")
    return state.tolist()


def side(state: list[float], classifier: dict[str, Any]) -> int:
    """Which side of an SVM's split the state is on: the first with the most votes."""
    votes = [0] * classifier["n_sides"]
    for duel in classifier["duels"]:
        decision = duel["intercept"]
        inputs = (
            [nearness(state, classifier["scales"], each) for each in duel["vectors"]] if "vectors" in duel else state
        )
        for weight, value in zip(duel["weights"], inputs, strict=True):
            decision += weight * value
        votes[duel["sides"][0 if decision > 0 else 1]] += 1
    return votes.index(max(votes))


def nearness(state: list[float], scales: list[float], vector: list[float]) -> float:
    distance = 0.0
    for value, scale, centre in zip(state, scales, vector, strict=True):
        distance += (value * scale - centre) * (value * scale - centre)
    return math.exp(-distance)


def hypot(left: float, right: float) -> float:
    return math.sqrt(left * left + right * right)


def sqrt(value: float) -> float:
    return math.sqrt(value) if value >= 0 else math.nan


def sin(value: float) -> float:
    return math.sin(value) if math.isfinite(value) else math.nan


def cos(value: float) -> float:
    return math.cos(value) if math.isfinite(value) else math.nan


def divide(left: float, right: float) -> float:
    with np.errstate(all="ignore"):
        return float(np.float64(left) / right)


def power(left: float, right: float) -> float:
    with np.errstate(all="ignore"):
        return float(np.float64(left) ** right)


Box = list[tuple[int, Any, Any]]  # variables by index, each with its least and greatest value or None


class Leg(NamedTuple):
    """An option in a chain. It is over once the state is in one of the `ends` of a leg that is `ahead`."""

    rules: Callable[[list[float]], list[tuple[Any, ...]]]
    context: Box
    ends: list[Box]
    ahead: list[int]
    apart: list[int]


def inside(state: list[float], *boxes: Box) -> bool:
    return any(
        all((low is None or low <= state[at]) and (high is None or state[at] <= high) for at, low, high in box)
        for box in boxes
    )


def leg_at(legs: list[Leg], leg: int, state: list[float], precision: list[float]) -> int:
    """Which leg runs in `state`. After a slip into another context, it is the first that is for that context."""
    state = [np.rint(value * each) / each if each else value for value, each in zip(state, precision, strict=True)]

    def ended() -> list[int]:
        return [later for later in legs[leg].ahead if inside(state, *legs[later].ends)]

    if not (inside(state, legs[leg].context) or ended()):
        others = [other for other, each in enumerate(legs) if inside(state, each.context)]
        if any(other in legs[leg].apart for other in others):
            leg = others[0]
    while ended():
        leg = 1 + max(ended())
    return leg


class Escape:
    """Chooses a rule's next best actions in turn while the state stands still, and any of them while it circles."""

    def __init__(
        self, noise: list[float], radius: list[float], max_repeats: int, max_circling: int, longest_escape: int
    ) -> None:
        self.noise, self.radius = np.array(noise), np.array(radius)
        self.max_repeats, self.max_circling, self.longest_escape = max_repeats, max_circling, longest_escape
        self.previous = self.spot = np.full(len(noise), np.inf)
        self.repeats = self.circling = self.escaping = self.escape_rank = 0

    def choose(self, choices: list[tuple[Any, ...]], state: list[float], draws: Draws) -> tuple[Any, ...]:
        moved, away = (abs(state - self.previous) > self.noise).any(), (abs(state - self.spot) > self.radius).any()
        self.previous, self.spot = np.array(state), np.array(state) if away else self.spot
        self.repeats, self.circling = 0 if moved else self.repeats + 1, 0 if away else self.circling + 1
        overdue = self.circling - self.max_circling
        if overdue >= 0 and overdue % (2 * self.longest_escape) == 0:
            self.escaping = 1 + int(draws.uniform() * self.longest_escape)
            self.escape_rank = int(draws.uniform() * 2**20)
        rank = self.escape_rank if self.escaping else self.repeats // self.max_repeats
        self.escaping = max(self.escaping - 1, 0)
        return choices[rank % len(choices)]
