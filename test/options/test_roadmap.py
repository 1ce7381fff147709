"""What the default learner's options are fitted from."""

import numpy as np
import pytest

from pearl_ros.learning.teachers.walls import Walls
from pearl_ros.options.invention.context import Changes

EAST = np.array([1.0, 0.0])


def wall_with_a_door():
    """Steps east and west by a wall at 0 ≤ x ≤ 0.3, which is open for 2 < y < 3."""
    rng = np.random.default_rng(0)
    starts = rng.uniform([-3, 0], [3, 5], (3000, 2))
    changes = rng.choice([-1, 1], (3000, 1)) * EAST
    low, high = np.sort([starts[:, 0], starts[:, 0] + changes[:, 0]], axis=0)
    beside_wall = np.abs(starts[:, 1] - 2.5) > 0.5
    real = ~(beside_wall & (np.abs(starts[:, 0] - 0.15) < 0.15))
    return Walls(starts[real], changes[real], (beside_wall & (low < 0.3) & (high > 0))[real])


@pytest.mark.parametrize(
    ("start", "change", "stopped"),
    [((-0.5, 1), EAST, True), ((0.8, 4), -EAST, True), ((-0.5, 2.5), EAST, False), ((-1.5, 1), EAST, False)]
    + [((-0.3, 0.5), (0, 1), False), ((0.6, 1), EAST, False)],
)
def test_a_wall_thinner_than_a_step_stops_only_the_steps_that_would_cross_it(start, change, stopped):
    assert wall_with_a_door().stop(np.array([start], float), np.array([change], float)) == [stopped]


def test_steps_that_were_never_blocked_show_no_wall():
    starts = np.zeros((1, 2))
    assert not Walls(starts, EAST[None], np.array([False])).stop(starts, EAST[None]).any()


def test_noise_across_a_move_does_not_shorten_the_stride():
    changes, steps = Changes.unseen(2), np.array([[1, 0.01], [0.01, 1]] * 10)
    for _ in range(5):
        changes.note(np.cumsum([[0, 0], *steps], axis=0))
    assert changes.stride == pytest.approx([1, 1])


def test_jumps_do_not_lengthen_the_stride():
    changes = Changes.unseen(1)
    changes.note(np.cumsum([0] + [1, 1, 1, 12] * 10, dtype=float)[:, None])
    for _ in range(20):
        changes.note(np.array([[0.0], [12.0]]))
    assert (changes.stride, changes.counts) == ([1], [60])
