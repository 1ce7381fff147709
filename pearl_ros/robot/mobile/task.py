"""The navigation task that a robot is given."""

from typing import Any

from pearl_ros.errors import PearlError
from pearl_ros.robot.mobile.settings import RobotSettings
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
        own = task.geofence or robot.geofence
        fence = [*map(max, own[:2], robot.geofence[:2]), *map(min, own[2:], robot.geofence[2:])]
        task = _make(config, keywords | {"geofence": fence})
    if task.radius < robot.radius:
        raise PearlError(
            f"{config.env.source}: the task is for a robot of radius {task.radius:g} m, and this one's is "
            f"{robot.radius:g} m; put `radius: {robot.radius:g}` under env, and train again"
        )
    return task


def _make(config: Config, keywords: dict[str, Any]) -> Navigation:
    task = make_env(config.env, **keywords).unwrapped
    assert isinstance(task, Navigation)
    return task
