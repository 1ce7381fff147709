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


def test_only_the_virtual_robot_is_virtual():
    robots = {name: load_robot(name, load_config("navigation")).virtual for name in shipped_robots()}
    assert robots == {"diff_drive_controller": False, "turtlebot3": False, "virtual": True}


def test_one_file_holds_the_task_and_the_robot_and_an_argument_replaces_the_robot(config_with):
    config = config_with("{like: turtlebot3, max_speed: '1e-1', pose_topic: null}")
    robot = load_robot(None, config)
    assert (robot.max_speed, robot.pose_topic, robot.lidar_x) == (0.1, None, -0.032)
    assert load_robot("virtual", config).pose_topic == "amcl_pose"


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
        ("{like: turtlebot3, geofence: [1, 1, 0, 0]}", "geofence"),
        ("{like: turtlebot3, geofence: [0, 0, 3, 3]}", "start: .* inside the geofence"),
        ("{like: virtual, cmd_vel_topic: /cmd_vel}", "stay in its namespace"),
        ("{like: diff_drive_controller}", "put `radius: 0.25` under env"),
    ],
)
def test_a_mistake_is_named(config_with, robot, cause):
    with pytest.raises(PearlError, match=cause):
        config = config_with(robot)
        make_task(config, load_robot(None, config))
