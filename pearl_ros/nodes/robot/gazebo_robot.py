"""The virtual robot in Gazebo."""

import math

import numpy as np

from pearl_ros.errors import PearlError
from pearl_ros.nodes.graph import TICK, every
from pearl_ros.nodes.graph.process import Process
from pearl_ros.nodes.robot.parameters import VirtualRobotParameters
from pearl_ros.nodes.robot.virtual_topics import VirtualTopics
from pearl_ros.robot.mobile.settings import RobotSettings
from pearl_sim.gazebo.server import Gazebo, find_gazebo
from pearl_sim.gazebo.world import RANGES, beam_angles, write_world
from pearl_sim.mobile.navigation import Navigation

_ONE_COLLISION = 0.2  # seconds; contacts that follow each other more closely count as one


class GazeboRobot:
    """Its clock waits for nobody, so readings and commands arrive as late as they would on a real base."""

    def __init__(
        self, process: Process, parameters: VirtualRobotParameters, settings: RobotSettings, task: Navigation
    ) -> None:
        start, beams = (*task.start, settings.start_yaw), parameters.beams
        lidar = settings.lidar_pose, settings.lidar_upside_down, beams
        world = write_world(task.map, start, settings.radius, parameters.pillars, *lidar, parameters.speed or 1.0)
        try:
            gazebo = self._gazebo = process.cleanup.enter_context(Gazebo(find_gazebo(), world))
        except OSError as error:
            raise PearlError(str(error)) from None
        self._stop = process.stop
        self._topics = VirtualTopics(
            process,
            parameters,
            settings,
            beam_angles(beams),
            RANGES[1],
            lambda command: gazebo.drive(command.speed, command.turn_rate),
            lambda: gazebo.put(*start),
        )
        every(process.node, TICK, self._check)
        process.work(self._relay, patience=TICK)

    def _check(self) -> None:
        if not self._stop.is_set() and (trouble := self._gazebo.trouble()):
            raise PearlError(trouble)

    def _relay(self) -> None:
        topics, touched = self._topics, -math.inf
        for event in self._gazebo.events():
            if self._stop.is_set():
                return
            match event:
                case "clock", now:
                    topics.tick(now)
                case "scan", time, ranges:
                    topics.scan(time, np.array(ranges, np.float32))
                case "truth", time, pose:
                    topics.localise(time, pose)
                case "odom", time, pose, velocity:
                    topics.odometry(time, pose, velocity)
                case "contacts", time:
                    if time - touched > _ONE_COLLISION:
                        topics.count_collision()
                    touched = time
