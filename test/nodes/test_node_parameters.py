import pytest

from pearl_ros.errors import PearlError
from pearl_ros.nodes import parameters
from pearl_ros.nodes.graph import open_node
from pearl_ros.nodes.graph.process import read_parameters


class WithList(parameters.NodeParameters):
    fence: list[float] = []


@pytest.fixture(params=["command line", "file"])
def read(request, tmp_path):
    def read(model, **values):
        if request.param == "file":
            lines = "".join(f"    {name}: {value}\n" for name, value in {"use_sim_time": "false", **values}.items())
            (tmp_path / "parameters.yaml").write_text(f"/**:\n  ros__parameters:\n{lines}")
            arguments = ["--params-file", str(tmp_path / "parameters.yaml")]
        else:
            arguments = [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]
        with open_node("reader", "/test_parameters", ["--ros-args", *arguments]) as node:
            return read_parameters(node, model)

    return read


@pytest.mark.parametrize(("text", "number"), [("1e-3", 0.001), ('"1e-3"', 0.001), ("5e-06", 5e-6), ("1", 1.0)])
def test_a_number_is_that_number_however_it_is_written(read, text, number):
    assert read(parameters.LearnerParameters, peer_timeout=text).peer_timeout == number


def test_counts_take_exponents_and_paths_take_digits(read):
    given = read(parameters.LearnerParameters, steps="3e4", seed='"1e3"', out="7", resume='"true"')
    assert (given.steps, given.seed, given.out, given.resume) == (30_000, 1000, "7", True)


def test_a_list_works_unset_empty_and_filled(read):
    assert read(WithList).fence == []
    assert read(WithList, fence="[]").fence == []
    assert read(WithList, fence="[1, 2]").fence == [1.0, 2.0]


def test_a_bad_value_is_refused_by_name(read):
    with pytest.raises(PearlError, match=r"peer_timeout.*soon"):
        read(parameters.LearnerParameters, peer_timeout="soon")


def test_a_misspelt_name_is_refused(read):
    with pytest.raises(PearlError, match="Did you mean 'steps'"):
        read(parameters.LearnerParameters, stpes="5")


def test_another_node_s_parameter_is_no_mistake(read):
    assert read(parameters.LearnerParameters, reset_timeout="5", wheel_radius="0.1").peer_timeout == 30
