from contextlib import suppress

import psutil
import pytest
from launched import Launched


@pytest.fixture
def launched(tmp_path):
    started = []

    def start(*command, **options):
        started.append(Launched(command, tmp_path, **options))
        return started[-1]

    yield start
    for launch in started:
        for member in launch.members():
            with suppress(psutil.Error):
                member.kill()
        launch.process.wait()
