"""Seeded streams of tasks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pearl_sim import keywords

Task = dict[str, Any]  # keywords, to be laid over those that the environment was made with

MAX_TASKS = 10_000
_ATTEMPTS = 200


def draw_tasks(count: int, seed: int, propose: Callable[[np.random.Generator], Task | None]) -> list[Task]:
    """The first `count` tasks of the stream `seed`. `propose` gives None for a task that cannot be solved."""
    count = keywords.integer("count", count, 0, MAX_TASKS)
    rng = np.random.default_rng(keywords.integer("seed", seed, 0, 2**64))
    tasks = []
    for _ in range(count):
        task = next(filter(None, (propose(rng) for _ in range(_ATTEMPTS))), None)
        if task is None:
            raise ValueError(
                f"none of {_ATTEMPTS} random tasks can be solved on this map; "
                "open a way between its places, or raise the horizon"
            )
        tasks.append(task)
    return tasks
