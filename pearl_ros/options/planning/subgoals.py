"""What to head for in the present context: the target, a known change of context on the way to it, or the unknown."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.options.learners.context_steps import ContextSteps

Context = tuple[float, ...]

# Steps of one change of context that start within this many strides of each other are at one place.
SAME_PLACE = 3.0
# How searching is shared among contexts: one that holds the target has most, and of the others the farthest on.
HEAD_START, HOLDS_TARGET, REACHED_BEFORE, ONE_FURTHER = 300, 30.0, 4.0, 4.0
FIRST_SEARCH, MAX_PLACES = 1500, 4
# Each time that a context has been searched this many times longer, its places get another try: a way may be known now.
RETRY_FACTOR = 3
# In strides. A borrowed step this near to one that succeeded would have succeeded; a little farther, it says nothing.
WOULD_SUCCEED, SAYS_NOTHING = 0.5, 2.0


class Subgoal(NamedTuple):
    """`place` is where to look, or None to look everywhere.

    With `arrive`, getting there is the subgoal. Otherwise `event` are the steps of a change to repeat, if one is known.
    """

    place: StateSet | None = None
    arrive: bool = False
    event: Ints = np.zeros(0, np.int64)
    leads_to: Context = ()

    @property
    def is_known(self) -> bool:
        return self.arrive or len(self.event) > 0

    def successes(self, seen: ContextSteps, must_end: bool) -> tuple[Ints, Bools]:
        """The option's MDP (Algorithm 1, line 10): the steps to learn from, and which of them achieve the subgoal.

        With `must_end`, arriving counts only where the environment would end the episode.
        """
        states = seen.states
        if self.arrive and self.place:
            wins = seen.wins[must_end & seen.agreeing(seen.wins, seen.state, seen.slow)]
            steps = np.union1d(seen.recalled, wins)
            inside = seen.within(self.place, steps + 1)
            won, witnessed = np.isin(steps, wins), np.isin(steps, seen.own(seen.first_row))
            if must_end and (inside & witnessed & ~won).any():  # the box is wider than the goal
                inside &= ~witnessed & (seen.distances(states[steps + 1], states[wins + 1]) <= WOULD_SUCCEED)
            return steps, won | inside

        steps = np.union1d(seen.recalled, self.event)
        witnessed = np.isin(steps, seen.own(min(self.event[0], seen.first_row)))
        distance = np.where(np.isin(steps, self.event), 0.0, np.inf)
        move_of, move_of_event = seen.data.move_of(steps), seen.data.move_of(self.event)
        for move in np.unique(move_of_event):
            borrowed = ~witnessed & (move_of == move)
            distance[borrowed] = seen.distances(states[steps[borrowed]], states[self.event[move_of_event == move]])
        kept = (distance <= WOULD_SUCCEED) | (distance > SAYS_NOTHING)
        return steps[kept], distance[kept] <= WOULD_SUCCEED


class Route(NamedTuple):
    """A `state` of a context that `depth` changes lead to, and the `first` of those."""

    state: Floats
    depth: int
    first: Subgoal | None


class Subgoals:
    """For one task: how long each context has been searched, and which places and changes led nowhere."""

    def __init__(self) -> None:
        self.searched: Counter[Context] = Counter()
        self._tried: dict[Context, StateSet] = {}
        self._tried_since: Counter[Context] = Counter()
        self._refuted: list[int] = []

    def choose(self, seen: ContextSteps, target: StateSet, is_goal: bool, start: Floats) -> Subgoal:
        routes = self._routes(seen, seen.state, target)
        # Counted from the start: where changes can be undone, the farthest on from here is always somewhere else.
        from_start = routes if tuple(start[seen.slow].tolist()) == seen.context else self._routes(seen, start, target)
        depths = {context: from_start.get(context, route).depth for context, route in routes.items()}
        reached = seen.steps[target.holds(seen.states[seen.steps + 1])] + 1

        def urgency(context: Context) -> float:
            there = routes[context].state
            if is_goal and seen.agreeing(seen.wins + 1, there, seen.slow).any():
                return np.inf
            weight = ONE_FURTHER ** (depths[context] - max(depths.values()))
            if target.meets(StateSet.agreeing(there, seen.slow)).any():
                weight = HOLDS_TARGET * (REACHED_BEFORE if seen.agreeing(reached, there, seen.slow).any() else 1)
            return float(weight / (HEAD_START + self.searched[context]))

        if (first := routes[max(routes, key=urgency)].first) is not None:
            return first
        if (holding := target.meets(StateSet.agreeing(seen.state, seen.slow))).any():
            return Subgoal(StateSet(target.low[holding], target.high[holding]).pinned(seen.state, seen.slow), True)
        return Subgoal(self._likely_place(seen, target, start))

    def give_up(self, seen: ContextSteps, subgoal: Subgoal) -> None:
        """Nothing happens at the subgoal's place any more, or it cannot be reached."""
        self._refuted += subgoal.event.tolist()
        if subgoal.place and not subgoal.is_known:
            self._tried[seen.context] = self._tried[seen.context].union(subgoal.place)

    def _routes(self, seen: ContextSteps, state: Floats, target: StateSet) -> dict[Context, Route]:
        """The contexts that known changes lead to from that of `state`, each by the fewest."""
        routes = {tuple(state[seen.slow].tolist()): Route(state, 0, None)}
        pending = list(routes.values())
        for there, depth, first in pending:  # it grows
            for subgoal, after in self._changes_from(seen, there, target):
                if subgoal.leads_to not in routes:
                    routes[subgoal.leads_to] = Route(after, depth + 1, first or subgoal)
                    pending.append(routes[subgoal.leads_to])
        return routes

    def _likely_place(self, seen: ContextSteps, target: StateSet, start: Floats) -> StateSet | None:
        """Where to look first for an unknown change: the target's own place, and wherever any other change was made."""
        here, state = seen.context, seen.state
        if self.searched[here] > RETRY_FACTOR * max(self._tried_since[here], FIRST_SEARCH):
            self._tried.pop(here, None)
            self._tried_since[here] = self.searched[here]
        tried = self._tried.setdefault(here, StateSet.nowhere(len(state))).widened(SAME_PLACE * seen.stride)
        # The target is seldom only one change away from the start.
        is_due = (state != start)[seen.slow].any() or self.searched[here] > FIRST_SEARCH
        own = target.pinned(state, seen.slow)
        if is_due and np.isfinite(target.high - target.low)[:, seen.moving].all() and not own.meets(tried).any():
            return own
        others = np.where(seen.moving, seen.states[seen.events[~seen.agreeing(seen.events, state, seen.slow)]], state)
        others = others[~tried.holds(others)]
        if len(others) == 0 or len(tried.low) >= MAX_PLACES:
            return None
        return StateSet.agreeing(others[np.argmin(seen.distances(others, state[None]))], seen.moving)

    def _changes_from(self, seen: ContextSteps, state: Floats, target: StateSet) -> list[tuple[Subgoal, Floats]]:
        """Each change that is known from the flags of `state`, with a state that it leads to.

        The nearest comes first: the way to a farther one may lead through it.
        """
        states, changes = seen.states, []
        rows = np.setdiff1d(seen.events[seen.agreeing(seen.events, state, seen.flags)], self._refuted)
        after = np.where(seen.slow & ~seen.flags, state, states[rows + 1])
        useful = ~seen.buffer.terminal()[rows] | target.holds(after) | np.isin(rows, seen.wins)
        rows, after = rows[useful], after[useful]
        for flags in np.unique(after[:, seen.flags], axis=0):
            is_alike = (after[:, seen.flags] == flags).all(axis=1)
            alike, reached = rows[is_alike], after[is_alike][-1]
            # It is sought where it last happened: in this very context, if it ever has.
            own = seen.agreeing(alike, state, seen.slow)
            trusted = alike[own] if own.any() else alike
            there = states[trusted[seen.distances(states[trusted], states[trusted[-1:]]) <= SAME_PLACE]]
            event = alike[seen.distances(states[alike], there) <= SAME_PLACE]
            place = StateSet.box(*np.where(seen.moving, [there.min(axis=0), there.max(axis=0)], [[-np.inf], [np.inf]]))
            changes.append((Subgoal(place, False, event, tuple(reached[seen.slow].tolist())), reached))
        return sorted(changes, key=lambda change: seen.distances(state[None], states[change[0].event], norm=2)[0])
