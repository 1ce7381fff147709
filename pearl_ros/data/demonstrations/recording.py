"""What `pearl record` writes: a file of JSON lines for each episode. docs/formats.md has the format."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.signature import Signature
from pearl_ros.data.demonstrations.log import Demonstration, at, finite, within_ranges
from pearl_ros.envs.adapter import Step
from pearl_ros.errors import PearlError, did_you_mean, explain

FORMAT_VERSION = 1
SUFFIX = ".jsonl"

Line = TypeVar("Line", bound=BaseModel)


class _Start(BaseModel):
    format_version: Literal[1]
    observation: dict[str, float]


class _Step(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: str
    parameters: dict[str, float] = {}
    observation: dict[str, float]
    reward: float
    terminated: bool = False
    success: bool | None = None


class Recording:
    """Adds episodes to `folder`, beside any that are there. A step is on the disk before `add` returns."""

    def __init__(self, folder: Path, signature: Signature) -> None:
        self.folder, self._signature = folder, signature
        self.files: list[Path] = []
        self._last: Demonstration | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True)
            is_foreign = not episode_files(folder) and any(not path.name.startswith(".") for path in folder.iterdir())
        except OSError as error:
            raise PearlError(f"{folder}: cannot record there: {error.strerror}") from None
        if is_foreign or not os.access(folder, os.W_OK):
            raise PearlError(f"{folder} holds other things, or is read-only; choose a new folder for the recording")
        with at(f"cannot add to {folder}, which was recorded with another configuration"):
            for path in episode_files(folder)[:1]:
                read_episode(path, signature)

    def add(self, demonstration: Demonstration) -> None:
        """Write its last step. Any other than the one that was given last gets a new file."""
        label, values, step = demonstration.steps[-1]
        declared = self._signature.labels[label]
        line = _Step(
            action=declared.name,
            parameters={parameter.name: value for parameter, value in zip(declared.parameters, values, strict=True)},
            observation=self._by_name(step.state),
            reward=step.reward,
            terminated=step.terminated,
            success=step.success,
        )
        lines: list[BaseModel] = [line]
        try:
            if demonstration is not self._last:
                self.files.append(self._new_file())
                lines.insert(0, _Start(format_version=1, observation=self._by_name(demonstration.start)))
                self._last = demonstration
            with open(self.files[-1], "a", encoding="utf-8") as stream:
                stream.write("".join(f"{line.model_dump_json()}\n" for line in lines))
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            raise PearlError(f"{self.folder}: cannot write: {error.strerror}. The steps so far are kept") from None

    def _by_name(self, state: Floats) -> dict[str, float]:
        return dict(zip(self._signature.names, state.tolist(), strict=True))

    def _new_file(self) -> Path:
        numbers = count(len(episode_files(self.folder)) + 1)
        while True:
            path = self.folder / f"episode-{next(numbers):03}{SUFFIX}"
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue
            return path


def episode_files(path: Path) -> list[Path]:
    """Those of a recording's folder, or the one that `path` is."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in files if file.suffix == SUFFIX and not file.name.startswith(".")]


def read_episode(path: Path, signature: Signature) -> Demonstration:
    """Variables, actions and parameters go by name, so their order may have changed."""
    demonstration, labels = Demonstration(np.zeros(0), []), {label.name: label for label in signature.labels}
    for index, (number, content) in enumerate(_lines(path)):
        with at(f"{path}, step {max(index - 1, 0)} (line {number})"):
            if index == 0:
                if isinstance(content, dict) and content.get("format_version", 1) != FORMAT_VERSION:
                    raise PearlError(f"its format version is not {FORMAT_VERSION}; upgrade pearl_ros.")
                demonstration = Demonstration(_state(_read(_Start, content).observation, signature), [])
                continue
            line = _read(_Step, content)
            if demonstration.steps and demonstration.steps[-1][2].terminated:
                raise PearlError("the episode has ended before it. Give each episode a file.")
            if (label := labels.get(line.action)) is None:
                raise PearlError(f"there is no action '{line.action}'. {did_you_mean(line.action, labels)}")
            values = within_ranges(label, _in_order(line.parameters, [each.name for each in label.parameters]))
            outcome = finite("the reward", line.reward), line.terminated, False, line.success
            step = Step(_state(line.observation, signature), *outcome)
            demonstration.steps.append((signature.labels.index(label), values, step))
    return demonstration


def _lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Each line's number and content. A last line that a power cut has torn is left out."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise PearlError(f"{path}: cannot read it: {getattr(error, 'strerror', 'it is not UTF-8 text')}.") from None
    for number, text in enumerate(lines, start=1):
        try:
            content = json.loads(text) if text.strip() else None
        except ValueError:
            if number < len(lines):
                raise PearlError(f"{path}: line {number} is not JSON.") from None
            return
        if text.strip():
            yield number, content


def _read(model: type[Line], content: Any) -> Line:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise PearlError(explain(error, model)) from None


def _state(observation: dict[str, float], signature: Signature) -> Floats:
    return np.array(_in_order(observation, signature.names))


def _in_order(values: dict[str, float], names: Sequence[str]) -> list[float]:
    """What the agent has no use for is left out."""
    if missing := [name for name in names if name not in values]:
        raise PearlError(f"it lacks {', '.join(missing[:5])}; it has {', '.join(values) or 'nothing'}.")
    return [finite(name, values[name]) for name in names]
