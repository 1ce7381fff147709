"""Where the shipped maps are, and how the text of any map is read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

SHIPPED_MAPS = Path(__file__).parents[1] / "maps"
MAX_MAP_BYTES = 2_000_000

MapPath = str | os.PathLike[str]

# The rules by which a Nav2 map is read. The first apply the origin's yaw, and only the exact grey is unknown.
FIRST_RULES, CURRENT_RULES = 1, 2
active_rules = ContextVar("map_rules", default=CURRENT_RULES)


@contextmanager
def map_rules(rules: int) -> Iterator[None]:
    """Read maps as a stored run did, so that its simulator stays the one that it learnt in. Never for a robot."""
    before = active_rules.set(rules)
    try:
        yield
    finally:
        active_rules.reset(before)


def read_lines(path: MapPath) -> list[str]:
    """The lines of a map file; ValueError if it is missing, too large or not text."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"map: expected the path of a file, not {path!r}")
    file = Path(path)
    try:
        if not file.is_file():
            raise ValueError(f"{file}: there is no such map file; check the path")
        if file.stat().st_size > MAX_MAP_BYTES:
            raise ValueError(f"{file}: a map file may hold at most {MAX_MAP_BYTES:,} bytes; simplify the map")
        return file.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise ValueError(f"{file}: this is not UTF-8 text; save the map as UTF-8") from None
    except OSError as error:
        raise ValueError(f"{file}: cannot read the map: {error.strerror}") from None
