"""A description checked against the installed types: its spaces, its messages and its expressions."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from pearl_ros.abstraction.expressions import Expression, parse
from pearl_ros.abstraction.signature import Label, Parameter, Signature, Variable
from pearl_ros.envs.adapter import Adapter, FlatEnv
from pearl_ros.errors import PearlError, did_you_mean
from pearl_ros.robot.skills.description import Call, Description, Skill, SkillUse, Source, naming
from pearl_ros.robot.skills.fields import name_list_of, number_reader
from pearl_ros.robot.skills.interfaces import find_type, type_name
from pearl_ros.robot.skills.templates import Template, check_parameters
from pearl_ros.runs.config.schema import Config

TF_PARTS = ("x", "y", "z", "yaw")
_DOLLAR = "__"


class Reading(NamedTuple):
    """How one source becomes variables. For tf there is no `message_type`, and `parts` says which are wanted."""

    name: str
    source: Source
    parts: list[str]
    variables: list[Variable]
    message_type: Any = None
    readers: Sequence[Callable[[Any], float]] = ()

    @property
    def queue_depth(self) -> int:
        """Several drivers may share a topic of joints, and one's message must not push out another's."""
        return 10 if name_list_of(self.message_type) else 1


class Command(NamedTuple):
    """A call that is ready to be sent. `values` are those of a skill's parameters as a step of the reset."""

    key: str
    call: Call
    interface: Any
    template: Template
    until: Expression | None  # of the state, followed by the parameters
    values: tuple[float, ...] = ()


class Verdict(NamedTuple):
    reward: float
    won: bool
    lost: bool


class SkillTask:
    """Raises PearlError, in one line that names the key, for whatever is wrong with a `pearl/Ros-v0`'s keywords."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        description = self.description = Description(keywords)
        self.readings = [_reading(name, source) for name, source in description.observe.items()]
        variables = tuple(variable for reading in self.readings for variable in reading.variables)
        self._names = [variable.name for variable in variables]
        self.success = self._expression("success", description.success)
        self.failure = self._expression("failure", description.failure)
        self.reward = self._expression("reward", description.reward, "success", "failure")
        skills = {name: self._command(f"skills.{name}", skill) for name, skill in description.skills.items()}
        self.skills = list(skills.values())
        self.stop = [self._command(key, call) for key, call in description.stop.items()]
        self.reset: list[Command | None] = []  # None is the operator
        for key, step in description.reset.items():
            if isinstance(step, SkillUse):
                values = tuple(step.parameters[name] for name in skills[step.skill].template.ranges)
                self.reset.append(skills[step.skill]._replace(key=key, values=values))
            else:
                self.reset.append(self._command(key, step) if isinstance(step, Call) else None)
        self.signature = Signature(variables=variables, labels=tuple(map(_label, skills, self.skills)))
        Adapter(FlatEnv(self.signature))  # refuses spaces that are too large to learn in
        self._refuse_two_types()

    @classmethod
    def of(cls, config: Config) -> "SkillTask":
        with naming(f"{config.env.source}: env" if config.env.source else "env"):
            if config.robot:
                raise PearlError("this describes its own robot; remove 'robot'")
            if config.stream and not (
                config.stream.tasks and all(set(each) == {"goal"} for each in config.stream.tasks)
            ):
                raise PearlError("a robot stays as it is from task to task, so each task of 'stream' is only a goal")
            return cls(config.env.keywords)

    @property
    def commands(self) -> list[Command]:
        return [*self.skills, *filter(None, self.reset), *self.stop]

    def judge(self, state: Sequence[float]) -> Verdict:
        """Failure goes before success."""
        lost = bool(self.failure and self.failure(state))
        won = bool(self.success and self.success(state)) and not lost
        return Verdict(self.reward([*state, won, lost]) if self.reward else float(won), won, lost)

    def _expression(self, key: str, text: str | None, *more_names: str) -> Expression | None:
        with naming(key):
            return None if text is None else parse(text, [*self._names, *more_names])

    def _command(self, key: str, call: Call) -> Command:
        with naming(f"{key}.type"):
            interface = find_type(call.type, call.kind)
        message_type = interface.Goal if call.action else interface.Request if call.service else interface
        template = Template(message_type, call.send, call.parameters if isinstance(call, Skill) else {}, f"{key}.send")
        with naming(f"{key}.until"):
            until = None if call.until is None else self._until(call.until, list(template.ranges))
        return Command(key, call, interface, template, until)

    def _until(self, text: str, parameters: list[str]) -> Expression:
        """`$x` is parsed under another name, since a variable may be called `x` too."""
        check_parameters(text, parameters)
        try:
            return parse(text.replace("$", _DOLLAR), [*self._names, *(_DOLLAR + name for name in parameters)])
        except PearlError as error:
            raise PearlError(str(error).replace(_DOLLAR, "$")) from None

    def _refuse_two_types(self) -> None:
        uses = [(f"observe.{it.name}", "topic", it.source.topic, it.message_type) for it in self.readings]
        uses += [(it.key, it.call.kind, it.call.name, it.interface) for it in self.commands]
        first: dict[tuple[str, str | None], tuple[str, Any]] = {}
        for key, kind, name, interface in uses:
            other_key, other = first.setdefault((kind, name), (key, interface))
            if other is not interface:
                raise PearlError(f"{key}.type: {other_key} says that {name} is a {type_name(other)}")


def _reading(name: str, source: Source) -> Reading:
    key = f"observe.{name}"
    paths = {"": source.field} if source.field else source.fields
    for section, given in (("range", source.range), ("initial", source.initial or {})):
        for part in given.keys() - (TF_PARTS if source.tf else paths):
            cure = "Give one 'field' its value directly." if source.field else did_you_mean(part, paths or TF_PARTS)
            raise PearlError(f"{key}.{section}: there is no '{part}'. {cure}")
    parts = [part for part in TF_PARTS if part in source.range] if source.tf else list(paths)
    if source.initial is not None and len(source.initial) < len(parts):
        raise PearlError(f"{key}.initial: give a value for each of {', '.join(parts)}")
    message_type, readers, ranges = None, [], dict(source.range)
    if source.type:
        with naming(f"{key}.type"):
            message_type = find_type(source.type, "topic")
    for part, path in paths.items():
        with naming(f"{key}.fields.{part}" if part else f"{key}.field"):
            reader, slot = number_reader(message_type, path)
        readers.append(reader)
        ranges.setdefault(part, (0, 1) if slot.type == "boolean" else (-math.inf, math.inf))
    variables = [
        Variable(name=f"{name}.{part}" if part else name, low=ranges[part][0], high=ranges[part][1]) for part in parts
    ]
    return Reading(name, source, parts, variables, message_type, readers)


def _label(name: str, command: Command) -> Label:
    parameters = [
        Parameter(name=parameter, low=low, high=high, integer=parameter in command.template.integers)
        for parameter, (low, high) in command.template.ranges.items()
    ]
    return Label(name=name, parameters=tuple(parameters))
