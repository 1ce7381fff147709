"""What is recorded of each episode."""

from __future__ import annotations

from typing import NamedTuple

from pearl_ros.abstraction.arrays import Floats, tight_kernel
from pearl_ros.envs.handle import CompiledHandle, is_success

# The columns of an episode log, which kernels fill with one row for each episode.
STEPS, REWARD, SUCCESS = range(3)
LOG_WIDTH = 3


class Episode(NamedTuple):
    """One training episode. `index` counts from 0, and the abstract states are counted as the episode began.

    `success` is None where the environment has no `is_success`.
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
