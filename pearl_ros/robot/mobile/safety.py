"""The last filter before `cmd_vel`. It fails closed, and says why."""

import math
from typing import NamedTuple

from pearl_ros.robot.interlock import Interlock
from pearl_ros.robot.mobile.scans import room_ahead
from pearl_ros.robot.mobile.senses import Senses
from pearl_ros.robot.mobile.settings import RobotSettings

COMMAND_TIMEOUT = 0.15  # wall seconds for which one request holds
GUARD = 0.02  # metres that the filter keeps between the body and what the scan sees
_HEADWAY = 0.3  # seconds that the room ahead must last at the speed allowed
_CRAWL = 0.01  # metres a second; less is a stop
_LONGEST_RAMP = 0.1  # seconds of acceleration that one command may hold
_ZEROS_FOR = 1.0  # wall seconds; after that the filter is silent, which leaves the base to a joystick


class Command(NamedTuple):
    stamp: float
    speed: float = 0.0
    turn_rate: float = 0.0

    @property
    def moves(self) -> bool:
        return bool(self.speed or self.turn_rate)


class SafetyFilter:
    """`admit` each request, `watch` often, and send the base whatever they return."""

    def __init__(self, settings: RobotSettings, senses: Senses, interlock: Interlock) -> None:
        self.interlock = interlock
        self.wiring_fault = ""  # set by the node, which alone can see the graph
        self.held_back = ""  # why the last request was not followed, though the robot may move
        self._settings, self._senses = settings, senses
        self._sent = Command(-math.inf)
        self._asked_at = self._moved_at = -math.inf

    def reason(self) -> str:
        """Why the robot may not move; empty if it may."""
        if self.interlock.emergency:
            return self.interlock.reason()
        return self._senses.trouble() or self.wiring_fault or self.interlock.reason()

    def admit(self, request: Command) -> Command | None:
        """The nearest safe command. The robot drives only forwards, where its lidar is known to look."""
        settings, self._asked_at, self.held_back = self._settings, self._senses.wall(), ""
        if self.reason():
            return self.watch()
        now = self._senses.now()
        if not (math.isfinite(request.speed + request.turn_rate) and abs(now - request.stamp) <= settings.odom_timeout):
            self.held_back = "the bridge's command is out of date, or not a number"
            return self._send(Command(now))
        if not request.moves:
            return self._send(request)
        elapsed = min(max(0.0, request.stamp - self._sent.stamp), _LONGEST_RAMP)
        speed = _towards(self._sent.speed, request.speed, settings.max_acceleration * elapsed)
        turn_rate = _towards(self._sent.turn_rate, request.turn_rate, settings.max_turn_acceleration * elapsed)
        speed = min(max(0.0, speed), settings.max_speed)
        if speed:
            room = room_ahead(self._senses.obstacles(), settings.radius + GUARD)
            safe = min(room / _HEADWAY, math.sqrt(settings.max_acceleration * room))
            if safe < speed:
                speed, self.held_back = (safe if safe >= _CRAWL else 0.0), "the scan sees an obstacle ahead"
        return self._send(Command(request.stamp, speed, _towards(0.0, turn_rate, settings.max_turn_rate)))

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

    def _send(self, command: Command) -> Command:
        if command.moves or self._sent.moves:
            self._moved_at = self._senses.wall()
        self._sent = command
        return command


def _towards(value: float, wanted: float, most: float) -> float:
    return min(max(wanted, value - most), value + most)
