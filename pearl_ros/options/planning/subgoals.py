"""What to head for in the present context: the target, a known change of context on the way to it, or the unknown."""

from __future__ import annotations

from collections import Counter, deque
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.options.learners.recollection import NEVER, Frame, Recollection

Context = tuple[float, ...]

# Steps of one change of context that start within this many strides of each other are at one place.
SAME_PLACE = 3.0
# How searching is shared among contexts: one that holds the target has most, and of the others the farthest on.
HEAD_START, HOLDS_TARGET, REACHED_BEFORE, ONE_FURTHER = 300, 30.0, 4.0, 4.0
FIRST_SEARCH, MAX_PLACES = 1500, 4
# Each time that a context has been searched this many times longer, its places get another try: a way may be known now.
RETRY_FACTOR = 3


class Subgoal(NamedTuple):
    """`place` is where to look, or None to look everywhere. `event` are the rows of the change to repeat, if any.

    With `arrive`, the target itself is in this context.
    """

    context: Context
    place: StateSet | None
    event: Ints
    arrive: bool = False
    leads_to: Context = ()


class Route(NamedTuple):
    """A `state` of a context that `depth` changes lead to, and the `first` of those."""

    state: Floats
    depth: int
    first: Subgoal | None


class Subgoals:
    """For one task: how long each context has been searched, and which places in it led nowhere."""

    def __init__(self, recollection: Recollection) -> None:
        self.searched: Counter[Context] = Counter()
        self._recollection = recollection
        self._tried: dict[Context, StateSet] = {}
        self._tried_since: Counter[Context] = Counter()

    def choose(self, frame: Frame, state: Floats, target: StateSet, is_goal: bool, start: Floats) -> Subgoal:
        recollection, here = self._recollection, tuple(state[frame.slow].tolist())
        events = recollection.changes(frame.slow)
        routes = self._routes(frame, state, events, target)
        # Counted from the start: where changes can be undone, the farthest on from here is always somewhere else.
        from_start = routes if tuple(start[frame.slow].tolist()) == here else self._routes(frame, start, events, target)
        depths = {context: from_start.get(context, route).depth for context, route in routes.items()}
        deepest = max(depths.values())
        reached = recollection.buffer.steps() + 1
        reached = reached[target.holds(recollection.buffer.states[reached])]
        wins = recollection.wins() + 1 if is_goal else reached[:0]

        def urgency(context: Context) -> float:
            there = routes[context].state
            if recollection.agreeing(wins, there, frame.slow).any():
                return np.inf
            weight = ONE_FURTHER ** (depths[context] - deepest)
            if target.meets(StateSet.agreeing(there, frame.slow)).any():
                weight = HOLDS_TARGET * (
                    REACHED_BEFORE if recollection.agreeing(reached, there, frame.slow).any() else 1
                )
            return float(weight / (HEAD_START + self.searched[context]))

        if (first := routes[max(routes, key=urgency)].first) is not None:
            return first
        holding = target.meets(StateSet.agreeing(state, frame.slow))
        if holding.any():
            return Subgoal(
                here, StateSet(target.low[holding], target.high[holding]).pinned(state, frame.slow), events[:0], True
            )
        return Subgoal(here, self._likely_place(frame, state, target, events, start), events[:0])

    def _routes(self, frame: Frame, state: Floats, events: Ints, target: StateSet) -> dict[Context, Route]:
        """The contexts that known changes lead to from that of `state`, each by the fewest."""
        routes = {tuple(state[frame.slow].tolist()): Route(state, 0, None)}
        pending = deque(routes)
        while pending:
            there, depth, first = routes[pending.popleft()]
            for subgoal, after in self._changes_from(frame, there, events, target):
                if subgoal.leads_to not in routes:
                    routes[subgoal.leads_to] = Route(after, depth + 1, first or subgoal)
                    pending.append(subgoal.leads_to)
        return routes

    def _likely_place(
        self, frame: Frame, state: Floats, target: StateSet, events: Ints, start: Floats
    ) -> StateSet | None:
        """Where to look first for an unknown change: the target's own place, and wherever any other change was made."""
        here, states = tuple(state[frame.slow].tolist()), self._recollection.buffer.states
        if self.searched[here] > RETRY_FACTOR * max(self._tried_since[here], FIRST_SEARCH):
            self._tried.pop(here, None)
            self._tried_since[here] = self.searched[here]
        tried = self._tried.setdefault(here, StateSet.nowhere(len(state))).widened(SAME_PLACE * frame.stride)
        # The target is seldom only one change away from the start.
        is_due = (state != start)[frame.slow].any() or self.searched[here] > FIRST_SEARCH
        own = target.pinned(state, frame.slow)
        if is_due and np.isfinite(target.high - target.low)[:, frame.moving].all() and not own.meets(tried).any():
            return own
        others = np.where(frame.moving, states[events[~self._recollection.agreeing(events, state, frame.slow)]], state)
        others = others[~tried.holds(others)]
        if len(others) == 0 or len(tried.low) >= MAX_PLACES:
            return None
        nearest = others[np.argmin(frame.distances(others, state[None]))]
        return StateSet.agreeing(nearest, frame.moving)

    def give_up(self, frame: Frame, subgoal: Subgoal) -> None:
        """Nothing happens at the aim's place any more, or it cannot be reached."""
        recollection = self._recollection
        assert subgoal.place is not None
        if len(subgoal.event):
            there = subgoal.place.widened(SAME_PLACE * frame.stride).holds(recollection.buffer.states[subgoal.event])
            recollection.refuted_in[subgoal.event[there]] = recollection.task
        else:
            self._tried[subgoal.context] = self._tried[subgoal.context].union(subgoal.place)

    def _changes_from(
        self, frame: Frame, state: Floats, events: Ints, target: StateSet
    ) -> list[tuple[Subgoal, Floats]]:
        """Each change that is known from the flags of `state`, with a state that it leads to.

        The nearest comes first: the way to a farther one may lead through it.
        """
        recollection, changes = self._recollection, []
        states = recollection.buffer.states
        rows = events[
            recollection.agreeing(events, state, frame.flags) & (recollection.refuted_in[events] != recollection.task)
        ]
        after = np.where(frame.slow & ~frame.flags, state, states[rows + 1])
        useful = ~recollection.buffer.terminal()[rows] | target.holds(after) | np.isin(rows, recollection.wins())
        rows, after = rows[useful], after[useful]
        for flags in np.unique(after[:, frame.flags], axis=0):
            alike = (after[:, frame.flags] == flags).all(axis=1)
            # Best are steps that never failed to repeat, and of those the ones from this very context.
            trust = 2 * (recollection.refuted_in[rows] == NEVER) + recollection.agreeing(rows, state, frame.slow)
            trusted = rows[alike & (trust == trust[alike].max())]
            latest = trusted[frame.distances(states[trusted], states[trusted[-1:]]) <= SAME_PLACE]
            trusted = trusted if recollection.agreeing(latest, state, frame.slow).all() else latest
            event = rows[alike][frame.distances(states[rows[alike]], states[trusted]) <= SAME_PLACE]
            place = StateSet.box(states[latest].min(axis=0), states[latest].max(axis=0))
            place = StateSet(np.where(frame.moving, place.low, -np.inf), np.where(frame.moving, place.high, np.inf))
            reached = after[alike][-1]
            subgoal = Subgoal(
                tuple(state[frame.slow].tolist()), place, event, False, tuple(reached[frame.slow].tolist())
            )
            changes.append((subgoal, reached))
        return sorted(changes, key=lambda change: frame.distances(state[None], states[change[0].event], norm=2)[0])
