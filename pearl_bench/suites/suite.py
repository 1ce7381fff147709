"""What a suite's YAML file may say, and where one is found."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from pearl_bench.figures import FIGURES
from pearl_bench.suites.demonstrators import Demonstrator
from pearl_bench.suites.variations import VARIATIONS
from pearl_ros.errors import PearlError, did_you_mean
from pearl_ros.runs.config.schema import Whole, shipped_configs
from pearl_ros.runs.config.yaml_file import as_model, read_yaml

MAX_SEEDS = 1000


class Choices(BaseModel):
    """The keys that a suite, a domain and a method may each have. Of the three, the later overrides the earlier."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    config: str | None = Field(
        None,
        description="A configuration's name or path, in which `{domain}` stands for the domain's name. By default "
        "that name alone. If it has a `stream`, the agent is CHiRP.",
    )
    env: dict[str, Any] = Field(
        {}, description="Overrides the configuration's `env`. With an `id`, no configuration is needed."
    )
    agent: dict[str, Any] = Field(
        {},
        description="Overrides its `agent`. Another `learner` starts from its own defaults, and may be a baseline "
        "such as `ppo`.",
    )
    variation: str | None = Field(
        None,
        description="A change to how the task is presented, such as `units` or `noisy_sensors`. variations.py lists "
        "them all.",
    )
    shown_by: list[Demonstrator] = Field(
        [], description="Who plays each demonstration before training: `person` (a clumsy script) or `random`."
    )
    seeds: Whole = Field(10, ge=1, le=MAX_SEEDS, description="The number of seeds.")
    steps: Whole | None = Field(
        None, ge=1, le=10**12, description="The steps to train for. In a stream, the budget of each task."
    )
    times: Whole = Field(1, ge=1, le=1000, description="A factor on those steps.")
    episodes: Whole | None = Field(None, ge=1, description="Training also ends after this many episodes.")
    until_solved: bool = Field(False, description="Training also ends once the target is met.")
    target_success: float = Field(
        0.9, ge=0.01, le=1, description="The target: the share of 100 greedy episodes that must succeed."
    )
    target_return: float | None = Field(
        None,
        allow_inf_nan=False,
        description="The mean return that those episodes must reach, instead of `target_success`.",
    )
    only: list[str] | None = Field(None, description="The domains that a method runs on. By default all.")
    tasks: Whole | None = Field(None, ge=1, description="Use only the first so many tasks of a stream.")

    @field_validator("variation")
    @classmethod
    def _known_variation(cls, name: str | None) -> str | None:
        if name is not None and name not in VARIATIONS:
            raise ValueError(f"there is no variation {name!r}. {did_you_mean(name, VARIATIONS)}")
        return name

    def under(self, *layers: "Choices") -> "Choices":
        values: dict[str, Any] = {}
        for layer in (self, *layers):
            for key in layer.model_fields_set & Choices.model_fields.keys():
                value = getattr(layer, key)
                values[key] = {**values.get(key, {}), **value} if isinstance(value, dict) else value
        return Choices(**values)


class Suite(Choices):
    """Domains × methods × seeds, or else one `measurement` of the software itself."""

    format_version: Literal[1] = 1
    description: str = Field("", description="One line on what is measured.")
    domains: dict[str, Choices] = Field({}, description="By default a domain's name is its configuration's.")
    methods: dict[str, Choices] = Field(
        {"default": Choices.model_construct()}, min_length=1, description="What is compared."
    )
    figures: list[str] = Field([], description="The table's columns. By default the main ones.")
    notes: list[str] = Field([], description="Lines to print below the table, such as published figures.")
    measurement: str | None = Field(
        None, description="A measurement of the software, such as `stop_latency`, instead of all the above."
    )

    @field_validator("domains", "methods", mode="before")
    @classmethod
    def _short_forms(cls, value: Any) -> Any:
        """A list of names, a name with nothing after it, or a name with just its configuration."""
        if isinstance(value, list) and all(isinstance(name, str) for name in value):
            value = dict.fromkeys(value)
        if not isinstance(value, dict):
            return value
        return {
            str(name): {"config": each} if isinstance(each, str) else {} if each is None else each
            for name, each in value.items()
        }

    @field_validator("figures")
    @classmethod
    def _known_figures(cls, names: list[str]) -> list[str]:
        for name in names:
            if name not in FIGURES:
                raise ValueError(f"there is no figure {name!r}. {did_you_mean(name, FIGURES)}")
        return names

    def narrowed(self, domains: list[str], methods: list[str]) -> "Suite":
        """The suite with only the named domains and methods; with all, where none is named."""
        kept = {}
        for kind, names, known in (("domain", domains, self.domains), ("method", methods, self.methods)):
            for name in names:
                if name not in known:
                    raise PearlError(f"the suite has no {kind} {name!r}. {did_you_mean(name, known)}")
            kept[f"{kind}s"] = {name: each for name, each in known.items() if name in names or not names}
        return self.model_copy(update=kept)


def shipped_suites() -> dict[str, Path]:
    folders = {path.parent / "suites" for path in shipped_configs().values()}
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}


def find_suite(name_or_path: str) -> Path:
    shipped, path = shipped_suites(), Path(os.path.expanduser(name_or_path))
    if name_or_path in shipped:
        return shipped[name_or_path]
    if not os.path.isfile(path):
        raise PearlError(f"{name_or_path}: there is no such file or suite. {did_you_mean(name_or_path, shipped)}")
    return path.absolute()


def load_suite(path: Path) -> Suite:
    suite = as_model(Suite, read_yaml(path), path, "domains: [office]")
    if bool(suite.domains) == bool(suite.measurement):
        raise PearlError(f"{path}: a suite needs either 'domains', as in 'domains: [office]', or a 'measurement'")
    for name in (name for method in suite.methods.values() for name in method.only or ()):
        if name not in suite.domains:
            raise PearlError(f"{path}: only: the suite has no domain {name!r}. {did_you_mean(name, suite.domains)}")
    return suite
