"""The tabletop without physics: a skill moves a cube at once."""

import numpy as np
from numpy.typing import NDArray

from pearl_sim.arm.table import CARRY_HEIGHT, CUBE, PUSH_LENGTH, TABLE_HIGH, TABLE_LOW, TableEnv
from pearl_sim.core.base import Vector
from pearl_sim.core.canvas import WALL, Canvas


class Tabletop(TableEnv):
    """Stack or tidy cubes with an arm's pick, place and push skills.

    There is no physics: a skill moves a cube at once, and cubes on the table may overlap. `TableEnv`, in table.py,
    describes the spaces, the tasks and the arguments.
    """

    _above: dict[int, int]  # the cube that lies on each covered one

    def draw(self) -> NDArray[np.uint8]:
        """The table from above, as the arm sees it. Higher cubes are drawn smaller, so that a stack shows them all."""
        canvas = Canvas(0.72, 0.52, origin=(-0.36, -0.76))
        table, tray, *cubes = self.blocks()
        for block in (table, tray):
            (x, y, _), (depth, width, _) = block.centre, block.size
            canvas.rectangle(-y - width / 2, -x - depth / 2, -y + width / 2, -x + depth / 2, block.colour)
        for cube in np.argsort(self.positions[:, 2]).tolist():
            x, y, z = self.positions[cube]
            if cube == self.held:
                canvas.rectangle(-y - 0.75 * CUBE, -x - CUBE / 4, -y + 0.75 * CUBE, -x + CUBE / 4, WALL)
            level = 0 if cube == self.held else round(z / CUBE - 0.5)
            canvas.square((-y, -x), CUBE / 2 * 0.7**level, cubes[cube].colour)
        return canvas.pixels()

    def _lay_out(self) -> None:
        self._above = {}

    def _pick(self, point: Vector, fumble: bool) -> None:
        if not fumble and (cube := self._top_at(point)) is not None:
            self.held = cube
            self.positions[cube, 2] = CARRY_HEIGHT
            self._above = {lower: upper for lower, upper in self._above.items() if upper != cube}

    def _place(self, point: Vector) -> None:
        assert self.held is not None
        support = self._top_at(point)
        self.positions[self.held] = *point, CUBE / 2 if support is None else self.positions[support, 2] + CUBE
        if support is not None:
            self._above[support] = self.held
        self.held = None

    def _push(self, point: Vector, direction: Vector) -> None:
        if not (near := self._cubes_at(point)):
            return
        stack = [near[0]]
        below = {upper: lower for lower, upper in self._above.items()}
        while stack[0] in below:
            stack.insert(0, below[stack[0]])
        while stack[-1] in self._above:
            stack.append(self._above[stack[-1]])
        spots = self.positions[stack, :2]
        room = TABLE_LOW - spots.min(axis=0), TABLE_HIGH - spots.max(axis=0)
        self.positions[stack, :2] += np.clip(PUSH_LENGTH * direction, *room)

    def _is_on(self, upper: int, lower: int) -> bool:
        return self._above.get(lower) == upper

    def _top_at(self, point: Vector) -> int | None:
        return next((cube for cube in reversed(self._cubes_at(point)) if cube not in self._above), None)
