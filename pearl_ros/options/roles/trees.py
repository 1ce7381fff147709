"""Bound plans as one SPA-CAT, which reads from the state how far the plan has got, and so recovers from a slip."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction import programs
from pearl_ros.abstraction.action_table import ActionTable
from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.expressions import Expression, applied, constant, length, variable
from pearl_ros.abstraction.programs import Program
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.options.roles.layout import Layout, Level, Term, Thing
from pearl_ros.options.roles.option import RoleOption
from pearl_ros.options.roles.search import Move, Moves

# A robot that moves by steps stops within this share of the reach.
ARRIVAL = 0.5


class _Test(NamedTuple):
    """Whether a variable, or a feature, has reached `threshold`."""

    column: int | Expression
    threshold: float


class _Call(NamedTuple):
    """`move` is the one that it is part of."""

    move: Move
    label: int
    at: Thing | None


class _Fork(NamedTuple):
    test: _Test
    below: _Fork | _Call
    above: _Fork | _Call


_Known = dict[_Test, bool]


class Compiler:
    """Makes trees of `options` over the things of `layout`."""

    def __init__(self, signature: Signature, layout: Layout, options: Sequence[RoleOption]) -> None:
        self._signature, self._layout, self._options = signature, layout, options

    def of_plans(self, plans: Sequence[tuple[Moves, list[Floats]]]) -> tuple[SpaCat, dict[Move, list[int]]]:
        """The tree that follows each plan through its imagined states, and the leaves in which each move acts."""
        moves = list(dict.fromkeys(move for plan, _ in plans for move in plan))
        examples = [(states[-1], len(moves)) for _, states in plans]
        for plan, states in plans:
            for move, state in zip(plan, states, strict=False):
                examples += [(each, moves.index(move)) for each in self._stages(move, state)]
        first = list(dict.fromkeys(test for move in moves for test in self._signs_of_progress(move)))
        tests = list(dict.fromkeys([*first, *self._other_tests()]))
        situations, choices = map(np.array, zip(*examples, strict=True))
        values = programs.values_of(programs.stacked([_program(test.column) for test in tests]), situations)
        answers = values >= [test.threshold for test in tests]

        def grown(rows: Ints, known: _Known) -> _Fork | _Call:
            if (best := _best_test(answers[rows], choices[rows], len(first))) is None:
                choice = int(np.bincount(choices[rows]).argmax())
                return self._policy(moves[choice], known) if choice < len(moves) else self._rest(plans[0][0] or moves)
            sides = (grown(rows[answers[rows, best] == side], known | {tests[best]: side}) for side in (False, True))
            return _Fork(tests[best], *sides)

        return self._spacat(grown(np.arange(len(choices)), {}))

    def of_move(self, move: Move) -> SpaCat:
        """One option's own policy."""
        return self._spacat(self._policy(move, {}))[0]

    def _stages(self, move: Move, state: Floats) -> list[Floats]:
        """The states in which `move` is still to be finished."""
        layout, option, stages = self._layout, self._options[move.option], [state]
        things = [layout.things[index] for index in move.binding]
        if layout.robot and things and not option.only_travels(layout):
            layout.robot.move(state := state.copy(), things[0].at(state))
            stages.append(state)
        if option.carries:
            stages.append(state := state.copy())
            for gauge, threshold, above in things[0].held:
                state[gauge] = threshold if above else np.nextafter(threshold, -np.inf)
            if layout.travel_before(option.labels[1]) is not None or layout.by_steps:
                stages.append(state := state.copy())
                for carried in filter(None, (things[0], layout.robot)):
                    carried.move(state, things[1].at(stages[0]))
        return stages

    def _signs_of_progress(self, move: Move) -> list[_Test]:
        if not self._options[move.option].carries:
            return []
        thing, target = (self._layout.things[index] for index in move.binding)
        return [self._apart(thing, target), *map(_test_of, thing.grip)]

    def _other_tests(self) -> list[_Test]:
        layout = self._layout
        tests = [
            _Test(gauge, cut) for gauge in (*layout.general, *layout.thresholds) for cut in layout.thresholds[gauge]
        ]
        movers = [*filter(None, [layout.robot]), *(layout.things[index] for index in layout.movable)]
        tests += [self._apart(mover, thing) for mover in movers for thing in layout.things if thing is not mover]
        # A pile may reach higher than any level that was seen, and then only the order in it tells two piles apart.
        for first, second in permutations((layout.things[index] for index in layout.movable), 2):
            tests += [self._exceeds(*pair) for pair in zip(first.gauges, second.gauges, strict=False)]
        return tests

    def _exceeds(self, gauge: int, other: int) -> _Test:
        """Whether one gauge is higher than another by more than noise."""
        name = f"{self._signature.names[gauge]} - {self._signature.names[other]}"
        gap = _linear([Term(gauge, 1.0, 0.0), Term(other, -1.0, 0.0)], 1.0)
        return _Test(Expression(name, gap), self._layout.noise[gauge])

    def _policy(self, move: Move, known: _Known) -> _Fork | _Call:
        option = self._options[move.option]
        things: list[Thing | None] = [self._layout.things[index] for index in move.binding] or [None]
        calls = [self._call(move, label, thing, known) for label, thing in zip(option.labels, things, strict=True)]
        if not option.carries:
            return calls[0]
        (level,) = self._layout.things[move.binding[0]].grip
        below, above = calls if level.above else calls[::-1]
        return _fork(_test_of(level), below, above, known)

    def _call(self, move: Move, label: int, thing: Thing | None, known: _Known) -> _Fork | _Call:
        layout = self._layout
        if thing is None or layout.robot is None or (travel := layout.travel_before(label)) is None:
            return _Call(move, label, thing)
        apart = self._apart(layout.robot, thing, ARRIVAL if layout.by_steps else 1.0)
        return _fork(apart, _Call(move, label, thing), _Call(move, travel, thing), known)

    def _rest(self, moves: Sequence[Move]) -> _Call:
        """At the goal the last call is made again, since what it does is done already."""
        move = moves[-1]
        thing = self._layout.things[move.binding[-1]] if move.binding else None
        return _Call(move, self._options[move.option].labels[-1], thing)

    def _apart(self, first: Thing, second: Thing, share: float = 1.0) -> _Test:
        """Distances are in the unit of the first thing's first variable."""
        size = self._layout.reach[0] / abs(first.point[0].scale)
        gaps = [
            _linear([ours, _negated(theirs)], round(size / reach, 12))
            for ours, theirs, reach in zip(first.point, second.point, self._layout.reach, strict=True)
        ]
        names = (self._plane_of(thing) for thing in (first, second))
        return _Test(Expression(f"distance({', '.join(names)})", length(gaps)), share * size)

    def _plane_of(self, thing: Thing) -> str:
        has_height = len(thing.point) == 2 and {f"{thing.name}.z", f"{thing.name}_z"} & set(self._signature.names)
        return f"{thing.name}.xy" if has_height else thing.name

    def _spacat(self, root: _Fork | _Call) -> tuple[SpaCat, dict[Move, list[int]]]:
        nodes, features = [root], list[Expression]()
        for node in nodes:  # it grows, in the order in which a state tree numbers its nodes
            nodes += node[1:] if isinstance(node, _Fork) else ()

        def column(source: int | Expression) -> int:
            if isinstance(source, int):
                return source
            features.extend([source] * (source not in features))
            return len(self._signature.variables) + features.index(source)

        whole, parts, leaves = ActionTable.coarsest(self._signature), [], dict[Move, list[int]]()
        cuts = {
            at: (column(node.test.column), node.test.threshold)
            for at, node in enumerate(nodes)
            if isinstance(node, _Fork)
        }
        for at, node in enumerate(nodes):
            if isinstance(node, _Call):
                leaves.setdefault(node.move, []).append(at)
                rows = whole.taken(np.sort([*whole.label, node.label]), whole.start)
                row = node.label + 1
                rows.low[row], rows.depth[row], rows.q[row] = self._layout.skills[node.label].usual, 1, 1.0
                for slot, terms in self._aims(node).items():
                    rows.low[row, slot] = shift = sum(term.shift for term in terms)
                    if any(term.scale for term in terms):
                        rows.anchor[row, slot] = column(self._anchor(terms))
                    else:
                        rows.low[row, slot] = np.clip(shift, whole.low[node.label, slot], whole.high[node.label, slot])
                rows.high[row] = rows.low[row]
                parts.append(rows)
        spacat = SpaCat.coarsest(self._signature, "uniform", features)
        for at, (cut, threshold) in cuts.items():
            spacat.tree = spacat.tree.refined({at: spacat.tree.grid_split(at, [cut], [threshold])})
        start = np.concatenate([[0], np.cumsum((spacat.tree.n_children == 0) * (len(whole.q) + 1))])
        spacat.actions = ActionTable(start, *map(np.concatenate, list(zip(*parts, strict=True))[1:]))
        spacat.visits = (spacat.tree.n_children == 0).astype(np.int64)
        return spacat, leaves

    def _aims(self, call: _Call) -> dict[int, list[Term]]:
        """The terms whose sum each parameter is, of those that depend on where the call is made."""
        layout, skill = self._layout, self._layout.skills[call.label]
        if call.at is None:
            return {}
        aims = {slot: [term] for label, slot, term in call.at.matches if label == call.label}
        for axis, slot in enumerate(skill.slots):
            aims[slot] = [call.at.point[axis], Term(0, 0.0, skill.offset[axis])]
            aims[slot] += [_negated(layout.robot.point[axis])] if layout.robot and layout.by_steps else []
        return aims

    def _anchor(self, terms: list[Term]) -> int | Expression:
        """The sum of `terms`, without their shifts."""
        terms, names = [term._replace(shift=0.0) for term in terms if term.scale], self._signature.names
        if len(terms) == 1 and terms[0].scale == 1:
            return terms[0].variable
        text = " + ".join(f"{term.scale:.3g} * {names[term.variable]}" for term in terms)
        return Expression(text.replace("+ -", "- "), _linear(terms, 1.0))


def _best_test(answers: Bools, choices: Ints, n_first: int) -> int | None:
    """Of the first so many tests, the earliest that helps. Of the others, the one that helps most."""
    counts = np.eye(choices.max() + 1)[choices]
    above = answers.T @ counts
    purity = sum(
        (side**2).sum(axis=1) / np.maximum(side.sum(axis=1), 1) for side in (above, counts.sum(axis=0) - above)
    )
    gain = np.round(purity - (counts.sum(axis=0) ** 2).sum() / len(choices), 9)
    if gain.max() <= 0:
        return None
    return int(np.argmax(gain[:n_first] > 0) if gain[:n_first].any() else gain.argmax())


def _fork(test: _Test, below: _Fork | _Call, above: _Fork | _Call, known: _Known) -> _Fork | _Call:
    return (below, above)[known[test]] if test in known else _Fork(test, below, above)


def _test_of(level: Level) -> _Test:
    return _Test(level.variable, level.threshold)


def _program(column: int | Expression) -> Program:
    return variable(column) if isinstance(column, int) else column.program


def _negated(term: Term) -> Term:
    return Term(term.variable, -term.scale, -term.shift)


def _linear(terms: list[Term], factor: float) -> Program:
    """`factor` times the sum of `terms`."""
    parts = [
        variable(index)
        if scale * factor == 1
        else applied(programs.MULTIPLY, constant(scale * factor), variable(index))
        for index, scale, _ in terms
        if scale
    ]
    if (shift := factor * sum(term.shift for term in terms)) or not parts:
        parts.append(constant(shift))
    return applied(programs.ADD, *parts) if len(parts) > 1 else parts[0]
