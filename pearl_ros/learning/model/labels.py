"""Labels as numbers that a model can use. Of many labels, those that act alike get like codes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints

# Up to this many labels are each an input of their own.
FEW_LABELS = 6
# A code has the fewest digits that hold this share of the labels' differences, and no more than so many.
SHARE_KEPT, MAX_DIGITS = 0.999, 6
RIDGE = 1e-3


class Codes(NamedTuple):
    """Each label's `code`, and whether it was tried often enough for that to be `known`."""

    code: Floats
    known: Bools

    @classmethod
    def of(cls, n_labels: int, label: Ints, parameters: Floats, states: Floats, outcomes: Floats) -> Codes:
        """From steps, one in each row. All but `label` are on a scale of about 1."""
        counts = np.bincount(label, minlength=n_labels)
        if n_labels <= FEW_LABELS:
            return cls(np.eye(n_labels), counts > 0)
        known = counts > parameters.shape[1] + 1
        if not known.any():
            return cls(np.zeros((n_labels, 1)), known)
        steps = known[label]
        effects = _effects(n_labels, label[steps], parameters[steps], states[steps], outcomes[steps])
        effects -= effects[known].mean(axis=0)
        _, sizes, directions = np.linalg.svd(effects[known], full_matrices=False)
        digits = min(MAX_DIGITS, 1 + int(np.count_nonzero(np.cumsum(sizes**2) < SHARE_KEPT * (sizes @ sizes))))
        code = effects @ directions[:digits].T
        return cls(code / max(np.abs(code[known]).max(), 1e-12), known)

    def most_unlike(self, count: int) -> Ints:
        """Up to `count` known labels, each as far as can be from the middle and from those before it."""
        labels, chosen = np.flatnonzero(self.known), list[int]()
        distance = np.linalg.norm(self.code[labels], axis=1)
        size = distance.copy()
        while len(chosen) < min(count, len(labels)):
            chosen.append(int(np.argmax(distance * size)))
            distance = np.minimum(distance, np.linalg.norm(self.code[labels] - self.code[labels[chosen[-1]]], axis=1))
        return np.unique(labels[chosen])


def _effects(n_labels: int, label: Ints, parameters: Floats, states: Floats, outcomes: Floats) -> Floats:
    """For each label, what it and each of its parameters add to the outcomes, beside what the state does to all."""
    own = np.column_stack([np.ones(len(label)), parameters])
    gram = np.tile(RIDGE * np.eye(own.shape[1]), (n_labels, 1, 1))
    np.add.at(gram, label, own[:, :, None] * own[:, None, :])
    both = np.hstack([states, outcomes])
    moments = np.zeros((n_labels, own.shape[1], both.shape[1]))
    np.add.at(moments, label, own[:, :, None] * both[:, None, :])
    # What is left within each label gives the shared slopes exactly (Frisch and Waugh).
    slopes = np.linalg.solve(gram, moments)
    within, count = both - np.einsum("sp,spo->so", own, slopes[label]), states.shape[1]
    shared = np.linalg.lstsq(within[:, :count], within[:, count:], rcond=1e-3)[0]
    return (slopes[:, :, count:] - slopes[:, :, :count] @ shared).reshape(n_labels, -1)
