import copy
import math
import sys

import gymnasium as gym
import pytest
from geometry_msgs.msg import PoseArray, PoseStamped
from nav_msgs.msg import Path
from sensor_msgs.msg import JointState, LaserScan
from std_msgs.msg import Byte, UInt8

import pearl_sim  # noqa: F401
from pearl_ros.errors import PearlError
from pearl_ros.robot.skills.fields import number_reader
from pearl_ros.robot.skills.task import SkillTask
from pearl_ros.robot.skills.templates import Template
from pearl_ros.runs.config.schema import load_config

ARM = load_config("arm").env.keywords
GONE = object()


def changed(path, value, virtual=False):
    keys = copy.deepcopy(ARM)
    if not virtual:
        del keys["virtual"]
    *parents, last = path.split("/")
    holder = keys
    for name in parents:
        holder = holder[name]
    if value is GONE:
        del holder[last]
    else:
        holder[last] = value
    return keys


def test_the_spaces_follow_the_description():
    signature = SkillTask(ARM).signature
    assert signature.names == [f"{cube}.{axis}" for cube in ("red", "green", "blue") for axis in "xyz"] + ["holding"]
    assert str(signature.variables[-1]) == "holding in [0, 1]"
    assert str(signature.labels[0]) == "pick(x in [0.3, 0.7], y in [-0.3, 0.3])"


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("sucess", "holding", "unknown key 'sucess'.*'success'"),
        ("success", GONE, "'success' is missing"),
        ("success", "red.z > bleu.z", "^success: .*'blue.z'"),
        ("success", "__import__('os').getcwd()", "^success: .*not allowed"),
        ("observe", {}, "^observe: "),
        ("observe/red", "red/pose", "^observe.red: expected keys"),
        ("observe/red cube", ARM["observe"]["red"], "^observe: 'red cube'"),
        ("observe/red/topc", "a", "^observe.red: unknown key 'topc'.*'topic'"),
        ("observe/red/topic", "red pose", "^observe.red.topic: .*not a ROS name"),
        ("observe/red/type", "geometry_msgs/msg/PoseStampd", "^observe.red.type: .*'geometry_msgs/msg/PoseStamped'"),
        ("observe/red/type", "geometry_msg/msg/PoseStamped", "^observe.red.type: .*'geometry_msgs'"),
        ("observe/red/fields/x", "pose.positon.x", "^observe.red.fields.x: .*'position'"),
        ("observe/red/fields/x", "pose.position", "^observe.red.fields.x: .*not a number.*x, y, z"),
        ("observe/red/range/w", [0, 1], "^observe.red.range: there is no 'w'"),
        ("observe/red/range/x", [0.7, 0.3], "^observe.red.range.x: .*low below high"),
        ("observe/blue/range/yw", [0, 1], "^observe.blue.range: .*'yaw'"),
        ("observe/blue/tf", ["blue"], "^observe.blue: expected"),
        ("observe/holding/range", [1], "^observe.holding.range: expected"),
        ("observe/holding/type", "std_msgs/msg/String", "^observe.holding.field: .*not a number.*data == open"),
        ("observe/holding/field", "data == open", "^observe.holding.field: .*not text"),
        ("observe/red/fields/x", "pose[left]", "^observe.red.fields.x: "),
        ("skills/pick/until", "red.x > $z", "^skills.pick.until: there is no parameter 'z'"),
        ("skills/pick/until", "red.x > $x +", r"^skills.pick.until: cannot read 'red.x > \$x \+'"),
        ("skills/pick/type", "std_srvs/srv/Trigger", "^skills.pick.type: 'action' needs"),
        ("skills/pick/service", "pick", "^skills.pick: give one of"),
        ("skills/pick/timeout", 0, "^skills.pick.timeout: "),
        ("skills/pick/parameters/x", [0, math.inf], "^skills.pick.parameters.x"),
        ("skills/pick/send/x", "$xx", "^skills.pick.send.x: .*'x'"),
        ("skills/pick/send/x", "x", r"^skills.pick.send.x: .*'\$x'"),
        ("skills/pick/send/x", 0.5, "^skills.pick.send: the parameter x is never sent"),
        ("skills/pick/send/angel", 1, "^skills.pick.send.angel: .*'angle'"),
        ("skills/pick/until", "holdin", "^skills.pick.until: .*'holding'"),
        ("reset", "operater", "^reset: .*'operator'"),
        ("reset", "place", "^reset.parameters.x: "),
        ("reset", [{"skill": "place", "parameters": {"x": 2, "y": 0}}], "^reset.0.parameters.x: .*0.3 to 0.7"),
        ("stop", {"action": "halt", "type": "a/action/B"}, "^stop: expected a topic or a service"),
        ("stop", {"topic": "virtual_arm/holding", "type": "std_msgs/Empty"}, "^stop.type: observe.holding says"),
    ],
)
def test_a_mistake_gets_one_line_that_names_its_key(path, value, message):
    with pytest.raises(PearlError, match=message) as error:
        gym.spec("pearl/Ros-v0").make(**changed(path, value))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("path", ["skills/pick/action", "reset/service"])
@pytest.mark.parametrize("name", ["arm/pick", "/virtual_arm/pick"])
def test_a_virtual_arm_is_never_described_with_a_name_outside_its_own(path, name):
    with pytest.raises(PearlError, match="remove 'virtual'"):
        SkillTask(changed(path, name, virtual=True))


def test_a_type_cannot_import_a_module_that_is_not_of_types():
    with pytest.raises(PearlError, match="no package this"):
        SkillTask(changed("observe/red/type", "this/msg/Pose"))
    assert "this" not in sys.modules


def test_success_pays_one_unless_a_reward_is_given_and_failure_comes_first():
    stacked = [0.5, 0, 0.06, 0.4, 0.2, 0.02, 0.5, 0, 0.02, 0]
    assert SkillTask(ARM).judge(stacked) == (1.0, True, False)
    assert SkillTask(ARM).judge([*stacked[:-1], 1]) == (0.0, False, False)
    assert SkillTask(ARM | {"reward": "10 * success - 1"}).judge(stacked) == (9.0, True, False)
    assert SkillTask(ARM | {"failure": "green.y > 0.1"}).judge(stacked) == (0.0, False, True)


def test_a_send_fills_paths_mappings_lists_times_and_headings():
    send = {"header": {"frame_id": "map", "stamp": "$now"}, "poses[1].pose": {"position.x": "2 * $x + 1"}}
    send |= {"poses.0.pose.orientation.yaw": "$x"}
    path = Template(Path, send, {"x": (0, 2)}, "send").build([1.5], 7.25)
    assert (path.header.frame_id, path.header.stamp.sec, path.header.stamp.nanosec) == ("map", 7, 250_000_000)
    assert path.poses[1].pose.position.x == 4.0
    assert number_reader(PoseStamped, "pose.orientation.yaw")[0](path.poses[0]) == pytest.approx(1.5)
    joints = Template(JointState, {"name": ["a", "b"], "position": [1, "$x"]}, {"x": (0, 1)}, "send").build([0.5], 0)
    assert (joints.name, list(joints.position)) == (["a", "b"], [1.0, 0.5])
    assert number_reader(JointState, "position[1]")[0](joints) == 0.5
    assert len(Template(PoseArray, {"poses": []}, {}, "send").build([], 0).poses) == 0


def test_a_parameter_takes_the_kind_of_its_field_and_stays_in_range():
    template = Template(UInt8, {"data": "$slot"}, {"slot": (0, 3)}, "send")
    assert template.integers == {"slot"} and template.build([2.0], 0).data == 2
    assert number_reader(Byte, "data")[0](Template(Byte, {"data": 7}, {}, "send").build([], 0)) == 7
    with pytest.raises(PearlError, match="from 0 to 255"):
        Template(UInt8, {"data": "$slot"}, {"slot": (0, 300)}, "send")
    single = Template(LaserScan, {"range_max": "$x"}, {"x": (0, 0.1)}, "send").build([0.1], 0).range_max
    assert 0.0999 < single <= 0.1
