from importlib.util import find_spec

import pytest

if find_spec("rclpy") is None:
    collect_ignore_glob = ["*.py"]


@pytest.fixture
def graph(tmp_path):
    from graph_helpers import Graph

    with Graph(tmp_path) as graph:
        yield graph


@pytest.fixture
def gated(tmp_path):
    """A configuration of gated_env.Gated that trains for longer than any test lasts."""
    path = tmp_path / "gated.yaml"
    path.write_text("env: {id: 'gated_env:Gated-v0'}\nagent: {learner: td, refinement: uniform}\nsteps: 1e9\n")
    return path


@pytest.fixture(scope="session")
def office_config(tmp_path_factory):
    """Short, with several SVM splits."""
    path = tmp_path_factory.mktemp("office") / "café office.yaml"
    path.write_text(
        "env: {id: pearl/Office-v0, horizon: 100}\n"
        "agent: {learner: td, refinement: flexible, n_refine: 8}\n"
        "seed: 3\nsteps: 3000\nevaluation_episodes: 2\n",
        encoding="utf-8",
    )
    return path


@pytest.fixture(scope="session")
def office_run(office_config):
    """That configuration, trained compiled."""
    from pearl_ros.runs.config.environments import make_env
    from pearl_ros.runs.config.schema import load_config
    from pearl_ros.runs.folder.run_folder import RunFolder
    from pearl_ros.runs.training import train

    config = load_config(office_config)
    with RunFolder.begin(office_config.parent / "run", config) as folder:
        train(folder, make_env(config.env))
    return folder
