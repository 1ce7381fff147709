"""Every form of observation and action that a user's environment may have."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Dict, Discrete, MultiBinary, MultiDiscrete, OneOf, Tuple
from toy_envs import Quiz, box

from pearl_ros import Pearl
from pearl_ros.envs.adapter import Adapter, FlatEnv
from pearl_ros.errors import PearlError
from pearl_ros.learning.evaluation import evaluate

HUGE = np.finfo(np.float32).max


def real(first, second):
    """Shows a bit as a number near `first` or near `second`, beside one that says nothing."""
    return lambda bit, rng: np.array([first + (second - first) * (bit + rng.uniform(-0.2, 0.2)), rng.random()])


OBSERVATIONS = {
    "Box": (box(0, 1, (2,)), real(0.2, 0.8)),
    "Box with rows": (box(0, 1, (2, 2)), lambda bit, rng: np.float32([[0, 0], [bit, rng.random()]])),
    "Box without axes": (box(0, 1, ()), lambda bit, rng: np.float32(bit)),
    "counter in a float Box": (box(0, 100), lambda bit, rng: [3.0 + bit]),
    "Discrete": (Discrete(9, start=-4), lambda bit, rng: bit - 3),
    "MultiDiscrete": (MultiDiscrete([3, 4]), lambda bit, rng: np.array([rng.integers(3), 2 + bit])),
    "MultiBinary": (MultiBinary(3), lambda bit, rng: np.int8([rng.integers(2), 1, bit])),
    "Tuple": (Tuple([box(0, 1), Discrete(2)]), lambda bit, rng: ([rng.random()], bit)),
    "Dict": (
        Dict(noise=box(0, 1), nest=Tuple([Dict(bit=MultiBinary(1))])),
        lambda bit, rng: {"noise": [rng.random()], "nest": ({"bit": [bit]},)},
    ),
    "infinite bounds": (box(-np.inf, np.inf, (2,)), real(-700, -300)),
    "half infinite": (box(0, np.inf, (2,)), real(2, 3)),
    "float32's bounds": (box(-HUGE, HUGE, (2,)), real(2, 3)),
    "float64's bounds": (box(np.finfo(float).min, np.finfo(float).max, (2,), float), real(2, 3)),
    "loose bounds": (box(-1e6, 1e6, (2,)), real(2, 3)),
    "outside its bounds": (box(0, 1, (2,)), real(20, 30)),
    "small units": (box(-np.inf, np.inf, (2,), float), real(2e-6, 3e-6)),
}


def answer(label, parameter, middle):
    """The bit must be given twice: as the label, and as the half of that label's range."""
    return label if (parameter > middle) == label else None


ACTIONS = {
    "Discrete": (Discrete(2, start=5), lambda action: action - 5, None),
    "Box": (box(-2, 2), lambda action: action[0] > 0, None),
    "Box in small units": (box(0, 2e-5), lambda action: action[0] > 1e-5, None),
    "Box with a fixed slot": (box(np.float32([3, 0]), np.float32([3, 1]), (2,)), lambda a: a[1] > 0.5, None),
    "MultiDiscrete": (MultiDiscrete([2, 2]), lambda action: answer(*action, 0.5), None),
    "MultiBinary": (MultiBinary(2), lambda action: action[1], None),
    "Dict": (Dict(grip=Discrete(2), push=box(0, 1)), lambda a: answer(a["grip"], a["push"][0], 0.5), None),
    "Tuple of Discrete": (Tuple([Discrete(2), Discrete(2)]), lambda action: answer(*action, 0.5), None),
    "OneOf": (OneOf([box(0, 1), box(0, 1, (2,))]), lambda a: answer(a[0], a[1][-1], 0.5), None),
    "OneOf, integers": (OneOf([Discrete(4), box(0, 3, (), int)]), lambda a: answer(a[0], a[1], 1.5), None),
    "OneOf, no parameter": (OneOf([Discrete(1), box(0, 0), box(0, 1, (0,))]), lambda action: action[0] - 1, None),
    "nested Tuple": (
        Tuple([Discrete(2), Tuple([box(0, 1), box(0, 1, (2,))])]),
        lambda action: answer(action[0], action[1][action[0]][-1], 0.5),
        None,
    ),
    "flat Tuple": (
        Tuple([Discrete(3, start=-1), box(1, 2, (0,)), box(2, 4), box(2, 4)]),
        lambda action: answer(action[0], action[2 + action[0]][0], 3) if action[0] >= 0 else None,
        None,
    ),
    "shared Box": (
        Tuple([Discrete(3), box(2, 4, (3,))]),
        lambda action: answer(action[0], action[1][2 - action[0]], 3),
        {"kick": [2], "turn": [0, 1], "wait": []},
    ),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("form", OBSERVATIONS)
def test_every_form_of_observation_is_learnt_from(learner, form):
    env = Quiz(*OBSERVATIONS[form])
    assert evaluate(Pearl(env, learner=learner).learn(1500), env).success_rate >= 0.9


@pytest.mark.parametrize("form", ACTIONS)
def test_every_form_of_action_is_learnt(learner, form):
    space, read, slots = ACTIONS[form]
    env = Quiz(action_space=space, read=read)
    agent = Pearl(env, learner=learner, action_slots=slots).learn(1500)
    assert evaluate(agent, env).success_rate >= 0.9
    assert all(space.contains(agent.policy()(bit)) for bit in (0, 1))


@pytest.mark.parametrize("form", ACTIONS)
def test_a_flat_environment_has_the_same_signature_and_gives_actions_back(form):
    space, _, slots = ACTIONS[form]
    signature = Adapter(Quiz(*OBSERVATIONS["infinite bounds"], action_space=space), slots).signature
    flat = FlatEnv(signature)
    assert Adapter(flat).signature == signature
    for label, action in enumerate(signature.labels):
        highs = [parameter.high for parameter in action.parameters]
        given_label, parameters = flat.split(Adapter(flat).action(label, highs))
        assert (given_label, parameters.tolist()) == (label, highs)


def test_slots_carry_their_labels_parameters_and_the_rest_stay_in_range():
    adapter = Adapter(Quiz(action_space=ACTIONS["shared Box"][0]), {"kick": [2, 0], "turn": [1], "wait": []})
    assert [str(label) for label in adapter.signature.labels[1:]] == ["turn(parameter in [2, 4])", "wait()"]
    label, values = adapter.action(0, [3.5, 2.5])
    assert (label, values.tolist()) == (0, [2.5, 2, 3.5])


def test_names_come_from_dict_keys_or_from_the_environment():
    env = Quiz(Dict(arm=box(0, 1, (2,)), holding=Discrete(2)), action_space=OneOf([box(0, 0), box(0, 1, (2,))]))
    assert Adapter(env).signature.names == ["arm_0", "arm_1", "holding"]
    env.variable_names, env.action_names = np.array(["a", "b", "holding"]), ["wait", "go"]
    env.parameter_names = [["unused"], ["speed", "turn"]]
    signature = Adapter(gym.wrappers.TimeLimit(env, 5)).signature
    assert signature.names == ["a", "b", "holding"]
    assert [str(label) for label in signature.labels] == ["wait()", "go(speed in [0, 1], turn in [0, 1])"]
    assert Adapter(gym.wrappers.FlattenObservation(env)).signature.names == [f"state_{index}" for index in range(4)]


def test_an_attribute_that_is_not_a_list_of_names_is_left_alone():
    env = Quiz()
    env.action_names, env.variable_names = {"left": 0}, lambda: None
    assert [label.name for label in Adapter(env).signature.labels] == ["action_0", "action_1"]


def with_attributes(**attributes):
    env = Quiz()
    vars(env).update(attributes)
    return env


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        (Quiz(box(0, 255, (84, 84, 3), np.uint8)), {}, r"image of shape \(84, 84, 3\).* Wrap the environment"),
        (Quiz(Dict(x=box(0, 1), camera=box(0, 1, (3, 32, 32)))), {}, "image of shape"),
        (Quiz(box(0, 1, (65,))), {}, "65 variables; .* 1 to 64 variables"),
        (Quiz(Tuple([])), {}, "0 variables"),
        (Quiz(Dict(mission=gym.spaces.Text(5))), {}, "Text space cannot be learnt from"),
        (Quiz(action_space=gym.spaces.Sequence(Discrete(2))), {}, "Sequence space"),
        (Quiz(action_space=Discrete(10**12)), {}, "the limit is 4096"),
        (Quiz(action_space=box(0, 1, (17,))), {}, "17 parameters; the limit is 16"),
        (Quiz(action_space=box(-np.inf, 1)), {}, "unbounded.* finite bounds"),
        (Quiz(action_space=box(-HUGE, HUGE)), {}, "unbounded"),
        (Quiz(action_space=ACTIONS["shared Box"][0]), {}, "3 actions share 3 parameters.* Set action_slots"),
        (Quiz(action_space=ACTIONS["shared Box"][0]), {"action_slots": [[0], [1]]}, "a list for each of 3 actions"),
        (Quiz(action_space=ACTIONS["shared Box"][0]), {"action_slots": [[0], [3], []]}, "from 0 to 2"),
        (Quiz(action_space=ACTIONS["shared Box"][0]), {"action_slots": [[0, 0], [], []]}, "different slots"),
        (Quiz(), {"action_slots": [[], []]}, "only for an action space of the form"),
        (with_attributes(variable_names=["x", "y"]), {}, "variable_names has 2 names; its space needs 1"),
        (with_attributes(action_names=["go", "go"]), {}, "action_names has a name twice"),
        (with_attributes(parameter_names=["dx", "dy"]), {}, "one tuple for each of 2 actions"),
        (with_attributes(action_space=None), {}, "has no action_space"),
        (gym.make_vec("CartPole-v1", 2), {}, "one Gymnasium environment"),
    ],
)
def test_a_space_that_cannot_work_is_refused_at_once(env, settings, message):
    with pytest.raises(PearlError, match=message):
        Pearl(env, **settings)


@pytest.mark.parametrize(
    ("method", "result", "message"),
    [
        ("reset", ([0, np.nan], {}), "gave nan for state_1.* finite numbers"),
        ("reset", np.zeros(2), r"Make it return \(observation, info\)"),
        ("reset", ({"x": 1}, {}), "does not have the form of Box"),
        ("step", ([np.inf, 0], 0, False, False, {}), "gave inf for state_0"),
        ("step", ([0, 0, 0], 0, False, False, {}), "3 numbers, but the observation space declares 2"),
        ("step", ([0, 0], np.nan, False, False, {}), "the reward nan"),
        ("step", ([0, 0], None, False, False, {}), "reward is one number"),
        ("step", ([0, 0], 0, False, {}), "terminated, truncated, info"),
    ],
)
def test_what_cannot_be_learnt_from_is_refused_when_it_comes(learner, method, result, message):
    env = Quiz(*OBSERVATIONS["Box"])
    setattr(env, method, lambda *_, **__: result)
    agent = Pearl(env, learner=learner)
    with pytest.raises(PearlError, match=message):
        agent.learn(10)
    assert agent.steps == 0 and np.isfinite(agent.spacat.actions.q).all()


def test_a_reward_may_be_an_array_of_one_number():
    step = Adapter(Quiz()).after_step((np.int64(1), np.float32([2]), np.True_, 0, {"is_success": np.float32(1)}))
    assert (step.state.tolist(), *step[1:]) == ([1], 2, True, False, True)
