"""The same launches as `pearl up` has, in the terms of `ros2 launch`. Needs a ROS installation with launch_ros."""

import time
from typing import Any

import launch_ros.actions
from launch.actions import DeclareLaunchArgument, GroupAction, LogInfo, OpaqueFunction, Shutdown
from launch.launch_description import LaunchDescription

from pearl_ros.errors import PearlError
from pearl_ros.launching.launches import LAUNCHES, plan_launch
from pearl_ros.launching.plan import STOP_TIMEOUT, Plan, Watch


def launch_description(name: str) -> LaunchDescription:
    fields = LAUNCHES[name].model_fields

    def start_all(context: Any) -> list[Any]:
        plan = plan_launch(name, {key: context.launch_configurations[key] for key in fields})
        return [_start(Watch(node), plan, dict(context.launch_configurations)) for node in plan.nodes]

    # An empty text stands for an argument that was not given, so that the defaults live in one place.
    arguments = [DeclareLaunchArgument(key, default_value="", description=fields[key].description) for key in fields]
    # The group keeps those texts from a launch file that includes this one.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=start_all)])])


def _start(watch: Watch, plan: Plan, scope: dict[str, Any]) -> Any:
    """`scope` holds an including file's namespace and remappings, which are gone by the time of a restart."""

    def on_exit(event: Any, context: Any) -> list[Any]:
        if context.is_shutdown:
            return []
        verdict = watch.exited(event.returncode, time.monotonic())
        if verdict.exit_code is None:
            return [LogInfo(msg=verdict.reason), _start(watch, plan, scope)]
        if verdict.exit_code:
            raise PearlError(verdict.reason)  # the only way to make `ros2 launch` exit non-zero
        return [Shutdown(reason=f"the {watch.node.name} node has finished")]

    node = launch_ros.actions.Node(
        package="pearl_ros",
        executable=watch.node.name,
        namespace=plan.namespace or None,
        additional_env=plan.environment,
        ros_arguments=watch.node.ros_arguments(),
        output="screen",
        sigterm_timeout=str(STOP_TIMEOUT),
        on_exit=on_exit,
    )
    return GroupAction([OpaqueFunction(function=lambda context: context.launch_configurations.update(scope)), node])
