"""What holds for pinball under both kinds of physics."""

import gymnasium as gym
import numpy as np
import pytest

from pearl_sim.polygon.polygon_map import distances

PLUS_X, PLUS_Y, MINUS_X, MINUS_Y, COAST = range(5)
ITEMS = "ball 0.02\nstart 0.2 0.5\ntarget 0.9 0.9 0.04\n"
WALL = "polygon 0.5 0 0.6 0 0.6 1 0.5 1\n"


@pytest.fixture(params=["pearl/Pinball-v0", "pearl/PinballBullet-v0"])
def env_id(request):
    return request.param


@pytest.fixture
def table(env_id, tmp_path):
    def make(text=ITEMS + WALL, **keywords):
        (tmp_path / "table.cfg").write_text(text)
        env = gym.make(env_id, map=tmp_path / "table.cfg", **keywords).unwrapped
        env.reset(seed=0)
        return env

    return make


def coast(env, steps):
    return [env.step((COAST, [0]))[0] for _ in range(steps)]


@pytest.mark.parametrize(
    ("action", "velocity", "cost"),
    [
        ((PLUS_X, [0.5]), (0.1, 0), -5),
        ((PLUS_Y, [7]), (0, 0.2), -5),
        ((MINUS_X, [-1]), (-0.2, 0), -5),
        ((MINUS_Y, [1]), (0, 0), -5),
        ((COAST, [0]), (0, 0), -1),
    ],
)
def test_an_impulse_is_clipped_and_drag_follows_the_motion(table, action, velocity, cost):
    state, reward, *_ = table().step(action)
    np.testing.assert_allclose(state, [*(np.multiply(velocity, 0.02) + (0.2, 0.5)), *np.multiply(velocity, 0.995)])
    assert reward == cost


@pytest.mark.parametrize(
    ("polygon", "direction"),
    [
        (WALL, (-1, 0)),
        ("polygon 0.1 0.9 0.9 0.1 0.9 0.9\n", (0, -1)),
        ("polygon 0.5 0 0.6 0 0.6 1 0.5 1 0.5 0\n", (-1, 0)),
        ("polygon 0.25 0.3 0.7 0.3 0.7 0.7 0.25 0.7 0.25 0.6 0.5 0.6 0.5 0.4 0.25 0.4\n", (-1, 0)),
    ],
    ids=["square on", "slanted", "closed by hand", "inside a concave polygon"],
)
def test_the_ball_rebounds_without_loss(table, polygon, direction):
    env = table(ITEMS + polygon)
    speed = [env.step((PLUS_X, [1]))[0][2] for _ in range(5)][-1]
    states = coast(env, 16)
    np.testing.assert_allclose(states[-1][2:], np.multiply(direction, speed * 0.995**16), atol=1e-6)
    assert 0.45 < max(state[0] for state in states) < 0.49


def test_the_hole_ends_the_episode_even_at_full_speed(table):
    env = table(ITEMS + "polygon 0 0 1 0 1 0.01\n", target=(0.85, 0.5), target_radius=0.005)
    for _ in range(22):
        state, reward, terminated, _, info = env.step((PLUS_X, [1]))
        if terminated:
            break
    assert reward == 10_000 and info["is_success"] and state[2] == 2 and env.goal.contains(state)


@pytest.mark.parametrize("ball_radius", [0.005, 0.02])
def test_a_fast_ball_stays_in_a_thin_walled_cell_with_sharp_corners(table, ball_radius):
    corners = [(0.05, 0.45), (0.6, 0.4), (0.3, 0.52), (0.25, 0.7)]
    outline = "polygon " + " ".join(f"{x} {y}" for x, y in corners) + "\n"
    walls = zip(corners, corners[1:] + corners[:1], strict=True)
    cell = table(ITEMS + outline, start=(0.8, 0.2)).map
    thin = "".join(f"polygon {x} {y} {u} {v} {u + 1e-4} {v + 1e-4}\n" for (x, y), (u, v) in walls)
    env = table(ITEMS + thin, ball_radius=ball_radius, horizon=10_000)
    state, fastest = env.reset()[0], 0
    for step in range(3000):
        axis = step % 2
        backwards = state[2 + axis] < 0
        state = env.step((axis + 2 * backwards, [-1 if backwards else 1]))[0]
        fastest = max(fastest, np.hypot(*state[2:]))
        assert cell.inside(state[:2]) and distances(state[:2], cell.edges()).min() > 0.5 * ball_radius
    assert fastest > 2.5


def test_random_play_sometimes_solves_the_shipped_task(env_id):
    env, rng = gym.make(env_id).unwrapped, np.random.default_rng(0)

    def wins():
        env.reset()
        return any(env.step((label, [1 if label < 2 else -1]))[2] for label in rng.integers(4, size=env.horizon))

    assert any(wins() for _ in range(100))


@pytest.mark.parametrize(
    ("text", "keywords", "message"),
    [
        (WALL, {}, "ball_radius: .*table.cfg has no 'ball' line"),
        (WALL, {"ball_radius": 0.02, "target_radius": 0.1, "start": (0.1, 0.1)}, "target: .* has no 'target' line"),
        (ITEMS + WALL, {"ball_radius": 0}, "ball_radius: expected a number from"),
        (ITEMS + WALL, {"start": (0.49, 0.5)}, "start: .* in a wall"),
        (ITEMS.replace("0.2 0.5", "0.55 0.5") + WALL, {}, r"start \(from .*table.cfg\): .* in a wall"),
    ],
)
def test_a_bad_task_is_named(table, text, keywords, message):
    with pytest.raises(ValueError, match=message):
        table(text, **keywords)
