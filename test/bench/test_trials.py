import time

import gymnasium as gym
import numpy as np
import pytest

from pearl_bench.running.stopwatch import Stopwatch
from pearl_bench.running.stream_trial import stream_trial
from pearl_bench.running.task_trial import task_trial
from pearl_bench.suites.trials import Rules
from pearl_bench.suites.variations import VARIATIONS
from pearl_ros import Pearl
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.config.schema import load_config


def test_checks_find_the_first_passing_policy_and_do_not_disturb_training():
    config = load_config("navigation")
    figures = task_trial(config, Rules(), seed=0).figures

    env, passed = make_env(config.env), []
    watched = Pearl(env, seed=0)
    watched.learn(
        config.steps,
        on_episodes=lambda _: passed.append((watched.steps, evaluate(watched, env, 100, 0).success_rate >= 0.9)),
    )
    alone = Pearl(env, seed=0).learn(config.steps)
    assert figures["steps_to_solve"] == next(steps for steps, won in passed if won)
    assert (figures["success"], figures["reward"], figures["path_length"]) == evaluate(alone, env, 100, 0)
    assert (figures["steps"], figures["leaves"]) == (config.steps, alone.n_abstract_states)

    stopped = task_trial(config, Rules(until_solved=True, times_actions=True), seed=0).figures
    assert stopped["steps"] == stopped["steps_to_solve"] == figures["steps_to_solve"]
    assert stopped["action_milliseconds"] > 0


def test_an_environment_without_success_has_no_such_figures():
    config = load_config("office_uniform").override(env={"id": "CartPole-v1"}, agent={"learner": "td"}, steps=5000)
    outcome = task_trial(config, Rules(episodes=7), seed=0)
    assert outcome.figures["episodes"] == 7 and outcome.figures["reward"] > 0
    assert not {"success", "steps_to_solve"} & (outcome.figures.keys() | outcome.curve.keys())


def test_a_stream_counts_every_task_s_steps():
    config = load_config("maze_td").override(stream={"count": 2, "budget": 500})
    outcome = stream_trial(config, config.stream, Rules(), seed=0)
    assert outcome.curve["steps"] == [500, 1000]
    assert [outcome.figures[name] for name in ("steps", "first_task_steps", "later_steps")] == [1000, 500, 500]


def test_the_stopwatch_leaves_out_pauses_and_compiling(monkeypatch):
    from numba.core.compiler_lock import global_compiler_lock

    now = [0.0]
    monkeypatch.setattr(time, "process_time", lambda: now[0])
    clock = Stopwatch()
    with clock.running():
        now[0] += 1
        with clock.paused(), global_compiler_lock:
            now[0] += 10
        with global_compiler_lock, global_compiler_lock:
            now[0] += 100
        now[0] += 2
    now[0] += 1000
    assert clock.seconds == 3


@pytest.mark.parametrize("name", VARIATIONS)
def test_a_variation_changes_what_is_seen_and_not_what_happens(name):
    def play(env):
        env.reset(seed=3)
        space = env.action_space[1]
        far = space.low + 0.8 * (space.high - space.low)
        return [env.step((label, far)) for label in (1, 1, 3, 3)], env.unwrapped._observation()

    varied, plain = VARIATIONS[name].wrap(gym.make("pearl/Office-v0")), gym.make("pearl/Office-v0")
    (steps, end), (plain_steps, plain_end) = play(varied), play(plain)
    assert np.allclose(end, plain_end) and all(step[0] in varied.observation_space for step in steps)
    looks_alike = np.array_equal(steps[-1][0], plain_steps[-1][0]) and varied.action_space == plain.action_space
    assert looks_alike != VARIATIONS[name].spaces
    assert repr(play(varied)[0]) == repr(steps)
