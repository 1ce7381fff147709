"""Scripts that stand in for a person who shows a task. They see what the agent sees, and are somewhat clumsy."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from pearl_ros.errors import PearlError
from pearl_sim.polygon.office import Office
from pearl_sim.polygon.walking import STRIDE

Demonstrator = Literal["person", "random"]
Script = Callable[[Any], Any]

# The share of a person's actions that are random.
BLUNDERS = 0.1
# Their aim is off by this many metres on the table. In the office they go on when this near to a corner of their route.
AIM_ERROR, NEAR_ENOUGH = 0.003, 0.015
_PICK, _PLACE = range(2)
_SEEDS = 7_000_000  # apart from those of the checks


def demonstrate(env: gym.Env[Any, Any], demonstrators: Sequence[Demonstrator], seed: int) -> list[dict[str, list[Any]]]:
    """One episode by each, as `learn_from` takes them. One that fails is kept."""
    episodes = []
    for index, demonstrator in enumerate(demonstrators):
        rng = np.random.default_rng([seed, index])
        env.action_space.seed(int(rng.integers(2**31)))
        script = _script(env.unwrapped, rng) if demonstrator == "person" else None
        episode: dict[str, list[Any]] = {"observations": [env.reset(seed=_SEEDS + int(rng.integers(2**30)))[0]]}
        is_over = False
        while not is_over:
            action = script(episode["observations"][-1]) if script and rng.random() > BLUNDERS else None
            action = action or env.action_space.sample()
            result = env.step(action)
            for name, value in zip(
                ("actions", "observations", "rewards", "terminations", "truncations", "infos"),
                (action, *result),
                strict=True,
            ):
                episode.setdefault(name, []).append(value)
            is_over = result[2] or result[3]
        episodes.append(episode)
    return episodes


def _script(env: Any, rng: np.random.Generator) -> Script:
    if isinstance(env, Office):
        return _walker(env)
    if "green.z" in getattr(env, "variable_names", ()):
        return _tower_builder(env, rng)
    raise PearlError("there is a script for a person only in the office and for the tower of three cubes")


def _tower_builder(env: Any, rng: np.random.Generator) -> Script:
    def act(observation: Any) -> Any:
        red, green, blue = (
            observation[env.variable_names.index(f"{name}.x") :][:3] for name in ("red", "green", "blue")
        )
        has_base = np.linalg.norm(green[:2] - blue[:2]) < 0.02 and 0.02 < green[2] - blue[2] < 0.06
        cube, target = (red, green) if has_base else (green, blue)
        label, point = (_PLACE, target) if observation[-1] else (_PICK, cube)
        if label == _PLACE and cube[2] < 0.2:  # a blunder has picked up the wrong one
            return None
        space = env.action_space.spaces[label]
        return label, np.clip(point[:2] + rng.normal(0, AIM_ERROR, 2), space.low, space.high)

    return act


def _walker(env: Office) -> Script:
    """It follows the corridors of the shipped map."""
    route = [(0.14, 0.94), env.coffee, (0.14, 0.5), env.mail, (0.86, 0.5), (0.86, 0.12), env.target]

    def act(observation: Any) -> Any:
        is_fetched = (route[0] == env.coffee and observation[2]) or (route[0] == env.mail and observation[3])
        if len(route) > 1 and (is_fetched or np.abs(route[0] - observation[:2]).max() < NEAR_ENOUGH):
            route.pop(0)
        gap = route[0] - observation[:2]
        axis = int(np.argmin(np.where(np.abs(gap) >= NEAR_ENOUGH, np.abs(gap), np.inf)))  # back to the corridor first
        return 2 * axis + int(gap[axis] > 0), gap[axis : axis + 1].clip(-STRIDE, STRIDE)

    return act
