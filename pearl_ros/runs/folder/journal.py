"""What the environment has answered since the last checkpoint, kept on disk so that SIGKILL does not lose it.

An agent is a function of those answers. So the checkpoint's agent, given them again, becomes the one that was killed.

Resuming gives that agent the journal's whole episodes in place of the environment, and checks each seed and action
against the record. Nothing moves until that is done. A torn last record drops its episode, and a journal that is older
than the checkpoint is dropped whole.

PEARL's journal starts afresh at each checkpoint. CHiRP's starts with each task, whose checkpoint stays until the task
ends or is stopped. Within a task, `checkpoint_seconds` is the time between syncs of the journal.
"""

from __future__ import annotations

import logging
import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from io import FileIO
from pathlib import Path

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.signature import Signature
from pearl_ros.envs.adapter import Step
from pearl_ros.envs.recorder import PythonHandle, Recorder
from pearl_ros.errors import EpisodeInterrupted
from pearl_ros.files import replacing
from pearl_ros.runs.folder.journal_file import (
    END,
    INTERRUPTED,
    JUDGED,
    RESET,
    STEP,
    SUCCESS,
    TERMINATED,
    TRUNCATED,
    Header,
    Layout,
    Record,
    read_journal,
)

_log = logging.getLogger(__name__)


class Journal:
    """A handle that first answers from the file, and then from `handle`, whose answers it appends to the file.

    `writing` turns the disk's errors into the run's.
    """

    def __init__(
        self,
        path: Path,
        signature: Signature,
        steps: int,
        task: str,
        writing: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.handle: PythonHandle
        self._path, self._writing = path, writing
        self._counts = [len(label.parameters) for label in signature.labels]
        self._header = Header(
            steps=steps, task=task, n_parameters=signature.max_parameters, n_variables=len(signature.variables)
        )
        self._layout = Layout(self._header)
        self._file: FileIO | None = None
        self._failure: OSError | None = None
        self._live = False  # whether the episode in progress was begun in the real environment
        self._records, self._played = self._left_behind(), 0
        self._rewrite()

    @property
    def playing(self) -> bool:
        return self._played < len(self._records)

    def reset(self, seed: int) -> Floats:
        self._live = not self.playing
        if not self._live:
            return np.array(self._play(RESET, seed, ()).state)
        try:
            state = self.handle.reset(seed)
        except EpisodeInterrupted:
            self._append(Record(RESET, INTERRUPTED, seed, 0.0, (), ()))
            raise
        self._append(Record(RESET, 0, seed, 0.0, (), state.tolist()))
        return state

    def step(self, label: int, parameters: list[float]) -> Step:
        parameters = parameters[: self._counts[label]]
        if not self._live:
            _, flags, _, reward, _, state = self._play(STEP, label, parameters)
            success = bool(flags & SUCCESS) if flags & JUDGED else None
            return Step(np.array(state), reward, bool(flags & TERMINATED), bool(flags & TRUNCATED), success)
        try:
            step = self.handle.step(label, parameters)
        except EpisodeInterrupted:
            self._append(Record(STEP, INTERRUPTED, label, 0.0, parameters, ()))
            raise
        flags = TERMINATED * step.terminated | TRUNCATED * step.truncated
        if step.success is not None:
            flags |= JUDGED | SUCCESS * step.success
        self._append(Record(STEP, flags, label, step.reward, parameters, step.state.tolist()))
        return step

    def end_episode(self) -> None:
        """Mark the episode as whole, since an agent may leave one that the environment has not ended."""
        if self._live:
            self._append(Record(END, 0, 0, 0.0, (), ()))

    def sync(self) -> None:
        assert self._file is not None
        with self._writing():
            os.fsync(self._file.fileno())

    def restart(self, steps: int) -> None:
        """Begin afresh, now that a checkpoint of `steps` steps holds all that was here."""
        self._header = self._header.model_copy(update={"steps": steps})
        self._records, self._played = b"", 0
        self._rewrite()

    def remove(self) -> None:
        """Delete the file, after the last checkpoint."""
        if self.playing:
            self._keep_copy("training ended before all of it was played back")
        with self._writing():
            self._path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _left_behind(self) -> bytes:
        if not self._path.exists():
            return b""
        header, records = read_journal(self._path)
        if not records or header.steps < self._header.steps:  # the crash came just after a checkpoint
            return b""
        if header != self._header:
            self._keep_copy("it follows another checkpoint, or is of another task")
            return b""
        return records

    def _play(self, kind: int, number: int, parameters: Sequence[float]) -> Record:
        """The recorded answer to this very request. Without one the episode is over, for nothing real is in it."""
        layout = self._layout
        if self.playing:
            record = layout.unpack(self._records, self._played)
            if (record.kind, record.number, *record.parameters[: len(parameters)]) == (kind, number, *parameters):
                self._played += layout.size
                while self.playing and self._records[self._played] == END:
                    self._played += layout.size
                if record.flags & INTERRUPTED:
                    raise EpisodeInterrupted("as the journal has it")
                return record
            self._keep_copy(f"the agent acts otherwise at record {self._played // layout.size + 1:,}")
            self._records = self._records[: self._played]
            self._rewrite()
        self._append(Record(kind, INTERRUPTED, number, 0.0, parameters, ()))
        raise EpisodeInterrupted("the journal ends here")

    def _keep_copy(self, cause: str) -> None:
        copy = self._path.with_stem(f"{self._path.stem}-unplayed-{secrets.token_hex(4)}")
        with self._writing(), self._path.open("rb") as original, replacing(copy) as stream:
            shutil.copyfileobj(original, stream)
        _log.warning("%s was not learnt from in full: %s. It is kept as %s.", self._path, cause, copy.name)

    def _rewrite(self) -> None:
        self.close()
        with self._writing():
            with replacing(self._path) as stream:
                stream.writelines((self._header.line(), self._records))
            self._file = FileIO(self._path, "ab")

    def _append(self, record: Record) -> None:
        assert self._file is not None
        data = self._layout.pack(record)
        try:
            while data and self._failure is None:  # nothing may follow a torn record
                data = data[self._file.write(data) :]
        except OSError as error:
            self._failure = error
        if self._failure is not None:
            with self._writing():
                raise self._failure


class Journaled(Recorder):
    """An environment whose resets and steps go through a journal while it is `keeping` one."""

    _journal: Journal | None = None

    @contextmanager
    def keeping(self, journal: Journal) -> Iterator[Journal]:
        self._journal = journal
        try:
            yield journal
        finally:
            self._journal = None
            journal.close()

    def around(self, handle: PythonHandle) -> PythonHandle:
        if self._journal is None:
            return handle
        self._journal.handle = handle
        return self._journal
