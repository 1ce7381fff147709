"""How an option gets out of a stall."""

import numpy as np
import pytest

from pearl_ros.abstraction.signature import Label, Signature, Variable
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.policy.chain import Cursor, choose
from pearl_ros.policy.decide import Greedy


@pytest.mark.parametrize(
    ("q", "tried"),
    [
        ([-3, 0, -2, -2.5, -4], {0, 1, 2, 3, 4}),
        ([-3, 0, -2, -70, -4], {0, 1, 2, 4}),
        ([0, 0, 0, 0, -1], {0, 1, 2, 3, 4}),
    ],
)
def test_standing_still_tries_every_action_but_the_ruinous(q, tried):
    labels = tuple(Label(name=name) for name in "abcde")
    spacat = SpaCat.coarsest(Signature(variables=(Variable(name="x", low=0, high=1),), labels=labels))
    spacat.actions.q[:] = q
    cursor = Cursor.fresh(np.ones(1))
    chosen = [choose(Greedy.of(spacat), cursor, np.zeros(1), np.zeros(1)) for _ in range(300)]
    assert chosen[:3] == [np.argmax(q)] * 3 and set(chosen) == tried
