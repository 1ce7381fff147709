"""What `robot` and `deploy` start for an environment that is not a mobile base."""

from contextlib import closing
from dataclasses import replace

from pearl_ros.abstraction.signature import Signature
from pearl_ros.envs.adapter import Adapter
from pearl_ros.errors import PearlError
from pearl_ros.launching.launch import Launch
from pearl_ros.launching.plan import Node, Role
from pearl_ros.nodes.parameters import SimulatorParameters
from pearl_ros.nodes.skills.parameters import SkillBridgeParameters, VirtualArmParameters
from pearl_ros.robot.skills.task import SkillTask
from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.config.schema import Config, load_config


def described_signature(config: Config, robot: str | None) -> Signature:
    """Of a `pearl/Ros-v0`. Whoever types robot:=virtual expects that nothing real will move."""
    task = SkillTask.of(config)
    if robot and not (robot == "virtual" and task.description.virtual):
        raise PearlError(f"robot:={robot} is for a mobile base; this configuration describes its own robot, so drop it")
    return task.signature


def around_skills(launch: Launch, config: str, leader: Node, server: Node) -> list[Node]:
    """The bridge is first, so that Ctrl-C cancels the skill before anything is saved."""
    description = SkillTask.of(load_config(config)).description
    values: dict[str, object] = {"config": config}
    if leader.name == "policy_server":  # its caller sets the scene
        values["resets"] = False
    if description.virtual and "armed" not in launch.model_fields_set:
        values["armed"] = True
    bridge = launch.node("skill_bridge", SkillBridgeParameters, Role.REQUIRED, **values)
    arm = [launch.node("virtual_arm", VirtualArmParameters, config=config)] if description.virtual else []
    return [replace(bridge, reads_terminal=description.needs_operator), leader, *arm, server]


def simulated_signature(config: Config) -> Signature:
    if ":" in config.env.id and not config.env.trusted:
        raise PearlError(
            f"making {config.env.id} would import a module, which runs its code. If you trust it, add config:=FILE"
        )
    with closing(make_env(config.env)) as env:
        return Adapter(env, config.agent.get("action_slots")).signature


def around_simulator(launch: Launch, config: str, leader: Node, server: Node) -> list[Node]:
    """The simulator is first, since an owner's environment may stop a robot as it is closed."""
    return [launch.node("simulator", SimulatorParameters, config=config), leader, server]
