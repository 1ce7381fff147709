"""The four PEARL domains against figures measured on the authors' environments."""

import gymnasium as gym
import numpy as np
import pytest
import yaml

import pearl_sim  # noqa: F401

IDS = {"office": "Office", "multi_city": "MultiCity", "pinball": "Pinball", "soccer": "Soccer"}
STANDARD_ERRORS = 4  # of both samples combined, as the figures' file advises


@pytest.fixture
def figures(instances):
    return yaml.safe_load((instances / "statistics.yaml").read_text())


@pytest.fixture
def make(instances):
    def make_task(domain):
        task = yaml.safe_load((instances / "tasks.yaml").read_text())[domain]
        del task["paper_horizon"]
        if "map" in task:
            task["map"] = instances / task["map"]
        if "maps" in task:
            task["maps"] = [instances / name for name in task["maps"]]
        return gym.make(f"pearl/{IDS[domain]}-v0", **task).unwrapped

    return make_task


def random_policy(env):
    rng = np.random.default_rng(0)
    ranges = [(space.low, space.high + (space.dtype == np.int64) - space.low) for space in env.action_space.spaces]

    def policy(state, steps):
        label = int(rng.random() * len(ranges))
        low, width = ranges[label]
        return label, low + width * rng.random(len(low))

    return policy


def episode(env, policy, seed):
    state, _ = env.reset(seed=seed)
    total, steps, over = 0.0, 0, False
    while not over:
        state, reward, terminated, truncated, info = env.step(policy(state, steps))
        total, steps, over = total + reward, steps + 1, terminated or truncated
    return info["is_success"], total, steps, state


def assert_matches(env, policy, expected):
    episodes = expected["episodes"]
    wins, returns, lengths, finals = map(
        np.array, zip(*(episode(env, policy, n) for n in range(episodes)), strict=True)
    )
    position = env.variable_names.index("ball_x") if "ball_x" in env.variable_names else 0
    samples = {
        "return": returns,
        "length": lengths,
        "final_position": finals[:, position : position + 2],
        "final_velocity": finals[:, 2:4],
        "final_player_position": finals[:, :2],
        "final_keeper_position": finals[:, 5:7],
    }
    checks = [(key, samples[key], expected[key]["mean"], expected[key]["std"]) for key in samples if key in expected]
    rate = expected["success_rate"]
    checks.append(("success_rate", wins, rate, np.sqrt(rate * (1 - rate))))
    for name, mean in expected.get("final_means", {}).items():
        values = finals[:, env.variable_names.index(name)]
        checks.append((name, values, mean, values.std()))
    for name, values, mean, deviation in checks:
        error = np.hypot(deviation, values.std(axis=0, ddof=1)) / np.sqrt(episodes)
        assert (np.abs(values.mean(axis=0) - mean) <= STANDARD_ERRORS * error).all(), (name, values.mean(axis=0), mean)


@pytest.mark.parametrize("domain", IDS)
def test_random_play_matches(make, figures, domain):
    env = make(domain)
    assert_matches(env, random_policy(env), figures["random_policy"][domain])


SOCCER_POLICIES = {
    "shoot_at_once": lambda state, steps: (2, [6]),
    "centre_then_shoot": lambda state, steps: (0, [0, 0]) if steps == 0 else (1, [-4]) if state[16] > 0 else (2, [4]),
    "advance_then_shoot": lambda state, steps: (0, [2, 2]) if steps == 0 else (2, [7]),
}


@pytest.mark.parametrize("name", SOCCER_POLICIES)
def test_fixed_soccer_policies_match(make, figures, name):
    assert_matches(make("soccer"), SOCCER_POLICIES[name], figures["soccer_fixed_policies"][name])


@pytest.mark.parametrize("name", ["floor_bounce", "corner_and_slanted_edges", "speed_limit"])
def test_pinball_scripts_match(make, figures, name):
    env, total = make("pinball"), 0
    env.reset()
    for row in figures["pinball_scripts"][name]:
        for _ in range(row["repeat"]):
            state, reward, *_ = env.step((env.action_names.index(row["action"]), [row["parameter"]]))
            total += reward
        np.testing.assert_allclose(state, row["state"], rtol=0, atol=1e-6)
        assert total == row["return_so_far"]
