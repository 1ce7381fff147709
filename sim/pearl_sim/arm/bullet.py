"""The tabletop in PyBullet: a Franka moves by its motors, and holds a cube by friction."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from pearl_sim.arm.franka import CLOSED, OPEN, Franka
from pearl_sim.arm.table import CARRY_HEIGHT, COLOURS, CUBE, PUSH_LENGTH, TABLE_COLOUR, TRAY, TRAY_COLOUR, TableEnv
from pearl_sim.core import keywords
from pearl_sim.core.base import Vector
from pearl_sim.core.bullet import Scene, pybullet
from pearl_sim.shapes import Block

_HOME = np.array([0.4, 0.0, CARRY_HEIGHT, 0.0])
_UPRIGHT = (0.0, 0.0, 0.0, 1.0)
_GRIP_HEIGHT = 0.004  # above a cube's centre
_RELEASE_OPENING = CUBE / 2 + 0.006
_FINGERTIP = 0.013  # half its width
_CLEARANCE = 0.03  # between the fingertips and what they pass over
_CAMERA = {"cameraTargetPosition": (0.34, 0.0, 0.25), "distance": 1.6, "yaw": 52.0, "pitch": -22.0}
_BACKGROUND = "#ccd6e4"
_OVERSAMPLING = 2


class TabletopBullet(TableEnv):
    """The tabletop with a Franka Panda in PyBullet.

    The arm moves by its motors and holds a cube by friction alone, so a cube can be knocked aside or topple. Like a
    real skill, each one chooses its own height and turns the hand away from other cubes. If `pick` or `push` finds no
    cube, the hand stays above them. `draw(width, height)` gives a picture of any size.

    `TableEnv`, in table.py, describes the spaces, the tasks and the other arguments.

    Args:
        gui: Open PyBullet's window. This needs a display, and a process can have only one.
    """

    def __init__(
        self,
        task: str = "stack",
        cubes: int = 3,
        pose_bias: Any = (0.0, 0.0),
        horizon: int = 20,
        gui: bool = False,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(task, cubes, pose_bias, horizon, render_mode)
        self._orientations = np.tile(_UPRIGHT, (len(self.cube_names), 1))
        self._start = self.positions.copy()
        self._calls: list[tuple[str, tuple[Any, ...]]] = []  # of this episode, from which a copy is made
        self._build(keywords.flag("gui", gui))

    def blocks(self) -> list[Block]:
        table, tray, *cubes = super().blocks()
        turned = [cube._replace(orientation=tuple(turn)) for cube, turn in zip(cubes, self._orientations, strict=True)]
        return [table, tray, *turned]

    def draw(self, width: int = 480, height: int = 360) -> NDArray[np.uint8]:
        self._scene.require_open()
        size = _OVERSAMPLING * width, _OVERSAMPLING * height
        _, _, pixels, depths, _ = pybullet.getCameraImage(
            *size,
            pybullet.computeViewMatrixFromYawPitchRoll(**_CAMERA, roll=0, upAxisIndex=2),
            pybullet.computeProjectionMatrixFOV(36, width / height, 0.1, 5),
            lightDirection=(1.0, -0.6, 2.0),
            lightAmbientCoeff=0.62,
            lightDiffuseCoeff=0.45,
            flags=pybullet.ER_NO_SEGMENTATION_MASK,
            renderer=pybullet.ER_TINY_RENDERER,
            physicsClientId=self._client,
        )
        picture = np.asarray(pixels, np.uint8).reshape(size[1], size[0], 4)[..., :3]
        picture[np.reshape(depths, size[::-1]) > 0.999] = ImageColor.getrgb(_BACKGROUND)
        return np.array(Image.fromarray(picture).reduce(_OVERSAMPLING))

    def close(self) -> None:
        self._scene.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_scene": None, "_arm": None}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Bullet cannot hand its contacts to another scene, so a copy plays the episode again."""
        vars(self).update(attributes)
        calls, self.positions, self.held = self._calls, self._start.copy(), None
        self._build(gui=False)
        self._lay_out()
        for skill, arguments in calls:
            getattr(self, skill)(*arguments)

    def _build(self, gui: bool) -> None:
        self._scene = Scene(gui)
        client = self._client = self._scene.client
        pybullet.setGravity(0, 0, -9.81, client)
        pybullet.setPhysicsEngineParameter(numSolverIterations=30, warmStartingFactor=0.85, physicsClientId=client)
        self._box((0.94, 0.72, 0.04), TABLE_COLOUR, (0.3, 0.0, -0.02), solid=False)
        plane = pybullet.createCollisionShape(pybullet.GEOM_PLANE, physicsClientId=client)  # no cube falls off
        unseen = pybullet.createVisualShape(pybullet.GEOM_SPHERE, 0.001, physicsClientId=client)
        pybullet.createMultiBody(0, plane, unseen, physicsClientId=client)
        self._tray_body = self._box((TRAY, TRAY, 0.002), TRAY_COLOUR, (0.5, 0.0, 0.0), solid=False)
        self._cubes = [
            self._box((CUBE,) * 3, COLOURS[name], (1.0, 0.1 * place, 1.0), solid=True)
            for place, name in enumerate(self.cube_names)
        ]
        self._arm = Franka(self._scene, _HOME)
        self._empty = pybullet.saveState(client)
        if gui:
            pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0, physicsClientId=client)
            target, distance, yaw, pitch = _CAMERA.values()
            pybullet.resetDebugVisualizerCamera(distance, yaw, pitch, target, physicsClientId=client)

    def _box(self, size: Sequence[float], colour: str, centre: Sequence[float], solid: bool) -> int:
        form = {"shapeType": pybullet.GEOM_BOX, "halfExtents": np.divide(size, 2), "physicsClientId": self._client}
        look = pybullet.createVisualShape(**form, rgbaColor=[*np.divide(ImageColor.getrgb(colour), 255), 1])
        shape = pybullet.createCollisionShape(**form) if solid else -1
        body: int = pybullet.createMultiBody(0.1 * solid, shape, look, centre, physicsClientId=self._client)
        return body

    def _lay_out(self) -> None:
        self._scene.require_open()
        self._start, self._calls = self.positions.copy(), []
        pybullet.restoreState(self._empty, physicsClientId=self._client)
        pybullet.performCollisionDetection(self._client)  # with the cubes aloft, which forgets their old contacts
        self._arm.hold_home()
        for body, centre in [(self._tray_body, (*self.tray, 0.0)), *zip(self._cubes, self.positions, strict=True)]:
            pybullet.resetBasePositionAndOrientation(body, centre, _UPRIGHT, self._client)
        self._look()

    def _pick(self, point: Vector, fumble: bool) -> None:
        self._begin("_pick", point, fumble)
        near, yaw = self._cubes_at(point), self._arm.pose[3]
        if near and not fumble:
            height, yaw = self.positions[near[-1], 2] + _GRIP_HEIGHT, self._free_yaw(point, self._yaw(near[-1]))
        else:  # the fingers close on air
            height = self._top(point, 3 * CUBE) + _CLEARANCE
        self._arm.set_fingers(OPEN)
        self._reach(point, height, yaw)
        self._arm.set_fingers(CLOSED)
        self._arm.wait(12)
        self._lift()

    def _place(self, point: Vector) -> None:
        assert self.held is not None
        self._begin("_place", point)
        yaw = self._free_yaw(point, 0.0)
        dx, dy, dz = self._arm.fingertips - self.positions[self.held]  # a cube may sit off centre in the hand
        cosine, sine = math.cos(yaw - self._arm.pose[3]), math.sin(yaw - self._arm.pose[3])
        aim = point + np.array([cosine * dx - sine * dy, sine * dx + cosine * dy])
        self._reach(aim, self._top(point, CUBE) + CUBE / 2 + dz + 0.001, yaw)
        self._arm.set_fingers(_RELEASE_OPENING)
        self._arm.wait(6)
        self._lift()

    def _push(self, point: Vector, direction: Vector) -> None:
        self._begin("_push", point, direction)
        back, yaw = self._arm.pose.copy(), math.atan2(direction[1], direction[0])
        turn = math.remainder(yaw, math.pi)
        self._arm.set_fingers(CLOSED)
        if near := self._cubes_at(point):
            pusher = _FINGERTIP if self.held is None else CUBE / 2
            slant = yaw - self._yaw(near[0])
            touching = point - (pusher + CUBE / 2 / max(abs(math.cos(slant)), abs(math.sin(slant)))) * direction
            height = self.positions[near[0], 2] + (-0.005 if self.held is None else 2 * _GRIP_HEIGHT)
            self._reach(touching - 0.025 * direction, height, turn)
            x, y = touching + PUSH_LENGTH * direction
            self._arm.move(x, y, height, turn, speed=0.12)
            self._arm.move(x - 0.01 * direction[0], y - 0.01 * direction[1], height, turn)
        else:
            self._reach(point, self._top(point, 3 * CUBE) + CUBE / 2 + _CLEARANCE, back[3])
        self._lift()
        if self.held is not None:
            self._arm.move(*back)
            self._look()

    def _is_on(self, upper: int, lower: int) -> bool:
        *aside, above = self.positions[upper] - self.positions[lower]
        return bool(math.hypot(*aside) < 0.75 * CUBE and abs(above - CUBE) < 0.004)

    def _begin(self, skill: str, *arguments: Any) -> None:
        self._scene.require_open()
        self._calls.append((skill, arguments))

    def _reach(self, point: Vector, height: float, yaw: float) -> None:
        x, y = point
        height = min(height, CARRY_HEIGHT)
        self._arm.move(x, y, CARRY_HEIGHT, yaw)
        self._arm.move(x, y, height, yaw, speed=0.9)
        self._arm.wait(3)

    def _lift(self) -> None:
        x, y, _, yaw = self._arm.pose
        self._arm.move(x, y, CARRY_HEIGHT, yaw)
        self._arm.wait(3)
        for _ in range(12):  # a cube may be toppling
            if all(math.hypot(*pybullet.getBaseVelocity(cube, self._client)[0]) < 0.02 for cube in self._cubes):
                break
            self._arm.wait(10)
        self._look()

    def _look(self) -> None:
        for cube, body in enumerate(self._cubes):
            self.positions[cube], self._orientations[cube] = pybullet.getBasePositionAndOrientation(body, self._client)
        gaps = np.linalg.norm(self.positions - self._arm.fingertips, axis=1)
        self.held = int(gaps.argmin()) if gaps.min() < 0.75 * CUBE else None

    def _top(self, point: Vector, within: float) -> float:
        """The height of whatever is highest within a square around a point."""
        near = np.abs(self.positions[:, :2] - point).max(axis=1) < within
        tops = (self.positions[cube, 2] + CUBE / 2 for cube in np.flatnonzero(near) if cube != self.held)
        return float(max(tops, default=0.0))

    def _yaw(self, cube: int) -> float:
        """How a cube is turned, whichever face is up."""
        axes = np.reshape(pybullet.getMatrixFromQuaternion(self._orientations[cube]), (3, 3))
        x, y, _ = axes[:, np.abs(axes[2]).argmin()]
        return math.remainder(math.atan2(y, x), math.pi / 2)

    def _free_yaw(self, point: Vector, yaw: float) -> float:
        """Of the two ways to hold a cube that is turned so, the one that keeps the hand further from the others."""
        offsets = np.delete(self.positions[:, :2] - point, [] if self.held is None else [self.held], axis=0)
        offsets = offsets[np.linalg.norm(offsets, axis=1) > 0.75 * CUBE]

        def room(choice: float) -> float:
            across, along = np.abs(
                offsets @ [[math.cos(choice), -math.sin(choice)], [math.sin(choice), math.cos(choice)]]
            ).T
            return float(np.maximum(across / 0.06, along / 0.135).min(initial=1.0))

        return max((yaw, yaw - math.copysign(math.pi / 2, yaw)), key=room)
