import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from pearl_sim.mobile.navigation import STAND_OFF, Navigation

EAST, NORTH, WEST, SOUTH = range(4)


def wander(env, steps):
    env.action_space.seed(0)
    env.reset(seed=0)
    return np.array([env.step(env.action_space.sample())[0] for _ in range(steps)])


def test_passes_gymnasiums_checks():
    check_env(gym.make("pearl/Navigation-v0", places=[[2, -1]], render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize(("label", "end"), [(EAST, (0.3, 0)), (NORTH, (0, 0.3)), (WEST, (-0.3, 0)), (SOUTH, (0, -0.3))])
def test_moves_are_in_the_maps_frame(label, end):
    state, reward, *_ = Navigation(start=(0, 0), noise=0).step((label, [0.3]))
    assert (state, reward) == (pytest.approx(end), -1)


def test_a_blocked_move_ends_short_and_leaves_room_to_go_along_the_wall():
    env = Navigation(start=(-1.3, -1.4), noise=0)
    state, reward, *_ = env.step((EAST, [0.5]))
    assert (state[0], reward) == (pytest.approx(-0.75 - env.keep - STAND_OFF, abs=0.011), -2)
    assert (env.step((EAST, [0.5]))[0] == state).all()
    assert env.step((NORTH, [0.5]))[1] == -1


def test_a_start_inside_the_margin_can_be_left():
    assert Navigation(start=(-0.87, -1.4)).step((WEST, [0.5]))[1] == -1


def test_the_body_keeps_its_margin_from_every_wall():
    env = Navigation()
    walls = env.map.outlines()
    points = wander(env, 3000)[:, None]
    gaps = np.maximum(0, np.maximum(walls.min(axis=1) - points, points - walls.max(axis=1)))
    assert env.keep - 0.005 < np.linalg.norm(gaps, axis=2).min() < env.keep + STAND_OFF


def test_the_geofence_is_a_wall_that_leaves_the_spaces_alone():
    env = Navigation(start=(-2, -1), target=(-1.5, -0.5), geofence=(-2.5, -1.5, -1, 0))
    assert (np.abs(wander(env, 500) - (-1.75, -0.75)) <= 0.75 - env.radius).all()
    assert env.observation_space == Navigation().observation_space


def test_the_target_counts_only_after_the_places():
    env = Navigation(start=(0, 0), target=(0.5, 0), places=[(1, 0)], noise=0)
    results = [env.step((label, [0.5])) for label in (EAST, EAST, WEST)]
    assert [(state[2], reward, done) for state, reward, done, *_ in results] == [(0, -1, 0), (1, 0, 0), (1, 1000, 1)]
    assert [env.goal.contains(result[0]) for result in results] == [result[4]["is_success"] for result in results]


def test_a_stream_is_repeatable_and_its_tasks_can_be_made():
    env = Navigation(places=[(2, -1)])
    stream = env.tasks(8, seed=1)
    assert stream == env.tasks(8, seed=1) != env.tasks(8, seed=2)
    for task in stream:
        assert Navigation(**task).observation_space == env.observation_space


def test_the_backdrop_has_north_at_the_top():
    backdrop = Navigation().backdrop()
    left, right, bottom, top = backdrop.extent
    rows, columns, _ = backdrop.image.shape

    def brightness(x, y):
        return backdrop.image[int((top - y) / (top - bottom) * rows), int((x - left) / (right - left) * columns)].mean()

    assert brightness(-2.7, 1.5) < 100 < brightness(-2.7, -1.5)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"start": (0.8, -0.9)}, "start: .* not on a free cell"),
        ({"start": (-0.8, -1)}, "start: .* no room"),
        ({"target": (40, 0)}, "target: .* not on a free cell"),
        ({"target": "2, 1"}, "target: expected"),
        ({"radius": 0.5}, "target: there is no way"),
        ({"places": [1, 2]}, "places: expected"),
        ({"geofence": (1, 1, 0, 2)}, "geofence: expected"),
        ({"stride": 0}, "stride: expected"),
    ],
)
def test_an_impossible_task_is_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        Navigation(**keywords)


def test_a_map_from_slam(instances):
    env = Navigation(instances / "turtlebot3_world" / "map.yaml", start=(-2, -0.5), target=(2, 0.5))
    assert env.floor.clearance((0, 0)) == 0  # the middle pillar
    assert min(map(env.floor.clearance, wander(env, 2000))) >= env.keep - 1e-6
