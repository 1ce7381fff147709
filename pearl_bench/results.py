"""A suite's folder: the outcome of each finished trial, from which an interrupted suite goes on."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from pearl_bench.figures import Outcome
from pearl_bench.suites.trials import Trial
from pearl_ros.errors import PearlError
from pearl_ros.files import replacing
from pearl_ros.runs.folder.claim import Claim

_TRIALS = "trials"

Cells = dict[tuple[str, str], dict[int, Outcome | None]]  # by domain and method, then by seed


class Results:
    """Outcomes are filed by key, so those of other settings, maps or code are kept but never mistaken for these."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    @contextmanager
    def begin(cls, path: Path) -> Iterator["Results"]:
        """Make the folder, or go on with it, as its only writer."""
        try:
            claim = Claim(path)
            try:
                if not (path / _TRIALS).is_dir() and any(path.iterdir()):
                    raise PearlError(f"{path} holds something else than a suite's results; choose another --out")
                (path / _TRIALS).mkdir(exist_ok=True)
                yield cls(path)
            finally:
                claim.release()
        except OSError as error:
            raise PearlError(f"{error.filename or path}: {error.strerror}; check the path and the disk") from error

    def outcome(self, trial: Trial) -> Outcome | None:
        """None if the trial has yet to finish. One whose file is damaged is run again."""
        with suppress(FileNotFoundError, ValidationError):
            return Outcome.model_validate_json((self.path / _TRIALS / f"{trial.key}.json").read_bytes())
        return None

    def keep(self, trial: Trial, outcome: Outcome) -> None:
        self.write(f"{_TRIALS}/{trial.key}.json", outcome.model_dump_json())

    def unfinished(self, trials: list[Trial]) -> list[Trial]:
        """What is left to run. Trials that differ only in name are run once."""
        return list({trial.key: trial for trial in trials if self.outcome(trial) is None}.values())

    def cells(self, trials: list[Trial]) -> Cells:
        cells: Cells = {}
        for trial in trials:
            cells.setdefault((trial.domain, trial.method), {})[trial.seed] = self.outcome(trial)
        return cells

    def write(self, name: str, text: str) -> None:
        with replacing(self.path / name) as stream:
            stream.write(text.encode())
