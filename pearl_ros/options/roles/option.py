"""An option over roles: its calls, where it can start, and what comes of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.options.roles.layout import SPOT, Context, Layout, Thing, View, is_covered
from pearl_ros.options.roles.pieces import Piece

ROLES = ("a", "b")
# Of each sort of record only so many are kept, so that the library does not grow with the tasks.
MAX_OUTCOMES, MAX_TALLY, MAX_MISSES = 3, 6, 30
# Each failure in a row makes a binding this much less likely to work.
EXCEPTION = 0.4
# What it counts, in facts that differ, that two things are of different kinds.
OTHER_KIND = 4
# Until it has been seen otherwise, a thing with another above it comes along with this chance.
COVERED = 0.1


class Tally(BaseModel):
    """How often a thing in `context` came along when the option took hold there, and how often another did."""

    context: Context
    came: int = 0
    stayed: int = 0


class Outcome(BaseModel):
    """What followed with these `things`, the last of them in `context`, and the general gauges at `levels`.

    `gauges` has the latest values of the carried thing's, less the target's if `is_relative`. `changes` are the
    new values of general gauges. They are put down to these very things, and are not expected of others.
    """

    things: tuple[str, ...]
    context: Context
    levels: tuple[int, ...]
    gauges: list[list[float]] = []
    is_relative: bool = False
    changes: dict[int, float] = {}


class Forecast(NamedTuple):
    """`novelty` counts the facts in which the nearest known case differs. `ends` says that the episode may end."""

    chance: float
    novelty: int
    ends: bool
    gauges: Floats
    changes: dict[int, float]


class RoleOption(BaseModel):
    """Calls each of `labels` at the thing in the role of the same place. With two, it carries a to b.

    `exceptions` count each binding's failures in a row, and `endings` are the bindings that ended the episode.
    `misses` say by how much things have landed off their spots. `streaks` count the checks won, in all (under "") and
    with each thing in each role. `number` and `tasks` are as for any option.
    """

    labels: tuple[int, ...]
    n_roles: int
    number: int
    tasks: tuple[int, ...] = ()
    tallies: list[Tally] = []
    outcomes: list[Outcome] = []
    misses: list[list[float]] = []
    exceptions: dict[str, int] = {}
    endings: list[str] = []
    streaks: dict[str, int] = {}

    @property
    def carries(self) -> bool:
        return len(self.labels) == 2

    def only_travels(self, layout: Layout) -> bool:
        return self.labels == (layout.travel,) and self.n_roles == 1

    def steps(self, layout: Layout) -> int:
        return sum(1 + (layout.travel_before(label) is not None) for label in self.labels)

    def name(self, label_names: Sequence[str], arguments: Iterable[str]) -> str:
        return f"{'put' if self.carries else label_names[self.labels[0]]}({', '.join(arguments)})"

    def bindings(self, view: View) -> list[tuple[int, ...]]:
        """The things that could take its roles. A spot or a thing that is covered gives way to what lies on top."""
        targets = range(len(view.near))
        if self.carries:
            movable, things = view.layout.movable, view.layout.things
            free = [b for b in targets if not (things[b].spot and any(view.near[a][b] for a in movable))]
            free = [b for b in free if not (things[b].held and is_covered(view.contexts[b]))]
            return [(a, b) for a in movable for b in free if not view.near[a][b]]
        return [(target,) for target in targets] if self.n_roles else [()]

    def note(self, layout: Layout, piece: Piece) -> None:
        """Learn from a piece with this option's labels."""
        view, moved = View(layout, piece.before), () if piece.moved is None else (piece.moved,)
        after = layout.levels(piece.after, layout.general)
        levels = zip(layout.general, view.levels, after, strict=True)
        changes = {gauge: float(piece.after[gauge]) for gauge, old, new in levels if old != new}
        for thing in moved:
            assert piece.spot is not None  # a thing is carried to somewhere
            self._note_grasp(view, thing)
            self._note_way_back(view, thing)
            self.misses = [*self.misses[1 - MAX_MISSES :], (layout.things[thing].at(piece.after) - piece.spot).tolist()]
        for binding in [(*moved, target) for target in piece.targets] or [moved]:
            names, context = self._case(view, binding)
            case = Outcome(things=names, context=context, levels=view.levels if changes else (), changes=changes)
            same = [each for each in self.outcomes if (each.things, each.context) == (names, context)]
            for known in (each for each in same if each.levels in (case.levels, view.levels)):
                case.gauges = known.gauges[1 - MAX_OUTCOMES :]
                self.outcomes.remove(known)
            own, base = _gauges(layout, binding, piece.before) if moved else ([], 0.0)
            case.is_relative = not np.isscalar(base)
            case.gauges.append((piece.after[own] - base).tolist())
            self.outcomes.append(case)
            self.exceptions.pop(key := _key(view, binding), None)
            self.endings = [*(each for each in self.endings if each != key), *[key] * piece.ends]
        self._forecasts.clear()

    def note_failure(self, view: View, binding: tuple[int, ...]) -> None:
        """Learn as an exception that `binding` did not work from `view`."""
        key = _key(view, binding)
        self.exceptions[key] = self.exceptions.get(key, 0) + 1
        self._forecasts.clear()

    def forecast(self, view: View, binding: tuple[int, ...]) -> Forecast | None:
        """What the nearest known cases say of `binding`. None if no case is like it, or it is out of reach."""
        things = view.layout.things
        if binding and things[binding[-1]].spot and not view.layout.contains(view.points[binding[-1]]):
            return None  # a spot beside a thing may be off the table
        query = view.levels, *[(things[index].name, view.contexts[index]) for index in binding]
        if query not in self._forecasts:
            self._forecasts[query] = self._forecast(view, binding)
        return self._forecasts[query]

    def imagine(self, view: View, binding: tuple[int, ...], forecast: Forecast, miss: Floats | float = 0.0) -> Floats:
        """The state after it."""
        layout, state = view.layout, view.state.copy()
        if self.carries:
            own, base = _gauges(layout, binding, view.state)
            layout.things[binding[0]].move(state, view.points[binding[1]] + miss)
            state[own] = base + forecast.gauges
        if layout.robot and binding:
            layout.robot.move(state, view.points[binding[-1]] + miss)
            for ours, theirs in zip(layout.robot.gauges, layout.things[binding[-1]].gauges, strict=False):
                state[ours] = state[theirs]
        state[list(forecast.changes)] = list(forecast.changes.values())
        return state

    @cached_property
    def _forecasts(self) -> dict[Any, Forecast | None]:
        return {}

    def _case(self, view: View, binding: tuple[int, ...]) -> tuple[tuple[str, ...], Context]:
        """The names of the things, and the context of the target. One that is missing is an empty spot."""
        names = tuple(view.layout.things[index].name for index in binding)
        return (names, view.contexts[binding[-1]]) if len(binding) == self.n_roles > 0 else ((*names, SPOT), (SPOT,))

    def _note_way_back(self, view: View, moved: int) -> None:
        """Until a thing has been put on an empty spot, it is taken to lie there as it did before it was taken."""
        if sum(view.near[moved]) == 1 and all(case.context != (SPOT,) for case in self.outcomes):
            thing = view.layout.things[moved]
            gauges = [view.state[list(thing.gauges)].tolist()]
            self.outcomes.append(Outcome(things=(thing.name, SPOT), context=(SPOT,), levels=(), gauges=gauges))

    def _note_grasp(self, view: View, moved: int) -> None:
        for thing in (thing for thing in view.layout.movable if view.near[moved][thing]):
            context = view.contexts[thing]
            tally = next((each for each in self.tallies if each.context == context), None)
            if tally is None:
                self.tallies.append(tally := Tally(context=context))
            tally.came, tally.stayed = tally.came + (thing == moved), tally.stayed + (thing != moved)
            if tally.came + tally.stayed > MAX_TALLY:
                tally.came, tally.stayed = (tally.came + 1) // 2, (tally.stayed + 1) // 2

    def _forecast(self, view: View, binding: tuple[int, ...]) -> Forecast | None:
        (names, context), key = self._case(view, binding), _key(view, binding)
        chance, ends = EXCEPTION ** self.exceptions.get(key, 0), key in self.endings
        for case in self.outcomes[::-1]:
            if case.changes and (case.things, case.levels) == (names, view.levels):
                return Forecast(chance, 0, ends, np.array(case.gauges[-1]), case.changes)
        if not self.carries:
            return Forecast(chance, 0, ends, np.zeros(0), {}) if self.only_travels(view.layout) else None
        thing, target = (view.layout.things[index] for index in binding)
        is_alike = _has_like_gauges(thing, target)
        cases = [
            (_difference(case.context, context), -sum(map(str.__eq__, case.things, names)), -age, case.gauges)
            for age, case in enumerate(self.outcomes)
            if len(case.gauges[0]) == len(thing.gauges) and (not thing.gauges or case.is_relative == is_alike)
        ]
        if not cases:
            return None
        cases.sort()
        # The latest outcomes of the nearest cases vote, so that one mishap does not stand for the rule.
        votes = [row for case in cases if case[0] == cases[0][0] for row in case[3][::-1]][:MAX_OUTCOMES]
        grasp, novelty = self._grasp(view.contexts[binding[0]])
        gauges = np.quantile(votes, 0.5, axis=0, method="higher") if thing.gauges else np.zeros(0)
        return Forecast(chance * grasp, cases[0][0] + novelty, ends, gauges, {})

    def _grasp(self, context: Context) -> tuple[float, int]:
        """The chance that a thing in `context` comes along, and how far off the nearest known cases are."""
        alike = [each for each in self.tallies if is_covered(each.context) == is_covered(context)]
        novelty = min((_difference(each.context, context) for each in alike), default=OTHER_KIND)
        nearest = [each for each in alike if _difference(each.context, context) == novelty]
        came, stayed = sum(each.came for each in nearest), sum(each.stayed for each in nearest)
        doubt = 0.5 if novelty else 0.01
        return (came + doubt * (COVERED if is_covered(context) else 1)) / (came + stayed + doubt), novelty


def _has_like_gauges(thing: Thing, target: Thing) -> bool:
    return len(thing.gauges) == len(target.gauges)


def _gauges(layout: Layout, binding: tuple[int, ...], state: Floats) -> tuple[list[int], Floats | float]:
    """The carried thing's gauges, and what they are counted from."""
    thing, *targets = (layout.things[index] for index in binding)
    is_relative = targets and _has_like_gauges(thing, targets[0])
    return list(thing.gauges), state[list(targets[0].gauges)] if is_relative else 0.0


def _key(view: View, binding: tuple[int, ...]) -> str:
    """A binding in its situation."""
    parts = (f"{view.layout.things[index].name} [{'; '.join(view.contexts[index])}]" for index in binding)
    return f"{', '.join(parts)} at {view.levels}"


def _difference(context: Context, other: Context) -> int:
    return len(set(context[1:]) ^ set(other[1:])) + OTHER_KIND * (context[0] != other[0])
