import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def instances():
    """The folder with the papers' authors' maps and tasks, which are not part of this project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "benchmarks"
    folder = Path(os.environ.get("PEARL_INSTANCES") or default)
    if not (folder / "tasks.yaml").is_file():
        pytest.skip("the authors' instances are absent; set PEARL_INSTANCES to their folder")
    return folder.resolve()
