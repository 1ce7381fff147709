import math
from importlib.util import find_spec

import gymnasium as gym
import numpy as np
import pytest

import pearl_bench.tasks.outside  # noqa: F401
from pearl_bench.figures import Target
from pearl_bench.running.task_trial import task_trial
from pearl_bench.suites.suite import load_suite
from pearl_bench.suites.trials import Rules, plan_trials
from pearl_ros.errors import PearlError
from pearl_ros.runs.config.schema import Config

needs_peers = pytest.mark.skipif(not find_spec("sb3_contrib"), reason="needs the outside extra")


def wins(name, policy, episodes=60):
    env, count = gym.make(f"bench/{name}-v0"), 0
    for seed in range(episodes):
        (state, _), over = env.reset(seed=seed), False
        while not over:
            state, _, terminated, truncated, info = env.step(policy(state))
            over = terminated or truncated
        count += info["is_success"]
    return count / episodes


def test_heading_for_the_target_wins_catch_point():
    def policy(state):
        ahead = state[2:] - 0.075 * state[:2]
        return (1, 0) if np.hypot(*ahead) <= 0.2 else (0, [math.atan2(*ahead) / math.pi])

    assert wins("CatchPoint", policy) >= 0.9 and wins("CatchPoint", lambda _: (1, 0)) < 0.15


def test_hard_move_s_strongest_subset_has_the_full_force():
    env = gym.make("bench/HardMove-v0", actuators=4)
    start, _ = env.reset(seed=0)
    state, reward, *_ = env.step((0b0011, [-1.0]))
    assert state[:2] == pytest.approx([-0.2 / math.sqrt(2)] * 2)
    assert state[2:] == pytest.approx(start[2:] - 0.1 * state[:2]) and reward == pytest.approx(-state[2:] @ state[2:])


def test_turning_driving_and_braking_wins_moving():
    def policy(state):
        x, y, speed, cos, sin, target_x, target_y, _, inside, _ = state
        bearing = np.angle(complex(target_x - x, target_y - y) / complex(cos, sin))
        if inside:
            return 2, 0
        if abs(bearing) > 0.01:
            return 1, [np.clip(bearing / (math.pi / 2), -1, 1)]
        return 0, [np.clip((2.4 - speed) / 0.5, 0, 1)]

    assert wins("Moving", policy) >= 0.9


def test_running_on_meets_the_first_enemy_of_platform():
    env, paid, over = gym.make("bench/Platform-v0"), 0.0, False
    env.reset(seed=0)
    while not over:
        state, reward, over, _, info = env.step((0, [30.0]))
        paid += reward
    assert not info["is_success"] and paid == pytest.approx(state[2] - 20 / 1035, abs=0.01)


@pytest.mark.parametrize(("needed", "is_met"), [(5, True), (501, False)])
def test_a_return_can_be_the_target(needed, is_met):
    config = Config.model_validate({"env": "CartPole-v1", "steps": 40})
    figures = task_trial(config, Rules(target=Target(mean_return=needed)), seed=100).figures
    assert math.isfinite(figures["steps_to_solve"]) == is_met


def test_a_method_runs_only_where_it_says(tmp_path):
    path = tmp_path / "suite.yaml"
    path.write_text("seeds: 1\ndomains: [office, soccer]\nmethods: {some: {only: [soccer]}}")
    assert [trial.domain for trial in plan_trials(load_suite(path), path)] == ["soccer"]
    path.write_text("domains: [office]\nmethods: {some: {only: [ofice]}}")
    with pytest.raises(PearlError, match="no domain 'ofice'"):
        load_suite(path)


@needs_peers
@pytest.mark.parametrize(
    ("learner", "env_id", "weights"),
    [
        ("ppo", "CartPole-v1", 4610),
        ("dqn", "CartPole-v1", 67_586),
        ("sac", "Pendulum-v1", 67_330),
        ("tqc", "panda_gym:PandaReach-v3", 5382),
    ],
)
def test_a_peer_has_the_zoo_s_network_and_counts_all_its_steps(learner, env_id, weights, monkeypatch):
    monkeypatch.setattr("pearl_bench.running.task_trial.CHECK_EPISODES", 1)
    config = Config.model_validate({"env": env_id, "steps": 64})
    figures = task_trial(config, Rules(peer={"learner": learner}), seed=100).figures
    assert (figures["steps"], figures["weights"]) == (64, weights)
