"""`pearl check`: what a configuration describes, and whether it is there. It moves nothing."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from pearl_ros.errors import PearlError

if TYPE_CHECKING:
    from pearl_ros.runs.config.schema import Config


def check(
    config: Annotated[str, typer.Argument(metavar="CONFIG", help="A shipped configuration's name, or a YAML file.")],
    namespace: Annotated[str, typer.Option(help="The ROS namespace in which a robot's names are resolved.")] = "",
) -> None:
    """Check a configuration and, for a robot's skills, what is there, what is missing and the values seen now."""
    from pearl_ros.runs.config.schema import load_config

    loaded = load_config(config)
    if loaded.env.is_robot:
        _check_robot(loaded, namespace)
    else:
        _check_environment(loaded)


def _check_robot(config: "Config", namespace: str) -> None:
    from pearl_ros.robot.skills.task import SkillTask

    if not find_spec("rclpy"):
        raise PearlError("ROS is not installed here, so there is no robot to look at; see docs/install.md")
    from pearl_ros.nodes.skills.inspection import inspect_robot

    lines = inspect_robot(SkillTask.of(config), namespace)
    width = max(len(line.key) for line in lines)
    for line in lines:
        print(f"{line.key:<{width}}  {line.status:<8}  {line.text}")
    if unsound := [line.key for line in lines if not line.sound]:
        raise PearlError(f"not ready: {', '.join(unsound)}. Nothing was sent.")
    print("The robot is ready. Nothing was sent.")


def _check_environment(config: "Config") -> None:
    """It is made, but neither reset nor stepped: it may be the owner's own code for a robot."""
    from pearl_ros.envs.adapter import Adapter
    from pearl_ros.runs.config.environments import make_env

    with make_env(config.env) as env:
        signature = Adapter(env, config.agent.get("action_slots")).signature
    for variable in signature.variables:
        print(f"variable  {variable}")
    for label in signature.labels:
        print(f"action    {label}")
    print(f"{config.env.id} can be made, and the agent can read its spaces.")
