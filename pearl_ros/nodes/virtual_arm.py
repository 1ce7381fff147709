"""The virtual arm's node, with the settings under `virtual` in a `pearl/Ros-v0`."""

from contextlib import closing

from pearl_ros.errors import PearlError
from pearl_ros.nodes.graph.process import Process, read_parameters, run_node
from pearl_ros.nodes.skills.parameters import VirtualArmParameters
from pearl_ros.nodes.skills.virtual_cell import VirtualCell
from pearl_ros.robot.skills.task import SkillTask
from pearl_ros.runs.config.schema import load_config


def build(process: Process) -> None:
    config = read_parameters(process.node, VirtualArmParameters).config
    settings = SkillTask.of(load_config(config)).description.virtual
    if settings is None:
        raise PearlError(f"{config} has no 'virtual' under env, so it describes a real robot")
    process.cleanup.enter_context(closing(VirtualCell(process.node, settings)))


def main() -> None:
    run_node("virtual_arm", build)


if __name__ == "__main__":
    main()
