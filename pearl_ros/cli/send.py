"""`pearl send`: give a deployed policy a goal. The ROS that pip installs has no `ros2 action` for that."""

from importlib.util import find_spec
from typing import Annotated

import typer

from pearl_ros.cli.terminal import StopOnSignal, say
from pearl_ros.errors import PearlError
from pearl_ros.plurals import counted


def send(
    goal: Annotated[str, typer.Argument(help="An expression, for a CHiRP agent. By default the run's last task.")] = "",
    namespace: Annotated[str, typer.Option(metavar="NAME", help="The live graph's namespace.")] = "",
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for the live graph.")] = 30.0,
) -> None:
    """Have the policy of `pearl up deploy episodes:=0` play one episode. This moves the robot; Ctrl-C cancels."""
    if not find_spec("rclpy"):
        raise PearlError("ROS is not installed here, so there is no robot to send a goal to; see docs/install.md")
    from pearl_ros.nodes.skills.goal_client import run_policy

    result = run_policy(goal, namespace, timeout, lambda now: say(f"step {now.step}: {now.rule}"), StopOnSignal())
    if result.plan:
        say(f"The plan was {', '.join(result.plan)}.")
    if not result.success:
        raise PearlError(f"not done, after {counted(result.steps, 'step')}: {result.message}")
    say(f"Done in {counted(result.steps, 'step')}.")
