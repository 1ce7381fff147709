"""Recording a person who drives a base by teleoperation. It only listens."""

import threading

from pearl_ros.errors import PearlError
from pearl_ros.nodes.graph import every, open_node, spinning
from pearl_ros.nodes.recording.keyboard import typed_lines
from pearl_ros.nodes.robot.sensors import open_lookout
from pearl_ros.robot.mobile.poses import Pose
from pearl_ros.robot.mobile.settings import RobotSettings
from pearl_ros.robot.recording.drive import DriveFollower
from pearl_ros.robot.recording.transcript import Transcript
from pearl_ros.robot.recording.typed import NEXT, QUIT
from pearl_sim.mobile.navigation import Navigation

_TICK = 0.05


def record_drives(
    task: Navigation, robot: RobotSettings, transcript: Transcript, namespace: str, stop: threading.Event
) -> None:
    """Until `stop`, `quit` or the end of the input. With no localiser, each episode must begin at the start."""
    lock, follower = threading.Lock(), DriveFollower(task, transcript)
    failures: list[PearlError] = []
    is_placed = is_found = False

    def follow() -> None:
        nonlocal is_placed, is_found
        with lock:
            if not (robot.pose_topic or is_placed) and lookout.senses.odometry:
                lookout.locator.place(Pose(complex(*task.start), robot.start_yaw))
                is_placed = True
            pose = lookout.locator.pose()
            if bool(pose) != is_found:
                is_found = bool(pose)
                transcript.tell(f"Recording. Drive, or type: {NEXT}, {QUIT}" if pose else waiting)
            try:
                follower.hear(pose.xy if pose else None)
            except PearlError as error:  # such as a full disk
                failures.append(error)
                stop.set()

    waiting = f"waiting for the robot's pose on {' and '.join(filter(None, [robot.odom_topic, robot.pose_topic]))}"
    with open_node("pearl_record", namespace) as node:
        lookout = open_lookout(node, robot, task, False, lambda: lock)
        every(node, _TICK, follow)
        transcript.tell(waiting)
        with spinning(node):
            for line in typed_lines(stop):
                with lock:
                    if line == NEXT:
                        follower.cut()
                        is_placed = False
                    else:
                        transcript.tell(f"type {NEXT} or {QUIT}")
    if failures:
        raise failures[0]
