"""One straight move in closed loop: turn on the spot, drive along the line, come to rest."""

import cmath
import math

from pearl_ros.errors import EpisodeInterrupted
from pearl_ros.robot.mobile.base import Base, Reading
from pearl_ros.robot.mobile.poses import Pose, wrap
from pearl_ros.robot.mobile.safety import GUARD
from pearl_ros.robot.mobile.scans import room_ahead
from pearl_ros.robot.mobile.settings import RobotSettings
from pearl_sim.mobile.navigation import LEAST_MOVE, STAND_OFF

BERTH = 2 * GUARD  # wider than the filter's, so that a move ends by itself before the filter has to end it
_ARRIVED = 0.012  # metres
_ALIGNED, _ASTRAY = 0.12, 0.5  # radians of heading error at which driving starts, and stops again
_LOOK_AHEAD = 0.25  # metres
_OFF_LINE = 0.3  # metres
_GAIN = 3.5  # per second; stable with a quarter of a second between a command and its odometry
_SLOWEST = 0.04  # metres a second; motors stall below some speed
_AT_REST = 0.02, 0.1  # speed and turn rate


class MotionFault(EpisodeInterrupted):
    """The robot did not do as it was told. Someone must look at it before it is driven again."""


def move(base: Base, settings: RobotSettings, goal: complex) -> bool:
    """Drive to `goal` on the map, or as near as the scan allows. True if the scan ended the move short."""
    reading = base.read()
    length, bearing = cmath.polar(goal - reading.pose.position)
    line = Pose(reading.pose.position, bearing)
    allowed = _time_allowed(settings, length)
    deadline = reading.odometry.stamp + allowed
    driving, least = False, LEAST_MOVE
    while True:
        here = line.inverse().compose(reading.pose)
        remaining = length - here.position.real
        room = room_ahead(reading.obstacles * cmath.rect(1, here.yaw), settings.radius + BERTH) - STAND_OFF
        if driving:
            room = min(room, room_ahead(reading.obstacles, settings.radius + GUARD) - GUARD)
            room = min(room, reading.room_inside_fence)
        if remaining < _ARRIVED or room < least:
            break
        if abs(here.position.imag) > _OFF_LINE or here.position.real < -_OFF_LINE:
            raise MotionFault("the robot strayed from its move; check its odometry and localisation")
        if reading.odometry.stamp > deadline:
            raise MotionFault(f"a move overran its {allowed:.0f} s; the robot may be stuck, or deaf to its commands")
        error = wrap(math.atan2(-here.position.imag, _LOOK_AHEAD) - here.yaw)
        driving, least = abs(error) < (_ASTRAY if driving else _ALIGNED), _ARRIVED
        speed = max(_SLOWEST, _approach(min(remaining, room), settings.max_acceleration)) if driving else 0.0
        turn_rate = min(_approach(abs(error), settings.max_turn_acceleration), settings.max_turn_rate)
        reading = base.drive(reading, min(speed, settings.max_speed), math.copysign(turn_rate, error))
    if least == _ARRIVED:  # it did set off
        _come_to_rest(base, reading)
    return remaining >= LEAST_MOVE


def _approach(distance: float, acceleration: float) -> float:
    """A speed from which half the acceleration limit stops the robot in time."""
    return min(_GAIN * distance, math.sqrt(acceleration * distance))


def _time_allowed(settings: RobotSettings, length: float) -> float:
    turning = math.pi / settings.max_turn_rate + 2 * settings.max_turn_rate / settings.max_turn_acceleration
    driving = length / settings.max_speed + 2 * settings.max_speed / settings.max_acceleration
    return 2 * (turning + driving) + 3


def _come_to_rest(base: Base, reading: Reading) -> None:
    deadline = reading.odometry.stamp + 3
    while True:
        reading = base.drive(reading, 0.0, 0.0)
        if abs(reading.odometry.speed) < _AT_REST[0] and abs(reading.odometry.turn_rate) < _AT_REST[1]:
            return
        if reading.odometry.stamp > deadline:
            raise MotionFault("the robot did not stop when told to; is something else driving it?")
