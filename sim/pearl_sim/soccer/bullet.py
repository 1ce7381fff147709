"""Soccer with Bullet for its motion and contacts."""

import math

from pearl_sim.core import keywords
from pearl_sim.core.base import Physics, Vector
from pearl_sim.core.bullet import BulletEnv, Scene
from pearl_sim.core.canvas import AGENT, GOAL, WALL
from pearl_sim.core.kernel import RUNNING, Pointer, clip, compiled, inlined
from pearl_sim.soccer import rules
from pearl_sim.soccer.analytic import KEEPER_COLOUR, PITCH_COLOUR, Soccer
from pearl_sim.soccer.rules import BALL, HALF_MOUTH, HALF_WIDTH, KEEPER, LENGTH, PLAYER, VX, VY, X, Y

_PERSON_MASS, _BALL_MASS, _RESTITUTION = 60.0, 0.43, 0.8
_LONGEST_SUBSTEP = 0.25  # metres by which two bodies may close in; the least that meet are 1.3 apart
_WATCHED_TICK = 1 / 120  # seconds


class SoccerBullet(BulletEnv, Soccer):
    """Soccer, with PyBullet moving the bodies.

    They are frictionless spheres with a restitution of 0.64, of 60 kg for a person and 0.43 kg for the ball. So the
    ball rebounds from a person, who hardly moves. Runs, kicks and the decay of speeds are applied between Bullet's
    steps, in which bodies close in by at most about 0.25. Unlike in `Soccer`, kick_to aims at (x, y). With a window, it
    runs at most 120 ticks a second.

    `Soccer` describes the spaces, the rewards and the other arguments.

    Args:
        gui: Open PyBullet's window. This needs a display, and a process can have only one.
    """

    def __init__(
        self, start: str | float = "random", horizon: int = 100, render_mode: str | None = None, gui: bool = False
    ) -> None:
        self.gui = keywords.flag("gui", gui)
        super().__init__(start, horizon, render_mode)

    def _physics(self) -> Physics:
        self.scene = Scene(self.gui)
        return _Pitch(self.scene, self._world, self._state, self._rng, self._parameters, self._reward)


class _Pitch:
    """A tick is a second. The rules set the bodies' velocities, and Bullet moves them."""

    def __init__(
        self, scene: Scene, world: Vector, state: Vector, rng: Pointer, parameters: Vector, reward: Vector
    ) -> None:
        self._scene, self._world, self._state, self._rng = scene, world, state, rng
        self._parameters, self._reward = parameters, reward
        self._discs = (
            (PLAYER, scene.add_disc(rules.PLAYER_RADIUS, _PERSON_MASS, _RESTITUTION, AGENT)),
            (KEEPER, scene.add_disc(rules.PLAYER_RADIUS, _PERSON_MASS, _RESTITUTION, KEEPER_COLOUR)),
            (BALL, scene.add_disc(rules.BALL_RADIUS, _BALL_MASS, _RESTITUTION, WALL)),
        )
        depth = rules.PLAYER_RADIUS
        scene.show_floor(-2, -HALF_WIDTH - 2, LENGTH + 4, HALF_WIDTH + 2, depth)
        scene.show_patch(0, -HALF_WIDTH, LENGTH, HALF_WIDTH, depth, PITCH_COLOUR)
        scene.show_patch(LENGTH, -HALF_MOUTH, LENGTH + rules.GOAL_DEPTH, HALF_MOUTH, depth, GOAL)

    def reset(self) -> None:
        self._scene.forget_contacts()
        _kick_off(self._world, self._state, self._rng)
        self._place()

    def step(self, label: int) -> int:
        self._scene.require_open()
        if _out_of_time(self._world, self._state, self._reward):
            return RUNNING
        self._place()  # the last action may have left a body beyond its bounds
        status = 0
        while status == 0:
            self._tick(_play(self._state, self._rng, label, self._parameters))
            status = _judge(self._state, label, self._reward)
        return status

    def _place(self) -> None:
        for body, disc in self._discs:
            self._scene.place(disc, self._state[body + X], self._state[body + Y])

    def _tick(self, substeps: int) -> None:
        scene = self._scene
        state: Pointer = self._state.data  # quicker to index than the array
        for body, disc in self._discs:
            scene.throw(disc, state[body + VX], state[body + VY])
        for _ in range(substeps):
            scene.advance(1 / substeps)
        for body, disc in self._discs:
            state[body + X], state[body + Y] = scene.position(disc)
            if substeps > 1:  # else nothing was in reach to change it
                state[body + VX], state[body + VY] = scene.velocity(disc)
        scene.linger(_WATCHED_TICK)


_kick_off, _out_of_time = compiled(rules.kick_off.py_func), compiled(rules.out_of_time.py_func)


@inlined
def _substeps(state: Vector, body: int, other: int, reach: float) -> int:
    """One if two bodies cannot meet in this tick; else enough for neither to pass through the other."""
    speed = math.hypot(state[other + VX] - state[body + VX], state[other + VY] - state[body + VY])
    return 2 + int(speed / _LONGEST_SUBSTEP) if rules.closer_than(state, body, other, reach + speed + 0.01) else 1


@compiled
def _play(state: Vector, rng: Pointer, label: int, parameters: Vector) -> int:
    """Let the player and the keeper act. Returns into how many steps Bullet must cut the tick."""
    aim_x, aim_y = rules.aim(label, parameters[0], clip(parameters[1], -HALF_WIDTH, HALF_WIDTH))
    rules.play_player(state, rng, aim_x, aim_y)
    rules.play_keeper(state, rng)
    return max(
        _substeps(state, PLAYER, KEEPER, 2 * rules.PLAYER_RADIUS),
        _substeps(state, PLAYER, BALL, rules.PLAYER_RADIUS + rules.BALL_RADIUS),
        _substeps(state, KEEPER, BALL, rules.PLAYER_RADIUS + rules.BALL_RADIUS),
    )


@compiled
def _judge(state: Vector, label: int, reward: Vector) -> int:
    rules.slow_down(state)
    status: int = rules.judge(state, label, reward)
    if status != 0:
        rules.observe(state)
    return status
