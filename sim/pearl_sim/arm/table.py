"""What the two tabletops share: the spaces, the tasks, the layout and what perception reports. Lengths are metres."""

import math
import operator
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pearl_sim.core import keywords
from pearl_sim.core.base import Vector, box
from pearl_sim.shapes import Block

TABLE_LOW, TABLE_HIGH = np.array([0.3, -0.3]), np.array([0.7, 0.3])
CUBE, TRAY = 0.04, 0.14  # their sides
TOLERANCE = 0.015  # how far from a cube's centre a skill still meets it
PUSH_LENGTH = 0.05
CARRY_HEIGHT = 0.26  # of a held cube's centre, which clears a stack of all the others
PICK_FAILURE_RATE = 0.05
POSE_NOISE = 0.002
MAX_POSE_BIAS = 0.1

COLOURS = {
    "red": "#d8382e",
    "green": "#2fa84f",
    "blue": "#1f6fd0",
    "yellow": "#f0c419",
    "purple": "#8e4fc0",
    "orange": "#f08a24",
}
TABLE_COLOUR, TRAY_COLOUR = "#e6d5b8", "#6b7385"
TOWERS = {"stack": ("red", "blue"), "tower": ("red", "green", "blue")}  # from the top down
TASKS = ("stack", "tidy", "tower", "none")

_SPACING = 0.1  # between cubes at the start: room for the open fingers
_MAX_HEIGHT = 0.3


class TableEnv(gym.Env[Any, Any]):
    """Cubes and a tray on a table, and an arm that can pick, place and push. A subclass implements the skills.

    The cubes are 4 cm wide and the tray 14 cm. They are placed at random in each episode, with x in [0.3, 0.7] and y in
    [-0.3, 0.3] metres.

    Observation: red.x, red.y, red.z, and the same for green, blue and any further cube; tray.x and tray.y; holding, 0
    or 1. Positions have 2 mm of noise. A held cube is 26 cm up, above where it was picked.

    Actions: 0 pick(x, y) takes the top cube within 1.5 cm of the point if the hand is empty, and fails one time in
    twenty. 1 place(x, y) puts the held cube on a cube within 1.5 cm, or else on the table. 2 push(x, y, angle) moves a
    cube within 1.5 cm by 5 cm along the angle, which is in [-pi, pi].

    Rewards: 1 on success, which needs an empty hand and ends the episode. Otherwise 0.

    Args:
        task: `stack` (red on blue), `tidy` (every cube's centre over the tray, stacked or not) or `tower` (red on green
            on blue). With `none` no episode succeeds, which suits goals that are given to the agent.
        cubes: The number of cubes, up to 6. With 2, they are red and blue.
        pose_bias: A constant error in every reported position, as (x, y) or (x, y, z), each up to 0.1 m.
        horizon: The most skill calls in an episode.
        render_mode: `rgb_array`, or None.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}
    action_names = ("pick", "place", "push")
    parameter_names = (("x", "y"), ("x", "y"), ("x", "y", "angle"))

    def __init__(
        self,
        task: str = "stack",
        cubes: int = 3,
        pose_bias: Any = (0.0, 0.0),
        horizon: int = 20,
        render_mode: str | None = None,
    ) -> None:
        if task not in TASKS:
            raise ValueError(f"task: expected one of {', '.join(TASKS)}, not {task!r}")
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"render_mode: {render_mode!r} is not offered; use 'rgb_array' or leave it out")
        needed = TOWERS.get(task, ("red",))
        count = keywords.integer("cubes", cubes, len(needed), len(COLOURS))
        self.task, self.render_mode = task, render_mode
        self.horizon = keywords.integer("horizon", horizon, 1, keywords.MAX_HORIZON)
        self.cube_names = needed if count == len(needed) else tuple(COLOURS)[:count]
        self.variable_names = (
            *(f"{name}.{axis}" for name in self.cube_names for axis in "xyz"),
            *("tray.x", "tray.y", "holding"),
        )
        bias = _read_bias(pose_bias)
        self._bias = np.concatenate([np.tile(bias, count), bias[:2]])
        # The same margin on every side, so that the bounds do not give the bias away.
        margin = CUBE / 2 + np.abs(bias[:2]).max()
        low, high, lift = TABLE_LOW - margin, TABLE_HIGH + margin, abs(bias[2])
        self._low = np.array([*[*low, 0.0 - lift] * count, *low, 0.0])
        self._high = np.array([*[*high, _MAX_HEIGHT + lift] * count, *high, 1.0])
        self.observation_space = box(self._low, self._high)
        self.action_space = spaces.OneOf(
            [
                box(TABLE_LOW, TABLE_HIGH),
                box(TABLE_LOW, TABLE_HIGH),
                box([*TABLE_LOW, -math.pi], [*TABLE_HIGH, math.pi]),
            ]
        )
        self.positions = np.zeros((count, 3))  # the true centres of the cubes
        self.tray = np.zeros(2)
        self.held: int | None = None
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=None if seed is None else operator.index(seed))
        self._steps, self.held = 0, None
        self.tray = self.np_random.uniform(TABLE_LOW + TRAY / 2, TABLE_HIGH - TRAY / 2)
        self.positions[:, :2], self.positions[:, 2] = self._free_spots(), CUBE / 2
        self._lay_out()
        return self.observe(), {"is_success": False}

    def step(self, action: Any) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        label, parameters = self._read(action)
        point = np.clip(parameters[:2], TABLE_LOW, TABLE_HIGH)
        if label == 0 and self.held is None:
            self._pick(point, fumble=self.np_random.random() < PICK_FAILURE_RATE)
        elif label == 1 and self.held is not None:
            self._place(point)
        elif label == 2:
            self._push(point, np.array([math.cos(parameters[2]), math.sin(parameters[2])]))
        self._steps += 1
        won = self.is_success()
        return self.observe(), float(won), won, not won and self._steps >= self.horizon, {"is_success": won}

    def render(self) -> Any:
        return None if self.render_mode is None else self.draw()

    def observe(self) -> Vector:
        """What perception reports now, with fresh noise."""
        poses = np.concatenate([self.positions.ravel(), self.tray])
        poses += self._bias + self.np_random.normal(0.0, POSE_NOISE, len(poses))
        return np.clip(np.append(poses, float(self.held is not None)), self._low, self._high)

    def is_success(self) -> bool:
        """Whether the task is done, by the true poses."""
        if self.held is not None or self.task == "none":
            return False
        if self.task == "tidy":
            return bool((np.abs(self.positions[:, :2] - self.tray) <= TRAY / 2).all())
        return all(self._is_on(*pair) for pair in pairwise(map(self.cube_names.index, TOWERS[self.task])))

    def blocks(self) -> list[Block]:
        """The table, the tray and the cubes, for RViz."""
        (x, y), (depth, width) = (TABLE_LOW + TABLE_HIGH) / 2, TABLE_HIGH - TABLE_LOW + 2 * CUBE
        return [
            Block("table", (x, y, -0.011), (depth, width, 0.02), TABLE_COLOUR),
            Block("tray", (self.tray[0], self.tray[1], 0.0), (TRAY, TRAY, 0.002), TRAY_COLOUR),
            *(
                Block(name, tuple(centre), (CUBE, CUBE, CUBE), COLOURS[name])
                for name, centre in zip(self.cube_names, self.positions, strict=True)
            ),
        ]

    def draw(self) -> NDArray[np.uint8]:
        """A picture of the table, as rows of RGB pixels."""
        raise NotImplementedError

    def _lay_out(self) -> None:
        """Start an episode from `positions` and `tray`."""
        raise NotImplementedError

    def _pick(self, point: Vector, fumble: bool) -> None:
        raise NotImplementedError

    def _place(self, point: Vector) -> None:
        raise NotImplementedError

    def _push(self, point: Vector, direction: Vector) -> None:
        raise NotImplementedError

    def _is_on(self, upper: int, lower: int) -> bool:
        raise NotImplementedError

    def _cubes_at(self, point: Vector, radius: float = TOLERANCE) -> list[int]:
        """The cubes near a point, from the lowest up, but for the one in the hand."""
        near = np.linalg.norm(self.positions[:, :2] - point, axis=1) <= radius
        return [cube for cube in np.argsort(self.positions[:, 2]).tolist() if near[cube] and cube != self.held]

    def _free_spots(self) -> list[Vector]:
        spots: list[Vector] = []
        while len(spots) < len(self.positions):
            spot = self.np_random.uniform(TABLE_LOW + CUBE, TABLE_HIGH - CUBE)
            beside_tray = np.abs(spot - self.tray).max() >= TRAY / 2 + 1.5 * CUBE
            if beside_tray and all(math.dist(spot, other) >= _SPACING for other in spots):
                spots.append(spot)
            elif self.np_random.random() < 0.01:  # the first few may have left no room for the rest
                spots.clear()
        return spots

    def _read(self, action: Any) -> tuple[int, Vector]:
        try:
            label, given = action
            label, values = operator.index(label), np.asarray(given, np.float64).ravel()
        except (TypeError, ValueError):
            raise ValueError(f"{action!r} is not an action of {self.action_space}") from None
        if not 0 <= label < len(self.action_names):
            raise ValueError(f"there is no action {label}; the labels are {dict(enumerate(self.action_names))}")
        names = self.parameter_names[label]
        if len(values) != len(names) or not np.isfinite(values).all():
            raise ValueError(f"{self.action_names[label]} takes a number for {' and '.join(names)}, not {values}")
        return label, values


def _read_bias(pose_bias: Any) -> Vector:
    given = keywords.items("pose_bias", pose_bias, 3, "[0.02, -0.01]")
    if len(given) < 2:
        raise ValueError(f"pose_bias: expected x, y or x, y, z in metres, such as [0.02, -0.01], not {pose_bias!r}")
    return np.array([keywords.between("pose_bias", each, -MAX_POSE_BIAS, MAX_POSE_BIAS) for each in [*given, 0][:3]])
