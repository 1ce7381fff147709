"""Which files this process reads and writes, to tell an environment's outputs from its inputs."""

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_watching: list["FileUse"] = []
_this_thread = threading.local()


class FileUse:
    """Sees what Python opens while it is `watching`. It does not see compiled libraries or other processes."""

    def __init__(self) -> None:
        # Absolute paths, each with all the folders above it.
        self.read: set[str] = set()
        self.written: set[str] = set()

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        _watching.append(self)
        try:
            yield
        finally:
            _watching.remove(self)


@contextmanager
def unwatched() -> Iterator[None]:
    """For our own reading of the files."""
    before, _this_thread.unwatched = getattr(_this_thread, "unwatched", False), True
    try:
        yield
    finally:
        _this_thread.unwatched = before


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_note)  # for good, since Python cannot remove one


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename") or not _watching or getattr(_this_thread, "unwatched", False):
        return
    file, flags = (arguments[0], arguments[2]) if event == "open" else (arguments[1], os.O_WRONLY)
    if isinstance(file, int) or "__pycache__" in (path := os.path.abspath(os.fsdecode(file))):
        return
    for use in _watching:
        if flags & (os.O_WRONLY | os.O_RDWR):
            _add(use.written, path)
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND):
            _add(use.read, path)


def _add(paths: set[str], path: str) -> None:
    while path not in paths:
        paths.add(path)
        path = os.path.dirname(path)
