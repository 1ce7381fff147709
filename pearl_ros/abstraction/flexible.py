"""Flexible refinement (PEARL, Sec. 3.2): cluster a leaf's concrete states by value, and let an SVM draw the borders."""

from __future__ import annotations

import itertools
import warnings
from typing import Any, Literal

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.abstraction.state_tree import LINEAR_SVM, RBF_SVM, Split, StateTree

Kernel = Literal["linear", "rbf"]

# Clustering and SVM fits are quadratic or worse in the number of states, so an even sample stands for the rest.
MAX_STATES = 200
FEW_STATES = 20
FIRST_THRESHOLD, THRESHOLD_STEP, CLOSEST_MEANS = 0.1, 0.01, 0.1
PENALTIES = (0.1, 1.0, 10.0)
FOLDS = 2
MAX_ITERATIONS = 3000


def flexible_split(
    tree: StateTree, leaf: int, states: Floats, values: Floats, max_clusters: int, kernel: Kernel
) -> Split | None:
    """A split of `leaf` that sets apart its `states` of unlike `values`; None if they cannot be told apart."""
    if len(states) < max_clusters:
        return None
    sample = np.linspace(0, len(states) - 1, min(len(states), MAX_STATES)).astype(np.int64)
    points, which = np.unique(states[sample], axis=0, return_inverse=True)
    means = np.bincount(which.ravel(), values[sample]) / np.bincount(which.ravel())
    if len(points) < 2 or np.ptp(means) == 0:
        return None
    return svm_split(tree, leaf, points, cluster(means, max_clusters if len(points) > FEW_STATES else 2), kernel)


def cluster(values: Floats, max_clusters: int) -> Ints:
    """Ward clusters of `values` scaled to [0, 1], lowest first, at the first threshold that leaves few enough."""
    from scipy.cluster.hierarchy import fcluster, ward

    scaled = (values - values.min()) / np.ptp(values)
    merges = ward(scaled[:, None])
    needed = merges[-max_clusters, 2] if len(merges) >= max_clusters else 0.0
    threshold = FIRST_THRESHOLD + THRESHOLD_STEP * max(0, np.ceil((needed - FIRST_THRESHOLD) / THRESHOLD_STEP))
    clusters = fcluster(merges, max(threshold, needed), "distance") - 1
    means = np.bincount(clusters, scaled) / np.bincount(clusters)
    merged, number, anchor = np.zeros(len(means), np.int64), 0, means.min()
    for index in np.argsort(means):
        if means[index] - anchor >= CLOSEST_MEANS:
            number, anchor = number + 1, means[index]
        merged[index] = number
    return merged[clusters]


def svm_split(
    tree: StateTree, leaf: int, states: Floats, classes: Ints, kernel: Kernel, penalty: float | None = None
) -> Split | None:
    """A child for each of `classes` that a class-balanced SVM predicts for some state; None if it predicts only one."""
    # scikit-learn takes a second to import, and only a flexible split needs it.
    import sklearn
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVC

    classes = np.unique(classes, return_inverse=True)[1]
    offset, width = states.min(axis=0), np.ptp(states, axis=0)
    if classes.max() == 0 or not width.any():
        return None
    scale = np.divide(1, width, out=np.zeros_like(width), where=width > 0)
    scaled = (states - offset) * scale
    gamma = 1 / (np.count_nonzero(width) * scaled[:, width > 0].var())
    with warnings.catch_warnings(), sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        penalty = penalty or _best_penalty(scaled, classes)
        svm = SVC(
            C=penalty, kernel=kernel, gamma=gamma, class_weight="balanced", max_iter=MAX_ITERATIONS, random_state=0
        )
        svm.fit(scaled, classes)

    kept = list(range(classes.max() + 1))
    while len(kept) > 1:
        low, high = np.tile(tree.low[leaf], (len(kept), 1)), np.tile(tree.high[leaf], (len(kept), 1))
        split = Split(RBF_SVM if kernel == "rbf" else LINEAR_SVM, _coefficients(svm, kept, offset, scale), low, high)
        children = StateTree.root(len(width)).refined({0: split}).leaves_of(states) - 1
        predicted = np.unique(children)
        if len(predicted) == len(kept):
            for child in predicted:
                inside = states[children == child][:, width > 0]
                low[child, width > 0], high[child, width > 0] = (
                    inside.min(axis=0),
                    np.nextafter(inside.max(axis=0), np.inf),
                )
            return split
        kept = [kept[child] for child in predicted]
    return None


def _best_penalty(scaled: Floats, classes: Ints) -> float:
    """The penalty with which an unweighted linear SVM does best under stratified cross-validation."""
    from sklearn.svm import SVC

    if np.bincount(classes).min() < FOLDS:
        return 1.0
    fold = np.empty(len(classes), np.int64)
    fold[np.argsort(classes, kind="stable")] = np.arange(len(classes)) % FOLDS

    def hits(penalty: float) -> int:
        svm = SVC(C=penalty, kernel="linear", max_iter=MAX_ITERATIONS, random_state=0)
        return sum(
            int((svm.fit(scaled[~held], classes[~held]).predict(scaled[held]) == classes[held]).sum())
            for held in (fold == number for number in range(FOLDS))
        )

    return max(PENALTIES, key=hits)


def _coefficients(svm: Any, kept: list[int], offset: Floats, scale: Floats) -> Floats:
    """The SVM's contests between the `kept` classes, over unscaled states, laid out as `Split` describes."""
    n_classes = len(svm.classes_)
    ends = np.cumsum(svm.n_support_)
    members = [np.arange(end - count, end) for end, count in zip(ends, svm.n_support_, strict=True)]
    # With two classes scikit-learn turns the sign round, so that positive means the second.
    sign = -1.0 if n_classes == 2 else 1.0
    rbf = svm.kernel == "rbf"
    parts = [scale * np.sqrt(svm.gamma)] if rbf else []
    for pair, (first, second) in enumerate(itertools.combinations(range(n_classes), 2)):
        if first not in kept or second not in kept:
            continue
        vectors = svm.support_vectors_[np.concatenate([members[first], members[second]])]
        weights = sign * np.concatenate(
            [svm.dual_coef_[second - 1, members[first]], svm.dual_coef_[first, members[second]]]
        )
        intercept = sign * svm.intercept_[pair]
        if rbf:
            rows = np.column_stack([(vectors + offset * scale) * np.sqrt(svm.gamma), weights])[weights != 0]
            parts += [np.array([len(rows), intercept]), rows.ravel()]
        else:
            normal = weights @ vectors * scale
            parts.append(np.append(normal, intercept - normal @ offset))
    return np.concatenate(parts)
