"""`pearl record`: keep what a person does with a robot, for the agent to learn from."""

import json
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from pearl_ros.cli.terminal import StopOnSignal, say
from pearl_ros.errors import PearlError
from pearl_ros.plurals import counted


def record(
    config: Annotated[str, typer.Argument(metavar="CONFIG", help="A shipped configuration's name, or a YAML file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the episodes go, beside any that are there.")],
    robot: Annotated[str | None, typer.Option(help="For a base that is driven: its name, or its YAML file.")] = None,
    namespace: Annotated[str, typer.Option(help="The ROS namespace in which the robot's names are resolved.")] = "",
) -> None:
    """Record a person who calls a robot's skills, or drives it. Nothing is sent to it but what is typed."""
    from pearl_ros.data.demonstrations.recording import Recording
    from pearl_ros.envs.adapter import Adapter
    from pearl_ros.robot.mobile.settings import load_robot
    from pearl_ros.robot.mobile.task import NAVIGATION, make_task
    from pearl_ros.robot.recording.transcript import Transcript
    from pearl_ros.robot.skills.description import ROS_ENV
    from pearl_ros.robot.skills.task import SkillTask
    from pearl_ros.runs.config.schema import load_config

    loaded = load_config(config)
    if not (loaded.env.is_robot or loaded.env.id == NAVIGATION):
        raise PearlError(f"{loaded.env.id} is no robot; record with {ROS_ENV} or {NAVIGATION}, or use learn_from")
    if not find_spec("rclpy"):
        raise PearlError("ROS is not installed here, so there is no robot to record; see docs/install.md")
    from pearl_ros.nodes.recording.drives import record_drives
    from pearl_ros.nodes.recording.skills import record_skills

    if loaded.env.is_robot:
        if robot:
            raise PearlError(f"{config} describes its own robot; leave --robot out")
        skills = SkillTask.of(loaded)
        signature, listen = skills.signature, partial(record_skills, skills)
    elif robot is None and loaded.robot is None:
        raise PearlError("say which robot is driven: add --robot with its YAML file, or a name such as turtlebot3")
    else:
        errand = make_task(loaded, settings := load_robot(robot, loaded))
        signature, listen = Adapter(errand).signature, partial(record_drives, errand, settings)
    recording = Recording(out.expanduser(), signature)
    transcript = Transcript(signature, recording.add, say)
    listen(transcript, namespace, StopOnSignal())
    steps, wins = sum(len(it.steps) for it in transcript.episodes), sum(it.won for it in transcript.episodes)
    is_judged = any(step.success is not None for episode in transcript.episodes for _, _, step in episode.steps)
    successes = f" {wins} of them successes," * is_judged
    say(f"Recorded {counted(len(transcript.episodes), 'episode')},{successes} with {counted(steps, 'step')}, in {out}")
    if steps:
        quoted = json.dumps(str(recording.folder.absolute()), ensure_ascii=False)
        say(f"To learn from them, add to the configuration: demonstrations: {quoted}")
