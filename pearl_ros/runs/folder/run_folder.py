"""The run folder: what is in it, and how one is begun, resumed and read."""

import errno
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
from pydantic import BaseModel, Field, ValidationError

from pearl_ros import Chirp, Pearl
from pearl_ros.envs.episodes import Episode
from pearl_ros.errors import PearlError
from pearl_ros.files import replacing
from pearl_ros.runs.config.schema import CONFIG, MANIFEST, Config, load_config
from pearl_ros.runs.config.stream_tasks import LocalTasks
from pearl_ros.runs.demonstrations import show_demonstrations
from pearl_ros.runs.folder.bundle import FILES
from pearl_ros.runs.folder.claim import Claim
from pearl_ros.runs.folder.journal import Journal
from pearl_ros.runs.folder.metrics import append_metrics, rewind_metrics, sync_metrics
from pearl_ros.runs.folder.resuming import Resumption
from pearl_ros.runs.folder.stored_config import Outputs, StoredConfig, with_scratch_outputs
from pearl_ros.runs.folder.summary import Summary
from pearl_sim.core.map_files import CURRENT_RULES, FIRST_RULES

FORMAT_VERSION = 1

METRICS, AGENT, SUMMARY = "metrics.csv", "agent.pearl", "summary.json"
TASKS, JOURNAL, TENSORBOARD = "tasks.json", "journal.bin", "tensorboard"
_PARTS = [MANIFEST, CONFIG, METRICS, AGENT, SUMMARY, TASKS, JOURNAL, FILES]

Agent = Pearl | Chirp


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class Manifest(_Versioned):
    """`run.json`, whose presence marks a folder as a run.

    `outputs` are the paths that the environment writes. With `map_rules` absent or 1, the run's simulator reads a Nav2
    map as it did when the run began: rotated by its origin's yaw, and with only grey 205 as unknown. New runs and
    robots use the current rules, which are number 2.
    """

    kind: Literal["task", "stream"]
    configured_steps: int  # before any override, to tell on resuming whether the user has edited it
    named_settings: list[str] = []  # those that the configuration gave, to tell if the user has removed one
    outputs: Outputs = {}
    map_rules: int = Field(FIRST_RULES, ge=FIRST_RULES, le=CURRENT_RULES)


def default_path(config_name: str | os.PathLike[str]) -> Path:
    """A new folder under `runs/`, named for the configuration and the time."""
    return Path(
        "runs", f"{Path(config_name).stem.rpartition(':')[2]}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    )


class RunFolder:
    """One run. `open` gives one to read, even while it trains; `begin` gives one to write."""

    def __init__(self, path: Path, config: Config, manifest: Manifest) -> None:
        self.path = path
        self.config = config.with_map_rules(manifest.map_rules)
        self.manifest = manifest
        self._worth_keeping = False
        self._stored: StoredConfig | None = None

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "RunFolder":
        run = cls._read(Path(os.path.expanduser(path)))
        run.config = with_scratch_outputs(run.config, run.manifest.outputs)
        return run

    @classmethod
    def _read(cls, folder: Path) -> "RunFolder":
        manifest = _read_manifest(folder)
        if not (folder / CONFIG).is_file():
            raise PearlError(f"{folder / CONFIG} is missing; restore it from a copy of the run")
        return cls(folder, load_config(folder / CONFIG, trusted=False), manifest)

    @classmethod
    @contextmanager
    def begin(
        cls,
        path: str | os.PathLike[str],
        config: Config,
        *,
        resume: bool = False,
        seed: int | str | None = None,
        steps: int | str | None = None,
    ) -> Iterator["RunFolder"]:
        """Make a run, or with `resume` go on with one, as its only writer. `seed` and `steps` override `config`.

        Make the environment inside the block, from the run's `config`, so that the run sees which files it writes.
        If the block fails before a new run has learnt anything, the run is removed again.
        """
        location = Path(os.path.expanduser(path))
        manifest = Manifest(
            kind="stream" if config.stream else "task",
            configured_steps=config.steps,
            named_settings=sorted(config.named_settings),
            map_rules=_read_manifest(location).map_rules if resume else CURRENT_RULES,
        )
        folder = cls(location, config.override(seed=seed, steps=steps), manifest)
        with ExitStack() as held:
            with folder._writing():
                claim = Claim(location)
                held.callback(claim.release)
                if resume:
                    folder._continue(seed_given=seed is not None, steps_given=steps is not None)
                else:
                    _refuse_if_used(location)
            try:
                folder._stored = StoredConfig(folder.config, location / CONFIG, folder.manifest.outputs)
                if folder._stored.may_have_outputs:
                    held.enter_context(folder._stored.use.watching())
                folder._store_config()
                folder.write_json(MANIFEST, folder.manifest)
                yield folder
                folder._store_config()
            except BaseException:
                if not folder._worth_keeping:
                    claim.undo(_PARTS)
                raise

    def holds(self, path: Path) -> bool:
        """Whether `path` is, or would be, one of the run's own files."""
        return any(path.resolve().is_relative_to((self.path / part).resolve()) for part in _PARTS)

    def open_tasks(self) -> LocalTasks:
        """The environment of a run that has been begun. Its later tasks do not depend on the original files."""
        assert self._stored is not None
        return LocalTasks(self.config, None, self._stored.input_for)

    def load_agent(self, env: gym.Env[Any, Any] | None = None) -> Agent:
        """The agent of the last checkpoint."""
        if not (self.path / AGENT).exists():
            raise PearlError(f"{self.path} has no checkpoint ({AGENT}); train first")
        return (Chirp if self.config.stream else Pearl).load(self.path / AGENT, env=env)

    def agent_to_train(self, env: gym.Env[Any, Any]) -> Agent:
        """The last checkpoint's agent, or a new one, with the metrics brought into line with it."""
        if (self.path / AGENT).exists():
            agent = self.load_agent(env)
        elif (self.path / METRICS).exists():
            raise PearlError(f"{self.path / AGENT} is missing; restore it, or train in another folder")
        else:
            seed, settings = self.config.seed, self.config.agent
            agent = Chirp(seed, **settings) if self.config.stream else Pearl(env, seed, **settings)
            show_demonstrations(agent, env, self.config)
            with self._writing():
                agent.save(self.path / AGENT)
        self._store_config()
        with self._writing():
            rewind_metrics(self.path / METRICS, agent.steps)
            if agent.steps < self.config.steps:
                (self.path / SUMMARY).unlink(missing_ok=True)
        return agent

    def open_journal(self, agent: Agent, env: gym.Env[Any, Any], task: str) -> Journal:
        """The journal that follows the last checkpoint, whose agent is `agent`."""
        return Journal(self.path / JOURNAL, agent.adapter_for(env).signature, agent.steps, task, self._writing)

    def record(self, episodes: list[Episode]) -> None:
        self._worth_keeping |= bool(episodes)
        with self._writing():
            append_metrics(self.path / METRICS, episodes)

    def checkpoint(self, agent: Agent) -> None:
        """Save the agent, after its metrics, so that they are never behind it."""
        with self._writing():
            sync_metrics(self.path / METRICS)
            agent.save(self.path / AGENT)
        self._store_config()

    def write_summary(self, summary: Summary) -> None:
        self.write_json(SUMMARY, summary)

    def _continue(self, seed_given: bool, steps_given: bool) -> None:
        """Take over what the run was begun with, and refuse a configuration of another experiment."""
        self._worth_keeping = True
        before = RunFolder._read(self.path)
        if not seed_given:
            self.config = self.config.override(seed=before.config.seed)
        if not steps_given and self.manifest.configured_steps == before.manifest.configured_steps:
            self.config = self.config.override(steps=before.config.steps)
        if self.config.env.source and self.config.env.source.samefile(self.path / CONFIG):
            self.manifest = before.manifest
        self.manifest.outputs = before.manifest.outputs
        if (self.path / AGENT).exists():  # it knows the run's values of settings that have been added since
            named = {key: before.config.agent[key] for key in before.config.named_settings}
            settings = before.load_agent().settings.model_dump(mode="json")
            before.config = before.config.override(agent=settings | named)
        named_settings = sorted(self.config.named_settings.union(before.manifest.named_settings))
        resumption = Resumption(self.config, before.config, named_settings, self.manifest.outputs)
        if changed := resumption.differences:
            raise PearlError(
                f"{self.path} was begun with another {', '.join(changed[:5])}.\n"
                f"Resume it with {self.path / CONFIG} as the configuration, or train in another folder."
            )
        self.config = resumption.config
        for leftover in self.path.glob(".*.partial"):
            leftover.unlink()
        for output, kind in self.manifest.outputs.items():
            if self.config.env.trusted and output in map(str, self.config.env.keywords.values()):
                with suppress(OSError):  # the environment will say what it misses
                    Path(output if kind == "folder" else Path(output).parent).mkdir(parents=True, exist_ok=True)

    def _store_config(self) -> None:
        assert self._stored is not None
        with self._writing():
            self._stored.write()
        if self._stored.outputs != self.manifest.outputs:
            self.manifest.outputs = self._stored.outputs
            self.write_json(MANIFEST, self.manifest)

    def write_json(self, name: str, content: BaseModel) -> None:
        with self._writing(), replacing(self.path / name) as stream:
            stream.write(content.model_dump_json(indent=2).encode() + b"\n")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            cure = "Free some space on the disk" if full else "Check the path and its permissions"
            if self._worth_keeping:
                cure = f"The last checkpoint is whole. {cure}, then resume the run"
            raise WriteError(f"{self.path}: cannot write the run: {error.strerror}.\n{cure}.") from error


@contextmanager
def hosted_tasks(config: Config, resumed: str | None, **keywords: Any) -> Iterator[LocalTasks]:
    """The environment of a run that another process writes. `resumed` is its folder, if it has been begun before."""
    if resumed:
        config = config.with_map_rules(_read_manifest(Path(os.path.expanduser(resumed))).map_rules)
    with ExitStack() as held:
        stored = StoredConfig(config, Path(held.enter_context(tempfile.TemporaryDirectory(prefix="pearl-")), CONFIG))
        if config.stream:  # it makes an environment for each task, long after the run has made its own copies
            if stored.may_have_outputs:
                held.enter_context(stored.use.watching())
            stored.write()
        input_for = stored.input_for if config.stream else lambda value: value
        yield held.enter_context(closing(LocalTasks(config, None, input_for, **keywords)))


class WriteError(PearlError):
    """The disk did not take a part of the run."""


def _refuse_if_used(folder: Path) -> None:
    if (folder / MANIFEST).exists():
        raise PearlError(
            f"{folder} already holds a run; go on with it (--resume, or resume:=true) or choose another folder"
        )
    if any(folder.iterdir()):
        raise PearlError(f"{folder} is not empty; choose a new or empty folder for the run")


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not os.path.isfile(path):
        raise PearlError(f"{folder} is not a run folder (it has no {MANIFEST}); give the folder that training wrote")
    try:
        content = path.read_text(encoding="utf-8-sig")
        version = _Versioned.model_validate_json(content).format_version
        if version > FORMAT_VERSION:
            raise PearlError(f"{path} has format version {version}, newer than {FORMAT_VERSION}; upgrade pearl_ros")
        return Manifest.model_validate_json(content)
    except (ValidationError, UnicodeDecodeError):
        raise PearlError(f"{path} is damaged; restore it from a copy of the run") from None
    except OSError as error:
        raise PearlError(f"{path}: cannot read it: {error.strerror}") from None
