"""`pearl up`: `ros2 launch` for an installation that has no `ros2`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from pearl_ros.errors import PearlError


def up(
    launch: Annotated[str, typer.Argument(metavar="LAUNCH", help="What to start, such as sim or serve.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", show_default=False)] = None,
    show_args: Annotated[bool, typer.Option("--show-args", help="List the launch's arguments.")] = False,
) -> None:
    """Start a launch's ROS nodes, watch them and stop them: pearl up sim config:=office out:=DIR"""
    from pearl_ros.launching.launches import find_launch, plan_launch
    from pearl_ros.launching.network import keep_local
    from pearl_ros.launching.supervisor import Supervisor

    if show_args:
        for name, field in find_launch(launch).model_fields.items():
            default = "" if field.is_required() or field.default is None else str(field.default).lower()
            print(f"{f'{name}:={default}':<24} {field.description}")
        return
    if not find_spec("rclpy"):
        raise PearlError(
            "ROS is not installed here: pip has it only for Linux on x86-64.\n"
            "Build with colcon against your own ROS 2 (docs/install.md), or use `pearl train`, which needs none."
        )
    keep_local()  # here, so that what it has to say is said once and not by each node
    raise typer.Exit(Supervisor(plan_launch(launch, parse_arguments(arguments or []))).run())


def parse_arguments(words: list[str]) -> dict[str, str]:
    """As with `ros2 launch`, the last value of a name counts."""
    arguments = {}
    for word in words:
        name, separator, value = word.partition(":=")
        if not (name and separator):
            guess = (
                f"; did you mean {word.replace('=', ':=', 1)}?" if name and "=" in word else ", as in config:=office"
            )
            raise PearlError(f"{word!r}: write each argument as name:=value{guess}")
        arguments[name] = value
    return arguments
