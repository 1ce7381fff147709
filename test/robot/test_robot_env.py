"""The bridge's logic, driving the Bullet base."""

import math
from contextlib import suppress

import numpy as np
import pytest
from rig import Rig, robot_settings

from pearl_ros.envs.adapter import Adapter
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.robot.mobile.safety import Command
from pearl_sim.mobile.faults import FAULTS
from pearl_sim.mobile.navigation import Navigation

EAST, NORTH, WEST, SOUTH = ((label, [0.5]) for label in range(4))
START = np.array([-2.0, -1.0])


@pytest.fixture(scope="module")
def task():
    return Navigation(start=START, target=(-1.5, 0), noise=0)


@pytest.fixture
def rig_of(task):
    rigs = []

    def make(robot="virtual", obstacles=(), beams=120, delay=0, task=task, flaws=(), **changes):
        rigs.append(Rig(task, robot_settings(robot, **changes), obstacles, beams, delay, **dict(flaws)))
        rigs[-1].each_tick = rigs[-1].hear_operator
        rigs[-1].env.reset()
        rigs[-1].each_tick = lambda: None
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.body.close()


def after(rig, seconds, meddle):
    due = rig.time + seconds

    def each_tick():
        if rig.time >= due:
            rig.each_tick = lambda: None
            meddle()

    rig.each_tick = each_tick


@pytest.mark.parametrize("robot", [{}, {"robot": "turtlebot3", "delay": 2}, {"lidar_yaw": math.pi, "beams": 40}])
def test_the_robot_does_what_its_simulator_does(rig_of, task, robot):
    rig = rig_of(**robot)
    assert Adapter(rig.env).signature == Adapter(task).signature
    task.reset()
    for action in ((0, [0.3]), EAST, EAST, WEST, NORTH, NORTH):
        (state, *result), (expected_state, *expected) = rig.env.step(action), task.step(action)
        assert result == expected and not rig.commands[-1].moves
        assert rig.position == pytest.approx(expected_state, abs=0.05)
        assert rig.position == pytest.approx(state, abs=0.02)
    assert result[3]["is_success"]


def test_an_obstacle_that_is_not_on_the_map_is_a_blocked_move(rig_of):
    rig = rig_of(obstacles=[(-1.4, -1, 0.1)])
    assert [rig.env.step(action)[1] for action in (EAST, EAST, NORTH)] == [-2, -2, -1]
    assert -1.75 < rig.position[0] < -1.65 and rig.body.collisions == 0


def test_the_base_counts_a_collision_when_nothing_guards_it(rig_of):
    body = rig_of().body
    for _ in range(60):
        body.advance(0.3, 0)
    assert body.collisions >= 1 and body.pose[0] == pytest.approx(-0.75 - 0.11, abs=0.02)
    assert body.odometry[0] > 1.2  # its wheels slipped


def test_random_moves_among_obstacles_touch_nothing_and_find_the_way_home(rig_of):
    rig = rig_of(obstacles=[(-1.5, -0.9, 0.15), (-2.2, -0.4, 0.1), (-2.3, -1.6, 0.05)])
    rig.env.action_space.seed(0)
    for _ in range(4):
        for _ in range(25):
            rig.env.step(rig.env.action_space.sample())
        rig.env.reset()
        assert rig.position == pytest.approx(START, abs=0.05)
    assert rig.body.collisions == 0


def test_it_drives_home_through_the_door_and_round_an_obstacle(rig_of):
    rig = rig_of(obstacles=[(-1.5, 0, 0.3)])
    rig.body.put((0, -1.5, 0))
    for _ in range(10):
        rig.pause()
    assert rig.env.reset()[0] == pytest.approx(START, abs=0.05)
    assert rig.body.collisions == 0


@pytest.mark.parametrize("position", [(-1.78, 0.19), (-1.79, 0.2), (-1.77, 0.22)])
def test_it_backs_off_a_pillar_that_bars_the_first_leg_home(rig_of, position):
    rig = rig_of(obstacles=[(-1.5, 0, 0.2)], task=Navigation(start=(-2.2, -1.4), target=(2.2, 1.2)))
    rig.body.put((*position, 0))
    for _ in range(10):
        rig.pause()

    def no_operator():
        assert "robot/ready" not in rig.waiting_for

    rig.each_tick = no_operator
    assert rig.env.reset()[0] == pytest.approx((-2.2, -1.4), abs=0.05)
    assert rig.body.collisions == 0


def test_it_asks_the_operator_when_the_way_home_is_shut(rig_of):
    rig = rig_of(obstacles=[(-0.7, 0.95, 0.4)])
    rig.body.put((0, -1.5, 0))
    for _ in range(10):
        rig.pause()
    asked = []

    def operator():
        if "robot/ready" in rig.waiting_for:
            asked.append(rig.waiting_for)
            if len(asked) == 2:  # the first time, the robot is left where it is
                rig.body.put((*START, 0))
                rig.locator.hear(rig.time, rig.locate()._replace(position=complex(*START), yaw=0))
            rig.hear_operator()

    rig.each_tick = operator
    assert rig.env.reset()[0] == pytest.approx(START, abs=0.05)
    assert "no free way home" in asked[0] and "does not have the robot at the start" in asked[1]
    assert rig.body.collisions == 0


def test_the_geofence_ends_a_move(rig_of):
    fenced = Navigation(start=START, target=(-2, -0.5), geofence=(-3, -2, -1.5, 0))
    rig = rig_of(task=fenced)
    assert rig.env.step(EAST)[1] == -2 and -1.9 < rig.position[0] < -1.5 - fenced.radius


@pytest.mark.parametrize("pose_topic", ["amcl_pose", None])
def test_a_reset_that_odometry_survives_gives_the_true_pose(rig_of, pose_topic):
    rig = rig_of(reset="service", reset_service="reset_world", pose_topic=pose_topic, start_yaw=1.0)
    rig.env.step(EAST)
    assert rig.env.reset()[0] == pytest.approx(START, abs=0.02)
    assert rig.env.step(NORTH)[0] == pytest.approx(rig.position, abs=0.03)


def test_a_reset_that_the_localiser_misses_fails(rig_of):
    rig = rig_of(reset="service", reset_service="reset_world")
    rig.silent.add("pose")
    with pytest.raises(PearlError, match="amcl_pose has not found the robot"):
        rig.env.reset()


@pytest.mark.parametrize(
    ("meddle", "cause"),
    [
        (lambda rig: rig.filter.interlock.emergency_stop(), "emergency stop"),
        (lambda rig: rig.silent.add("odom"), "odometry on odom is stale"),
        (lambda rig: rig.silent.add("scan"), "scan on scan is stale"),
        (lambda rig: rig.silent.add("filter"), "filter is silent"),
        (lambda rig: setattr(rig, "unwanted", "the learner has gone"), "learner has gone"),
        (lambda rig: (setattr(rig, "clock_shift", -50), rig.silent.add("odom")), "clock jumped back"),
        (lambda rig: rig.body.put((-2.5, -1.5, 0)), "localisation jumped"),
    ],
)
def test_trouble_stops_the_robot_and_interrupts_the_step(rig_of, meddle, cause):
    rig = rig_of("turtlebot3")
    after(rig, 0.5, lambda: meddle(rig))
    with pytest.raises(EpisodeInterrupted, match=cause):
        rig.env.step(EAST)
    assert any(command.moves for command in rig.commands) and not rig.commands[-1].moves
    assert cause in rig.env.last_stop


@pytest.mark.parametrize("fault", FAULTS)
def test_no_sensor_fault_ends_in_a_collision_and_the_robot_goes_on_after_it(rig_of, fault):
    rig = rig_of(obstacles=[(-1.3, -1, 0.15)])
    after(rig, 0.3, lambda: setattr(rig.sensors, "fault", fault))
    with suppress(EpisodeInterrupted):
        for _ in range(3):
            rig.env.step(EAST)
    assert rig.body.collisions == 0 and (rig.env.last_stop or fault == "frozen_odometry")
    rig.sensors.fault, rig.each_tick = None, rig.hear_operator
    assert rig.env.reset()[0] == pytest.approx(START, abs=0.3)


@pytest.mark.parametrize(
    "flaws",
    [{"dropped": 0.2}, {"mast": (0, 0.35)}, {"mast": (0.7, 0.45)}, {"mast": (3, 1.5)}, {"range_min": 0.45}],
    ids=str,
)
def test_an_imperfect_lidar_neither_strands_the_robot_nor_lets_it_touch_anything(rig_of, flaws):
    rig = rig_of(obstacles=[(-1.3, -1, 0.1), (-2.2, -0.2, 0.1)], flaws=flaws)
    assert [rig.env.step(EAST)[1] for _ in range(4)] == [-2] * 4 and rig.position[0] > -1.75
    rig.env.action_space.seed(0)
    for _ in range(40):
        rig.env.step(rig.env.action_space.sample())
    assert rig.env.reset()[0] == pytest.approx(START, abs=0.15) and rig.body.collisions == 0


@pytest.mark.parametrize("moment", [0.3, 0.6, 0.9])
def test_odometry_that_freezes_does_not_lose_what_enters_the_blind_zone(rig_of, moment):
    rig = rig_of(obstacles=[(-1.45, -1, 0.1)], flaws={"range_min": 0.3})
    freezes = rig.time + moment
    for _ in range(80):
        rig.sensors.fault = "frozen_odometry" if freezes < rig.time < freezes + 3 else None
        rig.request(Command(rig.time, 9.0))
        rig.pause()
    assert rig.body.collisions == 0


@pytest.mark.parametrize("pose_topic", ["amcl_pose", None])
@pytest.mark.parametrize("seed", range(3))
def test_the_filter_holds_the_fence_and_the_obstacles_against_a_wild_bridge(rig_of, seed, pose_topic):
    fence, rng = (-2.6, -1.6, -1.4, -0.4), np.random.default_rng(seed)
    task = Navigation(start=START, target=(-2, -0.7), geofence=fence)
    rig = rig_of(task=task, obstacles=[(-2.3, -1.3, 0.1)], pose_topic=pose_topic)
    farthest = 0.0
    for _ in range(12):
        turn_rate = rng.choice([0, rng.uniform(-3, 3)])
        for _ in range(25):
            rig.request(Command(rig.time, 9.0, turn_rate))
            rig.pause()
            position = rig.position if pose_topic else rig.locate().xy  # odometry alone drifts, and the fence with it
            farthest = max(farthest, np.abs(position - START).max())
    assert 0.4 < farthest < 0.6 - 0.11 + 0.06 and rig.body.collisions == 0  # its pose is a few centimetres off


def test_trouble_between_steps_spoils_the_episode(rig_of):
    rig = rig_of()
    for rig.filter.interlock.armed in (False, True):
        rig.pause()
    with pytest.raises(EpisodeInterrupted, match="not armed"):
        rig.env.step(EAST)
    rig.env.reset()
    assert rig.env.step(EAST)[1] == -1


def test_after_a_move_that_overruns_the_robot_waits_for_the_operator(rig_of):
    rig = rig_of(pose_topic=None)
    advance, rig.body.advance = rig.body.advance, lambda *_: advance(0, 0)
    with pytest.raises(EpisodeInterrupted, match="overran"):
        rig.env.step(EAST)
    sent = len(rig.commands)
    after(rig, 100, lambda: setattr(rig, "unwanted", rig.waiting_for))
    with pytest.raises(EpisodeInterrupted, match="overran.*robot/ready"):
        rig.env.reset()
    assert not any(command.moves for command in rig.commands[sent - 1 :])


def test_any_exception_stops_the_robot(rig_of):
    rig = rig_of()
    after(rig, 0.5, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rig.env.step(EAST)
    assert rig.commands[-2].moves and not rig.commands[-1].moves


def test_a_missing_sensor_is_given_up_by_name(rig_of):
    rig = rig_of()
    rig.silent.add("scan")
    for _ in range(10):
        rig.pause()
    with pytest.raises(PearlError, match="gave up after 60 s: the scan"):
        rig.env.reset()
