"""Every launch: its arguments, and the nodes that it starts. `pearl up` and launch/*.launch.py both read this.

To add one, subclass `Launch`, list it in `LAUNCHES`, and give it a file in launch/.
"""

from collections.abc import Mapping

from pydantic import Field, ValidationError

from pearl_ros.errors import PearlError, did_you_mean, explain
from pearl_ros.launching.launch import Launch, check_training
from pearl_ros.launching.plan import Node, Plan, Role
from pearl_ros.launching.robot_launches import Deploy, Robot
from pearl_ros.nodes.parameters import (
    AbstractionServerParameters,
    LearnerParameters,
    SimulatorParameters,
)
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.folder.run_folder import RunFolder, hosted_tasks


class Sim(Launch, SimulatorParameters, LearnerParameters):
    """Train on a simulator node, and answer queries meanwhile."""

    def check(self) -> None:
        config = load_config(self.config)
        if config.env.is_robot:
            raise PearlError(f"{self.config} describes a robot; start it with `pearl up robot`")
        with hosted_tasks(config, self.resumed, **self.env_keywords(config.env)):
            check_training(self, config)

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


LAUNCHES: dict[str, type[Launch]] = {"sim": Sim, "serve": Serve, "deploy": Deploy, "robot": Robot}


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
    launch.prepare()
    return Plan(launch.namespace, tuple(launch.nodes()))
