"""`pearl record` with real processes, and bags that the real library has written."""

import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import yaml
from action_msgs.msg import GoalStatus, GoalStatusArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from std_msgs.msg import Bool, Float64
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from pearl_interfaces.action import TableSkill
from pearl_ros import PearlError
from pearl_ros.nodes.graph import LATCHED, open_node, spinning
from pearl_ros.robot.skills.interfaces import type_name
from pearl_ros.runs.config.schema import find_config, load_config

MANUAL = (Path(__file__).parents[2] / "docs" / "demonstrations.md").read_text(encoding="utf-8")
PEARL = [sys.executable, "-m", "pearl_ros"]
GRIPPER = {
    "id": "pearl/Ros-v0",
    "observe": {"gap": {"topic": "gap", "type": "std_msgs/msg/Float64", "field": "data"}},
    "skills": {
        "shut": {"topic": "command", "type": "std_msgs/msg/Float64", "send": {"data": 0}, "wait": 0.5},
        "open": {"topic": "command", "type": "std_msgs/msg/Float64", "send": {"data": "$mm / 1000"}, "wait": 0.5}
        | {"parameters": {"mm": [10, 80]}},
    },
    "success": "gap > 0.07",
    "reset": {"topic": "home", "type": "std_msgs/msg/Bool"},
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start_recorder(namespace):
    processes = []

    def start(config):
        words = [*PEARL, "record", config, "--out", "shown", "--namespace", namespace]
        processes.append(subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def read_bag():
    pytest.importorskip("rosbags")
    from pearl_ros.nodes.recording.bags import read_bag

    return read_bag


def read_until(process, pattern):
    return next(line for line in process.stdout if re.search(pattern, line))


def ask(process, line, pattern):
    print(line, file=process.stdin, flush=True)
    return read_until(process, pattern)


def wait_for(done):
    deadline = time.monotonic() + 60
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def recorded():
    return [[json.loads(line) for line in path.read_text().splitlines()] for path in sorted(Path("shown").iterdir())]


def write_bag(messages, storage="SQLITE3"):
    """From (seconds, topic, message)."""
    from rosbags.rosbag2 import StoragePlugin, Writer

    with Writer(Path("bag"), version=9, storage_plugin=StoragePlugin[storage]) as writer:
        connections = {}
        for seconds, topic, message in sorted(messages, key=lambda each: each[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, type_name(type(message)), msgdef="-", rihs01="-")
            writer.write(connections[topic], round(seconds * 1e9), serialize_message(message))
    return "bag"


def test_the_manuals_steps_on_the_virtual_arm(start_recorder):
    assert "pearl record arm --out shown" in MANUAL
    recorder = start_recorder("arm")
    read_until(recorder, "holding=")
    for _ in range(3):
        while "Success" not in ask(recorder, "pick red", "step|not ") + ask(recorder, "place blue", "step|not "):
            pass
        ask(recorder, "reset", "holding=")
    assert "3 of them successes" in recorder.communicate("quit\n")[0] and recorder.returncode == 0
    train = re.search(r"pearl (train arm .*)", MANUAL)[1].split()
    subprocess.run([*PEARL, *train], check=True, timeout=600)
    summary = json.loads(Path("runs/arm/summary.json").read_text())
    assert summary["steps"] == 40 and summary["success_rate"] >= 0.9


def test_the_arm_is_shown_three_pairs_and_is_then_told_goals_that_it_has_never_had(start_recorder, namespace):
    recorder = start_recorder("arm_goals")
    read_until(recorder, "holding=")
    for upper, lower in (("red", "blue"), ("green", "red"), ("blue", "green")):
        for call, holding in ((f"pick {upper}", "holding=1"), (f"place {lower}", "holding=0")):
            while not (ask(recorder, call, "step|not ") and holding in ask(recorder, "state", "holding=")):
                pass
        ask(recorder, "reset", "holding=")
    assert re.search(r"Recorded \d episodes, with", recorder.communicate("quit\n")[0])
    train = "train arm_goals --demonstrations shown --out runs/goals"
    subprocess.run([*PEARL, *train.split()], check=True, timeout=900)
    assert json.loads(Path("runs/goals/summary.json").read_text())["tasks_solved"] == 3

    def send(goal):
        words = [*PEARL, "send", goal, "--namespace", namespace, "--timeout", "120"]
        return subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300).stdout

    with subprocess.Popen([*PEARL, "up", "deploy", "run:=runs/goals", "episodes:=0", f"namespace:={namespace}"]) as up:
        try:
            tower = send(
                "distance(red, green) < 0.05 and distance(green, blue) < 0.05 and red.z > green.z > blue.z "
                "and not holding"
            )
            from_the_tower = send("distance(blue, red) < 0.05 and blue.z > red.z + 0.02 and not holding")
            slip = send("distance(red, bleu) < 0.05")
        finally:
            up.terminate()
    assert "The plan was put(green, blue), put(red, green).\nDone in" in tower, tower
    assert "put(blue, red).\n" in from_the_tower, from_the_tower  # one rebuilding in a hundred topples
    assert "after 0 steps" in slip and "Did you mean" in slip


def test_calls_through_ros_are_recorded_as_a_bag_of_them_is_read(start_recorder, namespace, read_bag):
    recorder, messages, latest = start_recorder("arm"), [], {}
    events = TableSkill.Impl.SendGoalService.Event
    topics = {"red/pose": PoseStamped, "blue/pose": PoseStamped, "tf": TFMessage, "reset/_service_event": Trigger.Event}
    for skill in ("pick", "place"):
        topics |= {f"{skill}/_action/send_goal/_service_event": events, f"{skill}/_action/status": GoalStatusArray}
    with open_node("person", namespace) as node:
        for name, kind in (topics | {"holding": Bool, "tf_static": TFMessage}).items():

            def keep(message, name=name):
                latest[name] = message
                messages.append((time.time(), f"/{namespace}/virtual_arm/{name}", message))

            qos = qos_profile_sensor_data if name in topics else LATCHED
            node.create_subscription(kind, f"virtual_arm/{name}", keep, qos)
        clients = {skill: ActionClient(node, TableSkill, f"virtual_arm/{skill}") for skill in ("pick", "place")}
        reset, sent = node.create_client(Trigger, "virtual_arm/reset"), []
        with spinning(node):
            read_until(recorder, "holding=")
            wait_for(lambda: {"blue/pose", "holding"} <= latest.keys() and clients["place"].server_is_ready())
            for skill, cube in (("pick", "red"), (None, None), ("pick", "red"), ("place", "blue")):
                if skill:
                    point = latest[f"{cube}/pose"].pose.position
                    sent.append({"x": point.x, "y": point.y})
                    clients[skill].send_goal_async(TableSkill.Goal(**sent[-1]))
                    read_until(recorder, "step|not ")
                else:
                    reset.call_async(Trigger.Request())
                time.sleep(1.5)
            recorder.send_signal(signal.SIGINT)
            assert "Recorded 2 episodes" in recorder.stdout.read() and recorder.wait() == 0
    episodes, in_bag = recorded(), read_bag(write_bag(messages, "MCAP"), "arm")
    assert [step["parameters"] for episode in episodes for step in episode[1:]] == sent
    assert [len(episode["actions"]) for episode in in_bag] == [1, 2]
    for ours, theirs in zip(episodes, in_bag, strict=True):
        assert np.allclose([list(line["observation"].values()) for line in ours], theirs["observations"], atol=0.02)
        assert [line["reward"] for line in ours[1:]] == theirs["rewards"]


def test_nothing_is_sent_unless_it_is_typed_while_the_robot_is_armed(start_recorder, namespace):
    Path("robot.yaml").write_text(yaml.safe_dump({"env": GRIPPER}))
    with open_node("gripper", namespace) as node:
        heard, gap = [], node.create_publisher(Float64, "gap", 1)
        node.create_subscription(Float64, "command", lambda message: heard.append(message.data), 10)
        node.create_subscription(Bool, "home", heard.append, 10)
        node.create_timer(0.02, lambda: gap.publish(Float64(data=heard[-1] if heard else 0.0)))
        arm = node.create_client(Trigger, "robot/arm")
        with spinning(node):
            recorder = start_recorder("robot.yaml")
            read_until(recorder, "gap=")
            assert "not armed" in ask(recorder, "open 50", "not sent|step")
            assert arm.wait_for_service(30) and arm.call(Trigger.Request()).success
            assert "not 500" in ask(recorder, "open 500", "not sent|step")
            ask(recorder, "open 30", "step 1")
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(60) == 0
    assert heard == [0.03] and [line["observation"]["gap"] for line in recorded()[0]] == [0, 0.03]


def test_ctrl_c_cancels_a_typed_skill_and_records_no_step_of_it(start_recorder, namespace):
    Path("slow.yaml").write_text(find_config("arm").read_text(encoding="utf-8").replace("cubes: 3", "duration: 300"))
    recorder, statuses = start_recorder("slow.yaml"), set()
    with open_node("onlooker", namespace) as node, spinning(node):

        def hear(message):
            statuses.update(each.status for each in message.status_list)

        node.create_subscription(GoalStatusArray, "virtual_arm/pick/_action/status", hear, LATCHED)
        read_until(recorder, "holding=")
        print("pick red\npick red\npick red", file=recorder.stdin, flush=True)  # one in fifty is rejected
        wait_for(lambda: GoalStatus.STATUS_EXECUTING in statuses)
        recorder.send_signal(signal.SIGINT)
        assert "not recorded: stopped" in recorder.stdout.read() and recorder.wait() == 0
        wait_for(lambda: GoalStatus.STATUS_CANCELED in statuses)
    assert not any(line["observation"]["holding"] for episode in recorded() for line in episode)


def gripper_bag(commands, rate=20):
    """The gap follows each command after 0.3 s. None is the reset."""
    messages, changes = [], [(0.0, 0.0)]
    for index, command in enumerate(commands):
        sent = ("/left/home", Bool()) if command is None else ("/left/command", Float64(data=command))
        messages.append((102.0 + 2 * index, *sent))
        changes.append((102.3 + 2 * index, command or 0.0))
    times = np.arange(100, 104 + 2 * len(commands), 1 / rate) if rate else [100, *(at for at, _ in changes[1:])]
    gaps = [(now, "/left/gap", Float64(data=[gap for at, gap in changes if at <= now][-1])) for now in times]
    Path("robot.yaml").write_text(yaml.safe_dump({"env": GRIPPER, "demonstrations": "bag"}, sort_keys=False))
    return write_bag(messages + gaps)


@pytest.mark.parametrize("rate", [20, None], ids=["a stream", "on change"])
def test_a_bag_of_topics_is_cut_into_episodes(read_bag, rate):
    first, second = read_bag(gripper_bag([0.02, 0.0, None, 0.05, 0.075, 0.01], rate), "robot.yaml")
    assert np.ravel(first["observations"]).tolist() == [0, 0.02, 0] and first["terminations"] == [False, False]
    assert [label for label, _ in first["actions"]] == [1, 0] and first["actions"][0][1] == pytest.approx([20])
    assert second["rewards"] == [0, 1] and second["infos"][-1] == {"is_success": True}


def test_a_bag_that_does_not_fit_is_refused(read_bag):
    gripper_bag([0.02, 0.5])
    with pytest.raises(PearlError, match=r"bag: episode 0, step 1 .*open takes mm in \[10, 80\], not 500"):
        read_bag("bag", "robot.yaml")
    with pytest.raises(PearlError, match="observe.red: the bag has no message on /virtual_arm/red/pose"):
        read_bag("bag", "arm")
    next(Path("bag").glob("*.db3")).write_bytes(b"torn")
    with pytest.raises(PearlError, match="not a whole ROS 2 bag"):
        read_bag("bag", "robot.yaml")


def test_a_run_learns_from_a_bag_and_keeps_it(read_bag):
    from pearl_ros.envs.adapter import FlatEnv
    from pearl_ros.robot.skills.task import SkillTask
    from pearl_ros.runs.folder.run_folder import RunFolder

    gripper_bag([0.075, None, 0.0, None, 0.078])
    with RunFolder.begin("run", config := load_config("robot.yaml")) as folder:
        agent = folder.agent_to_train(FlatEnv(SkillTask.of(config).signature))
    assert agent.steps == 0 and agent.revision == 1 and len(read_bag(next(Path().glob("run/files/*/bag")), config)) == 3


def test_a_drive_is_recorded_by_listening_alone(start_recorder, namespace):
    Path("errand.yaml").write_text("env: pearl/Navigation-v0\nrobot: {like: turtlebot3, pose_topic: null}\n")
    with open_node("base", namespace) as node, spinning(node):
        odometry, message, recorder = (
            node.create_publisher(Odometry, "odom", 1),
            Odometry(),
            start_recorder("errand.yaml"),
        )
        message.pose.pose.orientation.w = 1.0

        def drive():
            message.header.stamp = node.get_clock().now().to_msg()
            message.pose.pose.position.y = min(message.pose.pose.position.y + speed * 0.02, 0.95)
            odometry.publish(message)

        speed = 0.0
        node.create_timer(0.02, drive)
        read_until(recorder, "Recording")
        speed = 0.2
        read_until(recorder, "step 2")
        assert not node.get_publishers_info_by_topic(f"/{namespace}/cmd_vel")
        assert "Recorded 1 episode," in recorder.communicate("quit\n")[0]
    start, *steps = recorded()[0]
    assert start["observation"] == pytest.approx({"x": -2.2, "y": -1.4})
    assert [step["action"] for step in steps] == ["north"] * 2 and -0.61 < steps[-1]["observation"]["y"] < -0.44
