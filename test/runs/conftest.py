import pytest

from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.folder.run_folder import RunFolder
from pearl_ros.runs.training import train


@pytest.fixture
def experiment(tmp_path):
    """The path of a short office experiment, with a map beside it, in a folder with an awkward name."""
    folder = tmp_path / "mes essais é"
    folder.mkdir()
    (folder / "my map.cfg").write_text("polygon 0.5 0 0.51 0 0.51 0.8 0.5 0.8\n")
    path = folder / "short.yaml"
    path.write_text(
        "env: {id: pearl/Office-v0, map: my map.cfg, horizon: 50}\n"
        "agent: {learner: td}\nsteps: 1000\nevaluation_episodes: 3\n"
    )
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "runs" / "first"


@pytest.fixture
def run(experiment, out):
    """Trains `experiment` into `out`, on its environment inside `wrap`."""

    def run(wrap=lambda env: env, on_episodes=None, stop=None, **options):
        config = load_config(experiment)
        with RunFolder.begin(out, config, **options) as folder:
            return train(folder, wrap(make_env(config.env)), on_episodes, stop)

    return run
