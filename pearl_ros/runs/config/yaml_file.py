"""Reading a YAML file, and checking it against a model."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pearl_ros.errors import PearlError, explain
from pearl_sim.core.yaml_text import parse_yaml, yaml_text

__all__ = ["as_model", "read_yaml", "yaml_text"]

MAX_BYTES = 250_000

Model = TypeVar("Model", bound=BaseModel)


def as_model(model: type[Model], data: Any, place: str | Path, example: str) -> Model:
    """Check what was read at `place`. `example` shows what the least of it looks like."""
    if not isinstance(data, dict):
        raise PearlError(f"{place}: expected lines of 'key: value', at least '{example}'")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise PearlError(f"{place}: {explain(error, model)}") from None


def read_yaml(path: Path) -> Any:
    """The plain data in a file; PearlError names the file and the line of a mistake."""
    try:
        if not path.is_file():
            raise PearlError(f"{path}: there is no such file; check the path")
        if path.stat().st_size > MAX_BYTES:
            raise PearlError(f"{path}: the file is over the limit of {MAX_BYTES:,} bytes; check the path")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PearlError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise PearlError(f"{path}: cannot read it: {error.strerror}") from None
    try:
        return parse_yaml(text, path)
    except ValueError as error:
        raise PearlError(str(error)) from None
