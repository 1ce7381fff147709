"""Whether a configuration is of the experiment that a run began, and what the run goes on with."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pearl_ros.runs.config.schema import TRUTHS, Config
from pearl_ros.runs.folder.bundle import Bundle, same_input
from pearl_ros.runs.folder.stored_config import Outputs

_ABSENT = object()


class Resumption:
    """`config` is `given`, with the run's own settings, and the run's copies in place of files that have gone.

    `differences` are the keys that make `given` another experiment than `stored`. Of the agent's settings only
    those that are `named` count, so that a default may change between versions.
    """

    def __init__(self, given: Config, stored: Config, named: Collection[str], outputs: Outputs) -> None:
        self._outputs = outputs
        ours, theirs = _experiment(given, named), _experiment(stored, named)
        self.differences = [key for key in ours | theirs if ours.get(key, _ABSENT) != theirs.get(key, _ABSENT)]
        env = given.env.with_keywords(self._merged("env", given.env.keywords, stored.env.keywords))
        stream = given.stream
        if stream and stored.stream:
            stream = stream.model_copy(
                update={"tasks": self._merged("stream.tasks", stream.tasks, stored.stream.tasks)}
            )
        self._merged("demonstrations", given.demonstrations or stored.demonstrations, stored.demonstrations)
        if _count_files(given.demonstrations) > _count_files(stored.demonstrations) > 0:
            self.differences = list(dict.fromkeys([*self.differences, "demonstrations"]))
        kept = {"agent": stored.agent, "demonstrations": stored.demonstrations}
        self.config = given.model_copy(update={"env": env, "stream": stream, **kept})

    def _merged(self, key: str, given: Any, stored: Any) -> Any:
        if isinstance(given, dict) and isinstance(stored, dict):
            return {
                name: self._merged(f"{key}.{name}", given.get(name, _ABSENT), stored.get(name, _ABSENT))
                for name in given | stored
            }
        if isinstance(given, list) and isinstance(stored, list) and len(given) == len(stored):
            return [self._merged(key, *pair) for pair in zip(given, stored, strict=True)]
        if given == stored:
            return given
        if isinstance(given, str | Path) and (value := self._same_thing(given, stored)) is not None:
            return value
        if key not in self.differences:
            self.differences.append(key)
        return given

    def _same_thing(self, given: str | Path, stored: Any) -> Any:
        """What to go on with, if the two are different ways to say one thing."""
        if isinstance(stored, bool):
            return stored if TRUTHS.get(str(given).lower()) is stored else None
        if not isinstance(stored, str | Path):
            return None
        if str(stored) in self._outputs or os.path.abspath(given) in self._outputs:
            return given
        if isinstance(stored, str):  # a path that led nowhere at first, since the environment had yet to write it
            parts = tuple(part for part in Path(os.path.expanduser(stored)).parts if part != "..")
            return stored if isinstance(given, Path) and parts and given.parts[-len(parts) :] == parts else None
        return given if Path(given).resolve() == stored.resolve() else same_input(given, stored, self._outputs)


def _count_files(paths: list[Path]) -> int:
    return sum(len(bundle.members) for bundle in map(Bundle.of, paths) if bundle)


def _experiment(config: Config, named: Collection[str]) -> dict[str, Any]:
    settings = {f"agent.{key}": config.agent.get(key, _ABSENT) for key in named}
    return {
        "env.id": config.env.id,
        **settings,
        "stream.seed": config.stream and config.stream.seed,
        "seed": config.seed,
    }
