import numpy as np
import pytest

from pearl_ros.abstraction.ranges import note_state
from pearl_ros.abstraction.signature import Label, Parameter, Signature, Variable
from pearl_ros.abstraction.spacat import SpaCat


@pytest.fixture(scope="session")
def signature():
    bounds = {"x": (0, 1), "speed": (-np.inf, np.inf), "has_key": (0, 1), "floor": (-2, 6)}
    kick = (Parameter(name="power", low=0, high=100), Parameter(name="angle", low=-1, high=1))
    return Signature(
        variables=tuple(Variable(name=name, low=low, high=high) for name, (low, high) in bounds.items()),
        labels=(
            Label(name="wait"),
            Label(name="kick", parameters=kick),
            Label(name="lift", parameters=(Parameter(name="to", low=-2, high=2, integer=True),)),
        ),
    )


@pytest.fixture
def spacat(signature):
    """One abstract state, which has seen speeds from -30 to 10 and floors from -2 to 5."""
    spacat = SpaCat.coarsest(signature)
    for state in [(0.1, -30, 0, -2), (0.9, 10, 1, 5), (0.5, 0.5, 0, 0)]:
        note_state(spacat.ranges, np.array(state, float))
    return spacat
