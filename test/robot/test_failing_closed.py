"""The filter passes a motion only on fresh evidence that the way is clear, and does not strand a healthy robot."""

import cmath
import math

import numpy as np
import pytest
from filter_bench import BEARINGS, SETTINGS, Bench
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pearl_ros.robot.mobile.scans import room_ahead

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=100)
ROOM, FENCE = 1.5, (-1.0, -1.2, 1.2, 1.0)
NOTHING = [0.0, math.inf, math.nan, 0.05, -1.0, 9.0]  # ways in which a beam gives no distance

angles = st.floats(-math.pi, math.pi)
any_number = st.one_of(st.floats(-3, 3), st.floats())


def hiding(bearing, width, value):
    hidden = np.abs(np.angle(np.exp(1j * (BEARINGS - bearing)))) <= width / 2
    return lambda ranges: np.where(hidden, value, ranges)


def moved(commands):
    return any(command and command.moves for command in commands)


@SEEDED
@given(
    pose=st.tuples(st.floats(-1.4, 1.4), st.floats(-1.4, 1.4), angles),
    scan=arrays(float, 120, elements=st.one_of(st.floats(0.1, 3), st.sampled_from(NOTHING), st.floats())),
    speed=any_number,
    turn_rate=any_number,
)
def test_whatever_it_is_given_a_motion_has_its_evidence(pose, scan, speed, turn_rate):
    bench = Bench(pose=pose, room=ROOM, fence=FENCE, ranges=scan)
    (command,) = bench.drive(1, speed, turn_rate, ranges=scan)
    if not moved([command]):
        return
    x, y, yaw = pose
    assert 0 <= command.speed <= SETTINGS.max_speed and abs(command.turn_rate) <= SETTINGS.max_turn_rate
    assert FENCE[0] - 0.05 < x < FENCE[2] + 0.05 and FENCE[1] - 0.05 < y < FENCE[3] + 0.05
    measured = (scan >= 0.12) & (scan < 3.5)
    assert (measured | (scan == -math.inf))[np.abs(BEARINGS) < 1.05].mean() > 0.2
    if command.speed:
        points = scan[measured] * np.exp(1j * BEARINGS[measured])
        assert (np.abs(points[points.real > 1e-9] - 0.3 * command.speed) > SETTINGS.radius).all()


@SEEDED
@given(
    start=st.tuples(st.floats(-0.8, 0.8), st.floats(-0.8, 0.8), angles),
    pillars=st.lists(st.tuples(st.floats(0.6, 0.9), st.floats(-0.8, 0.8), st.floats(0.05, 0.15)), max_size=3),
    range_min=st.sampled_from([0.12, 0.4]),
    phases=st.lists(
        st.tuples(
            st.one_of(st.just(0.0), any_number),
            st.one_of(st.just(0.0), angles),
            st.sampled_from([0.0, 0.3, 0.5, 1.0, 3.0, 7.0]),
            st.sampled_from(NOTHING),
        ),
        min_size=2,
        max_size=4,
    ),
)
def test_no_commands_and_no_loss_of_beams_lead_into_a_pillar_or_over_the_fence(start, pillars, range_min, phases):
    bench = Bench(pose=start, room=ROOM, fence=FENCE, range_min=range_min, ranges=None)
    bench.pillars = [(bench.pose.to_parent(cmath.rect(far, bearing)), radius) for far, bearing, radius in pillars]
    bench.tick()
    for turn_rate, *loss in phases:
        for _ in range(5):
            bench.drive(10, 9.0, turn_rate, ranges=lambda it: hiding(*loss)(np.where(it < range_min, loss[2], it)))  # noqa: B023
            x, y = bench.pose.xy
            assert min(x - FENCE[0], y - FENCE[1], FENCE[2] - x, FENCE[3] - y) > SETTINGS.radius - 0.02
            assert all(abs(centre - bench.pose.position) > radius + SETTINGS.radius for centre, radius in bench.pillars)


@pytest.mark.parametrize("value", [*NOTHING, -math.inf])
@pytest.mark.parametrize("width", [7.0, 6.0, 2.0])
def test_a_scan_that_says_nothing_of_the_way_ahead_stops_it_at_once(value, width):
    bench = Bench(room=ROOM)
    assert moved(bench.drive(10))
    assert not any(command.speed for command in bench.drive(5, ranges=hiding(0, width, value)))
    assert bench.filter.reason() or value == -math.inf


@pytest.mark.parametrize("value", [0.0, math.inf])
def test_a_dead_lidar_is_found_by_the_walls_behind_though_the_floor_ahead_is_open(value):
    bench = Bench(room=6, pose=(-5, 0, 0))
    assert moved(bench.drive(5))
    assert not moved(bench.drive(5, ranges=hiding(0, 7, value))) and "walls" in bench.filter.reason()


def test_a_scan_that_stays_the_same_while_the_robot_moves_stops_it_until_it_changes():
    bench = Bench(room=ROOM)
    bench.drive(40, ranges=bench.senses.scan.ranges)
    assert bench.pose.position.real < 0.07 and "frozen" in bench.filter.reason()
    assert moved(bench.drive(2))


@pytest.mark.parametrize(
    ("room", "flaw"),
    [
        (None, np.copy),
        (None, hiding(0, 7, 0.0)),
        (6, lambda ranges: np.where(np.isinf(ranges), math.nan, ranges)),
        (ROOM, lambda ranges: np.where(np.random.default_rng(0).random(120) < 0.3, math.nan, ranges)),
        *((room, hiding(bearing, 0.4, value)) for room in (None, ROOM) for bearing in (0, 0.8, 3) for value in NOTHING),
        (ROOM, hiding(math.pi, 3, math.nan)),
    ],
)
def test_a_healthy_robot_drives(room, flaw):
    start = -5 if room == 6 else 0
    bench = Bench(room=room, pose=(start, 0, 0), ranges=flaw)
    bench.drive(60, ranges=flaw)
    assert bench.pose.position.real > start + 0.45


def test_what_lies_within_the_robots_circle_is_a_mast_only_if_it_always_did():
    mast = hiding(0.5, 0.2, -math.inf)
    assert moved(Bench(room=ROOM, range_min=0.1, ranges=mast).drive(5, ranges=mast))
    assert not moved(Bench(room=ROOM, range_min=0.1).drive(5, ranges=mast))


@pytest.mark.parametrize("room", [None, ROOM])
@pytest.mark.parametrize("value", [0.0, math.inf, -math.inf])
def test_a_pillar_is_remembered_through_the_blind_zone(room, value):
    bench = Bench(room=room, range_min=0.4)
    bench.pillars = [(0.7, 0.05)]
    bench.drive(150, ranges=lambda ranges: np.where(ranges < 0.4, value, ranges))
    assert bench.pose.position.real == pytest.approx(0.7 - 0.05 - 0.13, abs=0.015) and not bench.filter.reason()


def test_a_pillar_in_the_blind_zone_is_remembered_through_a_jump_of_odometry():
    bench = Bench(room=ROOM, range_min=0.4)
    bench.pillars, blind_zone = [(0.7, 0.05)], lambda ranges: np.where(ranges < 0.4, 0, ranges)
    bench.drive(50, ranges=blind_zone)
    before = room_ahead(bench.lookout.obstacles(), 0.11)
    bench.pillars = []
    for _ in range(25):
        bench.tick(pose=(1, 1, 2), ranges=hiding(0, 0.4, 0))
    assert room_ahead(bench.lookout.obstacles(), 0.11) == pytest.approx(before, abs=0.02) and before < 0.2


@pytest.mark.parametrize(("room", "distance"), [(ROOM, 0.18), (None, 0.4)])
def test_what_has_gone_is_forgotten(room, distance):
    bench = Bench(room=room)
    bench.pillars = [(distance, 0.05)]
    bench.drive(2)
    bench.pillars = []
    bench.drive(60)
    assert bench.pose.position.real > 0.45


def test_it_holds_the_fence_and_lets_the_robot_come_back():
    bench = Bench(fence=FENCE)
    bench.drive(200)
    assert bench.pose.position.real == pytest.approx(1.2 - 0.11, abs=0.03) and "geofence" in bench.filter.held_back
    bench.drive(45, 0.0, 1.5)
    bench.drive(60)
    assert bench.pose.position.real < 0.8
