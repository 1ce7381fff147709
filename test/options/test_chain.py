"""How an option gets out of a stall."""

import numpy as np
import pytest

from pearl_ros.abstraction.signature import Label, Signature, Variable
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.policy.decide import Greedy
from pearl_ros.policy.escape import Cursor, decide_or_escape


@pytest.mark.parametrize(
    ("q", "tried"),
    [
        ([-3, 0, -2, -2.5, -4], {0, 1, 2, 3, 4}),
        ([-3, 0, -2, -70, -4], {0, 1, 2, 4}),
        ([0, 0, 0, 0, -1], {0, 1, 2, 3, 4}),
    ],
)
@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_standing_still_tries_every_action_but_the_ruinous(q, tried, noise):
    labels = tuple(Label(name=name) for name in "abcde")
    spacat = SpaCat.coarsest(Signature(variables=(Variable(name="x", low=0, high=1),), labels=labels))
    spacat.actions.q[:] = q
    cursor, readings = Cursor.fresh(np.full(1, noise), np.ones(1)), np.random.default_rng(0).uniform(0, noise, (300, 1))
    chosen = [decide_or_escape(Greedy.of(spacat), cursor, state, np.zeros(1)) for state in readings]
    assert chosen[:3] == [np.argmax(q)] * 3 != chosen[1:4] and set(chosen) == tried
