"""Users' names in generated code, where they must never become code themselves."""

import re
import unicodedata
from collections.abc import Iterable

_MAX_LENGTH = 48


class Identifiers:
    """Hands out ASCII identifiers that resemble names, each once, and none of those that are `reserved`."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.taken = set(reserved)

    def new(self, name: str, kind: str) -> str:
        """`red_x` for `red.x`. `kind` leads one that begins with no letter, or as BehaviorTree.CPP's bools do."""
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = re.sub(r"[^A-Za-z0-9_]+", "_", plain)[:_MAX_LENGTH].strip("_")
        stem = identifier = stem if re.match("(?!true|false)[A-Za-z]", stem) else f"{kind}_{stem}".rstrip("_")
        number = 1
        while identifier in self.taken:
            number += 1
            identifier = f"{stem}_{number}"
        self.taken.add(identifier)
        return identifier


def one_line(text: str) -> str:
    """With nothing that could end a comment, or that XML forbids."""
    return "".join(character if character.isprintable() else " " for character in text)
