"""Mistakes that a user can mend, and their wording."""

from __future__ import annotations

import difflib
import typing
from collections.abc import Iterable, Iterator
from typing import Any

if typing.TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError


class PearlError(ValueError):
    """Raised for a wrong setting, file or environment. The message gives the cause and how to fix it."""


class EpisodeInterrupted(Exception):
    """Raised by an environment that has lost its episode, as when a simulator restarts or a robot is stopped.

    The agent does not learn from that step, and starts a new episode. After 100 interrupted episodes in a row, training
    ends with the cause.
    """


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the closest of `choices`, or else lists them."""
    known = sorted(choices)
    closest = difflib.get_close_matches(str(word), known, n=1)
    return f"Did you mean '{closest[0]}'?" if closest else f"Choose from: {', '.join(known)}."


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    """The first thing wrong with an input to `model`, in one line that names the key."""
    problem = error.errors()[0]
    location = problem["loc"]
    key = ".".join(str(part) for part in location)
    if problem["type"] == "extra_forbidden":
        for part in location[:-1]:
            if part in model.model_fields:
                model = next(_models(model.model_fields[str(part)].annotation), model)
        return f"unknown key '{key}'. {did_you_mean(location[-1], model.model_fields)}"
    if problem["type"] == "missing":
        return f"'{key}' is missing."
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] != "value_error":
        message = f"{message[0].lower()}{message[1:]}, not {repr(problem['input'])[:60]}."
    return f"{key}: {message}" if key else message


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if hasattr(annotation, "model_fields"):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models(argument)
