"""The bridge's logic, the safety filter and the Bullet base, wired together with no ROS, no threads and no waiting."""

import math

import numpy as np

from pearl_ros.robot.interlock import Interlock
from pearl_ros.robot.mobile.base import Base
from pearl_ros.robot.mobile.lookout import Lookout
from pearl_ros.robot.mobile.poses import Pose
from pearl_ros.robot.mobile.robot_env import RobotEnv
from pearl_ros.robot.mobile.safety import Command, SafetyFilter
from pearl_ros.robot.mobile.scans import Scan
from pearl_ros.robot.mobile.senses import Odometry, Senses
from pearl_ros.robot.mobile.settings import RobotSettings, shipped_robots
from pearl_ros.runs.config.yaml_file import read_yaml
from pearl_sim.mobile.faults import Sensors
from pearl_sim.mobile.virtual_base import PERIOD, RANGE_MAX, RANGE_MIN, VirtualBase


def robot_settings(name="virtual", **changes):
    return RobotSettings(**read_yaml(shipped_robots()[name]) | changes)


def as_pose(x, y, yaw):
    return Pose(complex(x, y), yaw)


class Rig(Base):
    """Time passes, a period at once, whenever the worker would wait. `each_tick` may meddle."""

    def __init__(self, task, settings, obstacles=(), beams=120, delay=0, range_min=RANGE_MIN, **flaws):
        lidar = settings.lidar_x, settings.lidar_y, settings.lidar_yaw
        self.body = VirtualBase(task.map, (*task.start, 0.0), settings.radius, obstacles, lidar, beams)
        self.time = self.clock_shift = 0.0
        self.silent = set()
        self.unwanted = ""
        self.commands = [Command(0.0)] * (delay + 1)
        self.each_tick = lambda: None
        self._delay, self._beams, self._ticks, self._localised = delay, beams, 0, settings.pose_topic
        self.sensors, self._range_min = Sensors(self.body.bearings, range_min, **flaws), range_min
        senses = Senses(settings, lambda: self.time + self.clock_shift, True, lambda: self.time)
        lookout = Lookout(settings, task.floor, senses)
        self.filter = SafetyFilter(settings, lookout, Interlock(armed=True), as_pose(*task.start, settings.start_yaw))
        super().__init__(lookout, self.request, lambda _: None, lambda: self.unwanted)
        self.env = RobotEnv(task, settings, self, lambda: self.body.put((*task.start, 1.0)))

    @property
    def position(self):
        return np.array(self.body.pose[:2])

    def pause(self):
        self.each_tick()
        self.body.advance(*self.commands[-1 - self._delay][1:])
        self.time += PERIOD
        self._ticks += 1
        stamp = self.time + self.clock_shift
        if "odom" not in self.silent and (odometry := self.sensors.odometry(self.body.odometry)):
            self.senses.hear_odometry(Odometry(stamp, as_pose(*odometry), *self.body.velocity))
        if (
            "scan" not in self.silent
            and self._ticks % 2
            and (ranges := self.sensors.scan(self.body.scan())) is not None
        ):
            self.senses.hear_scan(Scan(stamp, 0, math.tau / self._beams, self._range_min, RANGE_MAX, ranges))
        if "pose" not in self.silent and self._localised and self._ticks % 7 == 1:
            self.locator.hear(stamp, as_pose(*self.body.pose))
        if "filter" not in self.silent:
            self.hear_filter(self.filter.reason())
        self._pass(self.filter.watch())

    def request(self, command):
        self._pass(self.filter.admit(command))

    def _pass(self, command):
        if command:
            self.commands.append(command)
