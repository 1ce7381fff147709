"""What every launch has."""

import re
from contextlib import suppress
from typing import Any

from pydantic import Field, field_validator

from pearl_ros.errors import PearlError
from pearl_ros.launching.plan import Node, Role
from pearl_ros.nodes.parameters import LearnerParameters, NodeParameters
from pearl_ros.runs.config.schema import Config
from pearl_ros.runs.folder.run_folder import RunFolder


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

    def prepare(self) -> None:
        """Make whatever the nodes need on disk, once all has been checked."""

    def nodes(self) -> list[Node]:
        """In the order in which they are stopped."""
        raise NotImplementedError

    def node(self, name: str, model: type[NodeParameters], role: Role = Role.RESPAWNS, **values: Any) -> Node:
        """A node with those of the given arguments that are its parameters."""
        given = self.model_dump(include=set(model.model_fields), exclude_unset=True)
        if role is Role.RESPAWNS and not self.respawn:
            role = Role.REQUIRED
        return Node(name, model.model_validate(given | values), role)


def check_training(learner: LearnerParameters, config: Config) -> None:
    """Raise what the learner would of its run folder and overrides."""
    if learner.resume and not learner.out:
        raise PearlError("resume:=true needs the run to go on with; add out:=RUN")
    if learner.out:
        # Beginning a run makes every check of its folder, and an error before any learning undoes it.
        begin = RunFolder.begin(learner.out, config, resume=learner.resume, seed=learner.seed, steps=learner.steps)
        with suppress(_Rehearsed), begin:
            raise _Rehearsed
    else:
        config.override(seed=learner.seed, steps=learner.steps)


class _Rehearsed(Exception):
    pass
