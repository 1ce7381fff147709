"""What an operator has typed."""

import os
import select

_STDIN, _MAX_BYTES = 0, 4096


def typed() -> bytes:
    """What is waiting on standard input. A job in the background does not read its terminal, which would stop it."""
    text = b""
    try:
        if os.isatty(_STDIN) and os.tcgetpgrp(_STDIN) != os.getpgrp():
            return b""
        while (
            len(text) < _MAX_BYTES and select.select([_STDIN], [], [], 0)[0] and (more := os.read(_STDIN, _MAX_BYTES))
        ):
            text += more
    except OSError:  # there is no standard input
        pass
    return text
