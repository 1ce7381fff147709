"""The virtual robot in PyBullet."""

import math
import time

from pearl_ros.nodes.graph import every
from pearl_ros.nodes.graph.process import Process
from pearl_ros.nodes.robot.parameters import VirtualRobotParameters
from pearl_ros.nodes.robot.virtual_topics import VirtualTopics
from pearl_ros.robot.mobile.safety import Command
from pearl_ros.robot.mobile.settings import RobotSettings
from pearl_sim.mobile.navigation import Navigation
from pearl_sim.mobile.virtual_base import PERIOD, RANGE_MAX, VirtualBase

_PATIENCE = 2.0  # wall seconds for which time waits for whoever is driving
_TICKS_PER_SCAN = 2


class BulletRobot:
    """Time goes on when a command has answered the last odometry, so a run does not depend on the machine's load.

    With nobody driving, it goes on in real time. Like many real bases, this one follows its last command for ever.
    """

    def __init__(
        self, process: Process, parameters: VirtualRobotParameters, settings: RobotSettings, task: Navigation
    ) -> None:
        start, beams = (*task.start, settings.start_yaw), parameters.beams
        base = VirtualBase(task.map, start, settings.radius, parameters.pillars, settings.lidar_pose, beams)
        process.cleanup.callback(base.close)
        self._base, self._speed = base, parameters.speed or math.inf
        self._ticks, self._ticked_at = 0, time.monotonic()
        self._answered = self._driven = False
        sweep = (-1 if settings.lidar_upside_down else 1) * math.tau / beams
        angles = [sweep * beam for beam in range(beams)]
        self._topics = VirtualTopics(
            process, parameters, settings, angles, RANGE_MAX, self._on_command, lambda: base.put(start)
        )
        every(process.node, PERIOD / 5, self._poll)

    def _on_command(self, command: Command) -> None:
        self._driven = command.moves
        self._answered |= command.stamp > (self._ticks - 0.5) * PERIOD
        self._poll()

    def _poll(self) -> None:
        waited = time.monotonic() - self._ticked_at
        early = PERIOD / self._speed - waited
        if early < PERIOD / 5 and (self._answered or waited >= (_PATIENCE if self._driven else PERIOD)):
            time.sleep(max(0.0, early))
            self._driven &= self._answered
            self._answered, self._ticked_at = False, time.monotonic()
            self._tick()

    def _tick(self) -> None:
        base, topics, collisions = self._base, self._topics, self._base.collisions
        base.advance(topics.command.speed, topics.command.turn_rate)
        self._ticks += 1
        now = self._ticks * PERIOD
        topics.tick(now)
        if base.collisions != collisions:
            topics.count_collision()
        if self._ticks % _TICKS_PER_SCAN == 0:
            topics.scan(now, base.scan())
        topics.localise(now, base.pose)
        topics.odometry(now, base.odometry, base.velocity)
