"""The papers' authors' maps and tasks, read from a folder that the user supplies.

The folder holds these files, with maps named relative to it:

- `tasks.yaml`: the environment's keywords under `office`, `multi_city`, `pinball` and `soccer`. The PyBullet domains
  use them too.
- `streams/NAME.yaml`, for `maze`, `rooms`, `taxi`, `office_grid` and `minecraft`: the keywords that all tasks share,
  `budget_per_task`, and `tasks`, a list of each task's own.
- `turtlebot3_world/map.yaml`: ROBOTIS's map, for navigation from (-2, -0.5) to (2, 0.5).

They replace a configuration's keywords, and the suite's `env` overrides them.
"""

from pathlib import Path
from typing import Any

from pearl_ros.errors import PearlError
from pearl_ros.runs.config.schema import Config, EnvConfig, with_paths
from pearl_ros.runs.config.yaml_file import read_yaml

TASKS = "tasks.yaml"
_TASK_OF = {
    "pearl/Office-v0": "office",
    "pearl/MultiCity-v0": "multi_city",
    "pearl/Pinball-v0": "pinball",
    "pearl/PinballBullet-v0": "pinball",
    "pearl/Soccer-v0": "soccer",
    "pearl/SoccerBullet-v0": "soccer",
}
_STREAM_OF = {
    "pearl/Maze-v0": "maze",
    "pearl/FourRooms-v0": "rooms",
    "pearl/Taxi-v0": "taxi",
    "pearl/OfficeGrid-v0": "office_grid",
    "pearl/Minecraft-v0": "minecraft",
}
_NAVIGATION = "pearl/Navigation-v0"
_TURTLEBOT3_WORLD = {"map": "turtlebot3_world/map.yaml", "start": [-2.0, -0.5], "target": [2.0, 0.5]}
_NOT_KEYWORDS = ("domain", "tasks", "budget_per_task", "paper_horizon")


def on_instance(config: Config, folder: Path) -> Config | None:
    """`config` with the instance of its environment in place of its own keywords; None if there is none."""
    env_id, stream = config.env.id, config.stream
    if not (folder / TASKS).is_file():
        raise PearlError(f"{folder} has no {TASKS}; give --instances the folder with the authors' maps and tasks")
    if env_id in _TASK_OF:
        keywords = _entry(folder / TASKS, read_yaml(folder / TASKS), _TASK_OF[env_id], dict)
    elif env_id in _STREAM_OF:
        path = folder / "streams" / f"{_STREAM_OF[env_id]}.yaml"
        keywords = read_yaml(path)
        tasks, budget = _entry(path, keywords, "tasks", list), _entry(path, keywords, "budget_per_task", int | float)
        if not tasks or not all(isinstance(task, dict) for task in tasks):
            raise PearlError(f"{path}: 'tasks' must list each task's keywords")
        if stream:
            config = config.override(stream={"tasks": tasks, "budget": budget})
        else:
            keywords |= tasks[0]
    elif env_id == _NAVIGATION:
        keywords = _TURTLEBOT3_WORLD
    else:
        return None
    keywords = {str(key): value for key, value in keywords.items() if key not in _NOT_KEYWORDS}
    return config.override(env=with_paths(EnvConfig.model_validate({**keywords, "id": env_id}), folder.absolute()))


def _entry(path: Path, data: Any, key: str, kind: Any) -> Any:
    if not isinstance(data, dict) or not isinstance(data.get(key), kind):
        raise PearlError(f"{path}: '{key}' is missing or of the wrong kind; restore the file")
    return data[key]
