"""The parameters of the nodes around a described robot. Imports no ROS, so that launchers can check arguments."""

from pydantic import Field

from pearl_ros.nodes.parameters import NodeParameters
from pearl_ros.nodes.robot.parameters import DriverParameters
from pearl_ros.runs.config.schema import Whole


class PolicyServerParameters(DriverParameters):
    episodes: Whole = Field(
        0, ge=0, le=0, description="Always 0, since the server plays only the goals that it is sent."
    )


class VirtualArmParameters(NodeParameters):
    config: str = Field("arm", description="A shipped configuration's name, or the path of a YAML file.")


class SkillBridgeParameters(NodeParameters):
    config: str = Field("arm", description="A shipped configuration's name, or the path of a YAML file.")
    armed: bool = Field(False, description="Let the robot move at once, without a call to robot/arm.")
    resets: bool = Field(
        True, description="Begin each episode with the file's `reset`. If false, begin from the current state."
    )
    use_sim_time: bool = Field(False, description="Take the time from /clock, whatever the configuration says.")
    learner_timeout: float = Field(
        0.2, gt=0, le=5, description="A skill is cancelled if the learner is silent for this many seconds."
    )
