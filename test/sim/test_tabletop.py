import math

import gymnasium as gym
import numpy as np
import pybullet
import pytest
from gymnasium.utils.env_checker import check_env

import pearl_sim  # noqa: F401

KINEMATIC = "pearl/Tabletop-v0"
BOTH = [KINEMATIC, "pearl/TabletopBullet-v0"]
PICK, PLACE, PUSH = range(3)
MOVES = {
    "stack": [("red", "blue")],
    "tower": [("green", "blue"), ("red", "green")],
    "tidy": [("red", "tray"), ("green", "tray"), ("blue", "tray")],
}


def where(env, observation, name):
    start = env.unwrapped.variable_names.index(f"{name}.x")
    return observation[start : start + 2]


def grasp(env, observation, name):
    for _ in range(5):
        observation, *_ = env.step((PICK, where(env, observation, name)))
        if observation[-1]:
            break
    return observation


def play(env, moves, seed):
    observation, _ = env.reset(seed=seed)
    outcomes = []
    for cube, target in moves:
        observation = grasp(env, observation, cube)
        observation, *outcome = env.step((PLACE, where(env, observation, target)))
        outcomes.append(outcome)
    return outcomes


@pytest.mark.parametrize("name", BOTH)
@pytest.mark.parametrize("task", MOVES)
def test_a_script_solves_each_task_and_only_its_last_move_pays(name, task):
    with gym.make(name, task=task) as env:
        for seed in range(4):
            *before, last = play(env, MOVES[task], seed)
            assert last == [1.0, True, False, {"is_success": True}]
            assert all(outcome == [0.0, False, False, {"is_success": False}] for outcome in before)


@pytest.mark.parametrize("name", BOTH)
def test_the_wrong_order_does_not_win_and_extra_cubes_do_not_matter(name):
    with gym.make(name, task="stack", cubes=6) as env:
        assert not play(env, [("blue", "red")], 0)[-1][1]
        assert not play(env, [("green", "blue"), ("red", "green")], 0)[-1][1]
        assert play(env, MOVES["stack"], 0)[-1][1]


@pytest.mark.parametrize("name", BOTH)
def test_it_follows_gymnasiums_contract_and_stays_within_its_bounds(name):
    with gym.make(name, cubes=4, pose_bias=[0.03, -0.02, 0.01], render_mode="rgb_array") as env:
        check_env(env.unwrapped, skip_render_check=True, skip_close_check=True)
        env.reset(seed=0)
        env.action_space.seed(0)
        steps = [env.step(env.action_space.sample()) for _ in range(20)]
        assert all(step[0] in env.observation_space for step in steps)
        assert [step[3] for step in steps] == [False] * 19 + [True]
        assert len(np.unique(env.render().reshape(-1, 3), axis=0)) > 6


@pytest.mark.parametrize("name", BOTH)
def test_a_held_cube_is_above_where_it_was_picked(name):
    with gym.make(name) as env:
        before, _ = env.reset(seed=1)
        after = grasp(env, before, "red")
        assert after[:3] == pytest.approx([*before[:2], 0.26], abs=0.012)


@pytest.mark.parametrize("name", BOTH)
@pytest.mark.parametrize("angle", [0.0, 2.0, -math.pi / 2])
def test_a_push_moves_a_cube_five_centimetres(name, angle):
    with gym.make(name, task="tidy", cubes=1) as env:
        env.reset(seed=2)
        start = env.unwrapped.positions[0, :2].copy()
        env.step((PUSH, [*start, angle]))
        moved = env.unwrapped.positions[0, :2] - start
        assert moved == pytest.approx([0.05 * math.cos(angle), 0.05 * math.sin(angle)], abs=0.012)


def test_picks_reach_one_and_a_half_centimetres_and_one_in_twenty_fails():
    env = gym.make(KINEMATIC).unwrapped

    def rate(miss):
        hits = 0
        for seed in range(600):
            env.reset(seed=seed)
            hits += env.step((PICK, env.positions[0, :2] + [miss, 0]))[0][-1]
        return hits / 600

    assert rate(0.014) == pytest.approx(0.95, abs=0.025)
    assert rate(0.016) == 0


def test_poses_have_noise_and_the_bias():
    env = gym.make(KINEMATIC, pose_bias=[0.02, -0.01]).unwrapped
    env.reset(seed=0)
    errors = np.array([env.observe()[:3] for _ in range(500)]) - env.positions[0]
    assert errors.mean(axis=0) == pytest.approx([0.02, -0.01, 0], abs=4e-4)
    assert errors.std(axis=0) == pytest.approx([0.002] * 3, rel=0.15)


@pytest.mark.parametrize(
    "keywords",
    [{"task": "pile"}, {"cubes": 7}, {"cubes": 2, "task": "tower"}, {"pose_bias": 0.02}, {"pose_bias": [2, 1]}],
)
def test_a_wrong_keyword_is_named(keywords):
    with pytest.raises(ValueError, match=f"^{next(iter(keywords))}: "):
        gym.make(KINEMATIC, **keywords)


def test_the_franka_holds_a_cube_by_friction_alone():
    with gym.make(BOTH[1]) as env:
        observation, _ = env.reset(seed=0)
        for body in env.unwrapped._cubes:
            pybullet.changeDynamics(body, -1, lateralFriction=0, physicsClientId=env.unwrapped._client)
        assert not grasp(env, observation, "red")[-1]
