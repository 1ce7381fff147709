"""Pinball with Bullet for its motion and contacts."""

import math
from collections.abc import Sequence

from pearl_sim.core import keywords
from pearl_sim.core.base import Physics, Vector
from pearl_sim.core.bullet import BulletEnv, Scene
from pearl_sim.core.canvas import AGENT, GOAL
from pearl_sim.core.kernel import RUNNING, SUCCEEDED
from pearl_sim.core.map_files import SHIPPED_MAPS, MapPath
from pearl_sim.polygon.pinball import DRAG, GOAL_REWARD, MAX_VELOCITY, Pinball, impulse, on_the_table

# A wall is passed only by a centre that gets beyond it, which takes a whole radius from first touch.
_LONGEST_SUBSTEP = 0.25  # in ball radii
_WATCHED_STEP = 1 / 60  # seconds


class PinballBullet(BulletEnv, Pinball):
    """Pinball, with PyBullet moving the ball.

    A frictionless, elastic sphere rebounds from one concave mesh of the map's edges, so it glances off a corner.
    Thrust, drag and the speed limit are applied between Bullet's steps. Those steps shorten with speed, to about a
    quarter of the ball's radius, so the ball cannot pass through a wall. With a window, it runs at most 60 steps a
    second.

    `Pinball` describes the spaces, the rewards and the other arguments.

    Args:
        gui: Open PyBullet's window. This needs a display, and a process can have only one.
    """

    def __init__(
        self,
        map: MapPath = SHIPPED_MAPS / "pinball.cfg",
        start: Sequence[float] | None = None,
        target: Sequence[float] | None = None,
        target_radius: float | None = None,
        ball_radius: float | None = None,
        horizon: int = 600,
        render_mode: str | None = None,
        gui: bool = False,
    ) -> None:
        self.gui = keywords.flag("gui", gui)
        super().__init__(map, start, target, target_radius, ball_radius, horizon, render_mode)

    def _physics(self) -> Physics:
        self.scene = Scene(self.gui)
        return _Table(self, self._state, self._parameters, self._reward)


class _Table:
    """The ball's radius is a metre and a step is a second, so observed velocities are Bullet's own."""

    def __init__(self, task: PinballBullet, state: Vector, parameters: Vector, reward: Vector) -> None:
        self._state, self._parameters, self._reward = state, parameters, reward
        self._scene, self._start, self._side = task.scene, task.start, 1 / task.ball_radius
        self._hole = task.target[0] * self._side, task.target[1] * self._side
        self._hole_radius = task.target_radius * self._side
        self._scene.add_walls(task.map.edges() * self._side, height=1.0)
        self._ball = self._scene.add_disc(radius=1.0, mass=1.0, restitution=1.0, colour=AGENT)
        self._scene.show_floor(0, 0, self._side, self._side, depth=1.0)
        self._scene.show_spot(*self._hole, self._hole_radius, depth=1.0, colour=GOAL)

    def reset(self) -> None:
        self._scene.forget_contacts()
        self._state[:] = *self._start, 0.0, 0.0
        self._scene.place(self._ball, self._start[0] * self._side, self._start[1] * self._side)

    def step(self, label: int) -> int:
        scene, ball, side = self._scene, self._ball, self._side
        scene.require_open()
        x, y, vx, vy = self._state.tolist()
        dvx, dvy, reward = impulse.py_func(label, self._parameters.item())
        x, y, vx, vy = x * side, y * side, vx + dvx, vy + dvy
        scene.place(ball, x, y)
        scene.throw(ball, vx, vy)
        sunk = self._roll((x, y), math.hypot(vx, vy))
        self._state[:2] = [on_the_table.py_func(coordinate / side) for coordinate in scene.position(ball)]
        self._state[2:] = [min(max(DRAG * part, -MAX_VELOCITY), MAX_VELOCITY) for part in scene.velocity(ball)]
        self._reward[0] = GOAL_REWARD if sunk else reward
        scene.linger(_WATCHED_STEP)
        return SUCCEEDED if sunk else RUNNING

    def _roll(self, position: tuple[float, float], speed: float) -> bool:
        """Let a second pass, or less if the ball drops into the hole. Returns whether it did."""
        substeps = max(1, math.ceil(speed / _LONGEST_SUBSTEP))
        near_hole = math.dist(position, self._hole) < self._hole_radius + 2 * speed + 1
        for _ in range(substeps):
            self._scene.advance(1 / substeps)
            if near_hole and math.dist(self._scene.position(self._ball), self._hole) < self._hole_radius:
                return True
        return False
