"""Scans, odometry and localisation, and the safety filter that goes by them."""

import itertools
import math

import numpy as np
import pytest
from filter_bench import SETTINGS, Bench, scan_of
from rig import as_pose

from pearl_ros.robot.frames import Frames
from pearl_ros.robot.interlock import EMERGENCY, NOT_ARMED
from pearl_ros.robot.mobile.locator import Locator
from pearl_ros.robot.mobile.safety import COMMAND_TIMEOUT, Command
from pearl_ros.robot.mobile.scans import Beams, UselessScan, room_ahead
from pearl_ros.robot.mobile.senses import Odometry


def mounted(x=0.0, quaternion=(0, 0, 0, 1)):
    frames = Frames()
    frames.hear("base", "lidar", (x, 0, 0.2), quaternion, None)
    return frames.lookup("base", "lidar")


@pytest.mark.parametrize("beams", [40, 247, 360])
def test_any_number_of_beams_places_a_wall(beams):
    cosines = np.cos(np.arange(beams) * math.tau / beams)
    scan = Beams(scan_of(np.where(cosines > 0.1, 0.5 / cosines, math.inf)), SETTINGS)
    assert room_ahead(scan.ends[scan.hit], 0.1) == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("ahead", "room"), [(math.inf, math.inf), (math.nan, math.inf), (0, math.inf), (4, math.inf), (-math.inf, 0.01)]
)
def test_special_ranges_are_read_as_rep_117_says(ahead, room):
    bench = Bench()
    bench.tick(ranges=[ahead] + [math.inf] * 39)
    assert (room_ahead(bench.lookout.obstacles(), 0.1), bench.filter.reason()) == (pytest.approx(room), "")


@pytest.mark.parametrize(
    ("mounting", "point"),
    [
        ({"lidar_x": 0.05}, 0.05 + 1j),
        ({"lidar_yaw": math.pi, "lidar_y": 0.1}, -0.9j),
        ({"lidar_upside_down": True}, -1j),
    ],
)
def test_the_lidars_mounting_is_applied(mounting, point):
    ranges = [1.0 if beam == 10 else math.inf for beam in range(40)]
    assert Beams(scan_of(ranges), SETTINGS.model_copy(update=mounting)).ends[10] == pytest.approx(point)


@pytest.mark.parametrize(
    ("mount", "point", "contradiction"),
    [
        (mounted(x=0.1), 0.1 + 1j, {"lidar_x": 0.0}),
        (mounted(quaternion=(0, 0, 1, 0)), -1j, {"lidar_yaw": 0.0}),
        (mounted(quaternion=(1, 0, 0, 0)), -1j, {"lidar_upside_down": False}),
        (mounted(), 1j, {"lidar_yaw": 3.14}),
    ],
)
def test_the_mounting_comes_from_tf_and_a_contradiction_is_refused(mount, point, contradiction):
    scan = scan_of([1.0] * 40)._replace(mount=mount)
    assert Beams(scan, SETTINGS).ends[10] == pytest.approx(point)
    with pytest.raises(UselessScan, match=f"{next(iter(contradiction))} is .* by tf"):
        Beams(scan, SETTINGS.model_copy(update=contradiction))


def test_a_lidar_that_is_not_level_is_refused():
    with pytest.raises(UselessScan, match="not level"):
        Beams(scan_of([1.0] * 40)._replace(mount=mounted(quaternion=(0, 0.6, 0, 0.8))), SETTINGS)


@pytest.mark.parametrize("scan", [scan_of([]), scan_of([math.nan] * 40), scan_of([1.0] * 40, first=1.6, span=3)])
def test_a_scan_that_cannot_see_ahead_is_a_fault(scan):
    with pytest.raises(UselessScan):
        Beams(scan, SETTINGS)


def test_a_scan_moves_with_the_odometry_since():
    bench = Bench()
    bench.tick(ranges=[2.0] * 40)
    bench.tick(pose=(0.2, 0, 0), ranges=None)
    assert room_ahead(bench.lookout.obstacles(), 0.1) == pytest.approx(1.7)


def test_the_pose_is_the_last_correction_composed_with_odometry():
    bench = Bench()
    locator = Locator(bench.senses)
    assert locator.pose() is None
    bench.tick(pose=(0.2, 0, 0))
    locator.hear(bench.time - 0.025, as_pose(5, 5, math.pi / 2))  # late: it is about when odometry said 0.1
    for _ in range(200):
        bench.tick(pose=(0.3, 0, 0.25))
    assert locator.pose() == pytest.approx((5 + 5.2j, math.pi / 2 + 0.25))
    assert not bench.senses.trouble()


@pytest.mark.parametrize(("first", "located"), [((0.24, 0, 0), False), ((0, 0, 0.5), False), ((0, 0, 0), True)])
def test_a_fix_older_than_all_odometry_counts_only_if_the_robot_has_never_moved(first, located):
    bench = Bench(pose=first)
    locator = Locator(bench.senses)
    locator.hear(bench.time - 20, as_pose(5, 5, 0))
    assert (locator.pose() is not None, locator.outdated) == (located, not located)
    locator.hear(bench.time, as_pose(6, 5, 0))
    assert locator.pose() == pytest.approx((6 + 5j, 0)) and not locator.outdated


def test_turning_through_a_half_turn_is_no_jump():
    bench = Bench(pose=(0, 0, 3.1))
    bench.tick(pose=(0, 0, -3.1))
    assert not bench.senses.trouble()


@pytest.mark.parametrize("jumped", [(3, 0, 0), (0, 0, 0.4), (0, 0, -3)])
def test_odometry_that_jumps_loses_the_pose(jumped):
    bench = Bench()
    locator = Locator(bench.senses)
    locator.place(as_pose(1, 1, 0))
    assert locator.pose()
    bench.tick(pose=jumped)
    assert locator.pose() is None and "odometry jumped" in bench.senses.trouble()


@pytest.mark.parametrize("order", list(itertools.permutations(["clock", "fix", "odometry"])), ids="-".join)
def test_a_restarted_simulator_is_located_whichever_message_comes_first(order):
    bench = Bench()
    locator = Locator(bench.senses)
    bench.tick(pose=(0.2, 0, 0))
    bench.tick(pose=(0.4, 0, 0))
    locator.hear(bench.time, as_pose(5.4, 5, 0))
    assert locator.pose()
    arrivals = {
        "clock": lambda: setattr(bench, "time", 0.05),
        "fix": lambda: locator.hear(0.05, as_pose(1, 2, 0)),
        "odometry": lambda: bench.senses.hear_odometry(Odometry(0.05, as_pose(0, 0, 0), 0, 0)),
    }
    for message in order:
        arrivals[message]()
        bench.senses.now()
        locator.pose()
    bench.tick(pose=(0, 0, 0))
    assert locator.pose() == pytest.approx((1 + 2j, 0))


def test_a_fix_from_before_a_restart_is_not_used_after_it():
    bench = Bench()
    locator = Locator(bench.senses)
    locator.hear(bench.time + 0.01, as_pose(5, 5, 0))
    assert locator.pose() is None
    for bench.time in (0.0, 200.0):
        bench.senses.now()
        bench.tick()
        assert locator.pose() is None


def test_nothing_is_sent_until_it_is_armed():
    bench = Bench(armed=False)
    assert bench.drive(5) == [None] * 5 and bench.filter.reason() == NOT_ARMED
    bench.filter.interlock.arm()
    assert bench.drive(1)[0].speed > 0


def test_speeds_and_accelerations_are_limited():
    bench = Bench()
    sent = np.array(bench.drive(1, 0.0) + bench.drive(30, 9.0, 9.0) + bench.drive(60, -9.0, -9.0))[:, 1:]
    assert sent.max(axis=0).tolist() == [SETTINGS.max_speed, SETTINGS.max_turn_rate]
    assert sent.min(axis=0).tolist() == [0, -SETTINGS.max_turn_rate]
    limits = SETTINGS.max_acceleration, SETTINGS.max_turn_acceleration
    assert np.abs(np.diff(sent, axis=0)).max(axis=0) / 0.05 == pytest.approx(limits)


def test_an_obstacle_stops_driving_at_once_and_leaves_turning():
    bench = Bench()
    bench.drive(20)
    command = bench.drive(1, turn_rate=1.0, ranges=[0.125] + [math.inf] * 39)[0]
    assert command.speed == 0 and command.turn_rate > 0 and "obstacle" in bench.filter.held_back


def test_the_emergency_stop_latches_and_disarms():
    bench = Bench()
    bench.drive(20)
    bench.filter.interlock.emergency_stop()
    assert bench.filter.interlock.arm() == EMERGENCY and bench.filter.reason() == EMERGENCY
    assert not any(command.moves for command in bench.drive(50))
    bench.filter.interlock.release()
    assert bench.drive(1) == [None] and bench.filter.reason() == NOT_ARMED


@pytest.mark.parametrize(("lost", "name"), [({"odometry": False}, "odometry"), ({"ranges": None}, "scan")])
def test_a_stale_sensor_stops_it(lost, name):
    bench = Bench()
    bench.drive(20)
    assert not bench.drive(13, **lost)[-1].moves and f"the {name} on" in bench.filter.reason()


def test_a_dead_simulator_is_stale_though_its_clock_stands_still():
    bench = Bench(simulated=True)
    bench.wall += 1
    assert not bench.senses.trouble()
    bench.wall += 3
    assert "stale" in bench.senses.trouble()


def test_a_silent_bridge_stops_it_and_then_the_base_is_left_alone():
    bench = Bench()
    bench.drive(20)
    assert bench.filter.watch() is None
    bench.wall += COMMAND_TIMEOUT + 0.01
    assert bench.filter.watch() == Command(bench.time)
    bench.wall += 2
    assert bench.filter.watch() is None


def test_a_command_bears_the_time_of_sending():
    bench = Bench()
    assert [bench.filter.admit(Command(bench.time - 0.2, speed)).stamp for speed in (0.1, 0)] == [bench.time] * 2


def test_odometry_that_does_not_follow_the_commands_stops_it():
    bench = Bench()
    sent = bench.drive(40, pose=(0, 0, 0))
    assert 0.05 < sum(command.speed for command in sent) * 0.05 < 0.12 and "odometry" in bench.filter.held_back
    for _ in range(10):  # as long as the bridge lets a robot settle that the operator has put back
        bench.tick()
    assert bench.drive(2)[-1].moves


@pytest.mark.parametrize(("age", "speed"), [(0, math.nan), (0, math.inf), (5, 0.1)])
def test_a_senseless_or_old_command_stops_it(age, speed):
    bench = Bench()
    bench.drive(20)
    assert not bench.filter.admit(Command(bench.time - age, speed)).moves
