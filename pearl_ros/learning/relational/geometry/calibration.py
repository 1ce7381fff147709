"""Frames that the steps bear out: something was seen to go where a skill sent it, or as far as a skill said."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.learning.relational.geometry.axes import ABSENT, Axes
from pearl_ros.learning.relational.geometry.frame import Frame
from pearl_ros.learning.relational.geometry.guesses import DECIMAL_SCALES, exclusive, fit_of_ranges, guessed_frames
from pearl_ros.learning.relational.geometry.history import History

# How much less likely a variable is to be a coordinate, for each thing that speaks against it.
UNLIKELY = 0.1
# A variable follows a parameter if it misses it by less than this share of the way that it went: by a guess, by a fit.
MAX_MISS_OF_GUESS, MAX_MISS_OF_FIT = 0.3, 0.12
# A fit takes so many steps, and a way shorter than this share of the workspace may be a mere nudge.
MIN_STEPS_TO_FIT, MAX_STEPS_TO_FIT, MIN_WAY, MAX_WAY = 4, 100, 0.15, 1.5
# A parameter steps a variable along if the two are so well correlated, over so many steps.
MIN_CORRELATION, MIN_STEPS = 0.75, 8
# With more of each change carrying on than this, the parameter is a force.
MAX_LAG = 0.7
MIN_T_STATISTIC = 4.5
# And the variable goes the parameter's way in this share of them.
MIN_AGREEMENT = 0.78
# Things that follow one axis agree on it within this share of the workspace.
MAX_DISAGREEMENT = 0.08
# A guessed scale is corrected if it misses by this share of the workspace.
MIN_CORRECTION = 0.012
# A round scale is probably right, so it stands unless noise would explain the miss with less than this chance.
CHANCE_OF_NOISE = 0.02
# A variable is on the move if its usual changes are this share of its spread.
LIVELY = 0.5


def frames(history: History, axes: Axes) -> list[Frame]:
    """The frame that the steps bear out, if there is one, and the guesses, unless the parameters are forces."""
    if stepping := _stepping(history, axes):
        return [stepping]
    guesses = guessed_frames(history, axes)
    calibrated = (frame for guess in guesses if (frame := _calibrated(history, guess)).calibrated)
    return [*itertools.islice(calibrated, 1), *([] if is_steered(history, axes) else guesses)]


def _stepping(history: History, axes: Axes) -> Frame | None:
    """The frame of a robot whose parameters say how far to go, if the steps show one."""
    along, change = axes.along(history.label, history.parameters), history.after - history.before
    origin, gain = np.full(len(axes.low), ABSENT), np.ones(len(axes.low))
    follows = np.zeros((len(axes.slot), len(axes.low), change.shape[1]), bool)
    for label, axis in np.argwhere(axes.slot != ABSENT):
        own = (history.label == label) & ~history.first
        sent = along[own, axis]
        if len(sent) < MIN_STEPS or not sent.min() < 0 < sent.max():
            continue
        fits = np.array(
            [_response(history, own, axes.slot[label, axis], variable) for variable in range(change.shape[1])]
        )
        for known in origin[origin != ABSENT]:
            fits[(history.seen == history.seen[:, [known]]).all(axis=0)] = 0
        mover = int(np.argmax(fits[:, 0] > fits[:, 0].max() - 1e-9))
        is_rate = np.abs(_correlation(history.after[:, mover], np.delete(change, mover, axis=1))).max(initial=0) > 0.9
        firm = np.abs(sent) > np.abs(sent).max() / 4
        agreement = np.count_nonzero(fits[mover, 1] * sent[firm] * change[own, mover][firm] > 0) / (firm.sum() + 1)
        # A skill that steps along one axis is likely to along the next.
        is_sure = fits[mover, 0] > MIN_CORRELATION and agreement > MIN_AGREEMENT and axis == 0
        if (is_sure or (follows[label].any() and fits[mover, 0] > MIN_CORRELATION / 2)) and not is_rate:
            origin[axis], gain[axis], follows[label, axis, mover] = mover, fits[mover, 1], True
    order = np.flatnonzero(origin != ABSENT)
    if not len(order):
        return None
    origin, scale = origin[order], np.outer(1 / gain[order], np.ones(change.shape[1]))
    low, high = np.sort(history.bounds[:, origin] * scale[:, 0], axis=0)
    weight = exclusive(fit_of_ranges(history, low, high, scale, 0 * scale)) * history.as_coordinate
    weight[:, (history.seen[:, None] == history.seen[:, origin, None]).all(axis=0).any(axis=0)] = 0
    weight[np.arange(len(order)), origin] = np.maximum(weight.max(axis=1), UNLIKELY)
    n_others = int(weight.any(axis=0).sum()) - len(order)
    planar, landing = max(min(len(order), n_others, 3), 1), np.zeros(len(order))
    return Frame(axes.taken(order), planar, scale, 0 * scale, weight, low, high, origin, follows[:, order], landing)


def _response(history: History, steps: Bools, slot: int, variable: int) -> tuple[float, float]:
    """How well a parameter accounts for a variable's changes, and how far one unit of it takes the variable in the end.

    An arm lags, so part of each change carries on from the one before. What leaps to a point is no step.
    """
    change = history.after[:, variable] - history.before[:, variable]
    sent, went, carried_on = history.parameters[steps, slot], change[steps], np.roll(change, 1)[steps]
    leaps = abs(_correlation(sent, history.after[steps, variable, None])[0]) > MIN_CORRELATION + 0.2
    free = np.abs(went) > np.abs(went).max() / 20  # a wall may block the others
    if leaps or not history.fractional[variable] or free.sum() < max(MIN_STEPS - 2, len(free) / 4):
        return 0.0, 0.0
    # The other parameters may pull it along too.
    causes = np.column_stack([carried_on, history.parameters[steps]])[free]
    if np.count_nonzero(free) < 3 * causes.shape[1]:
        causes = causes[:, [0, 1 + slot]]
    else:
        causes = causes[:, [0, 1 + slot, *np.setdiff1d(np.arange(1, causes.shape[1]), 1 + slot)]]
    factors = np.linalg.lstsq(causes, went[free], rcond=None)[0]
    lag, push = factors[:2]
    fit = abs(_correlation(sent[free], (went[free] - causes @ factors + push * sent[free])[:, None])[0])
    fit *= fit**2 * (free.sum() - causes.shape[1]) > MIN_T_STATISTIC**2 * (1 - fit**2)
    return (float(fit), float(push / (1 - lag))) if -0.3 < lag < MAX_LAG else (0.0, 0.0)


def is_steered(history: History, axes: Axes) -> bool:
    """Whether the parameters keep some variable on the move, as a force or a velocity does."""
    along, change = axes.along(history.label, history.parameters), history.after - history.before
    lively = history.fractional & (history.restless | (history.noise > LIVELY * history.seen.std(axis=0)))
    for sent in along.T:
        own = ~np.isnan(sent)
        if (
            own.sum() >= 4 * MIN_STEPS
            and (np.abs(_correlation(sent[own], np.sign(change[own][:, lively]))) > 0.4).any()
        ):
            return True
    return False


def _calibrated(history: History, guess: Frame) -> Frame:
    """`guess`, corrected along each axis by the variables that were seen to follow its parameters."""
    along, moved = guess.axes.along(history.label, history.parameters), history.changed | history.lively
    follows = np.zeros_like(guess.follows)
    for axes in (np.arange(guess.planar), *np.arange(guess.planar, len(guess.low))[:, None]):
        for label, variables in _followers(history, guess, axes):
            on_other_axes = np.delete(follows.any(axis=0), axes, axis=0)[:, variables].any()
            is_known = follows[:, axes, variables].any(axis=0).all()
            is_free = not on_other_axes and (is_known or not follows[..., variables].any())
            if is_free and _agrees(history, guess, follows, label, axes, variables):
                follows[label, axes, variables] = True

    scale, shift, weight, landing = guess.scale.copy(), guess.shift.copy(), guess.weight.copy(), guess.landing.copy()
    for axis in np.flatnonzero(follows.any(axis=(0, 2))).tolist():
        rows, followers = np.nonzero(follows[history.label, axis] & moved)
        reached = history.after[rows, followers] * scale[axis, followers] + shift[axis, followers]
        slope, intercept, landing[axis] = _correction(guess, axis, reached, along[rows, axis])
        scale[axis], shift[axis] = slope * scale[axis], slope * shift[axis] + intercept
        # Whatever fits the axis in the unit of these variables is taken to share it.
        known = followers[-1]
        shared = np.full((1, scale.shape[1]), scale[axis, known]), np.full((1, scale.shape[1]), shift[axis, known])
        fit = fit_of_ranges(history, guess.low[[axis]], guess.high[[axis]], *shared)[0]
        scale[axis, fit > 0], shift[axis, fit > 0] = scale[axis, known], shift[axis, known]
        others = weight[axis] * (UNLIKELY if np.count_nonzero(fit) > len(set(followers)) else 1.0)
        weight[axis] = np.where(fit > 0, fit * history.as_coordinate, others)
    weight, on_axis = exclusive(weight), follows.any(axis=0)
    weight = np.where(on_axis.any(axis=0), on_axis * np.maximum(weight.max(axis=1, keepdims=True), UNLIKELY), weight)
    return replace(guess, scale=scale, shift=shift, weight=weight, follows=follows, landing=landing)


def _agrees(history: History, guess: Frame, follows: Bools, label: int, axes: Ints, variables: list[int]) -> bool:
    """Whether `variables` follow `label` by the same line as the followers that were found before them."""
    along, moved = guess.axes.along(history.label, history.parameters), history.changed | history.lively
    for axis, variable in zip(axes, variables, strict=True):
        reached = history.after * guess.scale[axis] + guess.shift[axis]
        rows, followers = np.nonzero(follows[history.label, axis] & moved)
        if len(rows):
            slope, intercept, _ = _correction(guess, axis, reached[rows, followers], along[rows, axis])
            own = moved[:, variable] & (history.label == label)
            errors = np.abs(slope * reached[own, variable] + intercept - along[own, axis]) / guess.unit[axis]
            if not own.any() or np.median(errors) > MAX_DISAGREEMENT:
                return False
    return True


def _followers(history: History, guess: Frame, axes: Ints) -> list[tuple[int, list[int]]]:
    """Each label with the variables that it sends along `axes` together, the surest first."""
    along, found = guess.axes.along(history.label, history.parameters)[:, axes], []
    moved, unit = (history.changed | history.lively) & history.fractional, guess.unit[axes]
    prior = guess.weight[axes] / np.maximum(guess.weight[axes].max(axis=1, keepdims=True), 1e-9)
    for label in np.flatnonzero((guess.axes.slot[:, axes] != ABSENT).all(axis=1)).tolist():
        own = moved & (history.label == label)[:, None]
        suspects = [
            _suspects(sent, history.after, own, likely) for sent, likely in zip(along.T, prior >= 0.25, strict=True)
        ]
        for variables in map(list, itertools.product(*suspects)):
            rows = np.flatnonzero(own[:, variables].any(axis=1))[-MAX_STEPS_TO_FIT:]
            if len(set(variables)) < len(axes) or own[rows][:, variables].mean() < 0.7:
                continue
            scale, shift = guess.scale[axes, variables], guess.shift[axes, variables]
            before, after = (
                (states[rows][:, variables] * scale + shift) / unit for states in (history.before, history.after)
            )
            likelihood = prior[np.arange(len(axes)), variables].min()
            misses = _misses(along[rows] / unit, before, after, is_likely=likelihood >= 0.25)
            if np.quantile(misses, 0.75, method="higher") < 1:
                evidence = np.sum(1 - np.clip(misses, 0.3, 3)) + likelihood / 2 + (np.diff(variables) == 1).all() / 2
                found.append((-evidence, label, variables))
    return [(label, variables) for _, label, variables in sorted(found)]


def _suspects(sent: Floats, reached: Floats, moved: Bools, likely: Bools) -> list[int]:
    """The variables that might follow one parameter: by their correlation with it or, over few steps, by the guess."""
    return [
        variable
        for variable, rows in enumerate(moved.T)
        if (rows.any() and likely[variable] and rows.sum() < 2 * MIN_STEPS_TO_FIT)
        or (
            rows.sum() >= MIN_STEPS_TO_FIT - 1 and abs(_correlation(sent[rows], reached[rows, variable, None])[0]) > 0.7
        )
    ]


def _misses(sent: Floats, before: Floats, after: Floats, is_likely: bool) -> Floats:
    """By how much some variables, in shares of the workspace, miss their parameters at each step. 1 is too much."""
    allowed = MAX_MISS_OF_GUESS * is_likely
    enough = MIN_STEPS_TO_FIT * (1 if is_likely else 1.5)
    if len(sent) >= enough and (np.ptp(sent, axis=0) > MIN_WAY).all() and np.ptp(after, axis=0).all():
        slope, intercept, _ = np.array([_line(*pair) for pair in zip(after.T, sent.T, strict=True)]).T
        before, after = slope * before + intercept, slope * after + intercept
        allowed = MAX_MISS_OF_FIT * (len(sent) - 2) / len(sent) * (2 if is_likely else 1)
    way = np.quantile(np.linalg.norm(after - before, axis=1), 0.75)
    if not MIN_WAY < way < MAX_WAY or not allowed:
        return np.full(len(sent), 1e9)
    return np.asarray(np.linalg.norm(after - sent, axis=1) / min(way, 0.5) / allowed)


def _correction(guess: Frame, axis: int, reached: Floats, sent: Floats) -> tuple[float, float, float]:
    is_round = bool(np.isin(guess.scale[axis], DECIMAL_SCALES).all() and not guess.shift[axis].any())
    return _line(reached, sent, guess.axes.width[axis], expects_one=is_round)


def _line(reached: Floats, sent: Floats, width: float = 0.0, expects_one: bool = False) -> tuple[float, float, float]:
    """The slope, intercept and usual error of `sent` against `reached`. The slope is 1 unless it plainly is not."""
    kept = np.ones(len(sent), bool)
    for _ in range(2):
        x, y = reached[kept] - reached[kept].mean(), sent[kept] - sent[kept].mean()
        slope = float(x @ y / (x @ x)) if x.any() else 1.0
        if np.abs((slope - 1) * x).max() < MIN_CORRECTION * width or (expects_one and _may_be_one(slope, x, y)):
            slope = 1.0
        intercept = float(np.mean(sent[kept] - slope * reached[kept]))
        errors = np.abs(sent - slope * reached - intercept)
        kept = errors <= 3 * np.median(errors) if len(sent) > 5 else kept  # a thing may tumble as it lands
    return slope, intercept, 1.5 * float(np.median(errors))


def _may_be_one(slope: float, x: Floats, y: Floats) -> bool:
    """Student's test on centred points. A few that lie close together give a wild slope from noise alone."""
    if (freedom := len(x) - 2) < 1 or not x.any():
        return True
    standard_error = np.sqrt(np.sum((y - slope * x) ** 2) / freedom / (x @ x))
    return bool(abs(slope - 1) <= stdtrit(freedom, 1 - CHANCE_OF_NOISE / 2) * standard_error)


def _correlation(values: Floats, columns: Floats) -> Floats:
    values, columns = values - values.mean(), columns - columns.mean(axis=0)
    return np.asarray(values @ columns / np.sqrt(np.maximum((values @ values) * (columns**2).sum(axis=0), 1e-300)))
