"""The configuration inside a run folder, with copies of the files that it names, so that the folder stands alone."""

import atexit
import os
import re
import shutil
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pearl_ros.files import replacing
from pearl_ros.runs.config.schema import Config, looks_like_path, map_leaves
from pearl_ros.runs.config.yaml_file import yaml_text
from pearl_ros.runs.folder.bundle import FILES, Bundle, copy_if_it_belongs, same_input
from pearl_ros.runs.folder.file_use import FileUse, unwatched

Outputs = dict[str, Literal["file", "folder"]]  # what the environment writes, by absolute path

_OUTPUT_WORDS = {"log", "logs", "logfile", "logdir", "out", "outfile", "outdir", "output", "outputs", "trace", "video"}


class StoredConfig:
    """Writes `config` to `path`, and its inputs under `files/` beside it.

    A path is an output if the environment is seen to write it. Where that cannot be seen, as when the environment is
    in another process, it is one if its name says so or it grows during the run.
    """

    def __init__(self, config: Config, path: Path, outputs: Outputs | None = None) -> None:
        self.use = FileUse()
        self.outputs: Outputs = {}
        self._config, self._path, self._known_outputs = config, Path(os.path.abspath(path)), outputs or {}
        self._copies: dict[str, Path | None] = {}
        self._copied: dict[str, tuple[int, int]] = {}  # each file's size and checksum at the time
        self._digests: Counter[str] = Counter()
        self._text = ""
        self._in_use: set[str] = set()  # the originals that an environment has been given

    @property
    def may_have_outputs(self) -> bool:
        paths: list[bool] = []
        map_keywords(self._config, lambda _, value: paths.append(looks_like_path(value)))
        return any(paths) and not self._config.env.is_shipped

    def write(self) -> None:
        """Call it again as the run goes, to act on what has turned out to be an output."""
        with unwatched():
            self.outputs = dict(self._known_outputs)
            config = map_keywords(self._config, self._stored)
            for file in self._copied:
                if file in self.use.written or (file not in self.use.read and self._has_grown(file)):
                    self.outputs[file] = "file"
            data = {**dict(config), "env": {"id": config.env.id, **config.env.keywords}}
            if shown := data.pop("demonstrations"):
                data["demonstrations"] = [self._stored("demonstrations", path) for path in shown]
            if stream := data.pop("stream"):
                data["stream"] = dict(stream)
            if (text := yaml_text(data)) != self._text:
                with replacing(self._path) as file_stream:
                    file_stream.write(text.encode())
                self._text = text
                self._remove_unused_copies()

    def input_for(self, value: Any) -> Any:
        """What an environment is to be given for `value`, so that no edit of an original reaches a run in progress.

        A user's environment keeps an original for as long as it is unchanged, to show what it reads and writes there.
        """
        if not isinstance(value, Path):
            return value
        self.write()
        path = os.path.abspath(value)
        is_output = path in self.outputs and (path in self._in_use or path in self._known_outputs)
        if is_output or (copy := self._copies.get(path)) is None:
            return value
        with unwatched():
            if not self._config.env.is_shipped and same_input(value, copy, self._outputs_in_use()) is value:
                self._in_use.add(path)
                return value
            for original, _ in bundle.members.values() if (bundle := Bundle.of(value)) else ():
                self._copied.pop(os.path.abspath(original), None)  # the user made it grow, and not the environment
        return copy

    def _outputs_in_use(self) -> set[str]:
        return self.outputs.keys() & (self.use.written | self._in_use | self._known_outputs.keys())

    def _stored(self, keyword: str, value: Any) -> Any:
        if not looks_like_path(value):
            return value
        path = os.path.abspath(value)
        if Path(path).is_relative_to(self._path.parent / FILES):
            return Path(path).relative_to(self._path.parent).as_posix()
        is_named_so = isinstance(value, Path) and not self._config.env.is_shipped and _names_output(keyword, path)
        if path in self.use.written or path in self._known_outputs or (is_named_so and path not in self.use.read):
            self.outputs[path] = self.outputs.get(path) or ("folder" if os.path.isdir(path) else "file")
            if path not in self.use.read or not self._copies.get(path):
                return path
        if not isinstance(value, Path):
            return value
        if path not in self._copies:
            self._copies[path] = self._copy(value)
        if (copy := self._copies[path]) is None:
            return str(value)
        self._copy_neighbours(Path(path), copy)
        return copy.relative_to(self._path.parent).as_posix()

    def _copy(self, value: Path) -> Path | None:
        if self._path.is_relative_to(os.path.abspath(value)) or (bundle := Bundle.of(value)) is None:
            return None
        for original, content in bundle.members.values():
            self._copied[os.path.abspath(original)] = len(content), zlib.crc32(content)
        digest = bundle.digest
        self._digests[digest] += 1  # equal files may turn out to have different neighbours
        name = digest if self._digests[digest] == 1 else f"{digest}-{self._digests[digest]}"
        return bundle.write(self._path.parent / FILES / name)

    def _copy_neighbours(self, original: Path, copy: Path) -> None:
        """What the environment has read beside a file, since it may have found that by the file's path.

        In the project's own folder it reads unrelated things too, so there the name must begin like the file's.
        """
        source = self._config.env.source
        is_shared = original.parent in (Path.cwd(), source and Path(os.path.abspath(source)).parent)
        for file in map(Path, self.use.read - self.use.written - self._copied.keys()):
            is_related = file.parent == original.parent and (not is_shared or file.name.startswith(original.stem))
            if is_related and file.suffix != ".py" and not copy.with_name(file.name).exists():
                copy_if_it_belongs(file, original, copy.with_name(file.name))

    def _has_grown(self, file: str) -> bool:
        size, checksum = self._copied[file]
        if self._config.env.is_shipped or not os.path.isfile(file) or os.path.getsize(file) <= size:
            return False
        with open(file, "rb") as stream:
            return zlib.crc32(stream.read(size)) == checksum

    def _remove_unused_copies(self) -> None:
        for original, copy in list(self._copies.items()):
            folder = Path(*copy.relative_to(self._path.parent).parts[:2]) if copy else None
            if folder and f"{folder.as_posix()}/" not in self._text:
                shutil.rmtree(self._path.parent / folder, ignore_errors=True)
                del self._copies[original]


def store_config(config: Config, path: Path) -> None:
    StoredConfig(config, path).write()


def with_scratch_outputs(config: Config, outputs: Outputs) -> Config:
    """For evaluating a run, which must neither overwrite what its training wrote nor need those folders."""

    def redirect(_: str, value: Any) -> Any:
        if not looks_like_path(value) or str(value) not in outputs:
            return value
        scratch = Path(tempfile.mkdtemp(prefix="pearl-"))
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        return scratch if outputs[str(value)] == "folder" else scratch / Path(value).name

    return map_keywords(config, redirect)


def map_keywords(config: Config, change: Callable[[str, Any], Any]) -> Config:
    """A copy with `change(keyword, value)` for each plain value in the keywords of the environment and its tasks."""

    def changed(keywords: dict[str, Any]) -> dict[str, Any]:
        return {key: map_leaves(partial(change, key), value) for key, value in keywords.items()}

    stream = config.stream and config.stream.model_copy(update={"tasks": list(map(changed, config.stream.tasks))})
    return config.model_copy(update={"env": config.env.with_keywords(changed(config.env.keywords)), "stream": stream})


def _names_output(keyword: str, path: str) -> bool:
    return path.endswith(".log") or bool(_OUTPUT_WORDS & set(re.split(r"[\W_]", keyword.lower())))
