"""What a deployment refuses, and what it leaves in its `out` folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from pearl_ros.abstraction.signature import Signature
from pearl_ros.envs.episodes import Episode
from pearl_ros.errors import PearlError
from pearl_ros.files import replacing
from pearl_ros.runs.folder.claim import Claim
from pearl_ros.runs.folder.metrics import append_metrics, rewind_metrics
from pearl_ros.runs.folder.run_folder import METRICS, SUMMARY
from pearl_ros.runs.folder.summary import Scores, Summary


def refuse_other_spaces(policy: Signature, robot: Signature) -> None:
    if differences := policy.differences(robot):
        raise PearlError(f"the policy's spaces do not match the robot's: {'; '.join(differences)}")


class RobotSummary(Summary):
    """`summary.json` of training on a base that counts its collisions, which are those of the last launch."""

    collisions: int


class Deployment(Scores):
    """`summary.json`. `collisions` is None where the base counts none; `finished` is false if it was cut short."""

    format_version: int = 1
    finished: bool
    episodes: int
    successes: int
    steps: int
    interrupted_episodes: int
    collisions: int | None
    n_abstract_states: int

    @classmethod
    def of(cls, episodes: list[Episode], finished: bool, interrupted: int, collisions: int | None) -> "Deployment":
        count, successes = len(episodes), sum(bool(episode.success) for episode in episodes)
        return cls(
            evaluation_episodes=count,
            success_rate=successes / count if count else None,
            mean_reward=fmean(episode.reward for episode in episodes) if count else None,
            mean_steps=fmean(episode.steps for episode in episodes) if count else None,
            finished=finished,
            episodes=count,
            successes=successes,
            steps=sum(episode.steps for episode in episodes),
            interrupted_episodes=interrupted,
            collisions=collisions,
            n_abstract_states=episodes[-1].n_abstract_states if count else 0,
        )


class DeploymentFolder:
    """A new or empty folder, held until `close`. If nothing was written by then, it is left as it was found."""

    def __init__(self, out: str) -> None:
        self._path = Path(out).expanduser()
        with self._writing():
            self._claim = Claim(self._path)
            if any(self._path.iterdir()):
                self._claim.release()
                raise PearlError(f"{self._path} is not empty; choose a new or empty folder for out")

    def write(self, episodes: list[Episode], summary: Deployment) -> None:
        """Add `episodes`, and replace the summary."""
        with self._writing():
            if not (self._path / METRICS).exists():
                rewind_metrics(self._path / METRICS, 0)
            append_metrics(self._path / METRICS, episodes)
            with replacing(self._path / SUMMARY) as stream:
                stream.write(summary.model_dump_json(indent=2).encode() + b"\n")

    def close(self) -> None:
        self._claim.undo([])
        self._claim.release()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise PearlError(f"{self._path}: cannot write there: {error.strerror}; check out and the disk") from None
