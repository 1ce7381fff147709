"""What there is to plan with: the things, the robot, and how a skill is aimed at a thing.

Points are in the units of the skills' parameters. A gauge is a variable that rests at a few levels, such as a height.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from pearl_ros.abstraction.arrays import Bools, Floats, Ints

# What a role needs to know of its thing, with no word on which thing it is. The first entry is its kind.
Context = tuple[str, ...]
SPOT = "spot"


class Term(NamedTuple):
    """`scale * state[variable] + shift`."""

    variable: int
    scale: float
    shift: float


class Level(NamedTuple):
    """Says that a variable has reached `threshold` or, unless `above`, that it has not."""

    variable: int
    threshold: float
    above: bool


class Thing(NamedTuple):
    """`gauges` are its own. It is in hand while all of `held` hold; with none, it has never been carried.

    A row of `matches` has a label, one of its parameters outside the plane, and what that must be to work here.
    A `spot` is no thing at all, but somewhere to put one.
    """

    name: str
    point: tuple[Term, ...]
    gauges: tuple[int, ...] = ()
    held: tuple[Level, ...] = ()
    matches: tuple[tuple[int, int, Term], ...] = ()
    spot: bool = False

    @property
    def kind(self) -> str:
        """Things that can be carried stand in for each other, if they have as many gauges."""
        return f"movable/{len(self.gauges)}" if self.held else SPOT if self.spot else self.name

    def at(self, states: Floats) -> Floats:
        variables, scale, shift = zip(*self.point, strict=True)
        return np.asarray(states[..., variables] * scale + shift)

    def move(self, state: Floats, point: Floats) -> None:
        """Write into `state` that it is at `point`."""
        for (variable, scale, shift), value in zip(self.point, point, strict=True):
            state[variable] = (value - shift) / scale

    @property
    def grip(self) -> tuple[Level, ...]:
        """The one level that best shows it to be in hand: a general one, such as `holding`, if there is one."""
        return tuple(sorted(self.held, key=lambda level: level.variable in self.gauges)[:1])

    def in_hand(self, states: Floats) -> Bools:
        signs = [(states[..., variable] >= threshold) == above for variable, threshold, above in self.held]
        return np.asarray(np.all(signs, axis=0)) if signs else np.zeros(states.shape[:-1], bool)


class Skill(NamedTuple):
    """Its parameters in `slots` take a thing's point plus `offset`; it may have none. The others are as is `usual`."""

    slots: tuple[int, ...]
    offset: tuple[float, ...]
    usual: tuple[float, ...]


class Layout(BaseModel):
    """Two points coincide within `reach`, along each axis of the workspace from `low` to `high`.

    The skill `travel` moves the `robot`: to a point or, if `by_steps`, towards it. `thresholds` part each gauge's
    levels, and two readings of a variable are alike within its `noise`.
    """

    model_config = ConfigDict(frozen=True)

    things: tuple[Thing, ...]
    robot: Thing | None
    travel: int | None
    by_steps: bool
    skills: tuple[Skill, ...]
    reach: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    thresholds: dict[int, tuple[float, ...]]
    noise: tuple[float, ...]

    @cached_property
    def movable(self) -> list[int]:
        return [index for index, thing in enumerate(self.things) if thing.held]

    @cached_property
    def general(self) -> list[int]:
        """The gauges that are no thing's own."""
        return sorted(set(self.thresholds).difference(*(thing.gauges for thing in self.things)))

    def with_spots(self, spots: list[Thing]) -> Layout:
        return Layout.model_validate(dict(self) | {"things": (*self.things, *spots)})

    def points(self, states: Floats) -> Floats:
        """Where each thing is, in one state or in each of several."""
        variables, scale, shift = self._terms
        return np.asarray(states[..., variables] * scale + shift)

    def gaps(self, points: Floats, others: Floats) -> Floats:
        """Distances in reaches, so that what is under 1 coincides."""
        return np.asarray(np.sqrt((((points - others) / self.reach) ** 2).sum(axis=-1)))

    def contains(self, point: Floats) -> bool:
        return all(low <= value <= high for low, value, high in zip(self.low, point.tolist(), self.high, strict=True))

    def levels(self, state: Floats, gauges: list[int] | tuple[int, ...]) -> tuple[int, ...]:
        return tuple(bisect_right(self.thresholds[gauge], state[gauge]) for gauge in gauges)

    def is_busy(self, states: Floats) -> Bools:
        """Whether anything is in hand, even a thing that is not yet known to be movable."""
        return np.asarray(np.any([thing._replace(held=thing.grip).in_hand(states) for thing in self.things], axis=0))

    def travel_before(self, label: int) -> int | None:
        """The skill that must first take the robot to where `label` is to act, if one must."""
        return None if self.skills[label].slots else self.travel

    def spot_of(self, label: int, parameters: Floats, reached: Floats) -> Floats | None:
        """Where a call acted: where it was aimed, or else where the robot then was."""
        slots, offset, _ = self.skills[label]
        if slots and not self.by_steps:
            return np.asarray(parameters[list(slots)] - offset)
        return self.robot.at(reached) if self.robot else None

    @cached_property
    def _terms(self) -> tuple[Ints, Floats, Floats]:
        terms = np.array([thing.point for thing in self.things])
        return terms[..., 0].astype(np.int64), terms[..., 1], terms[..., 2]


class View:
    """One state as roles see it: which things lie together, and the context of each."""

    def __init__(self, layout: Layout, state: Floats) -> None:
        self.layout, self.state, self.points = layout, state, layout.points(state)
        self.near: list[list[bool]] = (layout.gaps(self.points[:, None], self.points) < 1).tolist()
        self.levels = layout.levels(state, layout.general)
        self.contexts = [self._context(index) for index in range(len(layout.things))]

    @property
    def key(self) -> tuple[object, ...]:
        """The same for states that no option can tell apart."""
        return self.levels, *self.contexts, *(tuple(self.near[index]) for index in self.layout.movable)

    def _context(self, index: int) -> Context:
        """Its kind, its gauges' levels, and for each thing at it that thing's kind and how their gauges compare."""
        layout, state = self.layout, self.state
        thing, neighbours = layout.things[index], Counter[str]()
        for other, is_near in zip(layout.things, self.near[index], strict=True):
            if is_near and other is not thing and not other.spot:
                pairs = zip(thing.gauges, other.gauges, strict=False)
                gaps = [(state[theirs] - state[ours], layout.noise[ours]) for ours, theirs in pairs]
                signs = "".join("+" if gap > noise else "-" if gap < -noise else "=" for gap, noise in gaps)
                neighbours[f"by {other.kind}{signs}"] += 1
        levels = [f"gauge {gauge} at {level}" for gauge, level in enumerate(layout.levels(state, thing.gauges))]
        company = sorted(f"{text} {count}" for text, total in neighbours.items() for count in range(total))
        return thing.kind, *levels, *company


def is_covered(context: Context) -> bool:
    """Whether a movable thing at the same point is higher on a gauge."""
    return any(fact.startswith("by movable") and "+" in fact for fact in context[1:])


def spot_at(point: Floats, beside: Thing | None = None) -> Thing:
    """A fixed point, or one at that offset from a thing."""
    name = f"({', '.join(f'{value:.3g}' for value in point)})"
    origin = beside.point if beside else [Term(0, 0.0, 0.0)] * len(point)
    terms = tuple(term._replace(shift=term.shift + float(value)) for term, value in zip(origin, point, strict=True))
    return Thing(f"{beside.name} + {name}" if beside else name, terms, spot=True)
