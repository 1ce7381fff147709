"""Plans of options bound to things. A concrete state is carried along, so any goal can be tested at no cost."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.options.goals import Condition
from pearl_ros.options.roles.layout import Layout, Thing, View
from pearl_ros.options.roles.option import RoleOption

MAX_EXPANSIONS, MAX_CANDIDATES = 12_000, 100
MIN_CHANCE, LIKELY = 0.05, 0.5
# What a plan pays, in options, for each fact that is new to one of them, and for going on where the episode has ended.
NOVELTY, ENDING = 0.05, 20.0
# A plan must reach the goal from this share of the starts that look alike, so that it does not lean on a coincidence.
ENOUGH = 0.9


class Move(NamedTuple):
    """The option with this index, and the thing in each of its roles."""

    option: int
    binding: tuple[int, ...]


Moves = tuple[Move, ...]


class Imagination:
    """What `options` would do among the things of `layout`, and whether that meets `goal`.

    A search is cut at the share `effort` of the most that it may take.
    """

    def __init__(self, layout: Layout, options: Sequence[RoleOption], goal: Condition, effort: float = 1.0) -> None:
        self.layout, self.options, self.goal, self._effort = layout, options, goal, effort

    def with_spots(self, spots: list[Thing]) -> Imagination:
        return Imagination(self.layout.with_spots(spots), self.options, self.goal, self._effort)

    def run(self, start: Floats, moves: Moves, rng: np.random.Generator | None = None) -> list[Floats] | None:
        """The states that `moves` lead through; None if one cannot be made. With `rng`, things land as they have."""
        states = [start]
        for index, binding in moves:
            option, view = self.options[index], View(self.layout, states[-1])
            if (forecast := option.forecast(view, binding)) is None or forecast.chance < MIN_CHANCE:
                return None
            # The target's own reading is off too.
            miss = np.sqrt(2) * rng.choice(option.misses) if rng and option.misses else 0.0
            states.append(option.imagine(view, binding, forecast, miss))
        return states

    def reaches(self, start: Floats, moves: Moves, rng: np.random.Generator | None = None) -> bool:
        states = self.run(start, moves, rng)
        return states is not None and self.goal.would_hold(states[-1])

    def is_likely(self, start: Floats, moves: Moves) -> bool:
        """Whether each of `moves` should work. To take a thing from under another is a last resort."""
        views = (View(self.layout, state) for state in self.run(start, moves) or ())
        forecasts = (
            self.options[index].forecast(view, binding) for (index, binding), view in zip(moves, views, strict=False)
        )
        return all(forecast and forecast.chance > LIKELY for forecast in forecasts)

    def plan(self, starts: Sequence[Floats]) -> Moves | None:
        """The cheapest moves that serve nearly all of `starts`, which look alike."""
        for moves in itertools.islice(self._candidates(starts[0]), MAX_CANDIDATES):
            if self.serves(starts, moves):
                for turn in range(len(moves)):
                    others = (
                        (*moves[:turn], move, *moves[turn + 1 :]) for move in self._plainer(starts[0], moves, turn)
                    )
                    moves = next((other for other in others if self.serves(starts, other)), moves)
                return moves
        return None

    def serves(self, starts: Sequence[Floats], moves: Moves) -> bool:
        misses = itertools.accumulate(not self.reaches(start, moves) for start in starts)
        return all(count <= (1 - ENOUGH) * len(starts) for count in misses)

    def _plainer(self, start: Floats, moves: Moves, turn: int) -> list[Move]:
        """That move, aimed at each thing in its target's pile, the most fitting first.

        That is the one that was put there last if the goal is about how they lie, and else one that never moves.
        """
        (index, binding), states, things = moves[turn], self.run(start, moves), self.layout.things
        if states is None or not self.options[index].carries:
            return []
        own, flat = list(things[binding[0]].gauges), states[-1].copy()
        flat[own] = start[own]
        is_loose, turns = self.goal.would_hold(flat), {move.binding[:1]: at for at, move in enumerate(moves[:turn])}
        pile = np.flatnonzero(View(self.layout, states[turn]).near[binding[1]]).tolist()
        pile.sort(key=lambda each: (is_loose == bool(things[each].held), -turns.get((each,), -1), each != binding[1]))
        return [Move(index, (binding[0], target)) for target in pile]

    def _candidates(self, start: Floats) -> Iterator[Moves]:
        """Uniform-cost search. A thing is moved again only from a spot, and never once another was put at it."""
        layout, order = self.layout, itertools.count()
        view = View(layout, start)
        # A node is each thing's pile and its turn in that pile, and the changes to the general gauges.
        piles = tuple((row.index(True), -1) for row in view.near)
        frontier: list[tuple[float, int, Moves, View, tuple[tuple[int, int], ...], frozenset[int]]] = []
        frontier.append((0.0, next(order), (), view, piles, frozenset()))
        best: dict[object, float] = {(piles, view.levels, ()): 0.0}
        for _ in range(int(self._effort * MAX_EXPANSIONS)):
            if not frontier:
                return
            cost, _, moves, view, piles, settled = heapq.heappop(frontier)
            penalty, is_last = 0.0, False
            if moves:
                option, binding = self.options[moves[-1].option], moves[-1].binding
                forecast = option.forecast(view, binding)
                assert forecast is not None  # or it would not have been pushed
                view, penalty = View(layout, option.imagine(view, binding, forecast)), ENDING * forecast.ends
                is_last = option.only_travels(layout) and not forecast.changes
            if self.goal.would_hold(view.state):
                yield moves
                continue
            if is_last:  # the next option would go there anyway
                continue
            for index, option in enumerate(self.options):
                for binding in option.bindings(view):
                    if option.carries and binding[0] in settled:
                        continue
                    if (forecast := option.forecast(view, binding)) is None or forecast.chance < MIN_CHANCE:
                        continue
                    onward, fixed = piles, settled
                    if option.carries:
                        thing, target = binding
                        pile = piles[target][0]
                        turn = sum(each[0] == pile for each in piles)
                        # A guess at how it lands in a heap must not hide the sure way, onto the thing that is there.
                        turn *= -2 if forecast.novelty and turn > 1 and not layout.things[target].held else 1
                        onward = (*piles[:thing], (pile, turn), *piles[thing + 1 :])
                        fixed = settled if layout.things[target].spot else settled | {thing, target}
                    key = onward, view.levels, tuple(forecast.changes.items()) or binding * (not option.carries)
                    through = cost + penalty + 1 / forecast.chance**2 + NOVELTY * forecast.novelty
                    if through < best.get(key, np.inf) - NOVELTY / 2:
                        best[key] = through
                        heapq.heappush(
                            frontier, (through, next(order), (*moves, Move(index, binding)), view, onward, fixed)
                        )
