"""The file that an agent is saved in: a zip of a JSON header and NumPy arrays, with a format version and no pickle.

The zip is uncompressed, and `numpy.load` opens it. The array `header` holds the bytes of a JSON object:

- `format_version`, and `kind`, which is `PEARL` or `CHiRP`.
- `settings`, `seed`, `steps` and `episodes`: all of the agent's settings, and how far it has got.
- `signature`: the state variables with their bounds, and the action labels with their parameters.
- `spaces`: the Gymnasium spaces, with `action_slots`, so that an agent loaded without its environment takes and gives
  the same forms. Format 1 has none, and uses flat ones.
- PEARL's `named`: whether the agent was given `variable_names`, which then replace the environment's.
- CHiRP's `tasks`, the number begun; `library`, with a record for each option, the options with arguments (`roles`), the
  horizon and the record of checks; `chain` and `ways_back`, as option numbers; and `entry_suffices`, whether entering
  the last goal box counts as success. Before its first task, CHiRP has only settings, seed and counts.

The other arrays depend on the agent:

- `td`: `spacat.*`; `log.*`, the TD errors, values and states since the last refinement; `stream`, the random number
  generator; `epsilon`; `counters`, of refinements and of this phase's episodes and wins.
- `replay`: `gate.incumbent.*`, the SPA-CAT in use with its `teacher` and its trials' `returns` and `wins`; the same
  under `gate.challenger.N.*` and `gate.deposed.0.*`; `collector.buffer.*`, with a row for each state visited and the
  step taken from it, where an episode's last row has the label -1; the rest of `collector.*`, with the kinds and ranges
  of the variables, the explorer's costs and the random number generator; `values.TEACHER`, each row's value as that
  teacher last fitted it; and `progress`, `schedule` and `revision`.
- CHiRP: `universal.*`, the universal CAT as a SPA-CAT; `changes.*`, as in OptionLibrary.msg; `optionN.*`, each option's
  initiation and termination boxes, ends and effect; `policyN.*`, the SPA-CATs that options share; and with `replay`,
  the buffer under `learner.*`.

A SPA-CAT is `tree.*` (the fields of `StateTree`), `actions.*` (those of `ActionTable`), `ranges.*` (the values seen of
each variable), `visits` by node, `midpoint`, and `feature_names` as JSON.
"""

from __future__ import annotations

import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pearl_ros.abstraction.action_table import NO_ANCHOR
from pearl_ros.abstraction.arrays import Arrays
from pearl_ros.errors import PearlError
from pearl_ros.files import replacing

FORMAT_VERSION = 3
MAX_UNPACKED_BYTES = 4 * 2**30

StrPath = str | os.PathLike[str]


def write_archive(path: StrPath, kind: str, header: dict[str, Any], arrays: Arrays) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, "kind": kind, **header})
    with replacing(Path(path)) as file:
        np.savez(file, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)


@contextmanager
def read_archive(path: StrPath, kind: str) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The header and arrays of a saved `kind`. Whatever is wrong with them, in the block too, is refused by name.

    SPA-CATs come in today's format. Each agent migrates the rest, going by the header's `format_version`.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise PearlError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GiB, the limit.")
            header = json.loads(_read_array(archive, "header.npy").tobytes())
            if header["format_version"] > FORMAT_VERSION:
                raise PearlError(
                    f"it has format version {header['format_version']}, newer than {FORMAT_VERSION}. Upgrade pearl_ros."
                )
            if header["kind"] != kind:
                raise PearlError(f"it holds a {header['kind']} agent, not a {kind} agent.")
            names = [name for name in archive.namelist() if name != "header.npy"]
            arrays = {name.removesuffix(".npy"): _read_array(archive, name) for name in names}
        if header["format_version"] == 1:
            _add_features_and_anchors(arrays)
        yield header, arrays
    except PearlError as error:
        raise PearlError(f"Cannot load {path}: {error}") from error
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise PearlError(f"Cannot load {path}: {error.strerror}.") from error
    except Exception as error:  # damage comes out of zipfile, NumPy and json as a dozen kinds
        raise PearlError(f"Cannot load {path}: it is truncated, corrupt, or not a saved agent.") from error


def _add_features_and_anchors(arrays: Arrays) -> None:
    """The SPA-CATs of format 1 have neither."""
    for prefix in [name.removesuffix("actions.low") for name in arrays if name.endswith("actions.low")]:
        arrays[f"{prefix}actions.anchor"] = np.full(arrays[f"{prefix}actions.low"].shape, NO_ANCHOR)
        arrays[f"{prefix}tree.features"] = np.zeros((0, 0))
        arrays[f"{prefix}feature_names"] = np.frombuffer(b"[]", np.uint8)


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """Only a member that is read to its end has its checksum verified, which `np.load` does not ensure."""
    return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
