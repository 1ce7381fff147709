"""`metrics.csv`: one row for each training episode."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.envs.episodes import Episode
from pearl_ros.errors import PearlError
from pearl_ros.files import replacing

HEADER = b"episode,total_steps,steps,reward,success,n_abstract_states\n"


def append_metrics(path: Path, episodes: Iterable[Episode]) -> None:
    rows = "".join(
        f"{each.index},{each.total_steps},{each.steps},{each.reward:.10g},"
        f"{'' if each.success is None else int(each.success)},{each.n_abstract_states}\n"
        for each in episodes
    )
    with path.open("ab") as stream:
        stream.write(rows.encode())


def read_metrics(path: Path) -> Floats:
    """The whole rows. While a run trains, or after a crash, the last may not be. An empty field is NaN."""
    rows: list[Episode] = []
    for number, line in enumerate(path.read_bytes().split(b"\n")[1:-1] if path.is_file() else [], start=2):
        try:
            if line.strip():
                rows.append(Episode._make([float(field.strip(b'" \r') or "nan") for field in line.split(b",")]))
        except (ValueError, TypeError):
            raise PearlError(f"{path}, line {number}: this row is damaged; mend or remove it") from None
    return np.array(rows, np.float64).reshape(-1, len(Episode._fields))


def sync_metrics(path: Path) -> None:
    with path.open("ab") as stream:
        os.fsync(stream.fileno())


def rewind_metrics(path: Path, steps: int) -> None:
    """Keep just the rows that a checkpoint of `steps` steps has learnt from. A crash may leave more."""
    with replacing(path) as kept:
        kept.write(HEADER)
        if not path.exists():
            return
        with path.open("rb") as rows:
            next(rows, None)
            for line_number, row in enumerate(rows, start=2):
                try:
                    if not row.endswith(b"\n") or row.startswith(b"\0") or int(row.split(b",")[1]) > steps:
                        break
                except (ValueError, IndexError):
                    raise PearlError(f"{path}, line {line_number}: this row is damaged; mend or remove it") from None
                kept.write(row)
