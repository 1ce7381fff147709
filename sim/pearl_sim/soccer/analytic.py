"""The soccer goal domain of the PEARL paper."""

import math

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pearl_sim.backdrop import Backdrop
from pearl_sim.core import keywords
from pearl_sim.core.base import KernelEnv, Vector, box
from pearl_sim.core.canvas import AGENT, FLOOR, GOAL, WALL, Canvas
from pearl_sim.core.kernel import RUNNING, Pointer, clip, inlined, reset_kernel, step_kernel
from pearl_sim.soccer import rules
from pearl_sim.soccer.rules import BALL, HALF_MOUTH, HALF_WIDTH, HEADING, KEEPER, LENGTH, PLAYER, VX, VY, X, Y

KEEPER_COLOUR, PITCH_COLOUR = "#d0551f", "#e1ecd9"
_LEFT, _RIGHT, _TOP, _BOTTOM = -1.0, 23.0, -16.0, 16.0  # of the picture


@reset_kernel
def _reset(world: Pointer, state: Pointer, rng: Pointer) -> None:
    rules.kick_off(world, state, rng)


@inlined
def _move(state: Pointer, body: int) -> None:
    state[body + X] += state[body + VX]
    state[body + Y] += state[body + VY]


@inlined
def _collide(state: Pointer, body: int, other: int, reach: float) -> None:
    if rules.closer_than(state, body, other, reach):
        dx, dy, distance = rules.between(state, body, other)
        share = (reach - distance) / 2.0 / max(distance, 1e-300)
        for one, away in ((body, -share), (other, share)):
            state[one + X] += away * dx
            state[one + Y] += away * dy
            state[one + VX], state[one + VY] = -state[one + VX], -state[one + VY]


@step_kernel
def _step(world: Pointer, state: Pointer, rng: Pointer, label: int, parameters: Pointer, reward: Pointer) -> int:
    if rules.out_of_time(world, state, reward):
        return RUNNING
    # The benchmark ignores kick_to's second parameter and uses the first twice.
    aim_x, aim_y = rules.aim(label, parameters[0], clip(parameters[0], 0.0, 2 * LENGTH))
    status = 0
    while status == 0:
        rules.play_player(state, rng, aim_x, aim_y)
        rules.play_keeper(state, rng)
        _move(state, PLAYER)
        _move(state, KEEPER)
        _move(state, BALL)
        rules.slow_down(state)
        _collide(state, PLAYER, KEEPER, 2 * rules.PLAYER_RADIUS)
        _collide(state, PLAYER, BALL, rules.PLAYER_RADIUS + rules.BALL_RADIUS)
        _collide(state, KEEPER, BALL, rules.PLAYER_RADIUS + rules.BALL_RADIUS)
        status = rules.judge(state, label, reward)
    rules.observe(state)
    return status


class Soccer(KernelEnv):
    """Score a goal past a keeper.

    The pitch has x in [0, 20] and y in [-15, 15]. The goal mouth is at x = 20, with |y| <= 7.01.

    Observation: x, y, vx, vy and heading of the player_ and of the keeper_; x, y, vx and vy of the ball_; the unit
    vector keeper_to_ball_x, _y; keeper_projection, the y at which the line through ball and keeper meets x = 20,
    clipped to [-7.01, 14.02].

    Actions: 0 kick_to, with x in [0, 40] and y in [-15, 15]; 1 shoot_left, with y in [-7.01, 0]; 2 shoot_right, with y
    in [0, 7.01]. An action lasts many ticks, in which the player runs after the ball and kicks it, with noise, while
    the keeper intercepts. A shot lasts until the episode ends, and kick_to until the player has the ball again, nearly
    at rest.

    Rewards: 200 for a goal, minus the ball's distance from the goal mouth for any other ending, and otherwise 0.

    Episode end: a goal, the ball within 2 of the keeper, or the ball off the pitch.

    Two faults of the original benchmark are kept. kick_to ignores y and aims at (x, x). A ball that crosses x = 20 with
    y below -7.01 costs 14.02 too much.

    Args:
        start: "random", or the y at which the player starts.
        horizon: The number of the action that ends the episode. That action is not played.
        render_mode: `rgb_array`, or None.
    """

    kernels = (_reset, _step)
    variable_names = (
        *(f"{person}_{name}" for person in ("player", "keeper") for name in ("x", "y", "vx", "vy", "heading")),
        *("ball_x", "ball_y", "ball_vx", "ball_vy", "keeper_to_ball_x", "keeper_to_ball_y", "keeper_projection"),
    )
    action_names = ("kick_to", "shoot_left", "shoot_right")
    parameter_names = (("x", "y"), ("y",), ("y",))

    def __init__(self, start: str | float = "random", horizon: int = 100, render_mode: str | None = None) -> None:
        low, high = np.array(rules.LOW), np.array(rules.HIGH)
        low[BALL + X], low[BALL + Y], high[BALL + Y] = LENGTH, -HALF_MOUTH, HALF_MOUTH
        self.goal = box(low, high)
        kick = box([0, -HALF_WIDTH], [2 * LENGTH, HALF_WIDTH])
        actions = spaces.OneOf([kick, box(-HALF_MOUTH, 0), box(0, HALF_MOUTH)])
        world = [*_start_range(start), keywords.integer("horizon", horizon, 1, keywords.MAX_HORIZON)]
        super().__init__(box(rules.LOW, rules.HIGH), actions, world, horizon, render_mode, hidden_variables=1)

    def backdrop(self, observation: Vector | None = None) -> Backdrop:
        return Backdrop(_pitch().pixels(), BALL + X, BALL + Y, (_LEFT, _RIGHT, _BOTTOM, _TOP))

    def draw(self, state: Vector) -> NDArray[np.uint8]:
        canvas = _pitch()
        for person, colour in ((PLAYER, AGENT), (KEEPER, KEEPER_COLOUR)):
            x, y, heading = state[[person + X, person + Y, person + HEADING]]
            canvas.disc((x, y), rules.PLAYER_RADIUS, colour)
            canvas.line([x, y, x + 0.8 * math.cos(heading), y + 0.8 * math.sin(heading)], 0.2, FLOOR)
        canvas.disc((state[BALL + X], state[BALL + Y]), rules.BALL_RADIUS, WALL)
        return canvas.pixels()


def _start_range(start: object) -> tuple[float, float]:
    if isinstance(start, str) and start == "random":
        return -HALF_WIDTH, HALF_WIDTH
    try:
        y = keywords.between("start", start, -HALF_WIDTH, HALF_WIDTH)
    except ValueError:
        raise ValueError(f"start: expected 'random', or the player's y from -15 to 15, not {start!r}") from None
    return y, y


def _pitch() -> Canvas:
    canvas = Canvas(_RIGHT - _LEFT, _BOTTOM - _TOP, origin=(_LEFT, _TOP))
    canvas.rectangle(0, -HALF_WIDTH, LENGTH, HALF_WIDTH, PITCH_COLOUR)
    canvas.rectangle(LENGTH, -HALF_MOUTH, LENGTH + rules.GOAL_DEPTH, HALF_MOUTH, GOAL)
    canvas.line([0, -HALF_WIDTH, LENGTH, -HALF_WIDTH, LENGTH, HALF_WIDTH, 0, HALF_WIDTH, 0, -HALF_WIDTH], 0.1, WALL)
    return canvas
