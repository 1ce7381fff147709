"""The virtual robot: a simulated base that speaks only what a real one does."""

from pearl_ros.nodes.graph.process import Process, read_parameters, run_node
from pearl_ros.nodes.robot.bullet_robot import BulletRobot
from pearl_ros.nodes.robot.gazebo_robot import GazeboRobot
from pearl_ros.nodes.robot.parameters import VirtualRobotParameters
from pearl_ros.robot.mobile.task import make_task

_SIMULATORS = {"bullet": BulletRobot, "gazebo": GazeboRobot}


def _build(process: Process) -> object:
    parameters = read_parameters(process.node, VirtualRobotParameters)
    config, settings = parameters.load()
    return _SIMULATORS[settings.simulator](process, parameters, settings, make_task(config, settings))


def main() -> None:
    run_node("virtual_robot", _build, quick=True)


if __name__ == "__main__":
    main()
