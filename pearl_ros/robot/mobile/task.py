"""The navigation task that a robot is given."""

from typing import Any

import numpy as np

from pearl_ros.errors import PearlError
from pearl_ros.robot.mobile.settings import RobotSettings, overlap
from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.config.schema import Config
from pearl_sim.mobile.navigation import Navigation

NAVIGATION = "pearl/Navigation-v0"


def make_task(config: Config, robot: RobotSettings, **keywords: Any) -> Navigation:
    """The configuration's simulator, inside the robot's geofence as well as its own."""
    if config.env.id != NAVIGATION:
        raise PearlError(
            f"{config.env.source}: the robot's spaces are those of {NAVIGATION} (x, y; east, north, west, south), "
            f"not of {config.env.id}; train on your map with that id"
        )
    task = _make(config, keywords)
    if robot.geofence:
        task = _make(config, keywords | {"geofence": overlap(task.geofence, robot.geofence)})
    if task.radius < robot.radius:
        raise PearlError(
            f"{config.env.source}: the task is for a robot of radius {task.radius:g} m, and this one's is "
            f"{robot.radius:g} m; put `radius: {robot.radius:g}` under env, and train again"
        )
    return task


def refuse_other_task(task: Navigation, trained: Config) -> None:
    """A PEARL policy knows one map and one errand. CHiRP tries each errand in the simulator before it drives."""
    learnt = _make(trained, {})
    same_grid = (task.map.resolution, task.map.origin) == (learnt.map.resolution, learnt.map.origin)
    agrees = {
        "map": same_grid and np.array_equal(task.map.free, learnt.map.free),
        "target": task.target == learnt.target,
        "places": task.places == learnt.places,
    }
    if not trained.stream and (others := [key for key, same in agrees.items() if not same]):
        raise PearlError(
            f"the policy never learnt this configuration's {' or '.join(others)}; train on it, or leave config:= out"
        )
    if task.keep < learnt.keep:
        raise PearlError(
            f"the run keeps {learnt.keep:g} m (radius and margin) from the walls, and config:= only {task.keep:g} m; "
            "give it the run's radius and margin"
        )


def _make(config: Config, keywords: dict[str, Any]) -> Navigation:
    task = make_env(config.env, **keywords).unwrapped
    assert isinstance(task, Navigation)
    return task
