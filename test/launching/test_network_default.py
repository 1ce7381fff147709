import os
from pathlib import Path

import pytest

from pearl_ros.errors import PearlError
from pearl_ros.launching.network import HINT, keep_local, local_settings

RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


@pytest.mark.parametrize(
    ("environment", "variable"),
    [
        ({}, "FASTDDS_DEFAULT_PROFILES_FILE"),
        ({"ROS_DOMAIN_ID": "7", RANGE: "LOCALHOST", "ROS_STATIC_PEERS": ""}, "FASTDDS_DEFAULT_PROFILES_FILE"),
        ({"ROS_DISTRO": "kilted", RANGE: "SUBNET"}, "FASTDDS_DEFAULT_PROFILES_FILE"),
        ({"ROS_DISTRO": "jazzy", RANGE: "SUBNET"}, "FASTRTPS_DEFAULT_PROFILES_FILE"),
        ({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "0"}, "FASTRTPS_DEFAULT_PROFILES_FILE"),
    ],
)
def test_the_default_is_loopback_even_after_sourcing_a_distribution(environment, variable):
    settings = local_settings(environment)
    assert "<interfaceWhiteList><address>127.0.0.1<" in Path(settings[variable]).read_text()
    assert local_settings(environment | settings) == {}  # a child process keeps them


def test_an_older_ros_from_pip_gets_the_variable_that_it_reads(tmp_path, monkeypatch):
    (tmp_path / "rclpy-7.1.5.egg-info").mkdir()
    (tmp_path / "rclpy-7.1.5.egg-info" / "PKG-INFO").write_text("Name: rclpy\nVersion: 7.1.5\n")
    monkeypatch.syspath_prepend(tmp_path)

    assert set(local_settings({})) == {RANGE, "FASTRTPS_DEFAULT_PROFILES_FILE"}


def test_other_middleware_is_kept_local_by_its_own_means():
    cyclone = {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}
    assert local_settings(cyclone | {"ROS_DISTRO": "jazzy", RANGE: "SUBNET"}) == {RANGE: "LOCALHOST"}
    assert local_settings(cyclone | {"ROS_DISTRO": "humble"}) == {"ROS_LOCALHOST_ONLY": "1"}


@pytest.mark.parametrize(
    "environment",
    [
        {"PEARL_NETWORK": "open"},
        {RANGE: "SUBNET"},
        {RANGE: "OFF", "ROS_DISTRO": "jazzy"},
        {"ROS_STATIC_PEERS": "robot"},
        {"ROS_DISCOVERY_SERVER": "robot:11811"},
        {"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {"CYCLONEDDS_URI": "mine.xml"},
    ],
)
def test_the_users_own_settings_are_left_alone(environment):
    assert local_settings(environment) == {}


@pytest.mark.parametrize(("own", "told"), [("0", 1), ("1", 0)])
def test_being_hidden_from_this_machines_other_nodes_is_said_once(monkeypatch, capsys, own, told):
    shell = {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp", "ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": own}
    monkeypatch.setattr(os, "environ", shell)
    keep_local()
    keep_local()
    assert capsys.readouterr().err.count("Export ROS_LOCALHOST_ONLY=1") == told


def test_a_mistyped_setting_is_refused_and_the_hint_spells_it_right():
    with pytest.raises(PearlError, match="local .* or open"):
        local_settings({"PEARL_NETWORK": "opne"})
    assert "PEARL_NETWORK=open" in HINT
