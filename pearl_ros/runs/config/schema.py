"""What a configuration may say, and where one is found."""

import difflib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import gymnasium as gym
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, ValidationError, field_validator

import pearl_sim  # noqa: F401  (registers the pearl/ ids)
from pearl_ros.errors import PearlError, did_you_mean, explain
from pearl_ros.learning.settings import parse_settings
from pearl_ros.options.settings import parse_chirp_settings
from pearl_ros.runs.config.yaml_file import as_model, read_yaml
from pearl_sim.core.map_files import CURRENT_RULES

_MAP_KEYWORDS = ("map", "maps")
GOAL_BOX = "goal_box"
MANIFEST, CONFIG = "run.json", "config.yaml"  # of a run folder
# Numbers as quoted text and the command line give them.
REAL = re.compile(r"[-+]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)\Z")
INTEGER = re.compile(r"[-+]?[0-9]+(?:_[0-9]+)*\Z")
TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return float(value) if isinstance(value, str) and REAL.match(value.strip()) else value


Whole = Annotated[int, BeforeValidator(_number)]
Real = Annotated[float, BeforeValidator(_number)]


class EnvConfig(BaseModel):
    """A Gymnasium id and its keywords. A keyword that names a file holds an absolute `Path`."""

    model_config = ConfigDict(extra="allow")

    id: str = Field(description="A registered id, or `module:id` to import the module that registers it.")

    _source: Path | None = PrivateAttr(None)
    _trusted: bool = PrivateAttr(True)

    @property
    def keywords(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def source(self) -> Path | None:
        """The file that this was read from."""
        return self._source

    @property
    def trusted(self) -> bool:
        """Whether the user named that file, and so asked for the module that the id names."""
        return self._trusted

    @property
    def is_shipped(self) -> bool:
        return self.id.rpartition(":")[2].startswith("pearl/")

    @property
    def is_robot(self) -> bool:
        """Whether making it joins a ROS graph. Its keywords are then ROS names, and no paths."""
        return self.id.rpartition(":")[2].strip() == "pearl/Ros-v0"

    def with_keywords(self, keywords: dict[str, Any]) -> "EnvConfig":
        """The same environment from the same file, with other keywords."""
        env = EnvConfig.model_validate({"id": self.id, **keywords})
        env._source, env._trusted = self._source, self._trusted
        return env


class GoalBox(BaseModel):
    """A task's goal, for an environment that has none of its own."""

    model_config = ConfigDict(extra="forbid")

    low: list[Real] = Field(description="The least value of each state variable.")
    high: list[Real] = Field(description="The greatest.")


class StreamConfig(BaseModel):
    """Tasks for CHiRP to solve in turn."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    count: Whole = Field(20, ge=1, le=10_000, description="The number of tasks to generate, if none are listed.")
    seed: Whole = Field(0, ge=0, lt=2**63, description="The seed for generating them.")
    tasks: list[dict[str, Any]] = Field(
        [], description="A list of tasks. Each gives keyword arguments that override those under `env`."
    )
    budget: Whole = Field(150_000, ge=1, le=10**10, description="The most steps that one task may take.")

    @property
    def length(self) -> int:
        return len(self.tasks) or self.count

    @field_validator("tasks")
    @classmethod
    def _with_goal_boxes(cls, tasks: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for number, task in enumerate(tasks, start=1):
            if "id" in task:
                raise ValueError(f"task {number} has an id, but all tasks are of the environment under 'env'")
            try:
                task |= {GOAL_BOX: GoalBox.model_validate(task[GOAL_BOX]).model_dump()} if GOAL_BOX in task else {}
            except ValidationError as error:
                raise ValueError(f"task {number}: {GOAL_BOX}: {explain(error, GoalBox)}") from None
        return tasks


class Config(BaseModel):
    """One experiment."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[1] = Field(1, description="The version of this file format.")
    env: EnvConfig = Field(description="The environment's `id`, followed by its keyword arguments.")
    agent: dict[str, Any] = Field(default_factory=dict, description="The settings of the agent.")
    stream: StreamConfig | None = Field(
        None, description="A sequence of tasks. With it, the agent is `Chirp` instead of `Pearl`."
    )
    seed: Whole = Field(0, ge=0, lt=2**63, description="The seed of every random choice in the run.")
    steps: Whole = Field(100_000, ge=1, le=10**15, description="The total number of environment steps to train for.")
    evaluation_episodes: Whole = Field(
        100,
        ge=0,
        le=10**6,
        description="The number of greedy episodes after training. They do not count towards `steps`.",
    )
    checkpoint_seconds: Real = Field(
        10.0, ge=0, le=86_400, description="The time between checkpoints, which are written between episodes."
    )
    robot: dict[str, Any] | None = Field(
        None, description="The mobile base that the `deploy` and `robot` launches drive."
    )
    demonstrations: list[Path] = Field(
        [], description="Paths of recordings, runs, Minari datasets or bags to learn from before the first step."
    )

    _named_settings: frozenset[str] | None = PrivateAttr(None)
    _map_rules: int = PrivateAttr(CURRENT_RULES)

    @property
    def map_rules(self) -> int:
        """How a simulator reads Nav2 maps. Only a stored run has other rules than the current ones."""
        return self._map_rules

    def with_map_rules(self, rules: int) -> "Config":
        config = self.model_copy()
        config._map_rules = rules
        return config

    @property
    def named_settings(self) -> frozenset[str]:
        """The settings of the agent that the file gave, as opposed to defaults."""
        return frozenset(self.agent) if self._named_settings is None else self._named_settings

    @field_validator("env", mode="before")
    @classmethod
    def _id_alone(cls, value: Any) -> Any:
        return {"id": value} if isinstance(value, str) else value

    @field_validator("agent", mode="before")
    @classmethod
    def _left_empty(cls, value: Any) -> Any:
        return {} if value is None else value

    @field_validator("demonstrations", mode="before")
    @classmethod
    def _one_path_alone(cls, value: Any) -> Any:
        return [] if value is None else [value] if isinstance(value, str) else value

    @field_validator("stream", mode="before")
    @classmethod
    def _tasks_alone(cls, value: Any) -> Any:
        return {"tasks": value} if isinstance(value, list) else value

    def override(self, **values: Any) -> "Config":
        """A copy with those of `values` that are not None, checked as they would be in a file."""
        try:
            config = Config(**{**dict(self), **{key: value for key, value in values.items() if value is not None}})
        except ValidationError as error:
            raise PearlError(explain(error, Config)) from None
        config._named_settings = None if "agent" in values else self._named_settings
        return config.with_map_rules(self._map_rules)


def shipped_configs() -> dict[str, Path]:
    """The configurations that come with the package, by name."""
    above = Path(__file__).resolve().parents[3:]
    if (above[0] / "package.xml").is_file():  # a checkout
        folders = [above[0] / "config"]
    else:  # pip and colcon both install under a prefix
        folders = [prefix / "share" / "pearl_ros" / "config" for prefix in above]
    folder = next((folder for folder in folders if folder.is_dir()), None)
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))} if folder else {}


def find_config(name_or_path: str | os.PathLike[str]) -> Path:
    """The file meant by a shipped name or by a path."""
    name, shipped = os.fspath(name_or_path), shipped_configs()
    if name in shipped:
        return shipped[name]
    path = Path(os.path.expanduser(name))
    if os.path.isfile(path):
        return path.absolute()
    if os.path.isdir(path):
        raise PearlError(f"{name} is a folder; give a YAML file, or one of: {', '.join(shipped)}")
    nearby = [str(file) for file in path.parent.glob("*.y*ml")]
    ids = difflib.get_close_matches(name, gym.registry, n=1)
    raise PearlError(
        f"{name}: there is no such file or shipped configuration, and no such environment. "
        f"{did_you_mean(name, [*shipped, *nearby, *ids])}"
    )


def _is_env_id(name: str) -> bool:
    """A file of that name comes first."""
    is_of_module = re.fullmatch(r"[A-Za-z_][\w.]*:\w[\w/.-]*", name) and not name.endswith((".yaml", ".yml"))
    return bool(name in gym.registry or is_of_module) and not os.path.isfile(name)


def load_config(name_or_path: str | os.PathLike[str], *, trusted: bool = True) -> Config:
    """Read and check a configuration, or make the one of an id. The result spells out every setting of the agent."""
    if isinstance(name_or_path, str) and _is_env_id(name_or_path):
        config = Config.model_validate({"env": name_or_path, "agent": parse_settings({}).model_dump(mode="json")})
        config.env._trusted, config._named_settings = trusted, frozenset()
        return config
    path = find_config(name_or_path)
    data = read_yaml(path)
    config = as_model(Config, data, path, "env: {id: pearl/Office-v0}")
    parse, named = parse_chirp_settings if config.stream else parse_settings, config.agent
    try:
        if path.name == CONFIG and path.with_name(MANIFEST).exists():
            # A run spells out the settings of the version that began it. Its checkpoint has what became of them.
            current = type(parse({key: named[key] for key in named.keys() & {"learner"}})).model_fields
            named = {key: value for key, value in named.items() if key in current}
        agent = parse(named).model_dump(mode="json")
    except PearlError as error:
        raise PearlError(f"{path}: agent: {error}") from None
    env = with_paths(config.env, path.parent)
    env._source, env._trusted = path, trusted
    if stream := config.stream:
        tasks = [with_paths(EnvConfig(id=env.id, **task), path.parent).keywords for task in stream.tasks]
        steps = config.steps if "steps" in data else stream.length * stream.budget
        config = config.override(stream=stream.model_copy(update={"tasks": tasks}), steps=steps)
    shown = [path.parent / os.path.expanduser(each) for each in config.demonstrations]
    config = config.override(env=env, agent=agent, demonstrations=shown)
    config._named_settings = frozenset(named)
    return config


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """A copy of nested lists and mappings with `change` applied to each plain value."""
    if isinstance(value, dict):
        return {key: map_leaves(change, item) for key, item in value.items()}
    if isinstance(value, list):
        return [map_leaves(change, item) for item in value]
    return change(value)


def looks_like_path(value: Any) -> bool:
    return isinstance(value, Path) or (isinstance(value, str) and bool(re.search(r"\w/|/\w|\.\w+\Z", value)))


def with_paths(env: EnvConfig, folder: Path) -> EnvConfig:
    """Our own maps are always paths. Other text is one if it looks like one and is there."""

    def always(value: Any) -> Any:
        return folder / os.path.expanduser(value) if isinstance(value, str) else value

    def if_there(value: Any) -> Any:
        return always(value) if not env.is_robot and looks_like_path(value) and os.path.exists(always(value)) else value

    maps = _MAP_KEYWORDS if env.is_shipped else ()
    keywords = {key: map_leaves(always if key in maps else if_there, value) for key, value in env.keywords.items()}
    return EnvConfig.model_validate({"id": env.id.strip(), **keywords})
