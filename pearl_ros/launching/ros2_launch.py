"""The same launches as `pearl up` has, in the terms of `ros2 launch`. Needs a ROS installation with launch_ros."""

import time
from typing import Any

import launch_ros.actions
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.launch_description import LaunchDescription

from pearl_ros.errors import PearlError
from pearl_ros.launching.launches import LAUNCHES, plan_launch
from pearl_ros.launching.plan import STOP_TIMEOUT, Watch


def launch_description(name: str) -> LaunchDescription:
    fields = LAUNCHES[name].model_fields

    def start_all(context: Any) -> list[Any]:
        plan = plan_launch(name, {key: context.launch_configurations[key] for key in fields})
        return [_start(Watch(node), plan.namespace) for node in plan.nodes]

    # An empty text stands for an argument that was not given, so that the defaults live in one place.
    arguments = [DeclareLaunchArgument(key, default_value="", description=fields[key].description) for key in fields]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_all)])


def _start(watch: Watch, namespace: str) -> Any:
    def on_exit(event: Any, context: Any) -> list[Any]:
        if context.is_shutdown:
            return []
        verdict = watch.exited(event.returncode, time.monotonic())
        if verdict.exit_code is None:
            return [LogInfo(msg=verdict.reason), _start(watch, namespace)]
        if verdict.exit_code:
            raise PearlError(verdict.reason)  # the only way to make `ros2 launch` exit non-zero
        return [Shutdown(reason=f"the {watch.node.name} node has finished")]

    return launch_ros.actions.Node(
        package="pearl_ros",
        executable=watch.node.name,
        namespace=namespace or None,
        ros_arguments=watch.node.ros_arguments(),
        output="screen",
        sigterm_timeout=str(STOP_TIMEOUT),
        on_exit=on_exit,
    )
