"""A skill call as a person types it: `pick 0.5 0.1`, `pick(red.x, red.y + 0.01)` or `pick red`."""

import re
from collections.abc import Sequence
from itertools import takewhile

from pearl_ros.abstraction.expressions import parse
from pearl_ros.abstraction.signature import Signature
from pearl_ros.errors import PearlError, did_you_mean

RESET, NEXT, STATE, QUIT = WORDS = "reset", "next", "state", "quit"


def read_call(line: str, signature: Signature, state: Sequence[float]) -> tuple[int, list[float]]:
    """Its label and parameters. A thing's name stands for those of its variables that are named as the parameters."""
    skills = [label.name for label in signature.labels]
    name = max((each for each in skills if re.match(rf"{re.escape(each)}(?!\w)", line)), key=len, default=None)
    if name is None:
        word = re.split(r"[\s(]", line)[0]
        raise PearlError(f"there is no skill '{word}'. {did_you_mean(word, [*skills, *WORDS])}")
    label, rest = signature.labels[skills.index(name)], line.removeprefix(name).strip()
    in_brackets = rest.startswith("(") and rest.endswith(")")
    if not in_brackets and re.search(r"\d,\d", rest):
        raise PearlError(f"a comma between digits may be a decimal point; type {name}(1.5, 2) or {name} 1.5 2")
    words = re.split(r",(?![^(]*\))", rest[1:-1]) if in_brackets else rest.replace(",", " ").split()
    texts: list[str] = []
    for word in filter(None, map(str.strip, words)):
        parts = [f"{word}.{parameter.name}" for parameter in label.parameters[len(texts) :]]
        texts += list(takewhile(signature.names.__contains__, parts)) or [word]
    if len(texts) != len(label.parameters):
        raise PearlError(f"{name} takes {len(label.parameters)} values, as in {label}")
    values = [float(parse(text, signature.names)(state)) for text in texts]
    for parameter, value in zip(label.parameters, values, strict=True):
        if not parameter.low <= value <= parameter.high or (parameter.integer and value % 1):
            raise PearlError(f"{name} takes {parameter}, not {value:g}")
    return skills.index(name), values
