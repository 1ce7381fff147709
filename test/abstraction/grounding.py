import numpy as np

from pearl_ros.policy.decide import Greedy, write_parameters


def grounded(spacat, row, rng):
    """The label and parameters that the policy would give abstract action `row`."""
    label, parameters = int(spacat.actions.label[row]), np.empty(spacat.actions.low.shape[1])
    write_parameters(Greedy.of(spacat), row, np.zeros(len(spacat.signature.variables)), rng, parameters)
    return label, parameters[: len(spacat.signature.labels[label].parameters)]
