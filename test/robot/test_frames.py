import math

import pytest

from pearl_ros.robot.frames import Frames

LEVEL, QUARTER_TURN = (0, 0, 0, 1), (0, 0, math.sqrt(0.5), math.sqrt(0.5))


@pytest.fixture
def frames():
    frames = Frames()
    frames.hear("map", "base", (1, 0, 0), QUARTER_TURN, 7.0)
    frames.hear("/base", "lidar", (0.1, 0, 0.2), LEVEL, None)
    frames.hear("map", "/cube", (1, 2, 0), LEVEL, 9.0)
    return frames


def test_a_lookup_goes_up_and_down_the_tree_and_is_as_old_as_its_oldest_link(frames):
    cube = frames.lookup("lidar", "cube")
    assert (*cube.translation, cube.yaw, cube.stamp) == pytest.approx((1.9, 0, -0.2, -math.pi / 2, 7))


def test_links_above_the_common_parent_do_not_age_a_static_transform(frames):
    assert frames.lookup("base", "lidar").stamp is None


def test_unjoined_frames_loops_and_senseless_links_give_nothing(frames):
    frames.hear("a", "b", (0, 0, 0), LEVEL, None)
    frames.hear("b", "a", (0, 0, 0), LEVEL, None)
    frames.hear("map", "zero", (0, 0, 0), (0, 0, 0, 0), None)
    frames.hear("map", "nan", (math.nan, 0, 0), LEVEL, None)
    assert [frames.lookup("map", name) for name in ("a", "zero", "nan", "absent")] == [None] * 4
