"""That Bullet does the work, and that each environment keeps to its own client."""

import gc

import gymnasium as gym
import numpy as np
import pybullet
import pytest

from pearl_ros.errors import PearlError
from pearl_ros.launching.launches import plan_launch
from pearl_sim.soccer.rules import BALL, KEEPER


@pytest.fixture(params=["pearl/PinballBullet-v0", "pearl/SoccerBullet-v0"])
def make(request):
    return lambda **keywords: gym.make(request.param, **keywords).unwrapped


def first_state(env):
    env.reset(seed=0)
    return env.step((1, [-1 if "keeper_x" in env.variable_names else 1]))[0]


def test_bullets_gravity_changes_the_motion(make):
    env = make()
    level = first_state(env)
    pybullet.setGravity(0.1, 0, 0, env.scene.client)
    assert first_state(env)[0] > level[0] and env.compiled() is None


def test_closing_twice_leaves_other_clients_alone(make):
    closed = make()
    expected = first_state(closed)
    closed.close()
    heir = make()
    closed.close()
    with pytest.raises(ValueError, match="closed; make a new one"):
        closed.reset()
    del closed
    gc.collect()
    assert (first_state(heir) == expected).all()


def test_two_environments_do_not_share_a_world(make):
    one, other = make(), make()
    expected = first_state(one)
    pybullet.setGravity(1, 0, 0, other.scene.client)
    first_state(other)
    assert (first_state(one) == expected).all()


def test_a_forgotten_environment_frees_its_client(make):
    client = make().scene.client
    gc.collect()
    assert not pybullet.isConnected(client)


@pytest.mark.parametrize("offset", np.linspace(0, 2.5, 6))
def test_the_hardest_shot_rebounds_from_the_keeper(offset):
    env = gym.make("pearl/SoccerBullet-v0", start=0).unwrapped
    env.reset(seed=0)
    env._state[KEEPER : KEEPER + 2] = 10, 0
    env._state[BALL : BALL + 4] = 7.9 - offset, 0, 3, 0
    state, _, terminated, _, info = env.step((1, [0]))
    assert terminated and not info["is_success"] and state[BALL] < state[KEEPER]


def test_a_window_needs_a_display(make, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(ValueError, match="gui: there is no display"):
        make(gui=True)
    with pytest.raises(ValueError, match="gui: expected true or false"):
        make(gui="false")


def test_the_launch_argument_reaches_the_environment(monkeypatch, tmp_path):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(PearlError, match="no display"):
        plan_launch("sim", {"config": "pinball_bullet", "gui": "true"})
    (tmp_path / "watched.yaml").write_text("env: {id: pearl/PinballBullet-v0, gui: true}\n")
    for config in (str(tmp_path / "watched.yaml"), "office"):
        nodes = {node.name: node for node in plan_launch("sim", {"config": config, "gui": "false"}).nodes}
        assert "gui:=false" in nodes["simulator"].ros_arguments()
