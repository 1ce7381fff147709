"""Soccer under both kinds of physics."""

import math

import gymnasium as gym
import numpy as np
import pytest

from pearl_sim.core.trigonometry import angle_of, direction

KICK_TO, SHOOT_LEFT, SHOOT_RIGHT = range(3)
BALL = slice(10, 12)


@pytest.fixture(params=["pearl/Soccer-v0", "pearl/SoccerBullet-v0"])
def make(request):
    return lambda **keywords: gym.make(request.param, **keywords).unwrapped


def first_step(env, action, seed=0):
    env.reset(seed=seed)
    return env.step(action)


def test_the_kick_off(make):
    state, _ = make(start=0).reset()
    np.testing.assert_allclose(state, [0, 0, 0, 0, 0, 14.5, 0, 0, 0, math.pi, 1.6, 0, 0, 0, -1, 0, 0], atol=1e-9)
    env = make()
    starts = [env.reset(seed=seed)[0][1] for seed in range(200)]
    assert min(starts) < -14 and max(starts) > 14


def test_a_pass_runs_until_the_player_has_the_ball_again(make):
    state, reward, terminated, *_ = first_step(make(start=3), (KICK_TO, [3, 3]))
    assert reward == 0 and not terminated
    assert math.dist(state[:2], state[BALL]) <= 1.6 and math.hypot(*state[12:14]) <= 0.1 and state[10] > 2


def test_a_shot_ends_the_episode_with_a_goal_or_the_distance_from_one(make):
    env, outcomes = make(), set()
    for seed in range(150):
        state, _, over, *_ = first_step(env, (KICK_TO, [0, 0]), seed)
        if not over:
            shot = (SHOOT_LEFT, [-4]) if state[16] > 0 else (SHOOT_RIGHT, [4])
            state, reward, terminated, _, info = env.step(shot)
            x, y = state[BALL]
            assert terminated and env.goal.contains(state) == info["is_success"]
            if info["is_success"] or (0 < x < 20 and abs(y) < 7):
                assert reward == pytest.approx(200 if info["is_success"] else x - 20)
            outcomes.add(info["is_success"])
    assert outcomes == {True, False}


def test_the_last_action_of_the_horizon_is_not_played(make):
    env = make(start=0, horizon=1)
    start, _ = env.reset()
    state, reward, terminated, truncated, _ = env.step((SHOOT_LEFT, [-3]))
    assert (state == start).all() and reward == pytest.approx(-18.4) and truncated and not terminated


def test_only_bullet_honours_the_second_parameter_of_a_kick():
    def ball_y(env_id):
        env = gym.make(env_id, start=0).unwrapped
        return [first_step(env, (KICK_TO, [3, y]))[0][11] for y in (-3, 3, 15, 99)]

    assert len(set(ball_y("pearl/Soccer-v0"))) == 1
    up, down, corner, beyond = ball_y("pearl/SoccerBullet-v0")
    assert up < -1 and down > 1 and corner == beyond


@pytest.mark.parametrize("start", ["middle", 16, [0, 1], None])
def test_a_bad_start_is_named(make, start):
    with pytest.raises(ValueError, match="start: expected 'random', or"):
        make(start=start)


def test_the_quick_trigonometry_is_accurate():
    for angle in np.linspace(-10, 10, 401):
        x, y = math.cos(angle), math.sin(angle)
        assert (*direction(angle), angle_of(3 * x, 3 * y)) == pytest.approx((x, y, math.atan2(y, x)), abs=1e-7)
    assert angle_of(0.0, 0.0) == 0
