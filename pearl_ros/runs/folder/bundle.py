"""A file or folder that a configuration names, with every file that it refers to in turn.

A run folder copies:

- a file or folder that a keyword names, and a Nav2 map's image wherever it is;
- a file whose relative path stands in a copied text file, such as an include or a mesh, and so on from there;
- in an XML or OBJ model, files at absolute paths too, which the copy makes relative;
- a file that the environment reads beside a copied one. Beside the configuration or in the working directory, its name
  must begin like the copied file's.

It does not copy:

- anything that comes to over 100 MB or 5,000 files, a device, or a folder that holds the run;
- a hidden file, a `.log`, or a file that only its owner may read, if it is only mentioned in another;
- a file at an absolute path in any other format, since a relative path may not work there;
- the module that registers the environment, or an output.

An output is a path that the environment is seen to write. What a simulator node or a compiled library writes cannot be
seen. There, a file is an output if it grows during the run, if it ends in `.log`, or if its keyword has a word such as
`log`, `out`, `output`, `trace` or `video`.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pearl_ros.files import replacing
from pearl_sim.core.yaml_text import parse_yaml, yaml_text

FILES = "files"  # the folder of a run that has the copies
MAX_BYTES, MAX_FILES = 100_000_000, 5_000  # what is larger is referred to where it is

_MAX_SEARCHED_BYTES, _MAX_MAP_BYTES, _MAX_MENTIONS = 5_000_000, 20_000, 20_000
_DEVICE_FOLDERS = ("/dev/", "/proc/", "/sys/")
# Formats whose readers look for a relative path beside the file, so that an absolute one may be made relative.
_MODELS = (".xml", ".mjcf", ".urdf", ".xacro", ".sdf", ".world", ".dae", ".obj", ".mtl")
# A path may have spaces in quotes, between tags, or as the rest of a line.
_MENTIONS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r'"([^"\n]*)"',
        r"'([^'\n]*)'",
        r">([^<>\n]*)<",
        r"^[ \t]*[^\s:=]+[ \t:=]+(.*)",
        r"""([^\s,;:=<>()[\]{}"']+)""",
    )
]
_FILE_NAME = re.compile(r"[^\0]{1,500}\.[A-Za-z]\w{0,9}")
_FOLDER_ATTRIBUTE = re.compile(r"""dir\s*=\s*["']([^"'\n]+)["']""")  # as MuJoCo's meshdir


class Member(NamedTuple):
    original: Path
    content: bytes


class Bundle(NamedTuple):
    """`members` are by their place relative to the folder that holds `name`, which may lead above it."""

    name: str
    members: dict[str, Member]

    @classmethod
    def of(cls, path: Path) -> Bundle | None:
        """None for what cannot or should not be copied."""
        if str(path.resolve()).startswith(_DEVICE_FOLDERS):
            return None
        place = Path(os.path.abspath(path))
        members: dict[str, Member] = {}
        try:
            waiting = list(islice(_files_in(path), MAX_FILES + 1)) if path.is_dir() else [path] * path.is_file()
            if len(waiting) > MAX_FILES or sum(file.stat().st_size for file in waiting) > MAX_BYTES:
                return None
            room = MAX_BYTES
            for file in waiting:
                if (name := os.path.relpath(file, place.parent)) not in members:
                    room -= file.stat().st_size
                    if room < 0 or len(members) == MAX_FILES:
                        return None
                    content, referred = _with_references(file, path.parent)
                    members[name] = Member(file, content)
                    waiting += referred
        except OSError:
            return None
        return cls(place.name, members) if members else None

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(member.content for member in self.members.values())).hexdigest()[:12]

    def write(self, folder: Path) -> Path:
        """Copy it into `folder`, with as many levels above `name` as its members need. Returns the copy of `name`."""
        height = max(Path(name).parts.count("..") for name in self.members)
        first, (original, _) = next(iter(self.members.items()))
        above = Path(os.path.abspath(original)).parents[len(Path(first).parts) - 1].parts
        home = folder.joinpath(*above[len(above) - height :])
        for name, member in self.members.items():
            copy = Path(os.path.normpath(home / name))
            copy.parent.mkdir(parents=True, exist_ok=True)
            with replacing(copy, _mode_of_copy(member.original, folder)) as stream:
                stream.write(member.content)
        return home / self.name


def same_input(given: str | Path, stored: Path, outputs: Collection[str]) -> str | Path | None:
    """The original if it is as it was, the run's copy if some of it has gone, and None if it has changed."""
    ours, theirs = Bundle.of(given) if isinstance(given, Path) else None, Bundle.of(stored)
    if ours is None or theirs is None:
        is_gone = not isinstance(given, Path) or not any(path.is_file() for path in (given, *given.rglob("*")))
        return stored if is_gone and Path(given).name == stored.name else None
    originals, copies = _by_place(ours), _by_place(theirs)
    for neighbour in stored.parent.iterdir() if FILES in stored.parts and stored.is_file() else ():
        if neighbour.is_file() and neighbour.name not in theirs.members:  # the environment read it unannounced
            copies[neighbour.name,] = Member(neighbour, neighbour.read_bytes())
            if (original := Path(given).with_name(neighbour.name)).is_file():
                originals[neighbour.name,] = Member(original, original.read_bytes())
    for place in originals.keys() & copies.keys():
        original, content = originals[place]
        if content != copies[place].content and os.path.abspath(original) not in outputs:
            return None
    return given if originals.keys() >= copies.keys() else stored


def _by_place(bundle: Bundle) -> dict[tuple[str, ...], Member]:
    """The members by where they are, whatever the file or folder that was named is now called."""
    paths = {Path(name).parts: member for name, member in bundle.members.items()}
    return {("" if parts[0] == bundle.name else parts[0], *parts[1:]): member for parts, member in paths.items()}


def copy_if_it_belongs(file: Path, referrer: Path, copy: Path) -> None:
    if referrer.is_file() and _belongs(file, referrer) and file.stat().st_size <= MAX_BYTES:
        with replacing(copy, _mode_of_copy(file, copy.parent)) as stream:
            stream.write(file.read_bytes())


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__pycache__")
        files = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (file for file in files if file.is_file())


def _with_references(file: Path, first_folder: Path) -> tuple[bytes, list[Path]]:
    """The content for the file's copy, and the files that it refers to."""
    content = file.read_bytes()
    if len(content) > _MAX_SEARCHED_BYTES or b"\0" in content or not re.search(rb"\.[A-Za-z]|image", content):
        return content, []
    text = content.decode(errors="surrogateescape")
    if file.suffix.lower() in (".yaml", ".yml") and len(content) <= _MAX_MAP_BYTES:
        with suppress(ValueError):  # some other kind of YAML, for its environment to judge
            if isinstance(keys := parse_yaml(text, file), dict) and isinstance(image := keys.get("image"), str):
                found = file.parent / os.path.expanduser(image)
                if os.path.isfile(found):
                    if image.startswith(("/", "~")):
                        content = yaml_text(keys | {"image": os.path.relpath(found, file.parent)}).encode()
                    return content, [found]

    mentions = dict.fromkeys(mention.strip() for pattern in _MENTIONS for mention in pattern.findall(text))
    folders = [file.parent, first_folder]
    folders += [base / name for base in folders for name in _FOLDER_ATTRIBUTE.findall(text)[:8]]
    referred = []
    for mention in islice(filter(_FILE_NAME.fullmatch, mentions), _MAX_MENTIONS):
        scheme, _, name = mention.rpartition("://")
        if os.path.isabs(name) and file.suffix.lower() not in _MODELS:
            continue
        # A ROS package's or a Gazebo model's name is that of a folder above.
        bases = [*folders, *islice(file.parents, 1, 5)] if scheme in ("package", "model") else folders
        found_file = next((base / name for base in bases if _belongs(base / name, file)), None)
        if found_file is not None:
            referred.append(found_file)
            if os.path.isabs(name):
                whole = rf"(?<![\w./-]){re.escape(mention)}(?![\w./-])"
                text = os.path.relpath(name, file.parent).join(re.split(whole, text))
    return text.encode(errors="surrogateescape"), referred


def _belongs(file: Path, referrer: Path) -> bool:
    """No log, hidden file, or file that fewer may read, such as a key, is taken along for being mentioned."""
    if not os.path.isfile(file) or file.suffix == ".log" or file.name.startswith("."):
        return False
    is_private = not file.stat().st_mode & 0o044 and referrer.stat().st_mode & 0o044
    return not is_private and os.access(file, os.R_OK)


def _mode_of_copy(original: Path, destination: Path) -> int:
    """Nobody may read a copy who could not read the original, be that for its group or a folder above it."""
    status = original.stat()
    mode = status.st_mode & (0o777 if status.st_gid == os.getegid() or status.st_mode & 0o004 else 0o707)
    for folder in set(original.resolve().parents) - set(destination.resolve().parents):
        entry = folder.stat().st_mode
        mode &= 0o700 | (0o070 if entry & 0o010 else 0) | (0o007 if entry & 0o001 else 0)
    return mode
