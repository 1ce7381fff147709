"""The launches that move a robot."""

import shutil
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from pearl_ros.abstraction.signature import Signature
from pearl_ros.envs.adapter import Adapter
from pearl_ros.errors import PearlError
from pearl_ros.launching import hosts
from pearl_ros.launching.launch import Launch, check_training
from pearl_ros.launching.plan import Node, Role
from pearl_ros.nodes.parameters import AbstractionServerParameters, LearnerParameters
from pearl_ros.nodes.protocol import ODOMETRY_ORIGIN, REQUESTS
from pearl_ros.nodes.robot.parameters import (
    BridgeParameters,
    DriverParameters,
    GoalDriverParameters,
    RobotParameters,
    SafetyFilterParameters,
    VirtualRobotParameters,
)
from pearl_ros.nodes.skills.parameters import PolicyServerParameters
from pearl_ros.robot.deployment import DeploymentFolder, refuse_other_spaces
from pearl_ros.robot.mobile.settings import RobotSettings, load_robot
from pearl_ros.robot.mobile.task import NAVIGATION, make_task, refuse_other_task
from pearl_ros.runs.config.schema import Config, Whole, load_config
from pearl_ros.runs.folder.run_folder import CONFIG, RunFolder, default_path
from pearl_sim.gazebo.server import find_gazebo
from pearl_sim.mobile.navigation import Navigation

_EVALUATION_EPISODES = 20  # a hundred would keep a real robot busy for hours
_VIRTUAL_ONLY = VirtualRobotParameters.model_fields.keys() - RobotParameters.model_fields.keys()


class OnRobot(Launch, BridgeParameters, SafetyFilterParameters, VirtualRobotParameters):
    """Neither the filter nor the bridge is started again: it would have forgotten an emergency stop, or its place."""

    def checked_signature(self, config: Config) -> Signature:
        if not config.env.is_robot:
            return Adapter(self.checked_task(config)).signature
        self.refuse_arguments(_VIRTUAL_ONLY, "the virtual base")
        return hosts.described_signature(config, self.robot)

    def refuse_arguments(self, names: set[str], whose: str) -> None:
        if given := sorted(names & self.model_fields_set):
            raise PearlError(f"{given[0]}:= is only for {whose}")

    def checked_task(self, config: Config) -> Navigation:
        robot = load_robot(self.robot, config, RunFolder.open(self.run).config if self.run else None)
        if not robot.virtual and (given := sorted(_VIRTUAL_ONLY & self.model_fields_set)):
            raise PearlError(f"{given[0]}:= is only for robot:=virtual; a real robot's limits go in its YAML file")
        if robot.simulator == "gazebo":
            try:
                find_gazebo()
            except FileNotFoundError as error:
                raise PearlError(str(error)) from None
        return make_task(config, robot)

    def around(self, config: str, leader: Node, server: Node) -> list[Node]:
        """The filter is first, so that Ctrl-C stops the robot before anything is saved."""
        if load_config(config).env.is_robot:
            return hosts.around_skills(self, config, leader, server)
        robot = load_robot(self.robot, load_config(config))
        virtual = robot.virtual
        shared = {"config": config, "use_sim_time": self.use_sim_time or virtual}
        armed = self.armed if "armed" in self.model_fields_set else virtual
        safety = self.node("safety_filter", SafetyFilterParameters, Role.REQUIRED, armed=armed, **shared)
        bridge = self.node("bridge", BridgeParameters, Role.REQUIRED, **shared)
        if not virtual:
            return [safety, leader, bridge, server]
        base = self.node("virtual_robot", VirtualRobotParameters, Role.REQUIRED, config=config, use_sim_time=False)
        safety, bridge, base = (replace(node, remappings=_kept_apart(robot)) for node in (safety, bridge, base))
        return [safety, leader, bridge, base, server]


def _kept_apart(robot: RobotSettings) -> tuple[str, ...]:
    """Remappings that move all that the virtual base says and hears to where no real one looks."""
    names = [*robot.base_names, REQUESTS, ODOMETRY_ORIGIN, "clock", "/clock", "/tf", "/tf_static"]
    return tuple(f"{name}:=virtual_robot/{name.lstrip('/')}" for name in names)


class Deploy(OnRobot, DriverParameters):
    """Play a saved agent on a robot, or in any other environment."""

    run: str = Field(description="The run folder of the agent.")
    config: str = Field("", description="The configuration with the map and task. By default the run's own.")
    episodes: Whole = Field(
        1,
        ge=0,
        le=10**6,
        description="The number of episodes to play. With 0, wait for goals, which is the default for CHiRP on a base.",
    )

    def check(self) -> None:
        folder = RunFolder.open(self.run)
        config = load_config(self.config) if self.config else folder.config
        if self._is_simulated(config):
            self.refuse_arguments(_VIRTUAL_ONLY | {"armed", "learner_timeout", "use_sim_time"}, "a robot")
            signature = hosts.simulated_signature(config)
        else:
            signature = self.checked_signature(config)
        refuse_other_spaces(folder.load_agent().signature, signature)
        if config.env.id == NAVIGATION:
            refuse_other_task(self.checked_task(config), folder.config)
        if self.out:
            DeploymentFolder(self.out).close()

    def nodes(self) -> list[Node]:
        config = self.config or str(Path(self.run, CONFIG))
        if RunFolder.open(self.run).config.stream and load_config(config).env.id == NAVIGATION:
            driver = self.node("goal_driver", GoalDriverParameters, Role.LEADS, config=config, use_sim_time=False)
            return self.around(config, driver, self.node("abstraction_server", AbstractionServerParameters, run=None))
        name, model = ("driver", DriverParameters) if self.episodes else ("policy_server", PolicyServerParameters)
        driver = self.node(name, model, Role.LEADS)
        server = self.node("abstraction_server", AbstractionServerParameters)
        if self._is_simulated(load_config(config)):
            return hosts.around_simulator(self, config, driver, server)
        return self.around(config, driver, server)

    def _is_simulated(self, config: Config) -> bool:
        return not (config.env.is_robot or config.env.id == NAVIGATION or config.robot or self.robot)


class Robot(OnRobot, LearnerParameters):
    """Learn on a robot, or go on learning on it."""

    config: str = Field("", description="A configuration's name or path. By default that of `run`.")
    run: str | None = Field(None, description="A run to copy to `out` and train for `steps` more.")
    episodes: Whole | None = Field(
        None, ge=0, description="The number of greedy episodes after training. By default at most 20."
    )

    _copy: str = ""

    def check(self) -> None:
        if self.run and (self.config or self.resume or self.seed is not None):
            raise PearlError("run:= goes on in a copy, with the run's own configuration; drop config, seed and resume")
        if self.run:
            folder = RunFolder.open(self.run)
            refuse_other_spaces(folder.load_agent().signature, self.checked_signature(folder.config))
            self._copy = str(Path(self.out).expanduser() if self.out else default_path("robot"))
            if Path(self._copy).resolve().is_relative_to(folder.path.resolve()):
                raise PearlError("out must be outside run; to go on in place, give out:=RUN resume:=true and no run")
            DeploymentFolder(self._copy).close()
        else:
            config = load_config(self._config())
            self.checked_signature(config)
            check_training(self, config)

    def checked_task(self, config: Config) -> Navigation:
        if config.stream:
            raise PearlError("a stream is learnt in the simulator: use `pearl train`, and then `pearl up deploy`")
        return super().checked_task(config)

    def prepare(self) -> None:
        if self.run:
            try:
                shutil.copytree(Path(self.run).expanduser(), self._copy, dirs_exist_ok=True)
            except OSError as error:
                raise PearlError(f"{self._copy}: cannot copy the run there: {error}") from None

    def nodes(self) -> list[Node]:
        path = self._config()
        config = load_config(path)
        episodes = min(config.evaluation_episodes, _EVALUATION_EPISODES) if self.episodes is None else self.episodes
        values: dict[str, object] = {"config": path, "episodes": episodes}
        if self.run:
            steps = RunFolder.open(self._copy).load_agent().steps + (self.steps or config.steps)
            values |= {"out": self._copy, "resume": True, "steps": steps}
        learner = self.node("learner", LearnerParameters, Role.LEADS, **values)
        return self.around(path, learner, self.node("abstraction_server", AbstractionServerParameters, run=None))

    def _config(self) -> str:
        if self.run:
            return str(Path(self._copy, CONFIG))
        if not self.config and self.resume and self.out:
            return str(RunFolder.open(self.out).path / CONFIG)
        if not self.config:
            raise PearlError("say what to learn: add config:=FILE, or run:=RUN to go on from a run")
        return self.config
