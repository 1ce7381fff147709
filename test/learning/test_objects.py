"""Learning among things that lie somewhere new in each episode. The budgets are several times the usual need."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import TransformObservation

import pearl_bench.tasks.outside  # noqa: F401
import pearl_sim  # noqa: F401
from pearl_bench.suites.disguises import in_inches, scaled_parameters, shuffled
from pearl_ros import Pearl
from pearl_ros.abstraction.words import rules
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.learning.relational.geometry.calibration import _line
from pearl_ros.learning.relational.scene import has_things


def tabletop(task="stack", **keywords):
    return gym.make("pearl/Tabletop-v0", task=task, **keywords)


def learnt(make, steps):
    """An agent that wins 45 of 50 episodes within `steps`."""
    agent, judge = Pearl(make(), seed=0), make()
    while agent.steps < steps:
        agent.learn(steps - agent.steps, episodes=5)
        if evaluate(agent, judge, episodes=50).success_rate >= 0.9:
            return agent
    pytest.fail(f"not learnt in {steps} steps")


def unbounded(env):
    return TransformObservation(env, lambda state: state, gym.spaces.Box(-np.inf, np.inf, (12,), np.float64))


def test_a_tower_is_learnt_as_a_few_rules_about_things():
    agent = learnt(lambda: tabletop("tower"), 1500)
    actions = [rule.action for rule in rules(agent.spacat)]
    assert len(actions) <= 16
    for wanted in ("pick at green", "pick at red", "place at "):
        assert any(action.startswith(wanted) for action in actions), actions


@pytest.mark.parametrize("disguise", [in_inches, scaled_parameters, shuffled, unbounded])
def test_neither_names_nor_units_nor_order_are_needed(disguise):
    learnt(lambda: disguise(tabletop()), 1200)


def test_a_bias_in_the_poses_ends_up_in_the_residual():
    spacat = learnt(lambda: tabletop(pose_bias=[0.02, -0.015]), 1200).spacat
    row = spacat.best_action(spacat.leaf([0.4, 0, 0.02, 0.5, 0.1, 0.02, 0.6, -0.1, 0.02, 0.4, 0.2, 0]))
    assert (spacat.actions.anchor[row, :2] >= 0).all()
    assert spacat.actions.low[row, :2] == pytest.approx([-0.02, 0.015], abs=0.01)


@pytest.mark.parametrize("task", ["Courier", "Buttons", "Sorter", "Vault", "Drone", "Shelf", "Shove", "Grader"])
def test_things_need_not_be_cubes(task):
    learnt(lambda: gym.make(f"bench/{task}-v0", disable_env_checker=True), 2500)


def shown_a_stack(env, seed):
    """Three flawless demonstrations, in which the red cube moves in every other step."""
    episodes = []
    for layout in range(3 * seed, 3 * seed + 3):
        episode = {name: [] for name in ("actions", "observations", "rewards", "terminations", "truncations", "infos")}
        episode["observations"].append(env.reset(seed=layout)[0])
        while not any(episode["terminations"]):
            seen = episode["observations"][-1]
            action = (1, seen[6:8]) if seen[-1] else (0, seen[0:2])
            for column, value in zip(episode.values(), (action, *env.step(action)), strict=True):
                column.append(value)
        episodes.append(episode)
    return Pearl(env, seed).learn_from(episodes)


def test_three_brief_demonstrations_mostly_suffice():
    env = tabletop()
    rates = [evaluate(shown_a_stack(env, seed), env, episodes=20).success_rate for seed in range(20)]
    assert sum(rate >= 0.9 for rate in rates) >= 16


def test_noise_in_a_few_placings_is_not_taken_for_a_scale():
    sent = np.array([0.45, 0.5, 0.55])
    assert _line(sent + [-0.005, 0.002, 0.006], sent, width=0.4, expects_one=True)[0] == 1
    assert _line(1.1 * sent, sent, width=0.2, expects_one=True)[0] == pytest.approx(1 / 1.1)


def test_a_saved_agent_goes_on_as_if_it_had_not_stopped(tmp_path):
    agent = Pearl(tabletop(), seed=1).learn(10_000, episodes=8)
    agent.save(tmp_path / "agent.pearl")
    loaded = Pearl.load(tmp_path / "agent.pearl", env=tabletop())
    for each in (agent, loaded):
        each.learn(10_000, episodes=12)
    assert loaded.steps == agent.steps
    assert rules(loaded.spacat) == rules(agent.spacat)


@pytest.mark.parametrize(
    "domain", ["pearl/Office-v0", "pearl/MultiCity-v0", "pearl/Pinball-v0", "pearl/Soccer-v0", "Pendulum-v1"]
)
def test_it_keeps_out_of_worlds_with_no_things(domain):
    agent = Pearl(gym.make(domain), seed=0)
    for _ in range(4):
        assert not has_things(agent.learn(120)._learner.collector.data)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_variables_that_always_start_alike_are_given_no_scale():
    assert Pearl(gym.make("bench/Platform-v0"), seed=0).learn(600).steps == 600


def test_a_tree_that_is_kept_knows_the_states_seen_since_it_was_fitted():
    agent = Pearl("pearl/Tabletop-v0").learn(400)
    starts = (buffer := agent._learner.collector.data.buffer).states[buffer.first_rows()]
    early = starts[: len(starts) // 2]
    assert (agent.spacat.ranges.low <= early).all() and (early <= agent.spacat.ranges.high).all()
