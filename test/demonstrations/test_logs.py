"""Every form that a log may take, and every way in which one may not fit."""

import copy
import json
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from pearl_ros import PearlError
from pearl_ros.data.demonstrations.log import Demonstration
from pearl_ros.data.demonstrations.recording import Recording
from pearl_ros.envs.adapter import Adapter, Step
from pearl_ros.envs.handle import ENDED, RUNNING, TIMED_OUT, TIMED_OUT_WINNING, WON
from pearl_ros.learning.demonstrations.sources import read_log


def box(size, high=1.0):
    return spaces.Box(-1.0, high, (size,))


class Spaces(gym.Env):
    def __init__(self, observation_space=None, action_space=None):
        self.observation_space = observation_space or box(2)
        self.action_space = action_space or spaces.OneOf([box(1), box(2)])


def episode(**changes):
    return {
        "observations": [[0, 0], [0.1, 0], [0.2, 0], [0.3, 1]],
        "actions": [(0, [0.5]), (1, [0.1, -0.2]), (0, [1])],
        "rewards": [0, 0, 1],
        "terminations": [False, False, True],
        "truncations": [False] * 3,
        "infos": [{}, {}, {"is_success": True}],
    } | changes


def listed(value):
    if isinstance(value, dict):
        return {key: listed(item) for key, item in value.items()}
    return [listed(item) for item in value] if isinstance(value, tuple) else np.asarray(value).tolist()


def in_columns(members):
    if isinstance(members[0], dict):
        return {key: in_columns([member[key] for member in members]) for key in members[0]}
    return tuple(map(in_columns, zip(*members, strict=True))) if isinstance(members[0], tuple) else np.array(members)


NESTED = spaces.Dict({"place": box(2), "more": spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiBinary(2)])})
ACTION_SPACES = [
    (spaces.Discrete(3, start=-1), None),
    (box(2), None),
    (spaces.Box(np.array([0.0, 1.0]), np.array([1.0, 1.0]), dtype=np.float64), None),
    (spaces.MultiDiscrete([3, 4]), None),
    (spaces.MultiBinary(3), None),
    (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)]), None),
    (spaces.Dict({"turn": box(1), "gear": spaces.Discrete(3)}), None),
    (spaces.Tuple([spaces.Discrete(2), box(1), box(2)]), None),
    (spaces.Tuple([spaces.Discrete(2), spaces.Tuple([box(1), box(2)])]), None),
    (spaces.Tuple([spaces.Discrete(3, start=1), box(3)]), {"kick": [2, 0], "turn": [1], "wait": []}),
    (spaces.OneOf([box(1), spaces.Discrete(1), spaces.Tuple([box(1), spaces.Discrete(4)])]), None),
]


@pytest.mark.parametrize("as_given", [lambda value: value, listed, lambda value: json.loads(json.dumps(listed(value)))])
@pytest.mark.parametrize(("space", "slots"), ACTION_SPACES)
def test_every_action_that_the_agent_can_take_is_read_back(space, slots, as_given):
    env = Spaces(NESTED, space)
    adapter, rng = Adapter(env, slots), np.random.default_rng(0)
    labels = [index % len(adapter.signature.labels) for index in range(3)]
    values = [
        [rng.integers(it.low, it.high + 1) if it.integer else rng.uniform(it.low, it.high) for it in parameters]
        for parameters in (adapter.signature.labels[label].parameters for label in labels)
    ]
    observations = [NESTED.sample() for _ in range(4)]
    actions = [as_given(adapter.action(*pair)) for pair in zip(labels, values, strict=True)]
    shown = episode(observations=[as_given(each) for each in observations], actions=actions)
    buffer = read_log([SimpleNamespace(**shown)], adapter).buffer
    assert buffer.label.tolist() == [*labels, -1]
    assert np.allclose(buffer.states, [adapter.state(each) for each in observations])
    assert all(np.allclose(row[: len(own)], own) for row, own in zip(buffer.parameters, values, strict=False))


@pytest.mark.parametrize("record_infos", [True, False])
@pytest.mark.parametrize(("space", "slots"), ACTION_SPACES[:-1])
@pytest.mark.filterwarnings("ignore")
def test_a_minari_dataset_gives_what_its_steps_do(space, slots, record_infos, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    from minari.data_collector import EpisodeBuffer

    shown = episode(observations=[NESTED.sample() for _ in range(4)], actions=[space.sample() for _ in range(3)])
    columns = {name: in_columns(shown[name]) for name in ("observations", "actions")}
    infos = {"is_success": np.arange(4) == 3} if record_infos else None  # the first is the reset's
    buffers, adapter = [EpisodeBuffer(**shown | columns | {"infos": infos})], Adapter(Spaces(NESTED, space), slots)
    dataset = minari.create_dataset_from_buffers("shown-v0", buffers, observation_space=NESTED, action_space=space)
    expected = read_log([shown if record_infos else shown | {"infos": None}], adapter)
    for source in (dataset, dataset[0], tmp_path / "shown-v0"):
        log = read_log(source, adapter)
        assert all(map(np.array_equal, log.buffer, expected.buffer)) and log.unjudged == expected.unjudged


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({}, WON),
        ({"infos": [{}, {}, {}, {"success": 1.0}]}, WON),
        ({"infos": {"is_success": np.array([0, 0, 1]), "other": {"x": 1}}}, WON),
        ({"infos": None}, ENDED),
        ({"terminations": np.zeros(3)}, TIMED_OUT_WINNING),
        ({"terminations": [0, 0, 0], "truncations": [0, 0, 1], "infos": []}, TIMED_OUT),
        ({"terminations": [0, 0, 0], "infos": {}}, RUNNING),
    ],
)
def test_an_episode_may_win_fail_or_just_stop(changes, status):
    assert read_log(episode(**changes), Adapter(Spaces())).buffer.status[:3].tolist() == [RUNNING, RUNNING, status]


@pytest.mark.parametrize(
    ("name", "step", "value", "message"),
    [
        ("observations", 0, [0, 0, 0], "step 0: the observation.* 2 numbers"),
        ("observations", 2, [0, np.nan], r"step 1: observations\[2\]: state_1 is nan"),
        ("observations", 3, "far", "step 2: .*does not have the form"),
        ("actions", 1, (2, [0]), "step 1: there is no action 2"),
        ("actions", 1, (0.5, [0]), "step 1: there is no action 0.5"),
        ("actions", 1, 1, "step 1: the action, 1, does not have the form"),
        ("actions", 2, (1, [0]), "step 2: what action_1 was given"),
        ("actions", 2, (0, [1.5]), r"step 2: action_0 takes parameter in \[-1, 1\], not 1.5"),
        ("actions", 0, (0, [None]), "step 0: .*not a finite number"),
        ("rewards", 1, np.inf, "step 1: the reward is inf"),
        ("terminations", 1, True, "step 1: it ends here, but more steps follow"),
        ("truncations", 1, "no", "step 1: its item of truncations"),
        ("infos", 0, 7, "step 0: its info is 7"),
    ],
)
def test_a_step_that_does_not_fit_is_named(name, step, value, message):
    wrong = copy.deepcopy(episode())
    wrong[name][step] = value
    with pytest.raises(PearlError, match=f"^episode 1, {message}") as refusal:
        read_log([episode(), wrong], Adapter(Spaces()))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([episode(observations=[[0, 0]] * 3)], "episode 0: it has 3 actions and so needs 4 observations.*step 2"),
        ([episode(rewards=None)], "episode 0: it has no 'rewards'"),
        ([episode(actions=3)], "episode 0: its actions are 3"),
        ([episode(infos=[{}])], "episode 0: .* needs 3 infos"),
        (None, "learn_from takes episodes"),
        ("nowhere", "there is no such file or folder"),
    ],
)
def test_a_log_of_the_wrong_shape_is_refused(source, message):
    with pytest.raises(PearlError, match=message):
        read_log(source, Adapter(Spaces()))


def record(folder, adapter):
    recording, shown = Recording(folder, adapter.signature), Demonstration(np.zeros(2), [])
    for label, values, won in ((0, [0.5], False), (1, [0.1, -0.2], True)):
        shown.steps.append((label, values, Step(np.array([0.1, float(won)]), float(won), won, False, won)))
        recording.add(shown)
    return recording.files[0]


def test_a_recording_is_added_to_and_never_overwritten(tmp_path):
    adapter = Adapter(Spaces())
    first, second = record(tmp_path, adapter), record(tmp_path, adapter)
    first.unlink()
    second.write_text(marked := second.read_text() + "\n")
    assert record(tmp_path, adapter) != second and second.read_text() == marked
    assert read_log(tmp_path, adapter).buffer.label.tolist() == [0, 1, -1] * 2
    with pytest.raises(PearlError, match="another configuration.*step 0 .*lacks state_2"):
        record(tmp_path, Adapter(Spaces(box(3))))
    with pytest.raises(PearlError, match="holds other things"):
        record(tmp_path.parent, adapter)


def test_a_recording_survives_an_editor_and_a_torn_last_line(tmp_path):
    adapter = Adapter(Spaces())
    text = (path := record(tmp_path, adapter)).read_text()
    path.write_bytes(text.strip().replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_log(path, adapter).buffer.status[1] == WON
    path.write_text(text[:-20])
    assert read_log(path, adapter).buffer.label.tolist() == [0, -1]
    path.write_text(text.replace("action_1", "action1"))
    with pytest.raises(PearlError, match=r"episode-001.jsonl, step 1 \(line 3\): .*Did you mean 'action_1'"):
        read_log(tmp_path, adapter)
