"""The last filter before `cmd_vel`. It fails closed, and says why."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from pearl_ros.robot.interlock import Interlock
from pearl_ros.robot.mobile.lookout import Lookout
from pearl_ros.robot.mobile.poses import Points, Pose
from pearl_ros.robot.mobile.scans import room_ahead
from pearl_ros.robot.mobile.settings import RobotSettings

COMMAND_TIMEOUT = 0.15  # wall seconds for which one request holds
GUARD = 0.02  # metres that the filter keeps between the body and what the scan sees
_HEADWAY = 0.3  # seconds that the room ahead must last at the speed allowed
_CRAWL = 0.01  # metres a second; less is a stop
_LONGEST_RAMP = 0.1  # seconds of acceleration that one command may hold
_ZEROS_FOR = 1.0  # wall seconds; after that the filter is silent, which leaves the base to a joystick
_MAX_UNSEEN = 0.1, 0.5  # metres or radians that may be commanded with no sign of it in odometry
_MAX_LAG = 0.5  # or, if that is more, seconds at the top speed or turn rate
_NEW_ATTEMPT = 0.3  # wall seconds without requests, as for an operator's help, after which it may try again
_SIGN_OF_MOTION = 0.01, 0.05  # metres or radians


class Command(NamedTuple):
    stamp: float
    speed: float = 0.0
    turn_rate: float = 0.0

    @property
    def moves(self) -> bool:
        return bool(self.speed or self.turn_rate)


class SafetyFilter:
    """`admit` each request, `watch` often, and send the base whatever they return.

    It trusts the bridge in nothing: a motion passes only on fresh evidence that the way is clear and inside the fence.

    Args:
        settings: The robot and its limits.
        lookout: Its senses.
        interlock: Whether it is armed.
        start: Where a robot with no localiser stands when it is first armed.
    """

    def __init__(self, settings: RobotSettings, lookout: Lookout, interlock: Interlock, start: Pose) -> None:
        self.interlock = interlock
        self.wiring_fault = ""  # set by the node, which alone can see the graph
        self.held_back = ""  # why the last request was not followed, though the robot may move
        self._settings, self._lookout, self._senses = settings, lookout, lookout.senses
        self._start = None if settings.pose_topic else start
        self._echo = _Echo(settings, lookout)
        self._sent = Command(-math.inf)
        self._asked_at = self._moved_at = -math.inf

    def reason(self) -> str:
        """Why the robot may not move; empty if it may."""
        interlock, locator, senses = self.interlock, self._lookout.locator, self._senses
        if self._start and interlock.armed and senses.odometry:
            if not locator.fixes:
                locator.place(self._start)
            self._start = None
        trouble = self._lookout.trouble()
        if interlock.emergency:
            return interlock.reason()
        return trouble or self.wiring_fault or interlock.reason() or self._lack_of_pose()

    def admit(self, request: Command) -> Command | None:
        """The nearest safe command. The robot drives only forwards, where its lidar is known to look."""
        if self._echo.lost and self._senses.wall() - self._asked_at > _NEW_ATTEMPT:
            self._echo.start_over()
        settings, self._asked_at, self.held_back = self._settings, self._senses.wall(), ""
        if self.reason():
            return self.watch()
        now = self._senses.now()
        if not (math.isfinite(request.speed + request.turn_rate) and abs(now - request.stamp) <= settings.odom_timeout):
            self.held_back = "the bridge's command is out of date, or not a number"
            return self._send(Command(now))
        now = max(now, request.stamp)
        elapsed = min(max(0.0, now - self._sent.stamp), _LONGEST_RAMP)
        self._echo.count(self._sent, elapsed)
        if self._echo.lost:
            self.held_back = "odometry does not show the motion that was commanded"
        elif not self._lookout.is_inside_fence():
            self.held_back = "the robot is not known to be inside the geofence and the map's free cells"
        if self.held_back or not request.moves:
            return self._send(Command(now))
        speed = _towards(self._sent.speed, request.speed, settings.max_acceleration * elapsed)
        turn_rate = _towards(self._sent.turn_rate, request.turn_rate, settings.max_turn_acceleration * elapsed)
        speed, turn_rate = min(max(0.0, speed), settings.max_speed), _towards(0.0, turn_rate, settings.max_turn_rate)
        return self._send(Command(now, speed and self._safe_speed(speed, turn_rate), turn_rate))

    def watch(self) -> Command | None:
        """A zero, if one is due. Stops ignore the acceleration limit."""
        wall = self._senses.wall()
        silent = wall - self._asked_at > COMMAND_TIMEOUT
        if not (silent or self.reason()):
            return None
        if silent and self._sent.moves:
            self.held_back = "the bridge fell silent while the robot was moving"
        if self.interlock.emergency or self._sent.moves or wall - self._moved_at < _ZEROS_FOR:
            return self._send(Command(self._senses.now()))
        return None

    def _lack_of_pose(self) -> str:
        """With no localiser that is not a reason, for then the bridge has to be free to ask the operator."""
        locator, topic = self._lookout.locator, self._settings.pose_topic
        if not topic or locator.pose():
            return ""
        if locator.outdated:
            return f"the pose on {topic} is old, and the robot may have moved since; give the localiser its pose again"
        return f"no pose on {topic}; give the localiser an initial pose"

    def _safe_speed(self, speed: float, turn_rate: float) -> float:
        """At most `speed`. The room is measured straight ahead, and along the arc that the robot turns into."""
        lookout, settings = self._lookout, self._settings
        turns, obstacles = {0.0, turn_rate * _HEADWAY / 2}, lookout.obstacles()
        clear = min(room_ahead(obstacles * cmath.rect(1, -turn), settings.radius + GUARD) for turn in turns)
        room, limit = min(
            (clear, "an obstacle is ahead"),
            (min(map(lookout.room_inside_fence, turns)), "the geofence or the edge of the map's free cells is ahead"),
            (lookout.reach - settings.radius - GUARD, "the lidar sees no further"),
        )
        room = max(0.0, room - abs(self._echo.unseen.position))
        safe = min(room / _HEADWAY, math.sqrt(settings.max_acceleration * room))
        if safe >= speed:
            return speed
        self.held_back = limit
        return safe if safe >= _CRAWL else 0.0

    def _send(self, command: Command) -> Command:
        if command.moves or self._sent.moves:
            self._moved_at = self._senses.wall()
        self._sent = command
        return command


class _Echo:
    """Whether odometry shows what was commanded. If it does not, the robot is stuck, or it moves unseen."""

    def __init__(self, settings: RobotSettings, lookout: Lookout) -> None:
        self.unseen, self.lost = Pose(), False  # the motion commanded since odometry last showed any
        self._lookout, self._moved_to = lookout, Pose()
        self._obstacles: Points = np.empty(0, complex)  # as they were then
        self._max_travel = max(_MAX_UNSEEN[0], _MAX_LAG * settings.max_speed)
        self._max_turn = max(_MAX_UNSEEN[1], _MAX_LAG * settings.max_turn_rate)

    def start_over(self) -> None:
        self.unseen, self.lost = Pose(), False

    def count(self, command: Command, elapsed: float) -> None:
        odometry = self._lookout.senses.odometry
        assert odometry
        shown = self._moved_to.inverse().compose(odometry.pose)
        if abs(shown.position) > _SIGN_OF_MOTION[0] or abs(shown.yaw) > _SIGN_OF_MOTION[1]:
            self._moved_to, self._obstacles = odometry.pose, self._lookout.obstacles()
            self.start_over()
        elif not self.lost:
            self.unseen = self.unseen.compose(Pose(command.speed * elapsed, command.turn_rate * elapsed))
            self.lost = abs(self.unseen.position) > self._max_travel or abs(self.unseen.yaw) > self._max_turn
            if self.lost:
                self._lookout.allow_for(self.unseen, self._obstacles)


def _towards(value: float, wanted: float, most: float) -> float:
    return min(max(wanted, value - most), value + most)
