import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from random_policies import policies, random_chain, random_tree, seeded
from typer.testing import CliRunner

from pearl_ros import PearlError
from pearl_ros.cli.main import app
from pearl_ros.policy.chain import ChainPolicy
from pearl_ros.policy.decide import Policy
from pearl_ros.policy.export.description import Description, describe_chain, describe_policy
from pearl_ros.policy.export.python_file import python_file
from pearl_ros.runs.config.stream_tasks import LocalTasks, TaskChoice
from pearl_ros.runs.exporting import export_run
from pearl_ros.runs.folder.run_folder import RunFolder

STORED = Path(__file__).parents[1] / "formats" / "1"


def pearl(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def fresh_policy(source):
    exec(compile(source.encode(), "policy.py", "exec", dont_inherit=True), names := {})
    return names["make_policy"]()


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        assert_same(tuple(ours.items()), tuple(theirs.items()))
    elif isinstance(ours, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def through_json(description):
    """So that these tests also show that the JSON holds the whole policy."""
    json.loads(description.json_text(), parse_constant=pytest.fail)
    return Description.model_validate_json(description.json_text())


@seeded
@given(policies(random_tree))
def test_the_file_gives_exactly_a_tree_s_actions(case):
    spacat, adapter, observations = case
    exported = fresh_policy(python_file(through_json(describe_policy(spacat, adapter)), adapter))
    assert_same(tuple(map(exported, observations)), tuple(map(Policy(spacat, adapter), observations)))


@seeded
@given(policies(random_chain))
def test_the_file_gives_exactly_a_chain_s_actions(case):
    start, adapter, observations = case
    exported = fresh_policy(python_file(through_json(describe_chain(start, adapter)), adapter))
    assert_same(tuple(map(exported, observations)), tuple(map(ChainPolicy(start, adapter), observations)))


@pytest.mark.parametrize("name", ["td_run", "replay_run", "chirp_run", "tabletop"])
def test_a_run_s_file_plays_its_episodes(name, tmp_path):
    if name == "tabletop":
        pearl("train", name, "--out", tmp_path / name, "--steps", 400, "--seed", 100)
    folder = RunFolder.open(tmp_path / name if name == "tabletop" else STORED / name)
    source, tasks = pearl("export", folder.path, "--to", "python"), LocalTasks(folder.config)
    tasks.choose(TaskChoice(len(tasks.tasks)))
    agent = folder.load_agent(tasks.env)
    assert name != "tabletop" or "At(red_x, " in source
    for seed in range(3):
        exported, policy, over = fresh_policy(source), agent.policy(), False
        observation, _ = tasks.env.reset(seed=seed)
        while not over:
            assert_same(action := exported(observation), policy(observation))
            observation, _, terminated, truncated, _ = tasks.env.step(action)
            over = terminated or truncated


def test_the_file_needs_numpy_alone_and_refuses_what_is_no_observation(tmp_path):
    pearl("export", STORED / "replay_run", "--to", "python", "--out", tmp_path / "policy.py")
    program = """
import sys
before = set(sys.modules)
from policy import make_policy
make_policy()([0, 0])
print({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names <= {"numpy", "policy"})
make_policy()([0, float("nan")])
"""
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == "True\n" and "Expected 2 finite numbers (x, y)" in result.stderr


def test_a_chain_that_has_lost_an_option_is_refused(tmp_path):
    run = shutil.copytree(STORED / "chirp_run", tmp_path / "run")
    agent = RunFolder.open(run).load_agent()
    agent.library.options = [option for option in agent.library.options if option.number != 4]  # only task 1 uses it
    agent.save(run / "agent.pearl")
    assert export_run(RunFolder.open(run), "json", 2, None)[1] == []
    with pytest.raises(PearlError, match="no longer has all the options that task 1 used"):
        pearl("export", run, "--to", "json", "--task", 1)


def test_the_chain_of_an_unsolved_task_comes_with_a_warning():
    run = RunFolder.open(STORED / "chirp_run")  # it ran out of steps in its third task
    assert "was not solved" in export_run(run, "json", None, None)[1][0]


def test_mistakes_are_named_and_the_run_is_not_overwritten(tmp_path):
    run = shutil.copytree(STORED / "chirp_run", tmp_path / "run")
    assert json.loads(pearl("export", run, "--to", "json", "--task", 1))["legs"]
    with pytest.raises(PearlError, match="has not finished task 99"):
        pearl("export", run, "--to", "json", "--task", 99)
    with pytest.raises(PearlError, match="is a part of the run"):
        pearl("export", run, "--to", "json", "--out", run / "run.json")
    with pytest.raises(PearlError, match="--task is for a stream"):
        pearl("export", STORED / "td_run", "--to", "json", "--task", 1)
