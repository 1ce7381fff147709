"""What the adapter reads of an environment: names, success, wrappers, and the forms that it stores."""

import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, OneOf, Tuple
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TimeLimit

from pearl_ros.abstraction.signature import Variable
from pearl_ros.envs.adapter import Adapter
from pearl_ros.envs.recorder import open_python_handle
from pearl_ros.errors import PearlError

WRITTEN = Dict({"position": Box(0, 10, (2,)), "holding": Discrete(2)})


class Still(gym.Env):
    def __init__(self, observation_space=WRITTEN, action_space=Discrete(2), **attributes):  # noqa: B008
        vars(self).update(attributes, observation_space=observation_space, action_space=action_space)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (("x", "y", "holding"), ("x", "y", "holding")),
        (("holding", "x", "y"), ("x", "y", "holding")),
        (("position.x", "positionY", "full"), ("position.x", "positionY", "full")),
        ({"position": ("x", "y"), "holding": "full"}, ("x", "y", "full")),
    ],
)
def test_names_go_to_their_keys_although_gymnasium_sorts_those(names, expected):
    adapter = Adapter(Still(variable_names=names))
    state = dict(zip(adapter.signature.names, adapter.state({"position": [3, 7], "holding": 1}), strict=True))
    assert state == dict(zip(expected, (3, 7, 1), strict=True))


def test_keys_that_kept_their_order_take_the_names_in_it():
    env = Still(Dict(position=Box(0, 10, (2,)), holding=Discrete(2)), variable_names=("x", "y", "full"))
    assert Adapter(env).signature.variables[2] == Variable(name="full", low=0, high=1)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("x", "y", "full"), "sorts the keys.*by key: {'holding'"),
        (("position", "holding", "holding_2"), "sorts the keys"),
        ({"position": "x", "holding": "full"}, "'holding': 1, 'position': 2"),
        ({"position": ("x", "x"), "holding": "full"}, "a name twice"),
    ],
)
def test_names_that_could_be_swapped_are_refused(names, message):
    with pytest.raises(PearlError, match=message):
        Adapter(Still(variable_names=names))


def test_parameter_names_go_to_their_keys_too():
    space = Dict({"turn": Box(-1, 1), "speed": Box(0, 2)})
    for names in (("turn_rate", "speed"), {"turn": "turn_rate", "speed": "speed"}):
        [label] = Adapter(Still(action_space=space, parameter_names=[names])).signature.labels
        assert str(label) == "action_0(speed in [0, 2], turn_rate in [-1, 1])"
    with pytest.raises(PearlError, match="parameter_names does not say"):
        Adapter(Still(action_space=space, parameter_names=[("w", "v")]))


def test_an_agent_keeps_the_order_of_names_that_it_learnt_under():
    learnt = Adapter(Still(variable_names={"holding": "x", "position": ("y", "full")})).signature
    assert Adapter(Still(variable_names=("x", "y", "full")), learnt=learnt).signature == learnt


@pytest.mark.parametrize(
    ("info", "success"),
    [
        ({"success": True}, True),
        ({"success": 0.0}, False),
        ({"success": np.float32([1])}, True),
        ({"success": 0.4}, False),
        ({"success": True, "is_success": False}, False),
        ({"success": np.ones(3)}, None),
        ({"success": "no"}, None),
        ({}, None),
    ],
)
def test_success_is_read_under_either_key(info, success):
    assert Adapter(Still(Discrete(2))).after_step((0, 0.0, True, False, info)).success is success


class Whiten(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.count, self.running_mean, self.running_var = 0, 0.0, 1.0


@pytest.mark.parametrize("wrapper", [NormalizeObservation, NormalizeReward, Whiten])
def test_a_wrapper_whose_scale_drifts_is_refused_by_name(wrapper):
    with pytest.raises(PearlError, match=f"{wrapper.__name__} rescales by running statistics"):
        Adapter(TimeLimit(wrapper(gym.make("CartPole-v1")), 10))


def test_an_agent_that_has_learnt_under_such_a_wrapper_still_opens():
    learnt = Adapter(gym.make("CartPole-v1")).signature
    assert Adapter(NormalizeReward(gym.make("CartPole-v1")), learnt=learnt).signature == learnt


def test_a_fixed_scale_is_accepted():
    frozen, fixed = NormalizeObservation(gym.make("CartPole-v1")), Whiten(gym.make("CartPole-v1"))
    frozen.update_running_mean = False
    del fixed.count
    for env in (frozen, fixed, gym.wrappers.RecordEpisodeStatistics(frozen)):
        assert len(Adapter(env).signature.variables) == 4


@pytest.mark.parametrize("method", ["reset(self)", "reset(self, seed=None)", "reset(self, seed=None, return_info=0)"])
def test_the_old_form_of_reset_is_refused_in_a_line(method):
    defined = {}
    exec(f"def {method}: return 0", defined)
    env = TimeLimit(type("Old", (Still,), {"reset": defined["reset"]})(Discrete(2)), 10)
    with pytest.raises(PearlError, match=r"reset\(self, \*, seed=None, options=None\)"):
        open_python_handle(env, Adapter(env)).reset(0)


FORMS = [
    WRITTEN,
    Discrete(3, start=-1),
    Box(0, 1, (), np.float64),
    Box(-3, 3, (2, 2), np.int16),
    MultiDiscrete([2, 3], start=[1, -1]),
    MultiBinary([2, 2]),
    Tuple([Discrete(2), Discrete(3)]),
    Dict(z=Tuple([Box(0, 1), Box(1, 1)]), a=Dict({1: Discrete(2), 0: Discrete(3)})),
]


@pytest.mark.parametrize(
    ("observations", "actions", "slots"),
    [
        *((form, form, None) for form in FORMS),
        (Box(-np.inf, np.inf, (2,)), OneOf([Discrete(1), Box(0, 1, (0,)), WRITTEN]), None),
        (WRITTEN, Tuple([Discrete(2), Tuple([Box(0, 1), Box(0, 1, (2,))])]), None),
        (WRITTEN, Tuple([Discrete(3, start=1), Box(2, 4, (3,))]), {"kick": [2, 0], "turn": [1], "wait": []}),
    ],
)
def test_a_restored_adapter_takes_and_gives_the_forms_that_it_stored(observations, actions, slots):
    adapter = Adapter(Still(observations, actions), slots)
    restored = Adapter.restored(adapter.signature, json.loads(json.dumps(adapter.stored_spaces())))
    observation = observations.sample()
    assert restored.state(observation).tolist() == adapter.state(observation).tolist()
    for number, label in enumerate(adapter.signature.labels):
        highs = [parameter.high for parameter in label.parameters]
        assert repr(restored.action(number, highs)) == repr(adapter.action(number, highs))
    assert restored.stored_spaces() == adapter.stored_spaces()


def test_stored_spaces_that_contradict_the_signature_are_refused():
    with pytest.raises(PearlError, match="do not match"):
        Adapter.restored(Adapter(Still(Discrete(2))).signature, Adapter(Still(Discrete(3))).stored_spaces())
