import os
from pathlib import Path

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In parallel, one worker has all tests that start nodes, as two graphs at once would starve each other."""
    for item in items:
        starts_nodes = item.path.parent.name in ("launching", "nodes")
        item.add_marker(pytest.mark.xdist_group("ros" if starts_nodes else item.path.stem))


@pytest.fixture(scope="session")
def instances():
    """The folder with the papers' authors' maps and tasks, which are not part of this project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "benchmarks"
    folder = Path(os.environ.get("PEARL_INSTANCES") or default)
    if not (folder / "tasks.yaml").is_file():
        pytest.skip("the authors' instances are absent; set PEARL_INSTANCES to their folder")
    return folder.resolve()
