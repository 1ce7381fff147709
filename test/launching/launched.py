import os
import subprocess
import time
from contextlib import suppress

import psutil


class Launched:
    """A supervisor in a process of its own, with its output in a file."""

    def __init__(self, command, folder, **options):
        self.log = folder / f"launch-{time.monotonic_ns()}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **options
            )

    @property
    def output(self):
        return self.log.read_text()

    def members(self):
        """All that it has started and that still runs, orphans included."""
        found = []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if os.getsid(pid) == self.process.pid and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    found.append(psutil.Process(pid))
        return found

    def node(self, word):
        for member in self.members():
            with suppress(psutil.Error):
                if member.pid != self.process.pid and any(part.endswith(word) for part in member.cmdline()):
                    return member
        return None

    def until(self, condition):
        deadline = time.monotonic() + 180
        while not (result := condition()):
            assert time.monotonic() < deadline, self.output
            time.sleep(0.05)
        return result

    def exit_code(self):
        """Also checks that nothing was left behind."""
        self.until(lambda: self.process.poll() is not None)
        assert self.members() == [], self.output
        return self.process.returncode
