"""The robot as a Gymnasium environment, with the spaces, the moves and the rewards of its simulator."""

import cmath
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np

from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.robot.mobile.base import Base
from pearl_ros.robot.mobile.motion import MotionFault, move
from pearl_ros.robot.mobile.poses import Pose
from pearl_ros.robot.mobile.settings import RobotSettings
from pearl_ros.robot.mobile.way_home import WayHome
from pearl_sim.core.base import Vector
from pearl_sim.mobile.navigation import LEAST_MOVE, Navigation

_NEAR_HOME = 0.15  # metres; good enough when the scan lets the robot no nearer
_PUT_BACK = 0.3  # metres from the start within which an operator or a service must leave the robot
_JITTER = 0.005  # metres; a robot that did not move is in the very same state, as in the simulator
_PLANS = 25  # for one trip home
_BACK_OFF = 0.1  # metres
_SETTLING = 0.5  # seconds for the sensors to catch up with a robot that was put back
_RELOCATING = 10.0  # wall seconds that the localiser has to find it


class RobotEnv(gym.Env[Vector, Any]):
    """`reset` and `step` leave the robot at rest. They raise EpisodeInterrupted if it had to be stopped.

    `call_reset_service` is needed only for `reset: service`.
    """

    def __init__(
        self,
        task: Navigation,
        settings: RobotSettings,
        base: Base,
        call_reset_service: Callable[[], None] | None = None,
    ) -> None:
        self.task = self._next_task = task
        self._way_back = settings.reset
        self.observation_space, self.action_space = task.observation_space, task.action_space
        self.variable_names, self.action_names = task.variable_names, task.action_names
        self.parameter_names = task.parameter_names
        self.last_stop = ""
        self._settings, self._base, self._call_reset_service = settings, base, call_reset_service
        self._state = np.zeros(len(task.variable_names))
        self._steps = 0
        self._never_placed = True
        self._needs_operator = ""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self.task = self._next_task
        with self._stopping_on_error():
            self._base.wait_until_ready()
            self._locate()
            if self._way_back == "service" and not self._needs_operator:
                self._reset_by_service()
            elif self._way_back == "operator" or self._needs_operator or not self._drive_home():
                self._reset_by_operator()
            self._state[:], self._steps, self.last_stop = 0.0, 0, ""
            self._state[:2] = self._base.read().pose.xy
        return self._state.copy(), {"is_success": False}

    def step(self, action: Any) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        with self._stopping_on_error():
            goal, blocked = self.task.aim(self._position(), action)
            blocked |= move(self._base, self._settings, complex(*goal))
            if math.dist(position := self._position(), self._state[:2]) > _JITTER:
                self._state[:2] = position
        reward, succeeded = self.task.arrive(self._state, blocked)
        self._steps += 1
        truncated = not succeeded and self._steps >= self.task.horizon
        return self._state.copy(), reward, succeeded, truncated, {"is_success": succeeded}

    def whereabouts(self) -> tuple[float, float]:
        if pose := self._base.locate():
            return pose.xy
        if self._never_placed and not self._settings.pose_topic:
            return self.task.start
        raise PearlError("the robot's pose on the map is not known yet; check its odometry and its localiser")

    def send_on(self, task: Navigation) -> None:
        """Take up `task` at the next reset. It starts where the robot stands, so nobody need put it anywhere."""
        self._next_task, self._way_back = task, "drive"

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._base.halt()
            self.last_stop = str(error) or type(error).__name__
            if isinstance(error, MotionFault):
                self._needs_operator = self.last_stop
            raise

    def _position(self) -> tuple[float, float]:
        position = self._base.read().pose.xy
        if self.task.floor.clearance(position) <= 0:
            raise EpisodeInterrupted("the robot is outside the geofence or the map's free cells")
        return position

    def _from_home(self) -> float:
        pose = self._base.locate()
        return math.dist(pose.xy, self.task.start) if pose else math.inf

    def _locate(self) -> None:
        base, topic = self._base, self._settings.pose_topic
        if topic:
            base.wait_for(lambda: "" if base.locate() else f"no pose on {topic}; give the localiser an initial pose")
            base.wait_until_ready()
        elif self._never_placed:  # arming it was the operator's word that it stands at the start
            self._place_at_start()
        elif not base.locate():
            self._needs_operator = "odometry has lost the robot's place"

    def _place_at_start(self) -> None:
        self._base.place(Pose(complex(*self.task.start), self._settings.start_yaw))
        self._never_placed = False

    def _drive_home(self) -> bool:
        way = WayHome(self.task)
        for _ in range(_PLANS):
            if self._from_home() < LEAST_MOVE:
                return True
            reading = self._base.read()
            way.see(reading.pose, reading.obstacles)
            legs = way.plan(reading.pose.xy)
            if legs is not None:
                any(move(self._base, self._settings, complex(*leg)) for leg in legs)
            if self._from_home() < _NEAR_HOME:
                return True
            if legs is None:
                break
            if math.dist(self._base.read().pose.xy, reading.pose.xy) < LEAST_MOVE:  # the same plan would follow
                self._back_off()
        self._needs_operator = "there is no free way home"
        return False

    def _back_off(self) -> None:
        """A short move straight away from the nearest obstacle, which the scan guards like any other."""
        reading = self._base.read()
        if len(reading.obstacles):
            nearest = min(reading.obstacles, key=abs)
            move(self._base, self._settings, reading.pose.to_parent(cmath.rect(-_BACK_OFF, cmath.phase(nearest))))

    def _reset_by_operator(self) -> None:
        x, y = self.task.start
        facing = "" if self._settings.pose_topic else f" with yaw {self._settings.start_yaw:g}"
        while True:
            cause = f"{self._needs_operator}: " if self._needs_operator else ""
            self._base.ask_operator(f"{cause}put the robot at the start ({x:g}, {y:g}){facing}")
            self._settle()
            if self._from_home() <= _PUT_BACK:
                self._needs_operator = ""
                return
            self._needs_operator = "the localiser does not have the robot at the start; if it is there, tell it so"

    def _reset_by_service(self) -> None:
        assert self._call_reset_service
        base, topic = self._base, self._settings.pose_topic
        fixes = base.locator.fixes
        self._call_reset_service()
        self._settle()
        if topic:
            lack = f"{self._settings.reset_service} was called, but {topic} has not found the robot at the start"
            base.wait_for(
                lambda: "" if self._from_home() <= _PUT_BACK and base.locator.fixes > fixes else lack, _RELOCATING
            )
            base.wait_until_ready()

    def _settle(self) -> None:
        """Wait out what being put back does to the sensors. Odometry may or may not have survived it."""
        base = self._base
        if not self._settings.pose_topic:
            self._place_at_start()  # or the scan would be judged by where the robot was
        base.wait_until_ready()
        with base.news():
            since = base.senses.now()
        base.wait_for(lambda: base.trouble() or ("settling" if abs(base.senses.now() - since) < _SETTLING else ""))
        base.wait_until_ready()
        if not self._settings.pose_topic:
            self._place_at_start()
