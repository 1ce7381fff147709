"""The parameters of the robot's nodes. Imports no ROS, so that launchers can check arguments."""

from typing import Any

from pydantic import Field, TypeAdapter, field_validator

from pearl_ros.nodes.parameters import NodeParameters
from pearl_ros.robot.mobile.settings import RobotSettings, load_robot
from pearl_ros.runs.config.schema import Config, Real, Whole, load_config
from pearl_ros.runs.folder.run_folder import RunFolder
from pearl_sim.core.yaml_text import parse_yaml
from pearl_sim.mobile.faults import Fault

_PILLARS = TypeAdapter(list[tuple[Real, Real, Real]])


class RobotParameters(NodeParameters):
    config: str = Field("navigation", description="A shipped configuration's name, or the path of a YAML file.")
    robot: str | None = Field(
        None,
        description="virtual, gazebo, turtlebot3, diff_drive_controller or a YAML file. By default the "
        "configuration's.",
    )
    run: str | None = Field(None, description="The run folder of an agent, whose limits also apply.")
    use_sim_time: bool = Field(
        False, description="Take the time from /clock. This is always on with the virtual robot."
    )

    def load(self) -> tuple[Config, RobotSettings]:
        config = load_config(self.config)
        return config, load_robot(self.robot, config, RunFolder.open(self.run).config if self.run else None)


class BridgeParameters(RobotParameters):
    learner_timeout: float = Field(
        1.0, gt=0, le=5, description="The robot stops if the learner is silent for this many seconds."
    )


class SafetyFilterParameters(RobotParameters):
    armed: bool = Field(False, description="Let the robot move at once, without a call to robot/arm.")


class VirtualRobotParameters(RobotParameters):
    speed: float | None = Field(
        None,
        ge=0.5,
        description="The virtual robot's top speed as a multiple of real time. By default unlimited, or 1 in Gazebo.",
    )
    obstacles: str = Field("[]", description="Pillars that are not on the map, as [[x, y, radius], ...].")
    beams: Whole = Field(120, ge=16, le=4000, description="The number of beams of the virtual lidar.")
    best_effort: bool = Field(False, description="Publish the virtual sensors with best-effort QoS.")
    range_min: float = Field(0.05, ge=0.05, le=1, description="The virtual lidar's minimum range.")
    dropped_beams: float = Field(0.0, ge=0, le=1, description="The share of lidar beams that are lost at random.")
    mast_width: float = Field(
        0.0, ge=0, le=6.3, description="The width, in radians, of a sector of the scan that is always hidden."
    )
    mast_bearing: float = Field(
        0.0, ge=-6.3, le=6.3, description="The direction of that sector, anticlockwise from straight ahead."
    )
    fault: Fault | None = Field(None, description="A sensor fault to simulate, such as zero_scan or heading_jump.")
    fault_after: float = Field(3.0, ge=0, description="Seconds of driving before the fault begins.")
    fault_lasts: float = Field(5.0, gt=0, description="Seconds that the fault lasts.")

    @field_validator("obstacles", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> str:
        """ROS has no nested lists, so they travel as text. One pillar may come as a plain list."""
        try:
            data = parse_yaml(value, "obstacles") if isinstance(value, str) else list(value)
            pillars = _PILLARS.validate_python([data] if data and not isinstance(data[0], list) else data)
            if all(0 < radius < 100 and abs(x) + abs(y) < 1e7 for x, y, radius in pillars):
                return _PILLARS.dump_json(pillars).decode()
        except (ValueError, TypeError, KeyError):
            pass
        raise ValueError(f"expected [[x, y, radius], ...] in metres, with each radius above 0, not {value!r}")

    @property
    def pillars(self) -> list[tuple[float, float, float]]:
        return _PILLARS.validate_json(self.obstacles)


class DriverParameters(NodeParameters):
    out: str | None = Field(
        None, description="A new folder for summary.json and metrics.csv. By default they are not written."
    )
    episodes: Whole = Field(1, ge=1, le=10**6, description="The number of episodes to play.")
    peer_timeout: float = Field(30.0, gt=0, description="Seconds to wait for another node that has gone silent.")


class GoalDriverParameters(DriverParameters, RobotParameters):
    run: str = Field(description="The run folder of the agent.")
    episodes: Whole = Field(
        0, ge=0, le=10**6, description="The number of episodes to play. With 0, it waits for goals until it is stopped."
    )
