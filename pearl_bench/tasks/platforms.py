"""Platform (Masson et al., 2016), written from the rules of gym-platform."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from pearl_ros.abstraction.arrays import Floats

TICK, TICKS_PER_RUN, GRAVITY, DRAG = 0.05, 20, 9.8, 0.99
BODY_WIDTH, BODY_HEIGHT, ENEMY_SPEED = 20.0, 30.0, 30.0
# The fastest on the ground and in the air, and the most that one push adds.
RUNNING_SPEED, FLYING_SPEED, MAX_PUSH = 70.0, 100.0, 30.0
SPEED_NOISE, JUMP_NOISE = 0.025, 1.0
# The upward speed of a hop and of a leap.
TAKE_OFF = {1: 35.0, 2: 25.0}


class Platform(gym.Env[Any, Any]):
    """Run, hop over an enemy on each of two platforms, and leap the gaps. A step pays its share of the whole way.

    Args:
        widths: Of the three platforms.
        gaps: Between them.
    """

    variable_names = ("x", "speed", "enemy_x", "enemy_speed", "width", "next_width", "gap", "start", "rise", "ticks")
    action_names = ("run", "hop", "leap")

    def __init__(self, widths: tuple[float, ...] = (250, 275, 50), gaps: tuple[float, ...] = (225, 235)) -> None:
        self._widths, self._gaps = [*widths, 0.0], [*gaps, 0.0]
        self._starts = [0.0, widths[0] + gaps[0], widths[0] + gaps[0] + widths[1] + gaps[1]]
        self._length = self._starts[2] + widths[2]
        self.observation_space = spaces.Box(0, np.array([1.0] * 9 + [200.0]), dtype=np.float64)
        self.action_space = spaces.OneOf([spaces.Box(0, most, (1,), np.float64) for most in (30, 720, 430)])
        self._x = self._height = self._speed = self._climb = 0.0
        self._enemies, self._enemy_speeds = [0.0, 0.0], [0.0, 0.0]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._x = self._height = self._speed = self._climb = 0.0
        self._enemies, self._enemy_speeds = [self._beat(index)[1] for index in (0, 1)], [-ENEMY_SPEED] * 2
        return self._observation(0), {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        label, amount, before, ticks, over = int(action[0]), float(action[1][0]), self._x, 0, False
        while not over and (ticks < TICKS_PER_RUN if label == 0 else not (ticks and self._stands())):
            self._tick(label, amount)
            caught = self._height < BODY_HEIGHT and any(abs(self._x - enemy) < BODY_WIDTH for enemy in self._enemies)
            ticks, over = ticks + 1, caught or self._height < 0 or self._x >= self._length
        info = {"is_success": self._x >= self._length}
        return self._observation(ticks), (self._x - before) / self._length, over, False, info

    def _tick(self, label: int, amount: float) -> None:
        if not self._stands():
            self._push(0.0, -GRAVITY * TICK)
        elif label == 0:
            self._push(amount, 0.0)
        else:
            shortfall = np.abs(self.np_random.normal(0, JUMP_NOISE, 2))
            flight = 2 * TAKE_OFF[label] / GRAVITY + 1
            self._push(amount / flight - self._speed - shortfall[0], TAKE_OFF[label] - shortfall[1])
        if self._stands():
            self._speed = min(self._speed, RUNNING_SPEED)
        self._move_enemy(self._near_enemy())
        self._x, self._height = min(self._x + self._speed * TICK, self._length), self._height + self._climb * TICK
        self._speed *= DRAG
        for start, width in zip(self._starts, self._widths, strict=False):
            if self._height < 0 and start - BODY_WIDTH < self._x < start + width:
                self._land(start, width)

    def _land(self, start: float, width: float) -> None:
        """A body that overlaps a platform leaves it by the shorter way: up, or off its end."""
        off = start - BODY_WIDTH if self._x < start else start + width
        if start <= self._x <= start + width - BODY_WIDTH or abs(off - self._x) >= -self._height:
            self._height = self._climb = 0.0
        else:
            self._x = off
        self._speed = 0.0

    def _push(self, forward: float, upward: float) -> None:
        gained = min(max(forward, -MAX_PUSH), MAX_PUSH) - abs(self.np_random.normal(0, SPEED_NOISE))
        self._speed, self._climb = min(max(self._speed + gained, 0.0), FLYING_SPEED), self._climb + upward

    def _move_enemy(self, index: int) -> None:
        (left, right), x, speed = self._beat(index), self._enemies[index], self._enemy_speeds[index]
        speed = (speed if left < x < right else -speed) + self.np_random.normal(0, SPEED_NOISE)
        self._enemy_speeds[index] = speed = min(max(speed, -ENEMY_SPEED), ENEMY_SPEED)
        self._enemies[index] = min(max(x + speed * TICK, left), right)

    def _beat(self, index: int) -> tuple[float, float]:
        return self._starts[index], self._starts[index] + self._widths[index] - BODY_WIDTH

    def _near_enemy(self) -> int:
        return int(self._x > self._starts[1])

    def _stands(self) -> bool:
        spans = zip(self._starts, self._widths, strict=False)
        return self._height == 0 and any(-BODY_WIDTH <= self._x - start <= width for start, width in spans)

    def _observation(self, ticks: int) -> Floats:
        enemy, at = self._near_enemy(), sum(self._x >= start for start in self._starts[1:])
        return np.array(
            [
                (self._x + BODY_WIDTH) / (self._length + BODY_WIDTH),
                self._speed / FLYING_SPEED,
                self._enemies[enemy] / self._length,
                (self._enemy_speeds[enemy] + ENEMY_SPEED) / (2 * ENEMY_SPEED),
                *(width / max(self._widths) for width in self._widths[at : at + 2]),
                self._gaps[at] / max(self._gaps),
                self._starts[at] / self._length,
                0.0,
                ticks,
            ]
        )
