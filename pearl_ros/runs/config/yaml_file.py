"""YAML as people write it: `1e-3` is a number, `010` is ten, and a key given twice is a mistake."""

import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from pearl_ros.errors import PearlError, explain

MAX_BYTES = 250_000
MAX_VALUES = 100_000

REAL = re.compile(r"[-+]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)\Z")
WHOLE = re.compile(r"[-+]?[0-9][0-9_]*\Z")

Model = TypeVar("Model", bound=BaseModel)

_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    def construct_whole(self, node: yaml.ScalarNode) -> int:
        return int(node.value.replace("_", "")) if WHOLE.match(node.value) else self.construct_yaml_int(node)


class _Dumper(yaml.SafeDumper):
    """Quotes any text that `_Loader` would take for a number."""


_Loader.add_constructor(_TAG + "int", _Loader.construct_whole)
_Loader.add_constructor(_TAG + "timestamp", lambda _, node: node.value)
for _dialect in (_Loader, _Dumper):
    _dialect.add_implicit_resolver(_TAG + "float", REAL, list("-+.0123456789"))
    _dialect.add_implicit_resolver(_TAG + "int", WHOLE, list("-+0123456789"))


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
        # YAML refuses a tab at the end of a line, where nobody can see it.
        loader = _Loader(re.sub(r"(?m)(?<![ \t])[ \t]+$", "", text))
        root = loader.get_single_node()
        if root is None:
            return None
        _check(path, root)
        return loader.construct_document(root)
    except PearlError:
        raise
    except yaml.MarkedYAMLError as error:
        raise PearlError(_syntax_error(path, text, error)) from None
    except RecursionError:
        raise PearlError(f"{path}: values are nested too deeply; check the brackets") from None
    except (yaml.YAMLError, ValueError, KeyError) as error:
        raise PearlError(f"{path}: this is not valid YAML: {str(error).splitlines()[0]}") from None


def yaml_text(data: Any) -> str:
    """Text that `read_yaml` reads back as the same data."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def _syntax_error(path: Path, text: str, error: yaml.MarkedYAMLError) -> str:
    for number, line in enumerate(text.split("\n"), start=1):
        if "\N{NO-BREAK SPACE}" in line.partition("#")[0]:
            return f"{path}, line {number}: this has a no-break space, as pasted text may; type a plain space"
    place = f"{path}, line {error.problem_mark.line + 1}" if error.problem_mark else str(path)
    if "'\\t'" in str(error.problem):
        return f"{place}: YAML allows no tab here; use spaces"
    context = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    return f"{place}: {error.problem}{context}; check the indentation, colons and brackets"


def _check(path: Path, root: yaml.Node) -> None:
    """Refuse repeated keys, and aliases that expand without end."""
    waiting, count = [root], 0
    while waiting:
        node = waiting.pop()
        children = []
        if isinstance(node, yaml.SequenceNode):
            children = node.value
        elif isinstance(node, yaml.MappingNode):
            _check_keys(path, [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)])
            children = [child for pair in node.value for child in pair]
        waiting += children
        count += len(children)
        if count > MAX_VALUES:
            raise PearlError(f"{path}: it holds more than {MAX_VALUES:,} values; check its aliases")


def _check_keys(path: Path, keys: list[yaml.ScalarNode]) -> None:
    lines: dict[str, int] = {}
    for key in keys:
        line = key.start_mark.line + 1
        if key.value in lines:
            raise PearlError(
                f"{path}, line {line}: {key.value!r} is already given on line {lines[key.value]}; keep one"
            )
        lines[key.value] = line
