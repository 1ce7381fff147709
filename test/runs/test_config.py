from typing import Optional

import gymnasium as gym
import pytest

from pearl_ros.errors import PearlError
from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.config.schema import load_config, shipped_configs
from pearl_ros.runs.config.yaml_file import MAX_BYTES, read_yaml, yaml_text

OFFICE = "env: {id: pearl/Office-v0}\n"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "mine.yaml").write_bytes(text.encode())
        return load_config(tmp_path / "mine.yaml")

    return load


class Recorder(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, rate=0.5, count=1, label="a", slippery=True, **others):
        self.given = {"rate": rate, "count": count, "label": label, "slippery": slippery, **others}


gym.register("test/Recorder-v0", entry_point=Recorder)


@pytest.mark.parametrize("name", shipped_configs())
def test_every_shipped_configuration_loads(name):
    assert load_config(name).env.id.startswith("pearl/")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffenv:\r\n  id: pearl/Office-v0\r\nsteps: 2000\r\nseed: 10\r\n",
        "# mine\n---\nenv: pearl/Office-v0 \t\nagent:\nsteps: 2e3  # short\nseed: 010\n\n\n",
        OFFICE + 'steps: "2e3"\nseed: "10"',
        OFFICE + "steps:\t2000\t# short\nseed: 10\nsteps: 2e3",
        OFFICE + "steps: 2_000\nseed: 10.0",
    ],
)
def test_files_as_people_write_them(load, text):
    assert load(text) == load(OFFICE + "steps: 2000\nseed: 10\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OFFICE + "stpes: 5", "stpes.*Did you mean.*steps"),
        (OFFICE + "agent: {lerner: td}", "lerner.*Did you mean.*learner"),
        (OFFICE + "steps: -1", "steps"),
        (OFFICE + "steps: 1.5", "steps"),
        (OFFICE + "seed: yes", "seed"),
        (OFFICE + "format_version: 2", "format_version"),
        (OFFICE + "seed: 1\nseed: 2", "line 3: 'seed' is already given on line 2"),
        ("env:\n\tid: pearl/Office-v0", "line 2: .*use spaces"),
        ("env: {id: pearl/Office-v0\nsteps: 5", "line 2"),
        ("env:\n  id:\u00a0pearl/Office-v0\n  horizon: 5", "line 2: .*no-break space"),
        ("env: {id: pearl/Ros-v0, field: position[1]}", "line 1: .*brackets in quotes"),
        ("env: !!python/object/apply:os.getcwd []", "line 1"),
        ("env: &self [*self]", "aliases"),
        pytest.param("env: " + "[" * 5000, "nested", id="deep"),
        pytest.param("#" * (MAX_BYTES + 1), "limit", id="large"),
        ("", "at least"),
        ("steps: 5", "env"),
        ("env: {id: pearl/Ofice-v0}", "Did you mean.*pearl/Office-v0"),
        ("env: {id: pearl/Office-v0, strat: [0.1, 0.1]}", "strat.*Did you mean.*start"),
        ("env: {id: pearl/Office-v0, start: [2, 0.1]}", "start: .*outside"),
        ("env: {id: pearl/Office-v0, map: absent.cfg}", "absent.cfg: there is no such"),
        ("env: {id: 'absent_module:Mine-v0'}", "no module 'absent_module'"),
    ],
)
def test_a_mistake_names_the_file_and_its_cause(load, text, message):
    with pytest.raises(PearlError, match=f"(?s)mine.yaml.*{message}") as caught:
        make_env(load(text).env)
    assert len(str(caught.value).splitlines()) <= 2


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(PearlError, match=r"Did you mean.*office"):
        load_config("ofice")


def test_overrides_are_checked_like_the_file(load):
    config = load(OFFICE + "seed: 4")
    assert (config.override(steps="1e3", seed=None).steps, config.override(seed=0).seed) == (1000, 0)
    with pytest.raises(PearlError, match="seed"):
        config.override(seed="-1")


def test_keywords_get_the_type_that_the_environment_asks_for(load):
    config = load(
        "env: {id: test/Recorder-v0, rate: '1', count: 1e3, label: '1e-3', slippery: 'false',"
        " noise: [1e-3, '1e-3'], rows: ['0110', '.'], max_episode_steps: 2e2}"
    )
    env = make_env(config.env)
    expected = {"rate": 1.0, "count": 1000, "label": "1e-3", "slippery": False}
    assert repr(env.unwrapped.given) == repr(expected | {"noise": [0.001, 0.001], "rows": ["0110", "."]})
    assert env.spec.max_episode_steps == 200


class Derived(Recorder):
    def __init__(self, lights: Optional[bool] = None, **others):  # noqa: UP045
        super().__init__(lights=lights, **others)


gym.register("test/Derived-v0", entry_point=Derived, kwargs={"fog": True})


def test_yes_and_no_are_text_unless_the_environment_asks_for_a_boolean(load):
    config = load(
        "env: {id: test/Derived-v0, label: no, switch: on, light: Off, ratio: 1:30, day: 2024-01-02, sign: =,"
        " slippery: no, lights: ON, fog: off}"
    )
    texts = {"label": "no", "switch": "on", "light": "Off", "ratio": "1:30", "day": "2024-01-02", "sign": "="}
    truths = {"slippery": False, "lights": True, "fog": False}
    assert make_env(config.env).unwrapped.given == {"rate": 0.5, "count": 1} | texts | truths
    assert load(OFFICE + "agent: {planning: off}").agent["planning"] is False


def test_paths_are_relative_to_the_file_and_not_to_the_working_directory(load, tmp_path, experiment, monkeypatch):
    monkeypatch.chdir(experiment.parent)
    with pytest.raises(PearlError, match="no such map"):
        make_env(load("env: {id: pearl/Office-v0, map: my map.cfg}").env)
    (tmp_path / "table.csv").touch()
    given = make_env(load("env: {id: test/Recorder-v0, label: table.csv, other: absent.csv}").env).unwrapped.given
    assert (given["label"], given["other"]) == (str(tmp_path / "table.csv"), "absent.csv")


def test_what_is_written_reads_back(tmp_path):
    data = {
        "text": ["1e-3", "08", "no", "é", "1:30", "2024-01-02", "a\tb", "0o7", "_1", "="],
        "numbers": [1e-7, 8],
        4: None,
    }
    (tmp_path / "data.yaml").write_text(yaml_text(data), encoding="utf-8")
    assert read_yaml(tmp_path / "data.yaml") == data
