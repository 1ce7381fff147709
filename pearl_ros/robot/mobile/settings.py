"""What a robot's configuration may say, and where one is found."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pearl_ros.errors import PearlError, did_you_mean
from pearl_ros.runs.config.schema import Config, Real, shipped_configs
from pearl_ros.runs.config.yaml_file import as_model, read_yaml

_NAME = r"/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*"
RosName = Annotated[str, Field(pattern=f"^{_NAME}$")]
Fence = tuple[float, float, float, float]

_STRICTER: dict[str, Callable[[Any, Any], Any]] = {
    "radius": max,
    "max_speed": min,
    "max_turn_rate": min,
    "max_acceleration": min,
    "max_turn_acceleration": min,
    "odom_timeout": min,
    "scan_timeout": min,
    "geofence": lambda one, other: overlap(one, other),
}


class RobotSettings(BaseModel):
    """One robot. Units are metres, radians and seconds (REP 103)."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    radius: Real = Field(
        ge=0.05, le=2, description="The radius of a circle around the turning centre that contains the whole robot."
    )
    max_speed: Real = Field(0.15, ge=0.02, le=1.5, description="The top speed.")
    max_turn_rate: Real = Field(1.0, ge=0.1, le=4, description="The top turn rate.")
    max_acceleration: Real = Field(
        0.5, ge=0.05, le=5, description="The acceleration limit. The base must be able to brake at least this hard."
    )
    max_turn_acceleration: Real = Field(2.0, ge=0.2, le=20, description="The same limit for turning.")
    geofence: tuple[Real, Real, Real, Real] | None = Field(
        None, description="The allowed area, as `[x_min, y_min, x_max, y_max]` in the map's frame."
    )

    cmd_vel_topic: RosName = Field("cmd_vel", description="The topic for velocity commands.")
    cmd_vel_type: Literal["auto", "Twist", "TwistStamped"] = Field(
        "auto", description="`Twist`, `TwistStamped`, or `auto` for whichever the base subscribes to."
    )
    multiplexer: bool = Field(
        False, description="Set this if a multiplexer decides who drives. Other drivers are then allowed."
    )
    odom_topic: RosName = Field("odom", description="The `Odometry` topic. It must publish at 10 Hz or more.")
    scan_topic: RosName = Field("scan", description="The `LaserScan` topic.")
    pose_topic: RosName | None = Field(
        "amcl_pose", description="The localiser's `PoseWithCovarianceStamped` topic, or `null` to use odometry alone."
    )
    odom_timeout: Real = Field(0.3, gt=0, le=2, description="Odometry older than this stops the robot.")
    scan_timeout: Real = Field(0.6, gt=0, le=2, description="A scan older than this stops the robot.")

    lidar_x: Real = Field(0.0, ge=-2, le=2, description="How far the lidar is ahead of the turning centre.")
    lidar_y: Real = Field(0.0, ge=-2, le=2, description="How far the lidar is to the left of the turning centre.")
    lidar_yaw: Real = Field(
        0.0, ge=-6.3, le=6.3, description="The direction of the lidar's zero angle, anticlockwise from straight ahead."
    )
    lidar_upside_down: bool = Field(
        False, description="Set this if the lidar's angles run clockwise when seen from above."
    )
    lidar_min_range: Real = Field(
        0.0, ge=0, le=2, description="Returns nearer than this are taken to be the robot's own body."
    )
    lidar_range: Real | None = Field(
        None,
        ge=0.5,
        le=100,
        description="The range within which the lidar is sure to see a wall. By default 80% of `range_max`.",
    )

    reset: Literal["drive", "operator", "service"] = Field(
        "drive", description="How the robot returns to the start: `drive`, `operator` or `service`."
    )
    reset_service: RosName | None = Field(
        None, description="The `Trigger` or `Empty` service that puts the robot at the start."
    )
    start_yaw: Real = Field(
        0.0, ge=-6.3, le=6.3, description="The robot's heading at the start, if there is no `pose_topic`."
    )
    virtual: bool = Field(False, description="If true, launches start a simulated robot and arm it.")
    simulator: Literal["bullet", "gazebo"] = Field(
        "bullet", description="The virtual robot's simulator: `bullet` or `gazebo`."
    )

    @model_validator(mode="after")
    def _consistent(self) -> "RobotSettings":
        if self.reset == "service" and not self.reset_service:
            raise ValueError("`reset: service` needs the service's name as reset_service")
        if "simulator" in self.model_fields_set and not self.virtual:
            raise ValueError("`simulator` needs `virtual: true`; for a real robot, remove it")
        if self.geofence and not (self.geofence[0] < self.geofence[2] and self.geofence[1] < self.geofence[3]):
            raise ValueError(f"geofence: expected [x_min, y_min, x_max, y_max], not {list(self.geofence)}")
        if self.lidar_min_range > self.radius:
            raise ValueError("lidar_min_range is over the radius, which would hide obstacles; lower it")
        return self

    @property
    def lidar_pose(self) -> tuple[float, float, float]:
        return self.lidar_x, self.lidar_y, self.lidar_yaw

    @property
    def base_names(self) -> list[str]:
        """The topics and the service that belong to the base."""
        names = self.cmd_vel_topic, self.odom_topic, self.scan_topic, self.pose_topic, self.reset_service
        return [name for name in names if name]


def shipped_robots() -> dict[str, Path]:
    """The robot configurations that come with the package, by name."""
    folders = {path.parent / "robots" for path in shipped_configs().values()}
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}


def load_robot(name_or_path: str | None, config: Config, trained: Config | None = None) -> RobotSettings:
    """The robot of a shipped name or a file; given neither, that of the configuration's `robot` key.

    Each limit is the strictest of its own, the configuration's, and that of the run which `trained` the agent.
    """
    robot = _named_robot(name_or_path, config)
    for other in filter(None, (config, trained)):
        # Beside a named robot, a file may give limits alone.
        given = _parse(other.robot or {}, f"{other.env.source}: robot", radius=robot.radius)
        robot = _tightened(robot, given.model_dump(include=given.model_fields_set & set(_STRICTER), exclude_none=True))
    if trained and (fence := trained.env.keywords.get("geofence")):
        robot = _tightened(robot, {"geofence": tuple(map(float, fence))})
    return robot


def overlap(one: Sequence[float] | None, other: Sequence[float]) -> Fence:
    """What lies inside both geofences."""
    one = one or other
    fence = max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3])
    if fence[0] >= fence[2] or fence[1] >= fence[3]:
        raise PearlError(f"geofence: both {list(one)} and {list(other)} hold, and they do not overlap")
    return fence


def _tightened(robot: RobotSettings, limits: dict[str, Any]) -> RobotSettings:
    return robot.model_copy(update={key: _STRICTER[key](getattr(robot, key), limit) for key, limit in limits.items()})


def _named_robot(name_or_path: str | None, config: Config) -> RobotSettings:
    shipped = shipped_robots()
    if name_or_path:
        path = shipped.get(name_or_path) or Path(name_or_path).expanduser()
        if not path.is_file():
            raise PearlError(
                f"robot: there is no file or robot {name_or_path!r}. {did_you_mean(name_or_path, shipped)}"
            )
        return _parse(read_yaml(path), str(path))
    if config.robot is None:
        raise PearlError(f"say which robot: add robot:=FILE, or one of robot:={'|'.join(shipped)}")
    return _parse(config.robot, f"{config.env.source}: robot")


def _parse(data: Any, place: str, **defaults: Any) -> RobotSettings:
    if isinstance(data, dict) and "like" in data:
        shipped, like = shipped_robots(), str(data["like"])
        if like not in shipped:
            raise PearlError(f"{place}: like: there is no robot {like!r}. {did_you_mean(like, shipped)}")
        data = read_yaml(shipped[like]) | {key: value for key, value in data.items() if key != "like"}
    return as_model(RobotSettings, defaults | data if isinstance(data, dict) else data, place, "like: turtlebot3")
