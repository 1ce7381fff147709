"""A suite's trials. Each carries all that it needs, maps included, so that it can run on any machine."""

import functools
import hashlib
import os
import sys
import tempfile
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import pearl_ros
import pearl_sim
from pearl_bench.figures import Target
from pearl_bench.peers.zoo import PEERS
from pearl_bench.suites.demonstrators import Demonstrator
from pearl_bench.suites.instances import on_instance
from pearl_bench.suites.suite import Choices, Suite
from pearl_ros.errors import PearlError
from pearl_ros.learning.settings import parse_settings
from pearl_ros.options.settings import parse_chirp_settings
from pearl_ros.runs.config.schema import Config, EnvConfig, load_config, shipped_configs, with_paths
from pearl_ros.runs.folder.stored_config import store_config

CONFIG = "config.yaml"
MAX_TRIALS = 100_000

_LEARNING_PACKAGES = ("abstraction", "envs", "data", "policy", "learning", "options")


class Rules(NamedTuple):
    """What a trial does beyond its configuration. `peer` holds a peer's name and settings, if one is the learner."""

    variation: str | None = None
    episodes: int | None = None
    until_solved: bool = False
    peer: dict[str, Any] | None = None
    times_actions: bool = False
    own_process: bool = False
    target: Target = Target()
    shown_by: tuple[Demonstrator, ...] = ()


class Trial(NamedTuple):
    """`files` are a configuration and the files that it names. Trials with one `key` have one outcome."""

    domain: str
    method: str
    seed: int
    key: str
    files: dict[str, bytes]
    rules: Rules
    module_folders: list[str]
    code: str
    on_instance: bool

    def __str__(self) -> str:
        return f"{self.domain}, {self.method}, seed {self.seed}"


def plan_trials(
    suite: Suite, path: Path, instances: Path | None = None, seeds: int | None = None, first_seed: int = 0
) -> list[Trial]:
    """Every trial of the suite at `path`, seed by seed, so that an unfinished suite compares like with like."""
    if len(suite.domains) * len(suite.methods) * (seeds or suite.seeds) > MAX_TRIALS:
        raise PearlError(f"{path}: that is over the limit of {MAX_TRIALS:,} trials; split the suite")
    trials = []
    for domain, domain_choices in suite.domains.items():
        for method, method_choices in suite.methods.items():
            choices = suite.under(domain_choices, method_choices)
            if choices.only is not None and domain not in choices.only:
                continue
            try:
                trial = _trial(domain, method, choices, suite.figures, path.parent, instances)
            except PearlError as error:
                raise PearlError(f"{path}: {domain}, {method}: {error}") from None
            trial_seeds = range(first_seed, first_seed + (seeds or choices.seeds))
            trials += [trial._replace(seed=seed, key=f"{trial.key}-{seed}") for seed in trial_seeds]
    if suite.domains and not trials:
        raise PearlError(f"{path}: none of those methods runs on any of those domains; see 'only' in the suite")
    return sorted(trials, key=lambda trial: trial.seed)


@functools.cache
def code_digest() -> str:
    """Changes with any code or shipped map that bears on an outcome."""
    ours, simulators = Path(pearl_ros.__file__).parent, Path(pearl_sim.__file__).parent
    sources = [path for part in _LEARNING_PACKAGES for path in (ours / part).rglob("*.py")]
    return _digest(
        *(path.read_bytes() for path in sorted(sources) + sorted(simulators.rglob("*.py"))),
        *(path.read_bytes() for path in sorted(simulators.glob("maps/*"))),
    )


def _trial(domain: str, method: str, choices: Choices, figures: list[str], here: Path, instances: Path | None) -> Trial:
    config = _base(domain, choices, here)
    folders = [str(folder) for folder in ((config.env.source or here / CONFIG).parent, here, Path.cwd())]
    instance = on_instance(config, instances) if instances else None
    config = _with_choices(instance or config, choices, here)
    peer = _peer_settings(choices.agent)
    if config.stream and (choices.variation or choices.episodes):
        raise PearlError("'variation' and 'episodes' are for single tasks, and this is a stream; remove them")
    if (choices.shown_by or config.demonstrations) and (config.stream or peer is not None or choices.variation):
        raise PearlError("a suite takes demonstrations only for PEARL on a single task with no variation")
    measured = "action_milliseconds" in figures, "peak_megabytes" in figures
    target = Target(choices.target_success, choices.target_return)
    if config.stream and target != Target():
        raise PearlError("a target is for single tasks, and this is a stream; remove it")
    rules = Rules(
        choices.variation, choices.episodes, choices.until_solved, peer, *measured, target, tuple(choices.shown_by)
    )
    files = _packed(config if peer is not None else _with_agent(config, choices.agent))
    key = _digest(repr((files, rules, code_digest())).encode(), _module_source(config.env.id, folders))
    return Trial(domain, method, 0, key, files, rules, folders, code_digest(), instance is not None)


def _base(domain: str, choices: Choices, here: Path) -> Config:
    if choices.config is None and "id" in choices.env:
        return Config.model_validate({"env": str(choices.env["id"])})
    name = (choices.config or "{domain}").replace("{domain}", domain)
    is_path = name not in shipped_configs() and (Path(name).suffix or (here / name).is_file())
    return load_config(here / os.path.expanduser(name) if is_path else name)


def _with_choices(config: Config, choices: Choices, here: Path) -> Config:
    env_id = str(choices.env.get("id", config.env.id))
    given = with_paths(EnvConfig.model_validate({**choices.env, "id": env_id}), here).keywords
    config = config.override(env={"id": env_id, **config.env.keywords, **given}, seed=0)
    if (stream := config.stream) is None:
        return config.override(steps=(choices.steps or config.steps) * choices.times)
    count, budget = min(choices.tasks or stream.length, stream.length), (choices.steps or stream.budget) * choices.times
    changed = {**dict(stream), "count": count, "tasks": stream.tasks[:count], "budget": budget}
    return config.override(stream=changed, steps=count * budget)


def _with_agent(config: Config, settings: dict[str, Any]) -> Config:
    """Another learner than the configuration's starts from its own defaults."""
    learner = config.agent.get("learner")
    inherited = config.agent if settings.get("learner", learner) == learner else {}
    parse = parse_chirp_settings if config.stream else parse_settings
    return config.override(agent=parse({**inherited, **settings}).model_dump(mode="json"))


def _peer_settings(agent: dict[str, Any]) -> dict[str, Any] | None:
    if not isinstance(learner := agent.get("learner"), str) or learner not in PEERS:
        return None
    module, name = PEERS[learner]
    if find_spec(module) is None:
        package = module.replace("_", "-")
        raise PearlError(f"{name} needs {package}: pip install {package}, or choose others with --method")
    return agent


def _packed(config: Config) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        store_config(config, Path(folder, CONFIG))
        files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _module_source(env_id: str, folders: list[str]) -> bytes:
    """The code of the user's own environment, found without running it."""
    package = env_id.rpartition(":")[0].partition(".")[0]
    spec = PathFinder.find_spec(package, sys.path + folders) if package else None
    if spec is None:
        return b""
    sources = [path for folder in spec.submodule_search_locations or () for path in sorted(Path(folder).rglob("*.py"))]
    return b"".join(path.read_bytes() for path in sources or ([Path(spec.origin)] if spec.origin else []))


def _digest(*contents: bytes) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]
