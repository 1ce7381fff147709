"""A differential-drive base in PyBullet, with wheel odometry and a lidar, among the walls of a Nav2 map."""

import math
from collections.abc import Sequence

import numpy as np
import pybullet
from numpy.typing import NDArray

from pearl_sim.mobile.faults import PlanarPose
from pearl_sim.mobile.nav2_map import Nav2Map

PERIOD = 0.1  # seconds that one call of `advance` covers
RANGE_MIN, RANGE_MAX = 0.05, 3.5
_SUBSTEPS = 5
_WHEELS = (0, 1)  # links: left, right
_MASS, _GRIP = 1.0, 1.0  # a wheel slips when it pushes harder than grip times its load
_WHEEL_ERRORS = np.array([1.004, 0.997])  # odometry believes each wheel to be this much larger than it is
_ODOMETRY_NOISE = 0.02  # of each wheel's travel in a period
_RANGE_NOISE = 0.005
_BOXES_PER_MESH = 1000
_SIDES = [index for a in range(4) for b in [(a + 1) % 4] for index in (a, b, b + 4, a, b + 4, a + 4)]


class VirtualBase:
    """`obstacles` are pillars (x, y, radius) that are not on the map. `lidar` is its pose on the robot."""

    def __init__(
        self,
        grid: Nav2Map,
        start: PlanarPose,
        radius: float,
        obstacles: Sequence[Sequence[float]] = (),
        lidar: PlanarPose = (0.0, 0.0, 0.0),
        beams: int = 120,
        seed: int = 0,
    ) -> None:
        self.collisions = 0
        self.odometry: PlanarPose = (0.0, 0.0, 0.0)
        self.velocity = (0.0, 0.0)  # speed and turn rate, by odometry
        self._rng = np.random.default_rng(seed)
        self._radius, self._wheel_radius, self._track = radius, 0.3 * radius, 1.3 * radius
        self._lidar = complex(*lidar[:2])
        self.bearings = lidar[2] + np.arange(beams) * math.tau / beams
        self._beams = np.exp(1j * self.bearings)
        self._touching = False
        self._wheel_angles = np.zeros(2)
        self._on = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
        pybullet.setGravity(0, 0, -9.81, **self._on)
        pybullet.setPhysicsEngineParameter(fixedTimeStep=PERIOD / _SUBSTEPS, numSolverIterations=20, **self._on)
        self._ground = self._fixture(pybullet.GEOM_PLANE)
        pybullet.changeDynamics(self._ground, -1, lateralFriction=1.0, **self._on)
        self._build_walls(grid)
        for x, y, size in obstacles:
            self._fixture(pybullet.GEOM_CYLINDER, (x, y, 2 * radius), radius=size, height=4 * radius)
        self._body = self._build_robot()
        self.put(start)

    @property
    def pose(self) -> PlanarPose:
        """The truth, in the map's frame."""
        (x, y, _), orientation = pybullet.getBasePositionAndOrientation(self._body, **self._on)
        return x, y, pybullet.getEulerFromQuaternion(orientation)[2]

    def put(self, pose: PlanarPose) -> None:
        """Lift the robot to `pose`. Odometry does not notice."""
        x, y, yaw = pose
        orientation = pybullet.getQuaternionFromEuler((0, 0, yaw))
        pybullet.resetBasePositionAndOrientation(self._body, (x, y, self._wheel_radius), orientation, **self._on)

    def advance(self, speed: float, turn_rate: float) -> None:
        """Follow a command for one period, as well as motors and grip allow."""
        rates = [(speed + side * turn_rate * self._track / 2) / self._wheel_radius for side in (-1, 1)]
        torques = [5 * _MASS * self._wheel_radius] * 2
        pybullet.setJointMotorControlArray(
            self._body, _WHEELS, pybullet.VELOCITY_CONTROL, targetVelocities=rates, forces=torques, **self._on
        )
        touching = False
        for _ in range(_SUBSTEPS):
            pybullet.stepSimulation(**self._on)
            contacts = pybullet.getContactPoints(self._body, **self._on)
            touching |= any(contact[2] != self._ground and contact[8] <= 0 for contact in contacts)
        self.collisions += touching and not self._touching
        self._touching = touching
        self._count_wheels()

    def scan(self) -> NDArray[np.float32]:
        """Ranges, anticlockwise from the lidar's zero angle, as REP 117 has them."""
        x, y, yaw = self.pose
        heading = complex(math.cos(yaw), math.sin(yaw))
        origin, height = complex(x, y) + heading * self._lidar, 2 * self._radius
        ends = origin + RANGE_MAX * heading * self._beams
        hits = pybullet.rayTestBatch(
            [(origin.real, origin.imag, height)] * len(ends),
            [(end.real, end.imag, height) for end in ends.tolist()],
            **self._on,
        )
        ranges = np.array([hit[2] * RANGE_MAX if hit[0] >= 0 else math.inf for hit in hits])
        ranges += self._rng.normal(0, _RANGE_NOISE, len(ranges))
        return np.where(ranges < RANGE_MIN, -math.inf, ranges).astype(np.float32)

    def close(self) -> None:
        if self._on:
            pybullet.disconnect(**self._on)
            self._on = {}

    def _count_wheels(self) -> None:
        states = pybullet.getJointStates(self._body, _WHEELS, **self._on)
        angles, rates = np.array([state[:2] for state in states]).T
        scale = self._wheel_radius * _WHEEL_ERRORS * self._rng.normal(1, _ODOMETRY_NOISE, 2)
        left, right = ((angles - self._wheel_angles) * scale).tolist()
        self._wheel_angles = angles
        x, y, yaw = self.odometry
        distance, turn = (left + right) / 2, (right - left) / self._track
        midway = yaw + turn / 2
        self.odometry = x + distance * math.cos(midway), y + distance * math.sin(midway), yaw + turn
        left, right = (rates * scale).tolist()
        self.velocity = (left + right) / 2, (right - left) / self._track

    def _fixture(self, kind: int, position: Sequence[float] = (0, 0, 0), **shape: object) -> int:
        identity = pybullet.createCollisionShape(kind, **shape, **self._on)
        return int(pybullet.createMultiBody(0, identity, basePosition=position, **self._on))

    def _build_walls(self, grid: Nav2Map) -> None:
        """A few meshes, since each body costs time in every step."""
        outlines = grid.outlines()
        for first in range(0, len(outlines), _BOXES_PER_MESH):
            boxes = outlines[first : first + _BOXES_PER_MESH].tolist()
            self._fixture(
                pybullet.GEOM_MESH,
                vertices=[(x, y, z) for box in boxes for z in (0, 4 * self._radius) for x, y in box],
                indices=[8 * box + index for box in range(len(boxes)) for index in _SIDES],
                flags=pybullet.GEOM_FORCE_CONCAVE_TRIMESH,
            )

    def _build_robot(self) -> int:
        """A disc on two driven wheels, with a skid before and behind that barely clears the ground."""
        radius, wheel = self._radius, self._wheel_radius
        disc = pybullet.createCollisionShape(pybullet.GEOM_CYLINDER, radius=radius, height=wheel, **self._on)
        tyre, skid = (
            pybullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=size, **self._on) for size in (wheel, wheel / 2)
        )
        skids = [(side * 0.8 * radius, 0, 0.005 * radius - wheel / 2) for side in (1, -1)]
        body = pybullet.createMultiBody(
            _MASS,
            disc,
            linkMasses=[_MASS / 10] * 2 + [_MASS / 100] * 2,
            linkCollisionShapeIndices=[tyre, tyre, skid, skid],
            linkVisualShapeIndices=[-1] * 4,
            linkPositions=[(0, self._track / 2, 0), (0, -self._track / 2, 0), *skids],
            linkOrientations=[(0, 0, 0, 1)] * 4,
            linkInertialFramePositions=[(0, 0, 0)] * 4,
            linkInertialFrameOrientations=[(0, 0, 0, 1)] * 4,
            linkParentIndices=[0] * 4,
            linkJointTypes=[pybullet.JOINT_REVOLUTE] * 2 + [pybullet.JOINT_FIXED] * 2,
            linkJointAxis=[(0, 1, 0)] * 4,
            **self._on,
        )
        for link in range(4):
            pybullet.changeDynamics(body, link, lateralFriction=_GRIP if link in _WHEELS else 0.0, **self._on)
        return int(body)
