"""The lines that a person types while a recording runs."""

import os
import select
import threading
from collections.abc import Iterator

from pearl_ros.nodes.graph import TICK
from pearl_ros.robot.recording.typed import QUIT

_STDIN = 0


def typed_lines(stop: threading.Event) -> Iterator[str]:
    """Until `stop`, `quit` or the end of the input. With no input at all, as in the background, only `stop` ends it.

    It reads no further than the line that it gives, since a reset may ask the operator for the next.
    """
    line, has_input = b"", False
    while not stop.is_set():
        is_terminal = os.isatty(_STDIN)
        if is_terminal and os.tcgetpgrp(_STDIN) != os.getpgrp():  # reading would suspend the process
            stop.wait(TICK)
        elif select.select([_STDIN], [], [], TICK)[0]:
            line += (byte := os.read(_STDIN, 1))
            has_input |= bool(byte) or is_terminal
            if byte not in (b"\n", b""):
                continue
            text, line = line.decode("utf-8-sig", "replace").strip(), b""
            if text == QUIT:
                return
            if text and not text.startswith("#"):
                yield text
            if not byte and has_input:
                return
            if not byte:
                stop.wait()
