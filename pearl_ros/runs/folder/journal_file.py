"""The format of `journal.bin`: a line of JSON, then records of one size, each with its checksum.

The line holds the fields of `Header`. A record is little-endian, with these fields in order:

- kind, uint8: 1 reset, 2 step, 3 the agent has ended the episode.
- flags, uint8: 1 terminated, 2 truncated, 4 has `is_success`, 8 `is_success`, 16 interrupted with no answer.
- number, int64: the reset's seed, or the step's label.
- reward, float64.
- parameters, `n_parameters` float64: zero beyond the label's own.
- state, `n_variables` float64: the state that it led to.
- checksum, uint32: the CRC-32 of the fields above.
"""

from __future__ import annotations

import math
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field, ValidationError

from pearl_ros.envs.action_spaces import MAX_PARAMETERS
from pearl_ros.envs.adapter import MAX_VARIABLES
from pearl_ros.errors import PearlError

FORMAT_VERSION = 1

RESET, STEP, END = 1, 2, 3
TERMINATED, TRUNCATED, JUDGED, SUCCESS, INTERRUPTED = 1, 2, 4, 8, 16

_CHECKSUM_BYTES = 4


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class Header(_Versioned):
    """`steps` are those of the checkpoint that the journal follows. `task` is empty for PEARL."""

    steps: int
    task: str
    n_parameters: int = Field(ge=0, le=MAX_PARAMETERS)
    n_variables: int = Field(ge=1, le=MAX_VARIABLES)

    def line(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"


class Record(NamedTuple):
    """A request and its answer. `number` is a reset's seed or a step's label."""

    kind: int
    flags: int
    number: int
    reward: float
    parameters: Sequence[float]
    state: Sequence[float]


class Layout:
    """Turns records to bytes and back. Parameters and states that are too short are filled with zeros."""

    def __init__(self, header: Header) -> None:
        self._no_parameters, self._no_state = (0.0,) * header.n_parameters, (0.0,) * header.n_variables
        self._fields = struct.Struct(f"<BBqd{header.n_parameters + header.n_variables}d")
        self.size = self._fields.size + _CHECKSUM_BYTES

    def pack(self, record: Record) -> bytes:
        padding = self._no_parameters[len(record.parameters) :]
        fields = self._fields.pack(*record[:4], *record.parameters, *padding, *(record.state or self._no_state))
        return fields + zlib.crc32(fields).to_bytes(_CHECKSUM_BYTES, "little")

    def unpack(self, records: bytes, offset: int) -> Record:
        kind, flags, number, reward, *values = self._fields.unpack_from(records, offset)
        count = len(self._no_parameters)
        return Record(kind, flags, number, reward, values[:count], values[count:])

    def is_sound(self, records: bytes, offset: int) -> bool:
        if offset + self.size > len(records):
            return False
        record = self.unpack(records, offset)
        finite = all(map(math.isfinite, (record.reward, *record.state)))
        return finite and self.pack(record) == records[offset : offset + self.size]


def read_journal(path: Path) -> tuple[Header, bytes]:
    """The header, and the records up to the end of the last whole episode; none if there is no step among them."""
    damaged = PearlError(f"{path} is damaged; move it away to go on from the checkpoint without it")
    try:
        line, _, records = path.read_bytes().partition(b"\n")
        version = _Versioned.model_validate_json(line).format_version
        if version > FORMAT_VERSION:
            raise PearlError(f"{path} has format version {version}, newer than {FORMAT_VERSION}; upgrade pearl_ros")
        header = Header.model_validate_json(line)
    except ValidationError:
        raise damaged from None
    except OSError as error:
        raise PearlError(f"{path}: cannot read it: {error.strerror}") from None
    layout, whole, stepped = Layout(header), 0, False
    for offset in range(0, len(records), layout.size):
        if not layout.is_sound(records, offset):
            if any(records[offset + layout.size :]):  # a crash tears only the last record, or leaves zeros after it
                raise damaged
            break
        kind, flags = records[offset : offset + 2]
        stepped |= kind == STEP and not flags & INTERRUPTED
        if stepped and (kind == END or flags & (TERMINATED | TRUNCATED | INTERRUPTED)):
            whole = offset + layout.size
        elif stepped and kind == RESET:
            whole = offset
    return header, records[:whole]
