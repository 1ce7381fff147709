"""Every launch: its arguments, and the nodes that it starts. `pearl up` and launch/*.launch.py both read this.

To add one, subclass `Launch`, list it in `LAUNCHES`, and give it a file in launch/.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import Field, ValidationError, field_validator

from pearl_ros.errors import PearlError, did_you_mean, explain
from pearl_ros.launching.plan import Node, Plan, Role
from pearl_ros.nodes.parameters import (
    AbstractionServerParameters,
    LearnerParameters,
    NodeParameters,
    SimulatorParameters,
)
from pearl_ros.runs.config import load_config
from pearl_ros.runs.environments import make_env
from pearl_ros.runs.folder import RunFolder


class Launch(NodeParameters):
    """A launch's arguments are these, and the parameters of the nodes whose models it inherits."""

    namespace: str = Field("", max_length=128, description="The nodes' ROS namespace. Give each experiment its own.")
    respawn: bool = Field(True, description="Start a killed simulator or abstraction server again.")

    @field_validator("namespace")
    @classmethod
    def _legal_namespace(cls, value: str) -> str:
        name = value.strip("/")
        if name and not all(re.fullmatch(r"[A-Za-z_]\w*", part, re.ASCII) for part in name.split("/")):
            raise ValueError("use letters, digits and underscores, not starting with a digit, as in lab/robot_1")
        return name

    def check(self) -> None:
        """Raise the PearlError that a node would, before any is started."""
        raise NotImplementedError

    def nodes(self) -> list[Node]:
        """In the order in which they are stopped."""
        raise NotImplementedError

    def node(self, name: str, model: type[NodeParameters], role: Role = Role.RESPAWNS, **values: Any) -> Node:
        """A node with those of the given arguments that are its parameters."""
        given = self.model_dump(include=set(model.model_fields), exclude_unset=True)
        if role is Role.RESPAWNS and not self.respawn:
            role = Role.REQUIRED
        return Node(name, model.model_validate(given | values), role)


class Sim(Launch, SimulatorParameters, LearnerParameters):
    """Train on a simulator node, and answer queries meanwhile."""

    def check(self) -> None:
        if self.resume and not self.out:
            raise PearlError("resume:=true needs the run to go on with; add out:=RUN")
        config = load_config(self.config)
        make_env(config.env).close()
        if self.out:
            # Beginning a run makes every check of its folder, and an error before any learning undoes it.
            begin = RunFolder.begin(self.out, config, resume=self.resume, seed=self.seed, steps=self.steps)
            with suppress(_Rehearsed), begin:
                raise _Rehearsed
        else:
            config.override(seed=self.seed, steps=self.steps)

    def nodes(self) -> list[Node]:
        return [
            self.node("learner", LearnerParameters, Role.LEADS),
            self.node("simulator", SimulatorParameters),
            self.node("abstraction_server", AbstractionServerParameters),
        ]


class Serve(Launch, AbstractionServerParameters):
    """Answer queries about a finished run."""

    run: str = Field(description="The run folder to serve.")

    def check(self) -> None:
        RunFolder.open(self.run).load_agent()

    def nodes(self) -> list[Node]:
        return [self.node("abstraction_server", AbstractionServerParameters)]


class _Rehearsed(Exception):
    pass


LAUNCHES: dict[str, type[Launch]] = {"sim": Sim, "serve": Serve}


def find_launch(name: str) -> type[Launch]:
    if name not in LAUNCHES:
        raise PearlError(f"there is no launch {name!r}. {did_you_mean(name, list(LAUNCHES))}")
    return LAUNCHES[name]


def plan_launch(name: str, arguments: Mapping[str, str]) -> Plan:
    """Check the arguments, and the files that they name. An empty argument is one that was not given."""
    model = find_launch(name)
    given = {key: text for key, text in arguments.items() if text or key not in model.model_fields}
    try:
        launch = model.model_validate(given)
    except ValidationError as error:
        raise PearlError(f"{name}: {explain(error, model)}") from None
    launch.check()
    return Plan(launch.namespace, tuple(launch.nodes()))
