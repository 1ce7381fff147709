import gymnasium as gym
import numpy as np
import pytest

import pearl_sim  # noqa: F401

LEFT, RIGHT, UP, DOWN = range(4)


@pytest.fixture
def room(tmp_path):
    """Makes an office whose only wall spans x from 0.5 to 0.51."""
    path = tmp_path / "room.cfg"
    path.write_text("polygon 0.5 0 0.51 0 0.51 1 0.5 1\n")
    return lambda **keywords: gym.make("pearl/Office-v0", map=path, **keywords).unwrapped


@pytest.mark.parametrize(
    ("label", "distance", "shift"),
    [(LEFT, -0.03, (-0.03, 0)), (RIGHT, 0.03, (0.03, 0)), (UP, -9, (0, -0.05)), (DOWN, 9, (0, 0.05))],
)
def test_a_move_is_clipped_and_one_in_ten_goes_along_the_other_axis_instead(room, label, distance, shift):
    env = room(start=(0.3, 0.7))
    slips = 0
    for seed in range(2000):
        start, _ = env.reset(seed=seed)
        state, reward, *_ = env.step((label, [distance]))
        moved = tuple((state - start)[:2].round(9))
        assert moved in (shift, shift[::-1]) and reward == -1
        slips += moved != shift
    assert 150 < slips < 250


@pytest.mark.parametrize(
    ("start", "action"),
    [((0.48, 0.5), (RIGHT, [0.05])), ((0.46875, 0.5), (RIGHT, [0.03125])), ((0.01, 0.5), (LEFT, [-0.02]))],
    ids=["through a wall", "touching a wall", "off the map"],
)
def test_a_blocked_move_stays_in_place_and_picks_nothing_up(room, start, action):
    env = room(start=start, coffee=start)
    env.reset(seed=0)
    state, reward, *_ = env.step(action)
    assert state.tolist() == [*start, 0, 0] and reward == -2


def test_one_event_happens_in_each_step(room):
    env = room(start=(0.2, 0.2), coffee=(0.25, 0.2), mail=(0.2, 0.25), target=(0.15, 0.15), horizon=3)
    env.reset(seed=0)
    steps = [env.step((RIGHT, [0])) for _ in range(3)]
    assert [(*state[2:], *rest) for state, *rest in steps] == [
        (1, 0, 0, False, False, {"is_success": False}),
        (1, 1, 0, False, False, {"is_success": False}),
        (1, 1, 1000, True, False, {"is_success": True}),
    ]
    assert [env.goal.contains(state) for state, *_ in steps] == [False, True, True]


def test_the_shipped_task_can_be_done_well_within_its_horizon():
    env = gym.make("pearl/Office-v0").unwrapped
    state, _ = env.reset(seed=0)
    route = [(0.14, 0.94), env.coffee, (0.14, 0.5), env.mail, (0.86, 0.5), (0.86, 0.12), env.target]
    for _ in range(env.horizon // 2):
        if len(route) > 1 and np.allclose(state[:2], route[0]):
            route.pop(0)
        gap = np.subtract(route[0], state[:2])
        across = np.abs(gap) > 1e-9
        axis = int(np.argmin(np.where(across, np.abs(gap), np.inf)))  # undo a slip before going on
        state, _, done, _, _ = env.step((2 * axis + int(gap[axis] > 0), [gap[axis]]))
        if done:
            break
    assert done


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"start": (1.0, 0.5)}, r"start: .* outside the map"),
        ({"start": (0.505, 0.5)}, r"start: .* in a wall of .*room.cfg"),
        ({"start": (0.5, 0.5)}, "in a wall"),
        ({"mail": (0.1, float("nan"))}, "mail: expected a finite number"),
        ({"target": "12"}, "target: expected two numbers"),
        ({"horizon": 0}, "horizon: expected a whole number"),
        ({"horizon": 2.5}, "horizon: expected a whole number"),
    ],
)
def test_a_bad_keyword_is_named(room, keywords, message):
    with pytest.raises(ValueError, match=message):
        room(**keywords)
