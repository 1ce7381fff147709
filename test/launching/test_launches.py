from pathlib import Path

import pytest
import yaml

from pearl_ros.cli.up import parse_arguments
from pearl_ros.errors import PearlError
from pearl_ros.launching.launches import LAUNCHES, plan_launch
from pearl_ros.launching.plan import Role


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parameters(node):
    pairs = (word.split(":=", 1) for word in node.ros_arguments()[1::2])
    return {name: yaml.safe_load(text) for name, text in pairs}


def test_each_node_gets_its_own_arguments(tmp_path):
    words = ["config:=office", "out:=7", "steps:=1e3", "seed:=", "step_timeout:=2", "namespace:=/lab/one/"]
    plan = plan_launch("sim", parse_arguments(words))
    assert plan.namespace == "lab/one"
    assert {node.name: parameters(node) for node in plan.nodes} == {
        "learner": {"config": "office", "out": "7", "steps": 1000},
        "simulator": {"config": "office", "out": "7", "step_timeout": 2.0},
        "abstraction_server": {},
    }
    assert list(tmp_path.iterdir()) == []


def test_respawning_can_be_turned_off():
    assert [node.role for node in plan_launch("sim", {}).nodes] == [Role.LEADS, Role.RESPAWNS, Role.RESPAWNS]
    assert Role.RESPAWNS not in [node.role for node in plan_launch("sim", {"respawn": "false"}).nodes]


@pytest.mark.parametrize(
    ("launch", "words", "message"),
    [
        ("sym", [], "Did you mean 'sim'"),
        ("sim", ["config=office"], "did you mean config:=office"),
        ("sim", ["office"], "name:=value"),
        ("sim", ["confg:=office"], "Did you mean 'config'"),
        ("sim", ["confg:="], "Did you mean 'config'"),
        ("sim", ["config:=ofice"], "Did you mean 'office'"),
        ("sim", ["config:=typo.yaml", "out:=new"], "pearl/Office-v0"),
        ("sim", ["steps:=many"], "steps"),
        ("sim", [f"seed:={2**70}"], "seed"),
        ("sim", ["namespace:=my-robot"], "namespace"),
        ("sim", ["out:=."], "not empty"),
        ("sim", ["resume:=true"], "out:=RUN"),
        ("sim", ["resume:=true", "out:=new"], "not a run folder"),
        ("serve", [], "run"),
        ("serve", ["run:=."], "not a run folder"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_made(tmp_path, launch, words, message):
    (tmp_path / "typo.yaml").write_text("env: {id: pearl/Ofice-v0}")
    with pytest.raises(PearlError, match=message) as refusal:
        plan_launch(launch, parse_arguments(words))
    assert len(str(refusal.value).splitlines()) <= 2
    assert [path.name for path in tmp_path.iterdir()] == ["typo.yaml"]


def test_each_launch_has_its_file_for_ros2_launch():
    files = {path.name: path.read_text() for path in (Path(__file__).parents[2] / "launch").glob("*.py")}
    assert set(files) == {f"{name}.launch.py" for name in LAUNCHES}
    assert all(f'launch_description("{name}")' in files[f"{name}.launch.py"] for name in LAUNCHES)
