"""Scans, odometry and localisation, and the safety filter that goes by them."""

import itertools
import math

import numpy as np
import pytest
from rig import as_pose, robot_settings

from pearl_ros.robot.interlock import EMERGENCY, NOT_ARMED, Interlock
from pearl_ros.robot.mobile.locator import Locator
from pearl_ros.robot.mobile.safety import COMMAND_TIMEOUT, Command, SafetyFilter
from pearl_ros.robot.mobile.scans import Scan, read_scan, room_ahead
from pearl_ros.robot.mobile.senses import Odometry, Senses

SETTINGS = robot_settings("turtlebot3", lidar_x=0)


def scan_of(ranges, stamp=0.0, first=0.0, span=math.tau):
    return Scan(stamp, first, span / max(1, len(ranges)), 0.12, 3.5, ranges)


class Bench:
    def __init__(self, armed=True, simulated=False):
        self.time = self.wall = 100.0
        self.senses = Senses(SETTINGS, lambda: self.time, simulated, lambda: self.wall)
        self.filter = SafetyFilter(SETTINGS, self.senses, Interlock(armed))
        self.tick()

    def tick(self, pose=(0, 0, 0), ranges=(2.0,) * 40, odometry=True):
        self.time, self.wall = self.time + 0.05, self.wall + 0.05
        if odometry:
            self.senses.hear_odometry(Odometry(self.time, as_pose(*pose), 0, 0))
        if ranges is not None:
            self.senses.hear_scan(scan_of(ranges, self.time))

    def drive(self, ticks, speed=9.0, turn_rate=0.0, **sensed):
        sent = []
        for _ in range(ticks):
            self.tick(**sensed)
            sent.append(self.filter.admit(Command(self.time, speed, turn_rate)))
        return sent


@pytest.mark.parametrize("beams", [40, 247, 360])
def test_any_number_of_beams_places_a_wall(beams):
    cosines = np.cos(np.arange(beams) * math.tau / beams)
    points, fault = read_scan(scan_of(np.where(cosines > 0.1, 0.5 / cosines, math.inf)), SETTINGS)
    assert (room_ahead(points, 0.1), fault) == (pytest.approx(0.4), "")


@pytest.mark.parametrize(
    ("ahead", "room"), [(math.inf, math.inf), (math.nan, math.inf), (0, math.inf), (4, math.inf), (-math.inf, 0.02)]
)
def test_special_ranges_are_read_as_rep_117_says(ahead, room):
    points, fault = read_scan(scan_of([ahead] + [math.inf] * 39), SETTINGS)
    assert (room_ahead(points, 0.1), fault) == (pytest.approx(room), "")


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
    assert read_scan(scan_of(ranges), SETTINGS.model_copy(update=mounting))[0] == pytest.approx([point])


@pytest.mark.parametrize("scan", [scan_of([]), scan_of([math.nan] * 40), scan_of([1.0] * 40, first=1.6, span=3)])
def test_a_scan_that_cannot_see_ahead_is_a_fault(scan):
    assert read_scan(scan, SETTINGS)[1]


def test_a_scan_moves_with_the_odometry_since():
    bench = Bench()
    bench.tick(pose=(0.2, 0, 0), ranges=None)
    assert room_ahead(bench.senses.obstacles(), 0.1) == pytest.approx(1.7)


def test_the_pose_is_the_last_correction_composed_with_odometry():
    bench = Bench()
    locator = Locator(bench.senses)
    assert locator.pose() is None
    bench.tick(pose=(0.2, 0, 0))
    locator.hear(bench.time - 0.025, as_pose(5, 5, math.pi / 2))  # late: it is about when odometry said 0.1
    for _ in range(200):
        bench.tick(pose=(0.3, 0, 0.5))
    assert locator.pose() == pytest.approx((5 + 5.2j, math.pi / 2 + 0.5))
    assert not bench.senses.trouble()


def test_odometry_that_jumps_loses_the_pose():
    bench = Bench()
    locator = Locator(bench.senses)
    locator.place(as_pose(1, 1, 0))
    assert locator.pose()
    bench.tick(pose=(3, 0, 0))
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
    bench.tick()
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
    command = bench.drive(1, turn_rate=1.0, ranges=[0.125] + [2.0] * 39)[0]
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


@pytest.mark.parametrize(("age", "speed"), [(0, math.nan), (0, math.inf), (5, 0.1)])
def test_a_senseless_or_old_command_stops_it(age, speed):
    bench = Bench()
    bench.drive(20)
    assert not bench.filter.admit(Command(bench.time - age, speed)).moves
