"""YAML 1.2, as configurations and Nav2's maps are read and written."""

import io
import re
import warnings
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, ReusedAnchorWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

MAX_VALUES = 100_000

# A tab, or what may keep its tabs: quoted text, and the indentation of a line that holds more than a comment.
_TAB_OR_KEPT = re.compile(r""" "[^"\n]*" | '[^'\n]*' | ^[ \t]+(?=[^\s#]) | (\t) """, re.MULTILINE | re.VERBOSE)


class _Constructor(SafeConstructor):
    """Dates stay text, as in YAML 1.2's core schema."""


for _kind in ("timestamp", "value"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_kind}", SafeConstructor.construct_yaml_str)


class _Refused(ValueError):
    pass


def parse_yaml(text: str, source: object) -> Any:
    """The plain data in `text`. ValueError names `source` and the line of a mistake."""
    try:
        return _load(text, source)
    except _Refused as error:
        raise ValueError(str(error)) from None
    except MarkedYAMLError as error:
        # YAML allows a tab wherever a space separates, but the library does not.
        spaced = _TAB_OR_KEPT.sub(lambda match: " " if match[1] else match[0], text)
        if spaced != text:
            return parse_yaml(spaced, source)
        raise ValueError(_syntax_error(source, text, error)) from None
    except RecursionError:
        raise ValueError(f"{source}: values are nested too deeply; check the brackets") from None
    except (YAMLError, ValueError, KeyError, TypeError, IndexError, AssertionError) as error:
        raise ValueError(f"{source}: this is not valid YAML: {str(error).partition(chr(10))[0]}") from None


def yaml_text(data: Any) -> str:
    """Text that `parse_yaml` reads back as the same data."""
    writer = YAML(typ="safe", pure=True)
    writer.default_flow_style = writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.dump(data, stream := io.StringIO())
    return stream.getvalue()


def _load(text: str, source: object) -> Any:
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _Constructor
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ReusedAnchorWarning)
        root = reader.compose(text)
    if root is None:
        return None
    mappings = [node for node in _expanded(root, source) if isinstance(node, MappingNode)]
    for mapping in reversed(mappings):
        _merge_repeated_keys(mapping, reader.constructor, source)
    return reader.constructor.construct_document(root)


def _expanded(root: Node, source: object) -> list[Node]:
    """Every node, as often as aliases repeat it."""
    nodes = [root]
    for node in nodes:
        if isinstance(node, MappingNode):
            nodes += [child for pair in node.value for child in pair]
        elif isinstance(node, SequenceNode):
            nodes += node.value
        if len(nodes) > MAX_VALUES:
            raise _Refused(f"{source}: it holds more than {MAX_VALUES:,} values; check its aliases")
    return nodes


def _merge_repeated_keys(mapping: MappingNode, constructor: SafeConstructor, source: object) -> None:
    """A key may be given again, as Nav2 allows, but only with the same value."""
    pairs: dict[object, tuple[Node, Node]] = {}
    for key, value in mapping.value:
        first, kept = pairs.setdefault(key.value if isinstance(key, ScalarNode) else id(key), (key, value))
        if first is not key and constructor.construct_document(kept) != constructor.construct_document(value):
            raise _Refused(
                f"{source}, line {key.start_mark.line + 1}: {key.value!r} is already given on line "
                f"{first.start_mark.line + 1}, with another value; keep one"
            )
    mapping.value = list(pairs.values())


def _syntax_error(source: object, text: str, error: MarkedYAMLError) -> str:
    for number, line in enumerate(text.split("\n"), start=1):
        if "\N{NO-BREAK SPACE}" in line.partition("#")[0]:
            return f"{source}, line {number}: this has a no-break space, as pasted text may; type a plain space"
    place = f"{source}, line {error.problem_mark.line + 1}" if error.problem_mark else str(source)
    if "'\\t'" in str(error.problem):
        return f"{place}: YAML allows no tab here; use spaces"
    if re.search(r"expected ',' or '[]}]', but got '\['", str(error.problem)):
        return f'{place}: between {{ and }}, put a value that has brackets in quotes, as in "position[2]"'
    context = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    return f"{place}: this is not valid YAML: {error.problem}{context}; check the indentation, colons and brackets"
