"""For commands that must end in good order, even if their terminal is closed."""

import signal
import threading
import time
from contextlib import suppress
from types import FrameType

_ECHO_SECONDS = 2.0  # supervisors signal both a process and its group, which is one request and not two


class StopOnSignal(threading.Event):
    """Set by SIGINT, SIGTERM or SIGHUP. In case the environment hangs, a later one closes it, and a third kills."""

    def __init__(self) -> None:
        super().__init__()
        self.signal_number = 0
        self._asked_at = 0.0
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # not under nohup
            signal.signal(signal.SIGHUP, self._handle)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if not self.signal_number:
            self.signal_number, self._asked_at = number, time.monotonic()
            self.set()
        elif time.monotonic() - self._asked_at > _ECHO_SECONDS:
            from pearl_ros.runs.training import Abandoned

            signal.signal(number, signal.SIG_DFL)
            raise Abandoned(128 + number)


def say(line: str) -> None:
    with suppress(OSError):  # a terminal that has hung up must not cost a step, or a cancellation
        print(line, flush=True)
