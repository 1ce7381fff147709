"""What docs/robots.md shows, from the command line to the summary."""

import json
import math
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from graph_helpers import NodeProcess, wait_for
from nav_msgs.msg import Odometry
from PIL import Image
from std_msgs.msg import Float64
from typer.testing import CliRunner
from visualization_msgs.msg import Marker, MarkerArray

from pearl_interfaces.srv import DescribeEnv
from pearl_ros.cli.main import app
from pearl_ros.errors import PearlError
from pearl_ros.launching.launches import plan_launch
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import LATCHED
from pearl_ros.nodes.serving.markers import PLAN, REGIONS
from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.folder.run_folder import RunFolder
from pearl_ros.runs.training import train
from pearl_sim.core.map_files import SHIPPED_MAPS

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "task.yaml").write_text("env: {id: pearl/Navigation-v0, start: [-2, -1], target: [-1.4, 0]}\nsteps: 2000")
    config = load_config(folder / "task.yaml")
    with RunFolder.begin(folder / "run", config) as run:
        train(run, make_env(config.env))
    return str(run.path)


def up(graph, *words):
    command = [sys.executable, "-m", "pearl_ros", "up", *words, f"namespace:={graph.namespace}", "out:=out"]
    process = NodeProcess(command, graph.folder / "up.log", graph.folder)
    graph.callback(process.wait)
    graph.callback(process.terminate)
    return process


def summary(graph):
    return json.loads((graph.folder / "out" / "summary.json").read_text())


def test_a_saved_agent_is_deployed_and_drawn(graph, run):
    drawings = graph.listen(MarkerArray, REGIONS, LATCHED)
    up(graph, "deploy", f"run:={run}", "robot:=virtual", "episodes:=2").finish()
    assert summary(graph).items() >= {"finished": True, "successes": 2, "success_rate": 1, "collisions": 0}.items()
    markers = wait_for(lambda: drawings, "markers")[-1].markers
    assert {marker.header.frame_id for marker in markers[1:]} == {"map"}
    assert any(marker.type == Marker.TRIANGLE_LIST and marker.points for marker in markers)
    assert any("north" in marker.text for marker in markers)


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_a_virtual_launch_neither_drives_nor_feeds_a_real_base(graph, run, kind):
    (graph.folder / "robot.yaml").write_text(f"like: virtual\ncmd_vel_topic: {graph.namespace}/wheels")
    real = [(kind, "cmd_vel"), (kind, "wheels"), (TwistStamped, protocol.REQUESTS), (Odometry, "odom")]
    heard = [graph.listen(message_type, topic) for message_type, topic in real]
    robot = "virtual" if kind is Twist else "robot.yaml"
    up(graph, "deploy", f"run:={run}", f"robot:={robot}").finish()
    assert summary(graph)["successes"] == 1 and not any(heard)


def test_a_launch_takes_no_other_environment_for_its_own(graph, monkeypatch, gated):
    graph.start("simulator", config=gated).wait_for_output("serving")
    (graph.folder / "hold").touch()
    monkeypatch.setenv(protocol.LAUNCH, "another")
    learner = graph.start("learner", config=gated, out="run")
    wait_for(lambda: graph.node.count_clients(f"{graph.namespace}/{protocol.own_describe()}"), "the learner to ask")
    assert graph.call(DescribeEnv, protocol.DESCRIBE).available
    learner.terminate()
    learner.wait()
    assert not (graph.folder / "holding").exists()


def test_a_rehearsed_fault_stops_the_robot_which_then_goes_on(graph, run):
    flaws = (
        "dropped_beams:=0.1",
        "mast_width:=0.3",
        "range_min:=0.2",
        "fault:=zero_scan",
        "fault_after:=1",
        "fault_lasts:=1",
    )
    assert "the scan does not see the walls" in up(graph, "deploy", f"run:={run}", "robot:=virtual", *flaws).finish()
    assert summary(graph).items() >= {"successes": 1, "collisions": 0}.items()
    assert summary(graph)["interrupted_episodes"] >= 1


def test_a_blocked_policy_ends_its_episode_and_says_so(graph, run):
    ring = [[-2 + 0.3 * math.cos(turn), -1 + 0.3 * math.sin(turn), 0.08] for turn in range(0, 44, 4)]
    output = up(graph, "deploy", f"run:={run}", "robot:=virtual", f"obstacles:={ring}").finish()
    assert "the policy is blocked" in output
    assert summary(graph).items() >= {"successes": 0, "collisions": 0}.items() and summary(graph)["steps"] < 10


def test_a_chirp_agent_takes_goals(graph):
    (graph.folder / "trips.yaml").write_text("env: {id: pearl/Navigation-v0}\nstream: {tasks: [{target: [-1.5, -1]}]}")
    assert (
        CliRunner()
        .invoke(app, ["train", str(graph.folder / "trips.yaml"), "--out", str(graph.folder / "run")])
        .exit_code
        == 0
    )
    plans, goals = graph.listen(MarkerArray, PLAN, LATCHED), graph.node.create_publisher(PoseStamped, "goal_pose", 1)
    launch = up(graph, "deploy", "run:=run", "robot:=virtual")
    launch.wait_for_output("waiting for a goal")
    launch.wait_for_output("the robot may move")
    wait_for(goals.get_subscription_count, "the driver")

    def answer_to(x, y):
        goal, heard = PoseStamped(), launch.output.count("waiting for a goal")
        goal.header.frame_id, goal.pose.position.x, goal.pose.position.y = "map", x, y
        goals.publish(goal)
        wait_for(lambda: launch.output.count("waiting for a goal") > heard, "the driver's answer")
        return launch.output

    # Any goal is refused until the bridge has heard the robot's pose.
    wait_for(lambda: "is not on a free cell" in answer_to(0.8, -0.9), "the refusal")
    assert "episode 1: won" in answer_to(-1.5, 0.5)
    assert summary(graph).items() >= {"episodes": 1, "successes": 1, "collisions": 0}.items()
    arrows = wait_for(lambda: plans and [each for each in plans[-1].markers if each.points], "the plan")
    assert (arrows[-1].points[1].x, arrows[-1].points[1].y) == pytest.approx((-1.5, 0.5), abs=0.3)


def test_learning_goes_on_on_the_robot_in_a_copy_of_the_run(graph, run):
    up(graph, "robot", f"run:={run}", "robot:=virtual", "steps:=10", "episodes:=0").finish()
    assert summary(graph).items() >= {"finished": True, "steps": 2010, "collisions": 0}.items()
    assert RunFolder.open(run).load_agent().steps == 2000


@pytest.mark.parametrize(
    ("arguments", "armed"),
    [
        ({"robot": "turtlebot3"}, False),
        ({"robot": "turtlebot3", "armed": "true"}, True),
        ({"robot": "virtual"}, True),
        ({"robot": "virtual", "armed": "false"}, False),
    ],
)
def test_only_the_virtual_robot_is_armed_unasked(run, arguments, armed):
    first = plan_launch("deploy", {"run": run} | arguments).nodes[0]
    assert (first.name, first.parameters.armed) == ("safety_filter", armed)


@pytest.mark.parametrize(
    ("launch", "arguments", "cause"),
    [
        ("deploy", {"robot": ""}, "say which robot"),
        ("deploy", {"robot": "virtaul"}, "Did you mean 'virtual'"),
        ("deploy", {"config": "places.yaml"}, "spaces do not match the robot's: .*visited_1"),
        ("deploy", {"config": "navigation"}, "never learnt this configuration's target"),
        ("deploy", {"config": "redrawn.yaml"}, "never learnt this configuration's map;"),
        ("deploy", {"config": "tight.yaml"}, "the run's radius and margin"),
        ("deploy", {"config": "office"}, "not of pearl/Office-v0"),
        ("deploy", {"out": "."}, "not empty"),
        ("deploy", {"obstacles": "[[1, 2]]"}, "obstacles: expected"),
        ("deploy", {"robot": "turtlebot3", "speed": "0.5"}, "only for robot:=virtual"),
        ("robot", {"resume": "true"}, "in a copy"),
        ("robot", {"run": ""}, "say what to learn"),
        ("robot", {"run": "", "config": "navigation_stream"}, "learnt in the simulator"),
        ("robot", {"out": "."}, "not empty"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_made(tmp_path, monkeypatch, run, launch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "places.yaml").write_text("env: {id: pearl/Navigation-v0, places: [[2, -1]]}")
    errand = "id: pearl/Navigation-v0, start: [-2, -1], target: [-1.4, 0]"
    (tmp_path / "tight.yaml").write_text(f"env: {{{errand}, margin: 0.01}}")
    (tmp_path / "redrawn.yaml").write_text(f"env: {{{errand}, map: flat.yaml}}")
    shutil.copy(SHIPPED_MAPS / "flat.yaml", tmp_path)
    image = Image.open(SHIPPED_MAPS / "flat.png").convert("L")
    image.paste(0, (image.width - 25, 20, image.width - 20, 25))
    image.save(tmp_path / "flat.png")
    before = set(tmp_path.iterdir())
    with pytest.raises(PearlError, match=cause):
        plan_launch(launch, {"run": run, "robot": "virtual", "out": "new"} | arguments)
    assert set(tmp_path.iterdir()) == before


def test_another_kind_of_robot_learns(graph):
    position = graph.node.create_publisher(Float64, "rail/position", 1)
    graph.node.create_subscription(Float64, "rail/command", lambda message: position.publish(message), 1)
    up(graph, "sim", f"config:={ROOT / 'examples' / 'rail.yaml'}").finish()
    assert summary(graph)["success_rate"] == 1


def test_rviz_is_set_to_the_markers():
    displays = yaml.safe_load((ROOT / "config" / "pearl.rviz").read_text())["Visualization Manager"]["Displays"]
    assert {REGIONS, PLAN} <= {display["Topic"]["Value"] for display in displays}
