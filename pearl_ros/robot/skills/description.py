"""The keys of a `pearl/Ros-v0`, each checked by itself. docs/robot-reference.md explains them."""

import keyword
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from pearl_ros.abstraction.ranges import ABSURD_BOUND
from pearl_ros.errors import PearlError, did_you_mean, explain
from pearl_ros.runs.config.schema import Real, Whole

ROS_ENV = "pearl/Ros-v0"
OPERATOR = "operator"
VIRTUAL_ARM = "virtual_arm"  # the virtual arm's names all begin with this

Model = TypeVar("Model", bound=BaseModel)
Kind = Literal["action", "service", "topic"]
_KINDS: tuple[Kind, ...] = ("action", "service", "topic")


@contextmanager
def naming(key: str) -> Iterator[None]:
    """Put `key` in front of any PearlError."""
    try:
        yield
    except PearlError as error:
        raise PearlError(f"{key}: {error}") from None


def _ros_name(name: str) -> str:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII) or len(name) > 200:
        raise ValueError(f"{name!r} is not a ROS name; use letters, digits, _ and /, as in arm/pick")
    return name


def _two_numbers(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(f"expected [low, high], such as [0.3, 0.7], not {repr(value)[:60]}")
    return value


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if not -ABSURD_BOUND < ends[0] < ends[1] < ABSURD_BOUND:
        raise ValueError(f"expected [low, high], both finite and with low below high, not {list(ends)}")
    return ends


RosName = Annotated[str, AfterValidator(_ros_name)]
Range = Annotated[tuple[Real, Real], BeforeValidator(_two_numbers), AfterValidator(_rising)]
Seconds = Annotated[Real, Field(gt=0, le=3600)]
Formula = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value)]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, value: Any) -> Any:
        if not isinstance(value, Mapping):
            raise ValueError(f"expected keys such as {', '.join(list(cls.model_fields)[:3])}, not {repr(value)[:60]}")
        return {key: item for key, item in value.items() if item is not None or key not in cls.model_fields}


class Source(_Keys):
    """One entry of `observe`: some fields of a topic, or where one frame is in another."""

    topic: RosName | None = Field(
        None, description="The topic to read. The subscription's QoS follows the publisher's."
    )
    tf: list[str] | None = Field(
        None,
        description="`[reference, frame]`, instead of a topic. It gives those of `x`, `y`, `z` and `yaw` that have a "
        "`range`.",
    )
    type: str | None = Field(None, description="The topic's message type, which may be any installed one.")
    field: str | None = Field(
        None,
        description="The path to a number or a bool, such as `pose.position.x`, `position[2]` or "
        "`pose.orientation.yaw`. `position[elbow]` selects a joint by name, and `data == open` tests a "
        "string.",
    )
    fields: dict[str, str] = Field({}, description="Several such paths, each under a name.")
    range: dict[str, Range] = Field(
        {},
        description="`[low, high]`, by name if there are several fields. It guides learning, and values are not "
        "clipped to it.",
    )  # by the names of `fields`; the one `field` has an empty name
    timeout: Seconds = Field(3.0, description="The source must publish within this many seconds after a skill ends.")
    on_change: bool | None = Field(
        None, description="Whether the source publishes only when its value changes. By default this is detected."
    )
    settle: Annotated[Real, Field(ge=0, le=3600)] | None = Field(
        None, description="Seconds to wait after a skill ends before the value counts."
    )
    initial: dict[str, float] | None = Field(
        None, description="The value before the first message, for a topic that publishes on change and is not latched."
    )

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        if isinstance(value, Mapping) and value.get("field"):
            plain = [key for key in ("range", "initial") if not isinstance(value.get(key), Mapping | None)]
            return {**value, **{key: {"": value[key]} for key in plain}}
        return value

    @model_validator(mode="after")
    def _complete(self) -> "Source":
        if (self.topic is None) == (self.tf is None):
            raise ValueError("give either 'topic' or 'tf'")
        if self.tf is not None:
            if len(self.tf) != 2 or self.type or self.field or self.fields or not self.range:
                raise ValueError("expected {tf: [base_link, cup], range: {x: [0, 1]}}, with no type or fields")
        elif not self.type:
            raise ValueError("'type' is missing; give the topic's, such as geometry_msgs/msg/PoseStamped")
        elif bool(self.field) == bool(self.fields):
            raise ValueError("give either 'field: data' or 'fields: {x: pose.position.x}'")
        return self

    @property
    def origin(self) -> str:
        return self.topic or f"tf {' to '.join(self.tf or ())}"


class Call(_Keys):
    """A goal, a request or a message, and when it counts as done."""

    action: RosName | None = Field(
        None, description="The ROS action to call. Give one of `action`, `service` and `topic`."
    )
    service: RosName | None = Field(None, description="The service to call.")
    topic: RosName | None = Field(
        None, description="The topic to publish on. Publishing ends at once, so also give `until` or `wait`."
    )
    type: str = Field(description="The action, service or message type, which may be any installed one.")
    send: dict[str, Any] = Field({}, description="The values to send, by field. Other fields keep their defaults.")
    timeout: Seconds = Field(60.0, description="The most seconds that the call may take.")
    until: Formula | None = Field(
        None,
        description="A condition that must also hold before the call has ended, such as `abs(arm.pan - $angle) < "
        "0.02`.",
    )
    wait: Annotated[Real, Field(ge=0, le=3600)] = Field(0.0, description="Seconds to wait after that.")

    @model_validator(mode="after")
    def _of_one_kind(self) -> "Call":
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError("give one of 'action', 'service' and 'topic'")
        return self

    @property
    def kind(self) -> Kind:
        return next(kind for kind in _KINDS if getattr(self, kind))

    @property
    def name(self) -> str:
        return str(getattr(self, self.kind))


class Skill(Call):
    """A call that the agent may choose, with the parameters that it chooses too."""

    parameters: dict[str, Range] = Field(
        {},
        description="`[low, high]` for each number that the agent chooses. It is an integer if it fills an integer or"
        " a bool.",
    )


class SkillUse(_Keys):
    """A skill as a step of the reset, with a value for each of its parameters."""

    skill: str
    parameters: dict[str, Real] = {}


class VirtualArm(_Keys):
    """The virtual arm that a launch starts."""

    cubes: Whole = Field(3, ge=1, le=6, description="The number of cubes.")
    pose_bias: list[Annotated[Real, Field(ge=-0.1, le=0.1)]] = Field(
        [0.0, 0.0], min_length=2, max_length=3, description="A constant error in every reported position, in metres."
    )
    latency: Real = Field(0.03, ge=0, le=10, description="Seconds between measuring a pose and publishing it.")
    duration: Real = Field(0.1, ge=0, le=600, description="Seconds that a skill takes.")
    rejections: Real = Field(0.02, ge=0, le=1, description="The share of goals that are rejected.")


class _Outline(_Keys):
    observe: dict[Any, Any] = Field(min_length=1, description="The sources of the observation, by name.")
    skills: dict[Any, Any] = Field(min_length=1, description="The skills that the agent may call, by name.")
    success: Formula | None = Field(None, description="A condition that ends the episode with a reward of 1.")
    failure: Formula | None = Field(
        None, description="A condition that ends the episode as a failure, even if `success` holds."
    )
    reward: Formula | None = Field(
        None, description="An expression for each step's reward, instead of that 1. It may use `success` and `failure`."
    )
    reset: Any = Field(OPERATOR, description="The step, or list of steps, that prepares a new episode.")
    stop: Any = Field(
        [], description="A topic or service call, or a list of them, that halts the robot. It is written like a skill."
    )
    horizon: Whole = Field(20, ge=1, le=10**6, description="The most skill calls in an episode.")
    use_sim_time: bool = Field(False, description="Take stamps and time-outs from `/clock`.")
    tf_topic: RosName = Field(
        "/tf", description="The tf topic. Static transforms are read from the same name with `_static` added."
    )
    virtual: VirtualArm | None = Field(None, description="Starts the virtual arm, with these settings.")


class Description:
    """All the keys under `env`. The steps of `reset` and `stop` are kept under the keys that errors call them by."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        outline = _read(_Outline, keywords, "")
        self.observe = {name: _read(Source, it, key) for name, it, key in _entries("observe", outline.observe)}
        self.skills = {name: _read(Skill, it, key) for name, it, key in _entries("skills", outline.skills)}
        self.success, self.failure, self.reward = outline.success, outline.failure, outline.reward
        self.reset = {key: self._reset_step(step, key) for key, step in _steps("reset", outline.reset)}
        self.stop = {key: _read(Call, step, key) for key, step in _steps("stop", outline.stop)}
        self.horizon, self.use_sim_time = outline.horizon, outline.use_sim_time
        self.tf_topic, self.virtual = outline.tf_topic, outline.virtual
        if self.success is None and self.reward is None:
            raise PearlError("'success' is missing; say when the task is done, as in success: cup.z > 0.2")
        for key, call in self.stop.items():
            if call.action or call.until or call.wait:
                raise PearlError(f"{key}: expected a topic or a service, with no 'until' or 'wait'")
        for name, source in self.observe.items():
            for part in source.fields:
                _check_name(f"observe.{name}.fields", part)
        for name, skill in self.skills.items():
            for parameter in skill.parameters:
                _check_name(f"skills.{name}.parameters", parameter)
        if self.virtual:
            self._keep_virtual()

    @property
    def needs_operator(self) -> bool:
        return OPERATOR in self.reset.values()

    def _reset_step(self, step: Any, key: str) -> Call | SkillUse | str:
        if step == OPERATOR:
            return OPERATOR
        if isinstance(step, Mapping) and "skill" not in step:
            return _read(Call, step, key)
        use = _read(SkillUse, {"skill": step} if isinstance(step, str) else step, key)
        if use.skill not in self.skills:
            raise PearlError(f"{key}: unknown skill '{use.skill}'. {did_you_mean(use.skill, [*self.skills, OPERATOR])}")
        ranges = self.skills[use.skill].parameters
        for name in use.parameters.keys() - ranges.keys():
            raise PearlError(f"{key}.parameters: {use.skill} has no parameter '{name}'. {did_you_mean(name, ranges)}")
        for name, (low, high) in ranges.items():
            if name not in use.parameters or not low <= use.parameters[name] <= high:
                raise PearlError(f"{key}.parameters.{name}: {use.skill} needs a value from {low:g} to {high:g}")
        return use

    def _keep_virtual(self) -> None:
        """A virtual arm needs no arming, so nothing that is sent to it may have a name that hardware listens to."""
        calls = {f"skills.{name}": skill for name, skill in self.skills.items()} | self.reset | self.stop
        for key, call in calls.items():
            if isinstance(call, Call) and not call.name.startswith(f"{VIRTUAL_ARM}/"):
                raise PearlError(f"{key}: {call.name} is not under {VIRTUAL_ARM}/; for a real robot, remove 'virtual'")


def _read(model: type[Model], data: Any, key: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problem = explain(error, model).replace("range.:", "range:").replace("initial.:", "initial:")
        joint = "." if re.match(r"[\w.]+: ", problem) else ": "
        raise PearlError(f"{key}{joint}{problem}" if key else problem) from None


def _entries(section: str, entries: dict[Any, Any]) -> Iterator[tuple[str, Any, str]]:
    for name, entry in entries.items():
        if isinstance(name, bool):
            raise PearlError(f"{section}: YAML reads on, off, yes and no as true or false; put the name in quotes")
        _check_name(section, name, in_expressions=section == "observe")
        yield name, entry, f"{section}.{name}"


def _steps(section: str, steps: Any) -> list[tuple[str, Any]]:
    if isinstance(steps, list | tuple):
        return [(f"{section}.{place}", step) for place, step in enumerate(steps)]
    return [(section, steps)]


def _check_name(key: str, name: Any, in_expressions: bool = True) -> None:
    if not isinstance(name, str) or (in_expressions and (not name.isidentifier() or keyword.iskeyword(name))):
        raise PearlError(f"{key}: '{name}' cannot be used in an expression; choose a name such as red_cube")
