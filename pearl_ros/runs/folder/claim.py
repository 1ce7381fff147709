"""Being the only writer of a folder, and leaving no trace of a start that failed."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path

from pearl_ros.errors import PearlError


class Claim:
    """Makes a folder if need be, and locks it. The system drops the lock when the process ends, however it does."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise PearlError(f"{path} is a file; give a folder for the run")
        self._path = path
        self._made = [folder for folder in (path, *path.parents) if not folder.exists()]
        path.mkdir(parents=True, exist_ok=True)
        self._descriptor = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.release()
            raise PearlError(f"{path}: another process is writing this run; stop it or choose another folder") from None

    def undo(self, names: list[str]) -> None:
        """Remove the entries called `names`, then the folders that were made, if nothing else is in them."""
        with suppress(OSError):
            for entry in (self._path / name for name in names):
                if entry.is_dir():
                    shutil.rmtree(entry)
                else:
                    entry.unlink(missing_ok=True)
            for folder in self._made:
                folder.rmdir()

    def release(self) -> None:
        os.close(self._descriptor)
