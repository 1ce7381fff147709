"""What holds for every simulator."""

import copy
import ctypes

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from pearl_sim.polygon.office import Office

IDS = [name for name, spec in gym.registry.items() if str(spec.entry_point).startswith("pearl_sim.")]


@pytest.fixture(params=IDS)
def env(request):
    with gym.make(request.param, render_mode="rgb_array") as env:
        yield env.unwrapped


def play(env, steps=100):
    env.action_space.seed(0)
    trace = []
    for _ in range(steps):
        state, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        trace.append((state.tolist(), reward))
        if terminated or truncated:
            env.reset()
    return trace


def test_passes_gymnasiums_checks(env):
    check_env(env)


def test_everything_has_a_name(env):
    assert len(env.variable_names) == env.observation_space.shape[0]
    labels = env.action_space.n if isinstance(env.action_space, gym.spaces.Discrete) else len(env.action_space)
    assert len(env.action_names) == len(env.parameter_names) == labels


def test_a_deep_copy_goes_on_alike_and_apart(env):
    env.reset(seed=3)
    play(env, 10)
    twin = copy.deepcopy(env)
    assert play(env) == play(twin)


def test_the_picture_follows_the_state(env):
    env.reset(seed=0)
    before = env.render()
    play(env, 30)
    assert before.dtype == np.uint8 and before.shape[2] == 3
    assert (env.render() != before).any()


def test_observations_stay_in_bounds(env):
    env.reset(seed=0)
    assert all(env.observation_space.contains(np.array(state)) for state, _ in play(env, 300))


def test_a_seed_gives_the_same_episodes_whatever_came_before(env):
    env.reset(seed=5)
    first = play(env, 300)
    env.reset(seed=5)
    assert play(env, 300) == first


def test_the_backdrop_spans_its_variables_and_leaves_out_the_agent(env):
    if hasattr(env, "blocks"):
        pytest.skip("things that move on a table have no floor plan")
    start, _ = env.reset(seed=0)
    backdrop = env.backdrop()
    left, right, bottom, top = backdrop.extent
    assert left < start[backdrop.across] < right and min(bottom, top) < start[backdrop.down] < max(bottom, top)
    play(env, 30)
    assert (env.backdrop(start).image == backdrop.image).all() and (env.render() != backdrop.image).any()


def test_the_horizon_truncates():
    env = Office(horizon=3)
    for _ in range(2):
        env.reset()
        assert [env.step((0, [0]))[2:4] for _ in range(3)] == [(False, False), (False, False), (False, True)]


def test_the_kernels_alone_give_what_stepping_gives():
    env = Office()
    kernels = env.compiled()
    rng, parameters, reward = np.array([7], np.uint64), np.array([0.01]), np.zeros(1)
    address, whole = ctypes.c_void_p, ctypes.c_int64
    arrays = [array.ctypes.data for array in (kernels.world, kernels.state, rng)]
    step = ctypes.CFUNCTYPE(whole, address, address, address, whole, address, address)(kernels.step_address)
    ctypes.CFUNCTYPE(None, address, address, address)(kernels.reset_address)(*arrays)
    env.reset(seed=7)
    for _ in range(100):
        assert step(*arrays, 1, parameters.ctypes.data, reward.ctypes.data) == 1
        state, expected, *_ = env.step((1, parameters))
        assert (kernels.state.tolist(), reward[0]) == (state.tolist(), expected)


def test_the_kernels_are_withheld_once_step_or_reset_is_replaced(monkeypatch):
    class Windy(Office):
        def step(self, action):
            return super().step(action)

    patched = Office()
    patched.reset = lambda **_: None
    assert Windy().compiled() is None and patched.compiled() is None
    monkeypatch.setattr("pearl_sim.core.base.KernelEnv.step", lambda *_: None)
    assert Office().compiled() is None


@pytest.mark.parametrize("action", [(4, [0]), (-1, [0]), (0.5, [0]), (0, []), (0, [0, 0]), (0, [np.nan]), 0, (0, "a")])
def test_a_malformed_action_never_reaches_the_kernel(action):
    with pytest.raises(ValueError, match=r"action|takes a number"):
        Office().step(action)
