"""Each way to break an environment is named, and a healthy run hears nothing."""

import json

import gymnasium as gym
import numpy as np
import pytest
from typer.testing import CliRunner

from pearl_ros.cli.main import app
from pearl_ros.learning.diagnosis import History, diagnose
from pearl_ros.runs.folder.run_folder import RunFolder


class Corridor(gym.Env):
    """Walk right to the door at 8, and open it. Each `fault` breaks that in one way."""

    observation_space = gym.spaces.Box(0, np.float32([10, 50]))
    action_space = gym.spaces.Discrete(3)
    variable_names, action_names = ("x", "time"), ("left", "right", "open")

    def __init__(self, fault="", noise=0.0, says=True):
        self.fault, self.noise, self.says = fault, noise, says

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.time, self.is_locked = 0, 0, self.fault == "hidden lock" and self.np_random.random() < 0.5
        self.turn = 1
        return self.observe(), {}

    def observe(self):
        x = {"stuck sensor": 0, "centimetres": 100 * self.x}.get(self.fault, self.x)
        return np.float32([x + self.noise * self.np_random.normal(), self.time])

    def step(self, action):
        if self.fault == "hidden heading" and self.time % 4 == 0:
            self.turn = self.np_random.choice([-1, 1])
        end = 3 if self.fault in ("wall", "centimetres") else 10
        self.x, self.time = np.clip(self.x + self.turn * (-1, 1, 0)[action], 0, end), self.time + 1
        won = bool(action == 2 and self.x == 8 and not self.is_locked and self.fault != "dead skill")
        return self.observe(), float(won), won, self.time == 20, {"is_success": won} if self.says else {}


class Blinkered(gym.ObservationWrapper):
    """A pendulum with no sense of its speed."""

    def __init__(self):
        super().__init__(gym.make("Pendulum-v1"))
        self.observation_space = gym.spaces.Box(-1, 1, (2,))

    def observation(self, observation):
        return observation[:2]


class Locks(gym.Env):
    """Each of 60 doors has its own key, so that learning is slow and steady."""

    observation_space, action_space = gym.spaces.Discrete(60), gym.spaces.Discrete(8)
    keys = np.random.default_rng(0).integers(8, size=60)

    def __init__(self, says=True):
        self.says = says

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.door = int(self.np_random.integers(60))
        return self.door, {}

    def step(self, action):
        won = bool(action == self.keys[self.door])
        return self.door, float(won), True, False, {"is_success": won} if self.says else {}


for name, creator in {"Corridor": Corridor, "Blinkered": lambda: Blinkered(), "Locks": Locks}.items():
    gym.register(f"test/{name}-v0", creator)


@pytest.fixture
def diagnoses(tmp_path, out):
    """Trains, checks that the terminal says what the summary does, and gives each finding by its kind."""

    def run(env, steps, agent="{}", more=""):
        (tmp_path / "c.yaml").write_text(
            f"env: {env}\nagent: {agent}\nsteps: {steps}\nseed: 100\nevaluation_episodes: 30\n{more}"
        )
        said = CliRunner().invoke(app, ["train", str(tmp_path / "c.yaml"), "--out", str(out)], catch_exceptions=False)
        found = json.loads((out / "summary.json").read_text())["diagnoses"]
        print(said.stdout)
        assert all(each["advice"] and f"- {each['finding']} {each['advice']}\n" in said.stdout for each in found)
        return {each["kind"]: each["finding"] for each in found}

    return run


@pytest.mark.parametrize(("says", "agent"), [(True, "{}"), (False, "{}"), (True, "{learner: td}")])
def test_no_reward_says_how_far_exploration_got(diagnoses, says, agent):
    found = diagnoses(f"{{id: test/Corridor-v0, fault: wall, says: {says}}}", 600, agent)
    assert "No reward was ever seen in 600 steps" in found["no_reward"]
    assert "x from 0 to 3 (of 0 to 10)" in found["no_reward"] and found.keys() <= {"no_reward", "no_effect"}


@pytest.mark.parametrize("noise", [0, 0.03])
def test_a_skill_that_never_had_an_effect_is_named_and_no_other(diagnoses, noise):
    found = diagnoses(f"{{id: test/Corridor-v0, fault: dead skill, noise: {noise}}}", 800)
    assert "effect: open (" in found["no_effect"] and "," not in found["no_effect"] and "unobserved" not in found


def test_a_stream_s_unsolved_task_is_diagnosed(diagnoses):
    stream = "stream: {budget: 400, tasks: [{fault: wall, goal_box: {low: [8, 0], high: [8, 50]}}]}"
    found = diagnoses("test/Corridor-v0", 400, more=stream)
    assert found["no_reward"].startswith("Task 1: No reward") and "x from 0 to 3" in found["no_reward"]


def test_a_variable_that_never_changed(diagnoses):
    assert "x (always 0)" in diagnoses("{id: test/Corridor-v0, fault: stuck sensor}", 300)["constant"]


def test_a_variable_that_left_its_range(diagnoses):
    found = diagnoses("{id: test/Corridor-v0, fault: centimetres}", 300)
    assert "x reached 300, outside 0 to 10" in found["out_of_range"]


@pytest.mark.parametrize(
    ("env", "steps", "differs"),
    [
        ("{id: test/Corridor-v0, fault: hidden lock}", 2000, "another reward or ending"),
        ("{id: test/Corridor-v0, fault: hidden lock, says: false}", 2000, "another reward or ending"),
        ("{id: test/Corridor-v0, fault: hidden heading}", 1500, "another x"),
        ("test/Blinkered-v0", 3000, "another state_"),
    ],
)
def test_equal_states_with_different_outcomes(diagnoses, env, steps, differs):
    assert differs in diagnoses(env, steps)["unobserved"]


@pytest.mark.parametrize(("says", "measure"), [(True, "success rate"), (False, "mean return")])
def test_a_run_that_was_still_improving(diagnoses, says, measure):
    found = diagnoses(f"{{id: test/Locks-v0, says: {says}}}", 900)
    assert found.keys() == {"improving"} and measure in found["improving"]


@pytest.mark.parametrize(
    ("env", "steps"),
    [
        ("pearl/Office-v0", 15_000),
        ("pearl/Tabletop-v0", 500),
        ("CartPole-v1", 6_000),
        ("{id: test/Corridor-v0, says: false}", 2000),
    ],
)
def test_a_healthy_run_hears_nothing_and_its_environment_is_not_blamed_for_a_poor_score(diagnoses, out, env, steps):
    assert diagnoses(env, steps) == {}
    flat = History(np.arange(1.0, 10), *np.ones((3, 9)))
    kinds = {each.kind for each in diagnose(RunFolder.open(out).load_agent().evidence(), lambda: flat, 0.1, 0.0)}
    assert kinds <= {"unknown", "constant"}
