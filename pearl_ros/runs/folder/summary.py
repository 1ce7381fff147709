"""`summary.json`: how a run ended."""

from pydantic import BaseModel

from pearl_ros.learning.diagnosis import Diagnosis
from pearl_ros.plurals import counted


class Scores(BaseModel):
    """The result of greedy episodes. All are None if there were none; `success_rate` also without `is_success`."""

    evaluation_episodes: int = 0
    success_rate: float | None = None
    mean_reward: float | None = None
    mean_steps: float | None = None

    def sentence(self) -> str:
        if not self.evaluation_episodes:
            return "Not evaluated."
        success = "" if self.success_rate is None else f"success rate {self.success_rate:.2f}, "
        return (
            f"Over {counted(self.evaluation_episodes, 'greedy episode')}: {success}"
            f"mean return {self.mean_reward:.1f}, mean length {self.mean_steps:.1f}."
        )


class Summary(Scores):
    """Training, and the greedy episodes after it, which are outside `steps` and `episodes`.

    `finished` is false if training or evaluation was stopped, and `evaluation_episodes` is then 0.
    """

    format_version: int = 1
    finished: bool
    steps: int
    episodes: int
    n_abstract_states: int
    diagnoses: list[Diagnosis] = []

    def in_full(self) -> str:
        """Its sentence and then, if learning fell short, why."""
        return "\n".join([self.sentence(), *(f"- {each}" for each in self.diagnoses)])

    def sentence(self) -> str:
        return (
            f"{'Trained for' if self.finished else 'Stopped after'} {counted(self.steps, 'step')} "
            f"in {counted(self.episodes, 'episode')}, with {counted(self.n_abstract_states, 'abstract state')}. "
            f"{super().sentence()}"
        )
