"""The configuration inside a run folder, with copies of the files that it names, so that the folder stands alone."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

from pearl_ros.errors import PearlError
from pearl_ros.files import replacing
from pearl_ros.runs.config.schema import Config, map_leaves
from pearl_ros.runs.config.yaml_file import read_yaml, yaml_text

MAX_COPY_BYTES = 100_000_000  # a larger file, like a folder, is referred to where it is


def store_config(config: Config, path: Path) -> None:
    """Write `config` to `path`, and the files that it names under `files/` beside it."""

    def keep(value: Any) -> Any:
        if not _is_copied(value):
            return str(value) if isinstance(value, Path) else value
        copy = Path("files", _digest(value), value.name)
        for name in _with_companions(value):
            target = path.parent / copy.parent / name
            target.parent.mkdir(parents=True, exist_ok=True)
            with (value.parent / name).open("rb") as original, replacing(target) as stream:
                shutil.copyfileobj(original, stream)
        return copy.as_posix()

    data = {**dict(config), "env": {"id": config.env.id, **map_leaves(keep, config.env.keywords)}}
    if tasks := data.pop("stream"):
        data["stream"] = map_leaves(keep, dict(tasks))
    with replacing(path) as stream:
        stream.write(yaml_text(data).encode())


def differences(config: Config, other: Config) -> list[str]:
    """The keys that make two configurations different experiments. Files are compared by what they hold."""
    ours, theirs = _experiment(config), _experiment(other)
    return [key for key in ours | theirs if key not in ours or key not in theirs or ours[key] != theirs[key]]


def _experiment(config: Config) -> dict[str, Any]:
    keywords, stream = map_leaves(
        lambda value: _digest(value) if _is_copied(value) else value, [config.env.keywords, dict(config.stream or {})]
    )
    return {
        "env.id": config.env.id,
        **{f"env.{key}": value for key, value in keywords.items()},
        **{f"agent.{key}": value for key, value in config.agent.items()},
        **{f"stream.{key}": stream[key] for key in ("seed", "tasks") if stream},
        "seed": config.seed,
    }


def _is_copied(value: Any) -> bool:
    return isinstance(value, Path) and value.is_file() and value.stat().st_size <= MAX_COPY_BYTES


def _digest(file: Path) -> str:
    digest = hashlib.sha256()
    for name in _with_companions(file):
        digest.update((file.parent / name).read_bytes())
    return digest.hexdigest()[:12]


def _with_companions(file: Path) -> list[str]:
    """The file's name and, if it is a Nav2 map with its image beside or below it, the image's."""
    try:
        data = read_yaml(file) if file.suffix in (".yaml", ".yml") else None
    except PearlError:  # some other kind of YAML, for its environment to judge
        data = None
    image = Path(str(data.get("image"))) if isinstance(data, dict) else None
    if image and not image.is_absolute() and ".." not in image.parts and _is_copied(file.parent / image):
        return [file.name, str(image)]
    return [file.name]
