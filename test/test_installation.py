"""What `ros2` needs of an installation, and what must work with no ROS."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pearl_ros.launching.launches import LAUNCHES


@pytest.mark.skipif(find_spec("rclpy") is None, reason="needs ROS")
def test_ros2_can_find_and_run_the_package(tmp_path):
    prefix = Path(find_spec("pearl_interfaces.msg").origin).parents[5]
    assert (prefix / "share/ament_index/resource_index/packages/pearl_ros").exists()
    assert (prefix / "share/pearl_ros/config/office.yaml").exists()
    assert all((prefix / f"share/pearl_ros/launch/{name}.launch.py").exists() for name in LAUNCHES)
    for name in ("simulator", "learner", "abstraction_server"):
        assert os.access(prefix / "lib/pearl_ros" / name, os.X_OK)
    command = [prefix / "lib/pearl_ros/simulator", "--ros-args", "-p", "config:=ofice"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=180)
    assert result.returncode == 1
    assert "Did you mean 'office'?" in result.stderr


def test_without_ros_training_works_and_launching_says_why_not(tmp_path):
    def pearl(*words):
        program = "import sys; sys.modules['rclpy'] = None; from pearl_ros.cli.main import main; main()"
        return subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True, cwd=tmp_path)

    assert pearl("train", "office", "--steps", "100", "--out", "run").returncode == 0
    assert (tmp_path / "run/summary.json").exists()
    refusal = pearl("up", "sim")
    assert refusal.returncode == 1
    assert "ROS is not installed here" in refusal.stderr


def test_the_command_gives_the_version_of_the_package():
    version = ElementTree.parse(Path(__file__).parents[1] / "package.xml").findtext("version")
    answer = subprocess.run([sys.executable, "-m", "pearl_ros", "--version"], capture_output=True, text=True)
    assert (answer.returncode, answer.stdout) == (0, f"pearl_ros {version}\n")
