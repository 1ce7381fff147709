"""Soccer but for its physics: the kick-off, what the player and the keeper do, and how an episode ends."""

import math

from pearl_sim.core.kernel import FAILED, RUNNING, SUCCEEDED, Pointer, clip, fused, random, three_noises
from pearl_sim.core.trigonometry import angle_of, direction, wrap

LENGTH, HALF_WIDTH = 20.0, 15.0
HALF_MOUTH, GOAL_DEPTH = 7.01, 2.44
PLAYER_RADIUS, BALL_RADIUS = 0.9, 0.4
PLAYER_DECAY, BALL_DECAY = 0.4, 0.94
KICK_TO = 0

# Places in the state: each body starts with x, y, vx, vy. The count of actions is hidden.
PLAYER, KEEPER, BALL, TOWARDS_BALL, PROJECTION, ACTIONS = 0, 5, 10, 14, 16, 17
X, Y, VX, VY, HEADING = range(5)
LOWEST_START, HIGHEST_START, HORIZON = range(3)  # places in the world

_PERSON_LOW, _PERSON_HIGH = (0.0, -HALF_WIDTH, -1.0, -1.0, -math.pi), (LENGTH, HALF_WIDTH, 1.0, 1.0, math.pi)
LOW = (*_PERSON_LOW, *_PERSON_LOW, 0.0, -HALF_WIDTH, -3.0, -3.0, -1.0, -1.0, -HALF_MOUTH)
HIGH = (*_PERSON_HIGH, *_PERSON_HIGH, LENGTH, HALF_WIDTH, 3.0, 3.0, 1.0, 1.0, 2 * HALF_MOUTH)

_KICK_REACH, _CATCH_REACH = 1.6, 2.0
_ROLL = 1.0 / (1.0 - BALL_DECAY)  # how far a ball of unit speed goes
_PERSON = (0.006, 0.1, 1.0)  # power rate, noise, limit
_BALL = (0.027, 0.05, 2.7)


@fused
def kick_off(world: Pointer, state: Pointer, rng: Pointer) -> None:
    for place in range(ACTIONS + 1):
        state[place] = 0.0
    y = world[LOWEST_START] + random(rng) * (world[HIGHEST_START] - world[LOWEST_START])
    heading, ahead = math.atan2(-y, LENGTH), _KICK_REACH - 1e-12
    state[PLAYER + Y], state[PLAYER + HEADING] = y, heading
    state[BALL + X], state[BALL + Y] = ahead * math.cos(heading), y + ahead * math.sin(heading)
    state[KEEPER + X], state[KEEPER + Y] = 14.5, state[BALL + Y] * 5.5 / (LENGTH - state[BALL + X])
    dx, dy, _ = between(state, KEEPER, BALL)
    state[KEEPER + HEADING] = math.atan2(dy, dx)
    observe(state)


@fused
def between(state: Pointer, body: int, other: int) -> tuple[float, float, float]:
    """The vector from one body to another, and its length."""
    dx, dy = state[other + X] - state[body + X], state[other + Y] - state[body + Y]
    return dx, dy, math.sqrt(dx * dx + dy * dy)


@fused
def closer_than(state: Pointer, body: int, other: int, reach: float) -> bool:
    dx, dy, _ = between(state, body, other)
    return dx * dx + dy * dy < reach * reach


@fused
def aim(label: int, first: float, second: float) -> tuple[float, float]:
    """The point that an action with these parameters kicks the ball towards."""
    if label == KICK_TO:
        return clip(first, 0.0, 2 * LENGTH), second
    high = HALF_MOUTH * (label - 1)
    return LENGTH + BALL_RADIUS, clip(first, high - HALF_MOUTH, high)


@fused
def _speed(state: Pointer, body: int) -> float:
    return math.sqrt(state[body + VX] ** 2 + state[body + VY] ** 2)


@fused
def _push(state: Pointer, rng: Pointer, body: int, power: float, angle: float) -> None:
    rate, noise, limit = _BALL if body == BALL else _PERSON
    turn, noise_x, noise_y = three_noises(rng)
    cosine, sine = direction(angle * (1.0 + noise * turn))
    wobble = noise * _speed(state, body)
    ax = power * rate * cosine + wobble * noise_x
    ay = power * rate * sine + wobble * noise_y
    vx, vy = state[body + VX] + ax, state[body + VY] + ay
    if ax * ax + ay * ay + vx * vx + vy * vy > limit * limit:  # rare, and a branch is cheaper than four clips
        vx = clip(state[body + VX] + clip(ax, -limit, limit), -limit, limit)
        vy = clip(state[body + VY] + clip(ay, -limit, limit), -limit, limit)
    state[body + VX], state[body + VY] = vx, vy


@fused
def play_player(state: Pointer, rng: Pointer, aim_x: float, aim_y: float) -> None:
    """Kick the ball if it is in reach; else turn to it; else run."""
    dx, dy, distance = between(state, PLAYER, BALL)
    error = wrap(angle_of(dx, dy) - state[PLAYER + HEADING])
    if distance <= _KICK_REACH:
        wx = (1.0 - BALL_DECAY) * (aim_x - state[PLAYER + X]) - state[BALL + VX]
        wy = (1.0 - BALL_DECAY) * (aim_y - state[PLAYER + Y]) - state[BALL + VY]
        strongest = 100.0 * (1.0 - 0.25 * abs(error) / math.pi - 0.25 * distance / _KICK_REACH)
        _push(state, rng, BALL, min(strongest, math.sqrt(wx * wx + wy * wy) / _BALL[0]), angle_of(wx, wy))
    elif abs(error) >= math.pi / 8:
        state[PLAYER + HEADING] += error / (1.0 + 5.0 * _speed(state, PLAYER))
    else:
        _push(state, rng, PLAYER, 10.0, state[PLAYER + HEADING])


@fused
def play_keeper(state: Pointer, rng: Pointer) -> None:
    """Dash for the line of a threatening shot; else jog to where the ball will stop."""
    x, y, vx, vy = state[BALL + X], state[BALL + Y], state[BALL + VX], state[BALL + VY]
    to_x, to_y, power = x + vx * _ROLL, y + vy * _ROLL, 8.0
    if to_x > LENGTH and vx != 0.0 and vy != 0.0 and abs(y + (LENGTH - x) * vy / vx) <= HALF_MOUTH + _CATCH_REACH:
        along = ((state[KEEPER + X] - x) * vx + (state[KEEPER + Y] - y) * vy) / (vx * vx + vy * vy)
        to_x, to_y, power = x + along * vx, y + along * vy, 20.0
    state[KEEPER + HEADING] = angle_of(to_x - state[KEEPER + X], to_y - state[KEEPER + Y])
    _push(state, rng, KEEPER, power, state[KEEPER + HEADING])


@fused
def slow_down(state: Pointer) -> None:
    for part in (VX, VY):
        state[PLAYER + part] *= PLAYER_DECAY
        state[KEEPER + part] *= PLAYER_DECAY
        state[BALL + part] *= BALL_DECAY


@fused
def miss_distance(state: Pointer) -> float:
    """How far the ball is from the goal mouth. Past the line and below the mouth, the benchmark overstates it."""
    x, y = state[BALL + X], state[BALL + Y]
    if x >= LENGTH and y < -HALF_MOUTH:
        return float(HALF_MOUTH - y)
    return math.sqrt(max(LENGTH - x, 0.0) ** 2 + max(abs(y) - HALF_MOUTH, 0.0) ** 2)


@fused
def judge(state: Pointer, label: int, reward: Pointer) -> int:
    """The action's status if it ends with this tick, or 0."""
    x, y = state[BALL + X], state[BALL + Y]
    if LENGTH <= x <= LENGTH + GOAL_DEPTH and abs(y) <= HALF_MOUTH:
        reward[0] = 200.0
        return SUCCEEDED
    if closer_than(state, KEEPER, BALL, _CATCH_REACH) or not (0.0 <= x <= LENGTH and abs(y) <= HALF_WIDTH):
        reward[0] = -miss_distance(state)
        return FAILED
    if label == KICK_TO and between(state, PLAYER, BALL)[2] <= _KICK_REACH and _speed(state, BALL) <= 0.1:
        reward[0] = 0.0
        return RUNNING
    return 0


@fused
def out_of_time(world: Pointer, state: Pointer, reward: Pointer) -> bool:
    """Count an action. The horizon's last one is not played, and costs as much as a miss."""
    state[ACTIONS] += 1.0
    if state[ACTIONS] < world[HORIZON]:
        return False
    reward[0] = -miss_distance(state)
    return True


@fused
def observe(state: Pointer) -> None:
    """Clip the bodies to their bounds, and work out the variables that follow from them."""
    for place in range(TOWARDS_BALL):
        state[place] = clip(state[place], LOW[place], HIGH[place])
    dx, dy, distance = between(state, KEEPER, BALL)
    state[TOWARDS_BALL], state[TOWARDS_BALL + 1] = dx / max(distance, 1e-300), dy / max(distance, 1e-300)
    if dx == 0.0:
        state[PROJECTION] = -HALF_MOUTH if dy > 0.0 else HALF_MOUTH
    else:
        crossing = state[BALL + Y] + (LENGTH - state[BALL + X]) * dy / dx
        state[PROJECTION] = clip(crossing, LOW[PROJECTION], HIGH[PROJECTION])
