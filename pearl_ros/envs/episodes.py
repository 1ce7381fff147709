"""What is recorded of each episode."""

from __future__ import annotations

from typing import NamedTuple

from pearl_ros.abstraction.arrays import Floats, tight_kernel
from pearl_ros.envs.handle import CompiledHandle, is_success

# The columns of an episode log, which kernels fill with one row for each episode.
STEPS, REWARD, SUCCESS = range(3)
LOG_WIDTH = 3


class Episode(NamedTuple):
    """One finished training episode, as callbacks receive it.

    Attributes:
        index: The episode's number, counted from 0.
        total_steps: The agent's training steps up to the end of this episode.
        steps: The episode's length.
        reward: Its undiscounted return.
        success: Whether it succeeded, or None if the environment does not report that.
        n_abstract_states: The number of leaves in the policy tree when the episode began.
    """

    index: int  # type: ignore[assignment]
    total_steps: int
    steps: int
    reward: float
    success: bool | None
    n_abstract_states: int


@tight_kernel
def log_episode(log: Floats, row: int, handle: CompiledHandle, status: int) -> None:
    log[row, STEPS], log[row, REWARD], log[row, SUCCESS] = handle.clock[0], handle.reward[1], is_success(status)
