"""Seeded streams of tasks."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import numpy as np

from pearl_sim.core import keywords

Task = dict[str, Any]  # keywords, to be laid over those that the environment was made with

Node = TypeVar("Node", bound=Hashable)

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


def has_route(
    start: Node, stages: Iterable[Callable[[Node], bool]], moves: Callable[[Node], Iterable[Node]], most_moves: float
) -> bool:
    """Whether each stage can be reached in turn, by a breadth-first search from where the last one was first met."""
    front, n_moves = {start}, 0
    for stage in stages:
        seen: set[Node] = set()
        arrived: set[Node] = set()
        while not arrived:
            front = {following for node in front for following in moves(node)} - seen
            seen |= front
            n_moves += 1
            if not front or n_moves > most_moves:
                return False
            arrived = set(filter(stage, front))
        front = arrived
    return True
