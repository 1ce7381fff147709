"""Catch Point and Hard Move (Li et al., HyAR), and Moving (gym-hybrid), written from their rules."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from pearl_ros.abstraction.arrays import Floats

Result = tuple[Floats, float, bool, bool, dict[str, Any]]
PRIZE, MAX_MISSES = 20.0, 10


class Particle(gym.Env[Any, Any]):
    """A damped point that is pushed towards a target. A step costs the squared distance that is left.

    Args:
        force: The strongest push.
        damping: The share of its velocity that the point loses in a step.
        reach: How near the target counts as there.
    """

    variable_names = ("vx", "vy", "gap_x", "gap_y")

    def __init__(self, force: float = 2.0, damping: float = 0.25, reach: float = 0.2) -> None:
        self._force, self._damping, self._reach = force, damping, reach
        self.observation_space = spaces.Box(-np.inf, np.inf, (4,), np.float64)
        self._velocity, self._gap, self._misses = np.zeros(2), np.zeros(2), 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        target, position = self.np_random.uniform(-1, 1, (2, 2))
        self._velocity, self._gap, self._misses = np.zeros(2), target - position, 0
        return np.concatenate([self._velocity, self._gap]), {}

    def _push(self, push: Floats, may_win: bool) -> Result:
        self._velocity = (1 - self._damping) * self._velocity + 0.1 * self._force * push
        self._gap = self._gap - 0.1 * self._velocity
        squared = float(self._gap @ self._gap)
        won = may_win and squared <= self._reach**2
        return np.concatenate([self._velocity, self._gap]), PRIZE * won - squared, won, False, {"is_success": won}


class CatchPoint(Particle):
    """`move` pushes in a direction. `catch` wins within reach, and the eleventh miss ends the episode."""

    action_names = ("move", "catch")

    def __init__(self, **physics: float) -> None:
        super().__init__(**physics)
        self.action_space = spaces.OneOf([spaces.Box(-1, 1, (1,), np.float64), spaces.Discrete(1)])

    def step(self, action: Any) -> Result:
        if action[0] == 0:
            angle = math.pi * action[1][0]
            return self._push(np.array([math.sin(angle), math.cos(angle)]), False)
        observation, reward, won, truncated, info = self._push(np.zeros(2), True)
        self._misses += not won
        return observation, reward, won or self._misses > MAX_MISSES, truncated, info


class HardMove(Particle):
    """Actuators point evenly round the circle. An action switches some on, and gives them one strength.

    Args:
        actuators: How many there are. Each subset of them is a label.
        switches: Whether the subset is given as a `MultiBinary`, in place of a label.
        physics: As for `Particle`.
    """

    def __init__(self, actuators: int = 4, switches: bool = False, **physics: float) -> None:
        super().__init__(**physics)
        angles, self._bits = 2 * np.pi * np.arange(actuators) / actuators, 2 ** np.arange(actuators)
        sums = (np.arange(2**actuators)[:, None] & self._bits > 0) @ np.column_stack([np.cos(angles), np.sin(angles)])
        self._pushes, self._switches = sums / np.linalg.norm(sums, axis=1).max(), switches
        strength = spaces.Box(-1, 1, (1,), np.float64)
        self.action_space = (
            spaces.Tuple([spaces.MultiBinary(actuators), strength])
            if switches
            else spaces.OneOf([strength] * 2**actuators)
        )

    def step(self, action: Any) -> Result:
        subset = action[0] @ self._bits if self._switches else action[0]
        return self._push(action[1][0] * self._pushes[subset], True)


class Moving(gym.Env[Any, Any]):
    """A vehicle must stop inside a circle, without leaving the field. A step pays the distance that it gains.

    Args:
        acceleration: The most speed that a step adds.
        braking: The speed that braking takes off.
        radius: The circle's.
    """

    variable_names = ("x", "y", "speed", "cos", "sin", "target_x", "target_y", "distance", "inside", "time")
    action_names = ("accelerate", "turn", "brake")
    STEPS, SECONDS_PER_STEP, STEP_COST = 200, 0.005, 0.001

    def __init__(self, acceleration: float = 0.5, braking: float = 0.1, radius: float = 0.1) -> None:
        self._acceleration, self._braking, self._radius = acceleration, braking, radius
        self.observation_space = spaces.Box(-np.inf, np.inf, (10,), np.float64)
        amounts = [spaces.Box(low, 1, (1,), np.float64) for low in (0, -1)]
        self.action_space = spaces.OneOf([*amounts, spaces.Discrete(1)])
        self._place = self._target = 0j
        self._speed, self._heading, self._steps = 0.0, 0.0, 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._target = complex(*self.np_random.uniform(-1, 1, 2)) * (1 - self._radius)
        self._place = complex(*self.np_random.uniform(-1, 1, 2))
        self._speed, self._heading, self._steps = 0.0, self.np_random.uniform(0, 2 * math.pi), 0
        return self._observation(), {}

    def step(self, action: Any) -> Result:
        before, self._steps = abs(self._target - self._place), self._steps + 1
        if action[0] == 0:
            self._speed += self._acceleration * action[1][0]
        elif action[0] == 1:
            self._heading += math.pi / 2 * action[1][0]
        else:
            self._speed = max(0.0, self._speed - self._braking)
        self._place += self.SECONDS_PER_STEP * self._speed * complex(math.cos(self._heading), math.sin(self._heading))
        distance = abs(self._target - self._place)
        won = bool(distance < self._radius and self._speed == 0)
        lost = not won and (max(abs(self._place.real), abs(self._place.imag)) > 1 or self._steps > self.STEPS)
        reward = -1.0 if lost else before - distance - self.STEP_COST + won
        return self._observation(), reward, won or lost, False, {"is_success": won}

    def _observation(self) -> Floats:
        place, target, distance = self._place, self._target, abs(self._target - self._place)
        own = [place.real, place.imag, self._speed, math.cos(self._heading), math.sin(self._heading)]
        return np.array([*own, target.real, target.imag, distance, distance <= self._radius, self._steps / self.STEPS])
