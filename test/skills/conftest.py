import uuid
from importlib.util import find_spec

import pytest

if find_spec("rclpy") is None:
    collect_ignore_glob = ["*.py"]


@pytest.fixture
def namespace():
    return f"test_{uuid.uuid4().hex[:8]}"
