"""Facts and calls as a SPA-CAT's features and anchors, named after the variables that they are made of."""

from __future__ import annotations

from pearl_ros.abstraction import programs
from pearl_ros.abstraction.expressions import Expression, applied, constant, length, split_name, variable
from pearl_ros.learning.relational.geometry.axes import ABSENT
from pearl_ros.learning.relational.scene import Scene

# A sum of variables, as each one's factor, and a constant.
Linear = tuple[dict[int, float], float]


class Columns:
    """Hands out the columns of a tree over `scene`, and collects the `features` that they need."""

    def __init__(self, scene: Scene) -> None:
        self.features: list[Expression] = []
        self._scene, self._names = scene, scene.history.signature.names

    def of_fact(self, fact: int, level: int) -> tuple[int, float]:
        """The column and the threshold from which `fact` is at least `level`."""
        scene, facts = self._scene, self._scene.facts
        if fact >= facts.n_relations:
            gauge = fact - facts.n_relations
            return int(facts.gauges[gauge]), float(facts.thresholds[gauge, level - 1])
        if fact >= len(facts.pairs):
            axis, *ends = facts.alignments[fact - len(facts.pairs)].tolist()
            size = scene.unit[axis] / scene.frame.main_scale[axis]
            first, second = ([self._coordinate(axis, end, 0.0, size)] for end in ends)
            return self._distance(first, second), 2 * facts.radius * size
        return self._distance(*map(self._position, facts.pairs[fact])), facts.radius * scene.unit[
            0
        ] / scene.frame.main_scale[0]

    def of_anchor(self, axis: int, index: int) -> tuple[int, float]:
        """The column that aims along `axis` at variable `index`, and what is still to be added to it."""
        frame, origin = self._scene.frame, int(self._scene.frame.origin[axis])
        factors = {} if index == ABSENT else {index: float(frame.scale[axis, index])}
        factors |= {} if origin == ABSENT else {origin: -float(frame.scale[axis, origin])}
        shift = 0.0 if index == ABSENT else float(frame.shift[axis, index])
        if list(factors.values()) in ([], [1.0]):
            return index, shift
        return self._column(self._expression((factors, 0.0))), shift

    def of_cue(self, axis: int, cue: int, place: int) -> tuple[int, float]:
        """The same for a cue of a call at `place`."""
        scene = self._scene
        if cue < scene.manners.n_variables:
            return self.of_anchor(axis, cue)
        sign, factor, middle = scene.manners.turn(axis)
        ends = [
            [self._expression(each) for each in self._position(each)]
            for each in (cue - scene.manners.n_variables, place)
        ]
        ways = [
            applied(programs.SUBTRACT, to.program, start.program) for to, start in zip(*ends[:: int(sign)], strict=True)
        ]
        bearing = applied(programs.MULTIPLY, constant(factor), applied(programs.ATAN2, ways[1], ways[0]))
        text = f"bearing({self._point(ends[1])}, {self._point(ends[0])})"
        return self._column(Expression(text, applied(programs.ADD, bearing, constant(middle)))), 0.0

    def _position(self, place: int) -> list[Linear]:
        """A place's coordinates, in the unit of the sensors."""
        scene = self._scene
        size, variables = scene.unit[0] / scene.frame.main_scale[0], scene.places.variables[place].tolist()
        return [
            self._coordinate(axis, index, scene.places.offset[place, axis], size)
            for axis, index in enumerate(variables)
        ]

    def _coordinate(self, axis: int, index: int, offset: float, size: float) -> Linear:
        """A place's coordinate, less the shift that all variables on the axis share, in a workspace of `size`."""
        frame, factor = self._scene.frame, size / self._scene.unit[axis]
        shared = frame.shift[axis, frame.weight[axis].argmax()]
        if index == ABSENT:
            return {}, float(factor * (offset - shared))
        return {index: round(float(factor * frame.scale[axis, index]), 12)}, float(
            factor * (frame.shift[axis, index] - shared + offset)
        )

    def _distance(self, first: list[Linear], second: list[Linear]) -> int:
        ours, theirs = ([self._expression(each) for each in point] for point in (first, second))
        gaps = [applied(programs.SUBTRACT, a.program, b.program) for a, b in zip(ours, theirs, strict=True)]
        return self._column(Expression(f"distance({self._point(ours)}, {self._point(theirs)})", length(gaps)))

    def _point(self, coordinates: list[Expression]) -> str:
        """`red`, or `red.xy` if red has a z too; failing that, the coordinates one by one."""
        texts = [each.text for each in coordinates]
        things, axes = zip(*map(split_name, texts), strict=True)
        if set(texts) <= set(self._names) and len(set(things)) == 1 and "".join(axes) in ("xy", "xyz", "01", "012"):
            has_more = len(axes) == 2 and any(
                split_name(name) in ((things[0], "z"), (things[0], "2")) for name in self._names
            )
            return f"{things[0]}.{''.join(axes)}" if has_more else things[0]
        return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"

    def _expression(self, linear: Linear) -> Expression:
        factors, number = linear
        terms = [
            variable(index) if factor == 1 else applied(programs.MULTIPLY, constant(factor), variable(index))
            for index, factor in factors.items()
        ]
        texts = [
            self._names[index] if factor == 1 else f"{factor:.3g} * {self._names[index]}"
            for index, factor in factors.items()
        ]
        if len(factors) == 2 and sum(factors.values()) == 0:
            first, second = (self._names[index] for index in factors)
            texts = [f"{next(iter(factors.values())):.3g} * ({first} - {second})"]
        if number or not terms:
            terms, texts = [*terms, constant(number)], [*texts, f"{number:.3g}"]
        return Expression(
            " + ".join(texts).replace("+ -", "- "), applied(programs.ADD, *terms) if len(terms) > 1 else terms[0]
        )

    def _column(self, feature: Expression) -> int:
        if feature not in self.features:
            self.features.append(feature)
        return len(self._names) + self.features.index(feature)
