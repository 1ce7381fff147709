"""Numba's cache, and the notice that kernels are being compiled."""

import gc
import logging
from collections.abc import Callable
from typing import Any

from numba.core import event

log = logging.getLogger(__name__)


class _Notice(event.Listener):
    """Speaks once, as the first of our kernels turns out not to be in the cache."""

    given = False
    can_cache = True

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith(("pearl_ros.", "pearl_sim.")):
            self.given = True
            later = (
                "Later runs start at once"
                if self.can_cache
                else "To keep them, set NUMBA_CACHE_DIR to a writable folder"
            )
            log.warning("Compiling kernels, which can take a minute. %s.", later)

    def on_end(self, ended: event.Event) -> None:
        pass


class _CollectorPause(event.Listener):
    """Numba makes millions of objects, and looking among them for garbage would take a tenth of its time."""

    depth = 0  # Numba compiles under one lock, and a callee within its caller
    was_enabled = False

    def on_start(self, started: event.Event) -> None:
        if not self.depth:
            self.was_enabled = gc.isenabled()
            gc.disable()
        self.depth += 1

    def on_end(self, ended: event.Event) -> None:
        self.depth -= 1
        if not self.depth and self.was_enabled:
            gc.enable()


_NOTICE = _Notice()
event.register("numba:compile", _CollectorPause())
event.register("numba:compile", _NOTICE)


def compile_cached(compiler: Callable[..., Any], function: Any, version: int) -> Any:
    """Apply one of Numba's decorators, with the cache if there is a folder that it can write.

    The cache overlooks a change to another file that a kernel calls, so `version` should tell of all such files.
    """
    function.__qualname__ += f"_{version:08x}"
    try:
        return compiler(cache=True)(function)
    except RuntimeError as error:
        if "cannot cache function" not in str(error):
            raise
        _NOTICE.can_cache = False
        return compiler(cache=False)(function)
