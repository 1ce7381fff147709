import json

import pytest

from pearl_ros.errors import PearlError
from pearl_ros.robot.mobile.settings import load_robot, shipped_robots
from pearl_ros.robot.mobile.task import make_task
from pearl_ros.runs.config.schema import load_config


@pytest.fixture
def config_with(tmp_path):
    def write(robot, env="{id: pearl/Navigation-v0}"):
        (tmp_path / "task.yaml").write_text(f"env: {env}\nrobot: {robot}\n")
        return load_config(tmp_path / "task.yaml")

    return write


def test_only_the_simulated_robots_are_virtual():
    robots = {name: load_robot(name, load_config("navigation")).virtual for name in shipped_robots()}
    assert robots == {"diff_drive_controller": False, "gazebo": True, "turtlebot3": False, "virtual": True}


def test_one_file_holds_the_task_and_the_robot_and_an_argument_replaces_the_robot(config_with):
    config = config_with("{like: turtlebot3, max_speed: '1e-1', pose_topic: null}")
    robot = load_robot(None, config)
    assert (robot.max_speed, robot.pose_topic, robot.lidar_x) == (0.1, None, -0.032)
    assert load_robot("virtual", config).pose_topic == "amcl_pose"


@pytest.mark.parametrize(
    ("key", "strict", "lax"),
    [
        ("radius", 0.3, 0.2),
        ("max_speed", 0.05, 0.1),
        ("max_turn_rate", 0.5, 2),
        ("max_acceleration", 0.1, 3),
        ("max_turn_acceleration", 1, 3),
        ("odom_timeout", 0.2, 1),
        ("scan_timeout", 0.4, 1),
        ("geofence", (-1, -1, 1, 1), (-2, -2, 2, 2)),
    ],
)
@pytest.mark.parametrize("strictest", ["robot", "task", "run"])
def test_the_strictest_limit_holds_wherever_it_is_given(tmp_path, config_with, strictest, key, strict, lax):
    def limit(place):
        return json.dumps({"radius": 0.1, key: strict if place == strictest else lax})

    (tmp_path / "robot.yaml").write_text(limit("robot"))
    robot = load_robot(str(tmp_path / "robot.yaml"), config_with(limit("task")), config_with(limit("run")))
    assert getattr(robot, key) == strict


def test_limits_alone_may_stand_beside_a_named_robot_and_are_checked(config_with):
    trained = config_with("null", "{id: pearl/Navigation-v0, geofence: [-3, -3, 1, 3]}")
    robot = load_robot("turtlebot3", config_with("{max_speed: 0.05, geofence: [-9, -1, 9, 9]}"), trained)
    assert (robot.max_speed, robot.max_turn_rate, robot.geofence) == (0.05, 1.5, (-3, -1, 1, 3))
    for limits, cause in ("{max_sped: 0.05}", "max_speed"), ("{geofence: [5, 5, 6, 6]}", "do not overlap"):
        with pytest.raises(PearlError, match=cause):
            load_robot("turtlebot3", config_with(limits), trained)


def test_both_geofences_hold(config_with):
    config = config_with(
        "{like: virtual, geofence: [-9, -1.8, 9, 9]}", "{id: pearl/Navigation-v0, geofence: [-3, -3, 3, 3]}"
    )
    assert make_task(config, load_robot(None, config)).geofence == (-3, -1.8, 3, 3)


@pytest.mark.parametrize(
    ("robot", "cause"),
    [
        ("null", "say which robot"),
        ("{max_speed: 0.1}", "'radius' is missing"),
        ("{like: turtlebot}", "Did you mean 'turtlebot3'"),
        ("{like: turtlebot3, max_sped: 1}", "Did you mean 'max_speed'"),
        ("{like: turtlebot3, max_speed: 22}", "max_speed: .*less than"),
        ("{like: turtlebot3, lidar_yaw: 180}", "lidar_yaw"),
        ("{like: turtlebot3, scan_topic: 'my scan'}", "scan_topic"),
        ("{like: turtlebot3, reset: service}", "reset_service"),
        ("{like: turtlebot3, simulator: gazebo}", "needs `virtual: true`"),
        ("{like: turtlebot3, geofence: [1, 1, 0, 0]}", "geofence"),
        ("{like: turtlebot3, geofence: [0, 0, 3, 3]}", "start: .* inside the geofence"),
        ("{like: diff_drive_controller}", "put `radius: 0.25` under env"),
    ],
)
def test_a_mistake_is_named(config_with, robot, cause):
    with pytest.raises(PearlError, match=cause):
        config = config_with(robot)
        make_task(config, load_robot(None, config))
