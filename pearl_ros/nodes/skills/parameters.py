"""The parameters of the skill bridge and the virtual arm. Imports no ROS, so that launchers can check arguments."""

from pydantic import Field

from pearl_ros.nodes.parameters import NodeParameters


class VirtualArmParameters(NodeParameters):
    config: str = Field("arm", description="A shipped configuration's name, or the path of a YAML file.")


class SkillBridgeParameters(NodeParameters):
    config: str = Field("arm", description="A shipped configuration's name, or the path of a YAML file.")
    armed: bool = Field(False, description="Let the robot move at once, without a call to robot/arm.")
    use_sim_time: bool = Field(False, description="Take the time from /clock, whatever the configuration says.")
    learner_timeout: float = Field(0.2, gt=0, le=5, description="Seconds of the learner's silence that cancel a skill.")
