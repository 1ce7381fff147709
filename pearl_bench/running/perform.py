"""Running one trial, in whichever process it was sent to."""

import resource
import sys
import tempfile
import traceback
from pathlib import Path
from typing import NamedTuple

from pearl_bench.figures import Outcome
from pearl_bench.running.stream_trial import stream_trial
from pearl_bench.running.task_trial import task_trial
from pearl_bench.suites.trials import CONFIG, Trial, code_digest
from pearl_ros.errors import PearlError
from pearl_ros.runs.config.schema import load_config


class Failure(NamedTuple):
    """Why a trial has no outcome, in one line and in full."""

    cause: str
    details: str = ""


def perform(trial: Trial) -> Outcome | Failure:
    if trial.code != code_digest():
        return Failure("the worker has another version of pearl_ros than the command; install the same one on both")
    sys.path += [folder for folder in trial.module_folders if folder not in sys.path]
    with tempfile.TemporaryDirectory() as folder:
        try:
            return _perform(trial, Path(folder))
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, PearlError) else f"{type(error).__name__}: {error}"
            return Failure(" ".join(cause.removeprefix(f"{Path(folder, CONFIG)}: ").split()), traceback.format_exc())


def _perform(trial: Trial, folder: Path) -> Outcome:
    for name, content in trial.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    config = load_config(folder / CONFIG)
    if config.stream:
        outcome = stream_trial(config, config.stream, trial.rules, trial.seed)
    else:
        outcome = task_trial(config, trial.rules, trial.seed)
    if trial.rules.own_process:
        unit = 2**20 if sys.platform == "darwin" else 2**10
        outcome.figures["peak_megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
    return outcome
