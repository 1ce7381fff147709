"""A Franka Panda in PyBullet, whose hand points down and moves by its motors alone."""

import math
from pathlib import Path

import numpy as np
import pybullet
import pybullet_data

from pearl_sim.core.base import Vector
from pearl_sim.core.bullet import Scene

TIME_STEP = 1 / 120
OPEN, CLOSED = 0.04, 0.0  # each finger's distance from the middle

_JOINTS, _FINGERS, _GRASP_LINK = list(range(7)), [9, 10], 11
_TORQUES = [87.0] * 4 + [12.0] * 3  # Franka's limits
_GRIP_FORCE, _FINGER_SPEED = 20.0, 0.4
# From the robot's description: the shoulder's height, the two long links, and the wrist's offset from the grasp.
_SHOULDER, _UPPER_ARM, _FOREARM, _ELBOW_OFFSET = 0.333, 0.316, 0.384, 0.0825
_WRIST_BACK, _WRIST_UP = 0.088, 0.212
_TURN_RADIUS = 0.08  # a turn of the hand takes as long as a move along an arc of this radius


def joint_angles(x: float, y: float, z: float, yaw: float) -> list[float]:
    """Inverse kinematics. With joints 3 and 5 at zero the arm lies in one upright plane, and has a closed form."""
    upper, fore = math.hypot(_UPPER_ARM, _ELBOW_OFFSET), math.hypot(_FOREARM, _ELBOW_OFFSET)
    upper_bend, fore_bend = math.atan2(_ELBOW_OFFSET, _UPPER_ARM), math.atan2(_ELBOW_OFFSET, _FOREARM)
    out, up = math.hypot(x, y) - _WRIST_BACK, z + _WRIST_UP - _SHOULDER
    elbow = math.acos(min(1.0, (out**2 + up**2 - upper**2 - fore**2) / (2 * upper * fore)))
    lean = math.atan2(out, up) - math.atan2(fore * math.sin(elbow), upper + fore * math.cos(elbow))
    base, shoulder, elbow = math.atan2(y, x), lean - upper_bend, -(elbow + upper_bend + fore_bend)
    return [base, shoulder, 0.0, elbow, 0.0, shoulder - elbow, base + math.pi / 4 - yaw]


class Franka:
    """A pose is x, y, z of the point between the fingertips, and the hand's yaw. At zero the fingers close along y."""

    def __init__(self, scene: Scene, home: Vector) -> None:
        self._scene, self._client, self._home = scene, scene.client, home
        description = str(Path(pybullet_data.getDataPath(), "franka_panda", "panda.urdf"))
        self._body = pybullet.loadURDF(description, useFixedBase=True, physicsClientId=self._client)
        # The real fingers are geared together. Without that, one gives way to the other and the cube slides aside.
        origin = (0, 0, 0)
        ends = self._body, _FINGERS[0], self._body, _FINGERS[1]
        gear = pybullet.createConstraint(
            *ends, pybullet.JOINT_GEAR, (1, 0, 0), origin, origin, physicsClientId=self._client
        )
        pybullet.changeConstraint(gear, gearRatio=-1, erp=0.1, maxForce=50, physicsClientId=self._client)
        for finger in _FINGERS:
            pybullet.changeDynamics(
                self._body, finger, lateralFriction=1.5, spinningFriction=0.01, physicsClientId=self._client
            )
        for joint, angle in zip(_JOINTS + _FINGERS, [*joint_angles(*home), OPEN, OPEN], strict=True):
            pybullet.resetJointState(self._body, joint, angle, physicsClientId=self._client)
        self.hold_home()

    @property
    def fingertips(self) -> Vector:
        """Where the point between them really is."""
        return np.array(pybullet.getLinkState(self._body, _GRASP_LINK, 0, 1, self._client)[4])

    def hold_home(self) -> None:
        """Set the motors for an arm that stands at home, as after the scene has been put back."""
        self.pose = self._home.copy()
        self._drive(joint_angles(*self.pose))
        self.set_fingers(OPEN)

    def move(self, x: float, y: float, z: float, yaw: float, speed: float = 1.2) -> None:
        """Go in a straight line, starting and stopping gently. `speed` is the mean, in metres a second."""
        start, end = self.pose, np.array([x, y, z, yaw])
        length = max(math.dist(start[:3], end[:3]), _TURN_RADIUS * abs(yaw - start[3]))
        if length > 1e-4:
            steps = 4 + math.ceil(length / speed / TIME_STEP)
            shares = (1 - np.cos(np.linspace(0, math.pi, steps + 1)[1:])) / 2
            for pose in (start + shares[:, None] * (end - start)).tolist():
                self._drive(joint_angles(*pose))
                self.wait(1)
        self.pose = end

    def set_fingers(self, opening: float) -> None:
        for finger in _FINGERS:
            pybullet.setJointMotorControl2(
                self._body,
                finger,
                pybullet.POSITION_CONTROL,
                opening,
                force=_GRIP_FORCE,
                positionGain=0.5,
                maxVelocity=_FINGER_SPEED,
                physicsClientId=self._client,
            )

    def wait(self, steps: int) -> None:
        for _ in range(steps):
            self._scene.advance(TIME_STEP)
            self._scene.linger(4 * TIME_STEP)

    def _drive(self, angles: list[float]) -> None:
        pybullet.setJointMotorControlArray(
            self._body,
            _JOINTS,
            pybullet.POSITION_CONTROL,
            angles,
            forces=_TORQUES,
            positionGains=[0.6] * len(_JOINTS),
            physicsClientId=self._client,
        )
