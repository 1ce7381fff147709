import gymnasium as gym
import numpy as np
import pytest

import pearl_sim  # noqa: F401
from pearl_ros.abstraction.signature import Label, Signature, Variable
from pearl_ros.abstraction.spacat import SpaCat

ROOMS = [
    "....#....",
    ".........",
    "....#....",
    "....#....",
    "....#....",
    "....#....",
    "....#....",
    ".........",
    "....#....",
]


@pytest.fixture
def taxi_cat():
    """A small taxi CAT over x, y and p, the passenger's presence. It is fine near (0, 0) if p = 0, and (4, 4) if p = 1.

    0 ─┬ 1: p = 0 ─┬ 3: x < 2, y < 2 ─┬ 11: x < 1, y < 1
       │           ├ 4: x ≥ 2, y < 2  ├ 12: x ≥ 1, y < 1
       │           ├ 5: x < 2, y ≥ 2  ├ 13: x < 1, y ≥ 1
       │           └ 6: x ≥ 2, y ≥ 2  └ 14: x ≥ 1, y ≥ 1
       └ 2: p = 1 ── 7, 8, 9, 10: the same quadrants; 10 ─┬ 15: x < 3
                                                          └ 16: x ≥ 3 ── 17: y < 3, 18: y ≥ 3
    """
    variables = [Variable(name=name, low=0, high=high) for name, high in (("x", 4), ("y", 4), ("p", 1))]
    cat = SpaCat.coarsest(Signature(variables=tuple(variables), labels=(Label(name="go"),)))
    for node, cut, thresholds in [
        (0, [2], [0.5]),
        (1, [0, 1], [2, 2]),
        (2, [0, 1], [2, 2]),
        (3, [0, 1], [1, 1]),
        (10, [0], [3]),
        (16, [1], [3]),
    ]:
        cat.refine({node: cat.tree.grid_split(node, cut, thresholds)})
    cat.ranges.low[:], cat.ranges.high[:], cat.ranges.whole[:] = 0, [4, 4, 1], [False, False, True]
    return cat


@pytest.fixture
def ride():
    """From the far corner to the passenger at (0.5, 0.5), who is picked up in step 12, and back again."""
    there = [(3.5 - 0.5 * step, 3.5) for step in range(6)] + [(0.5, 3.5 - 0.5 * step) for step in range(7)]
    return np.array([(*place, 0) for place in there] + [(*place, 1) for place in reversed(there)], float)


@pytest.fixture
def rooms(tmp_path):
    """Two rooms with two doors, of which any can be shut."""

    def make(env_id="pearl/Maze-v0", shut=(), **keywords):
        path = tmp_path / f"rooms{'-'.join(map(str, shut))}.map"
        path.write_text("\n".join("....#...." if row in shut else line for row, line in enumerate(ROOMS)))
        defaults = {"start": (1.13, 0.72), "horizon": 200} | ({"goal": (1, 7)} if "Maze" in env_id else {})
        return gym.make(env_id, map=path, **defaults | keywords)

    return make
