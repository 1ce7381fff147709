"""Whatever `learn_from` is given, as one log that fits the agent's spaces."""

from __future__ import annotations

import os
import reprlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pearl_ros.abstraction.arrays import section
from pearl_ros.abstraction.signature import Signature
from pearl_ros.data.buffer import ReplayBuffer
from pearl_ros.data.demonstrations.log import Log, at
from pearl_ros.data.demonstrations.plain import FIELDS, PlainReader, field
from pearl_ros.data.demonstrations.recording import episode_files, read_episode
from pearl_ros.envs.adapter import Adapter
from pearl_ros.envs.handle import ENDED, WON
from pearl_ros.errors import PearlError
from pearl_ros.learning.migration import migrated
from pearl_ros.learning.storage import read_archive

NO_REPLAY_BUFFER = "The learner `td` has no replay buffer, so it cannot learn from demonstrations. Use the default one."
BAG_SUFFIXES = (".db3", ".mcap")

_AGENT, _MANIFEST = "agent.pearl", "run.json"  # of a run folder


def listed(source: Any) -> list[Any]:
    """The episodes and paths that `source` consists of."""
    if isinstance(source, str | os.PathLike) or any(field(source, it) is not None for it in FIELDS):
        return [source]
    if not isinstance(source, Iterable):
        raise PearlError(f"learn_from takes episodes, a Minari dataset or a folder, not {reprlib.repr(source)}.")
    return list(source)


def read_log(source: Any, adapter: Adapter) -> Log:
    """All of `source`, or a PearlError that names the episode and the step that do not fit."""
    signature, reader, logs = adapter.signature, PlainReader(adapter), []
    for index, item in enumerate(listed(source)):
        if isinstance(item, str | os.PathLike):
            logs += _read_path(Path(os.path.expanduser(item)), reader, signature)
        else:
            logs.append(Log.of(reader.read(item, f"episode {index}"), signature))
    return Log.joined(logs, signature)


def is_bag(path: Path) -> bool:
    return path.suffix in BAG_SUFFIXES or (path / "metadata.yaml").is_file()


def _read_path(path: Path, reader: PlainReader, signature: Signature) -> list[Log]:
    if not path.exists():
        raise PearlError(f"{path}: there is no such file or folder of demonstrations.")
    if (path / _MANIFEST).is_file():
        return [_steps_of_run(path, signature)]
    if (path / "data" / "metadata.json").is_file():
        with at(str(path)):
            episodes = enumerate(_minari_episodes(path))
            return [Log.of(reader.read(episode, f"episode {index}"), signature) for index, episode in episodes]
    if is_bag(path):
        raise PearlError(f"{path} is a bag, which is read through its robot's file: use read_bag(bag, config).")
    if not (files := episode_files(path)):
        raise PearlError(f"{path} holds no recording, run, Minari dataset or ROS 2 bag.")
    return [Log.of(read_episode(file, signature), signature) for file in files]


def _minari_episodes(path: Path) -> list[Any]:
    try:
        from minari import MinariDataset

        return list(MinariDataset(path / "data"))
    except ImportError:
        raise PearlError("it is a Minari dataset; run `pip install 'minari[hdf5]'` to read it.") from None
    except (OSError, LookupError, ValueError, AssertionError) as error:
        raise PearlError(f"Minari cannot read it: {error}") from None


def _steps_of_run(folder: Path, signature: Signature) -> Log:
    """What its agent's replay buffer holds."""
    is_stream = b'"kind": "stream"' in (folder / _MANIFEST).read_bytes()
    with read_archive(folder / _AGENT, "CHiRP" if is_stream else "PEARL") as (header, arrays):
        if header["settings"]["learner"] == "td":
            raise PearlError("its learner, `td`, kept no steps to learn from.")
        if "signature" not in header:
            raise PearlError("it has had no task, and so has no steps to learn from.")
        if differences := signature.differences(Signature.model_validate(header["signature"])):
            raise PearlError(f"this agent's spaces do not match that one's: {'; '.join(differences)}.")
        if header["kind"] == "PEARL":
            stored = section("collector.buffer", migrated(arrays, header["format_version"]))
        else:
            stored = section("learner", arrays)
        buffer = ReplayBuffer.empty(signature, len(stored["label"]))
        buffer.restore(stored, signature)
        if not (np.isfinite(buffer.reward).all() and np.isfinite(buffer.parameters).all()):
            raise PearlError("a reward or a parameter is not a number.")
    return Log(buffer, [] if WON in buffer.status else np.flatnonzero(buffer.status == ENDED).tolist())
