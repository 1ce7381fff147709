"""`metrics.csv`: one row for each training episode."""

import os
from collections.abc import Iterable
from pathlib import Path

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
