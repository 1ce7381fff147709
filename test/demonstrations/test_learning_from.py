import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from typer.testing import CliRunner

from pearl_bench.suites.demonstrators import demonstrate
from pearl_ros import Chirp, Pearl, PearlError
from pearl_ros.cli.main import app
from pearl_ros.data.demonstrations.plain import PlainReader
from pearl_ros.data.demonstrations.recording import Recording
from pearl_ros.envs.adapter import Adapter
from pearl_ros.learning.evaluation import evaluate

ROOT = Path(__file__).parents[2]
THREE = ["person"] * 3


def tower():
    return gym.make("pearl/Tabletop-v0", task="tower")


def office():
    return gym.make("pearl/Office-v0")


class Untouchable(gym.Wrapper):
    def step(self, *_, **__):
        raise AssertionError("the environment was used")

    reset = step


def saved(agent, tmp_path):
    agent.save(tmp_path / "agent")
    with np.load(tmp_path / "agent") as arrays:
        return {name: array.tobytes() for name, array in arrays.items()}


def rows(run):
    with np.load(run / "agent.pearl") as arrays:
        return len(arrays["collector.buffer.label"])


def train(*words):
    result = CliRunner().invoke(app, ["train", *map(str, words)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def record(folder, env, episodes):
    adapter = Adapter(env)
    recording = Recording(folder, adapter.signature)
    for episode in episodes:
        whole = PlainReader(adapter).read(episode, "")
        growing = whole._replace(steps=[])
        for step in whole.steps:
            growing.steps.append(step)
            recording.add(growing)


@pytest.mark.parametrize("has_infos", [True, False])
def test_a_tree_is_proposed_with_no_step_and_has_no_record(has_infos):
    shown = [each if has_infos else each | {"infos": None} for each in demonstrate(tower(), THREE, 100)]
    agent = Pearl(Untouchable(tower())).learn_from(iter(shown))
    assert (agent.steps, agent.episodes) == (0, 0) and evaluate(agent, tower(), 20, 0).success_rate >= 0.9
    assert agent._learner.gate.incumbent.trials == 0


@pytest.mark.parametrize("has_infos", [True, False])
def test_a_walk_that_was_shown_is_soon_learnt(has_infos):
    shown = [each if has_infos else each | {"infos": None} for each in demonstrate(office(), [*THREE, "random"], 100)]
    agent = Pearl(office()).learn_from(shown).learn(3000)
    assert agent.steps == 3000 and evaluate(agent, office(), 20, 0).success_rate >= 0.7


def test_an_expert_is_copied_where_nothing_is_ever_won():
    env, episodes = gym.make("CartPole-v1"), demonstrate(gym.make("CartPole-v1"), ["random"] * 2, 100)
    for seed in range(2):
        observations, actions = [env.reset(seed=seed)[0]], []
        for _ in range(300):
            actions.append(int(observations[-1] @ [0.1, 0.5, 10, 2] > 0))
            observations.append(env.step(actions[-1])[0])
        ends = dict.fromkeys(("terminations", "truncations"), np.zeros(300))
        episodes.append({"observations": observations, "actions": actions, "rewards": np.ones(300), **ends})
    assert evaluate(Pearl(env).learn_from(episodes), env, 5, 0).mean_reward > 300


def test_failures_are_not_taken_for_wins():
    for env in (tower(), gym.make("CartPole-v1")):
        agent = Pearl(env).learn_from(demonstrate(env, ["random"] * 3, 100))
        assert not agent._learner._progress.has_wins and agent.learn(50).steps == 50


def test_a_refused_log_leaves_the_agent_as_it_was(tmp_path):
    agent, shown = Pearl(tower()).learn(25), demonstrate(tower(), THREE, 100)
    before = saved(agent, tmp_path)
    shown[2]["rewards"][1] = np.nan
    with pytest.raises(PearlError, match="episode 2, step 1"):
        agent.learn_from(shown)
    assert saved(agent.learn_from([]), tmp_path) == before


def test_saving_keeps_the_demonstrations(tmp_path):
    agent = Pearl(tower()).learn(25).learn_from(demonstrate(tower(), THREE, 100))
    agent.save(tmp_path / "shown")
    assert saved(Pearl.load(tmp_path / "shown", tower()).learn(60), tmp_path) == saved(agent.learn(60), tmp_path)


def test_the_papers_learner_says_that_it_cannot():
    for agent in (Pearl(tower(), learner="td"), Chirp(learner="td")):
        with pytest.raises(PearlError, match="no replay buffer"):
            agent.learn_from([])


def test_chirp_wins_its_first_episode_whether_or_not_it_is_told_the_environment(tmp_path):
    shown = demonstrate(office(), THREE, 100)
    told, untold = Chirp().learn_from(shown, Untouchable(office())), Chirp().learn_from(shown)
    with pytest.raises(PearlError, match="Give learn_from its `env`"):
        untold.save(tmp_path / "agent")
    told.save(tmp_path / "agent")
    played = []
    for agent in (Chirp.load(tmp_path / "agent"), untold, Chirp()):
        agent.solve(office(), budget=400, on_episodes=lambda episodes: played.extend(episodes) or True)
    assert told.steps == 0 and played[0] == played[1] and [each.success for each in played] == [True, True, False]


def test_chirp_refuses_at_its_first_task_what_it_could_not_check_before():
    agent = Chirp().learn_from(demonstrate(tower(), THREE, 100))
    with pytest.raises(PearlError, match="episode 0, step 0"):
        agent.solve(Untouchable(office()))
    assert agent.tasks == 0 and agent.solve(office(), budget=10).steps == 10


def test_a_run_keeps_its_demonstrations_applies_them_once_and_teaches_another(tmp_path):
    shown = demonstrate(tower(), THREE, 100)
    record(tmp_path / "shown", tower(), shown)
    config, run = tmp_path / "tower.yaml", tmp_path / "run"
    config.write_text("env: {id: pearl/Tabletop-v0, task: tower}\ndemonstrations: shown\nevaluation_episodes: 10\n")
    train(config, "--steps", 10, "--out", run)
    assert len(list(run.glob("files/*/shown/*.jsonl"))) == 3 and str(tmp_path) not in (run / "config.yaml").read_text()
    record(tmp_path / "shown", tower(), shown[:1])
    with pytest.raises(PearlError, match="begun with another demonstrations"):
        train(config, "--steps", 20, "--out", run, "--resume")
    shutil.rmtree(tmp_path / "shown")
    train(config, "--steps", 20, "--out", run, "--resume")
    train(run / "config.yaml", "--steps", 30, "--out", run, "--resume")
    summary = json.loads((run / "summary.json").read_text())
    assert summary["steps"] == 30 and rows(run) == 30 + summary["episodes"] + sum(
        len(it["observations"]) for it in shown
    )
    assert evaluate(Pearl(tower()).learn_from(run), tower(), 20, 0).success_rate >= 0.9
    with pytest.raises(PearlError, match="demonstrations: .*spaces do not match"):
        train("office", "--demonstrations", run, "--out", tmp_path / "other")
    assert not (tmp_path / "other").exists()


def test_a_stream_takes_demonstrations_and_teaches_another(tmp_path):
    record(tmp_path / "shown", office(), demonstrate(office(), THREE, 100))
    (tmp_path / "stream.yaml").write_text("env: pearl/Office-v0\nstream: [{}]\ndemonstrations: [shown]\n")
    train(tmp_path / "stream.yaml", "--steps", 5, "--out", tmp_path / "run")
    assert evaluate(Pearl(office()).learn_from(tmp_path / "run").learn(3000), office(), 20, 0).success_rate >= 0.7
