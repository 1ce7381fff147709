"""`pearl up robot` for `ros2 launch`. Its nodes and arguments are in pearl_ros/launching/robot_launches.py."""

from pearl_ros.launching.ros2_launch import LaunchDescription, launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description("robot")
