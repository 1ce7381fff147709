"""A person's steps, gathered into episodes."""

from collections.abc import Callable, Sequence

import numpy as np

from pearl_ros.abstraction.signature import Signature
from pearl_ros.data.demonstrations.log import Demonstration
from pearl_ros.envs.adapter import Step


class Transcript:
    """An episode begins with its first step, and lasts until one ends it or it is `cut`.

    Args:
        signature: The robot's variables and actions.
        keep: Is given the episode in progress after each step.
        tell: Is given a line for the person.
        misfit: Is told of a call that does not fit the description, and may raise.
    """

    def __init__(
        self,
        signature: Signature,
        keep: Callable[[Demonstration], None] = lambda _: None,
        tell: Callable[[str], None] = lambda _: None,
        misfit: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.signature, self.tell, self.misfit, self._keep = signature, tell, misfit, keep
        self.episodes: list[Demonstration] = []
        self.omissions: list[str] = []  # why each step that was left out was
        self._in_episode = False

    @property
    def next_place(self) -> tuple[int, int]:
        """The next step's episode, and its place there, both counted from 0."""
        return (len(self.episodes) - 1, len(self.episodes[-1].steps)) if self._in_episode else (len(self.episodes), 0)

    def add(self, before: Sequence[float], label: int, parameters: Sequence[float], step: Step) -> None:
        if not self._in_episode:
            self.episodes.append(Demonstration(np.array(before), []))
        episode, self._in_episode = self.episodes[-1], not step.terminated
        episode.steps.append((label, parameters, step))
        self._keep(episode)
        call = f"{self.signature.labels[label].name}({', '.join(f'{value:.4g}' for value in parameters)})"
        outcome = ". Success." if step.success else ". The episode is over." * step.terminated
        self.tell(f"episode {len(self.episodes)}, step {len(episode.steps)}: {call}{outcome}")

    def cut(self) -> None:
        """The next step begins a new episode."""
        self._in_episode = False

    def omit(self, cause: str) -> None:
        """Something happened that is no step, so what follows it cannot go on with the episode."""
        self.cut()
        self.omissions.append(cause)
        self.tell(f"not recorded: {cause}")
