"""The file that an agent is saved in: a zip of a JSON header and NumPy arrays, with a format version and no pickle."""

from __future__ import annotations

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pearl_ros.abstraction.arrays import Arrays
from pearl_ros.errors import PearlError
from pearl_ros.files import replacing

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 4 * 2**30

StrPath = str | os.PathLike[str]


def write_archive(path: StrPath, kind: str, header: dict[str, Any], arrays: Arrays) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, "kind": kind, **header})
    with replacing(Path(path)) as file:
        np.savez(file, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)


@contextmanager
def read_archive(path: StrPath, kind: str) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The header and arrays of a saved `kind`. Whatever is wrong with them, in the block too, is refused by name."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise PearlError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GiB, the limit.")
        with np.load(path, allow_pickle=False) as stored:
            header = json.loads(stored["header"].tobytes())
            if header["format_version"] > FORMAT_VERSION:
                raise PearlError(
                    f"it has format version {header['format_version']}, newer than {FORMAT_VERSION}. Upgrade pearl_ros."
                )
            if header["kind"] != kind:
                raise PearlError(f"it holds a {header['kind']} agent, not a {kind} agent.")
            arrays = {name: stored[name] for name in stored.files if name != "header"}
        yield header, arrays
    except PearlError as error:
        raise PearlError(f"Cannot load {path}: {error}") from error
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise PearlError(f"Cannot load {path}: {error.strerror}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise PearlError(f"Cannot load {path}: it is truncated, corrupt, or not a saved agent.") from error
