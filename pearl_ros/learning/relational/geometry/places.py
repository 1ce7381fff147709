"""Which variables belong together as the coordinates of one thing, and where skills have had an effect."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.learning.relational.geometry.axes import ABSENT
from pearl_ros.learning.relational.geometry.frame import Frame
from pearl_ros.learning.relational.geometry.history import History

MAX_PLACES, MAX_CANDIDATES, MAX_EVENTS = 60, 1500, 300
MIN_PRIOR_TO_MOVE = 0.12
MIN_BELIEF = 0.01
# The odds that two variables which fit the axes well are a place, if nothing else claims them.
PRIOR_ODDS, ALIKE_BOUNDS = 30.0, 0.3
# What it says for a pair of variables that they are neighbours in the state, that they moved together,
# or that a skill had an effect at their point.
NEIGHBOURS, MOVED_TOGETHER, EFFECT_THERE = 8.0, 1000.0, 40.0
# An effect is put down to a place up to about this many radii away, until the skill's own offset is known.
SEARCH_RADII = 1.5
# A calibration counts as this many effects at no offset.
TRUST_IN_CALIBRATION = 3
STEPS_TO_DOUBT = 200


class Places(NamedTuple):
    """Place k lies at the point that `variables[k]` report, plus `offset[k]`. With no variables it is fixed.

    `belief` is the chance that it is a real thing. A `movable` one has been seen to move. `robot` marks those that a
    skill takes along whenever it is called, such as a base or a hand.
    """

    variables: Ints
    offset: Floats
    belief: Floats
    movable: Bools
    robot: Bools

    def points(self, frame: Frame, states: Floats) -> Floats:
        return frame.points(states, self.variables) + self.offset

    def only(self, rows: Ints | Bools) -> Places:
        return Places._make(column[rows] for column in self)

    def with_site(self, variables: Ints, offset: Floats, belief: float) -> Places:
        """These places, and one more that is no thing: a spot that is fixed, or at an offset from a thing."""
        added = (variables, offset, belief, False, False)
        return Places(*(np.concatenate([column, [value]]) for column, value in zip(self, added, strict=True)))


class Effects(NamedTuple):
    """For each step: whether anything but the robot changed, and whether that says that something was at its `spot`."""

    any: Bools
    telling: Bools
    spot: Floats

    @classmethod
    def of(cls, history: History, frame: Frame) -> Effects:
        """A thing that is put down lands anywhere, so that tells nothing. A skill with no point acts at the robot."""
        robot, plane = robot_variables(history, frame), slice(frame.planar)
        changed = history.changed & ~history.restless & ~robot.any(axis=0)
        moves_robot = np.any(frame.follows & robot, axis=(1, 2))[:, None]
        followers = np.where(moves_robot, np.any(frame.follows, axis=(0, 1)), np.any(frame.follows, axis=1))
        carried = (followers[history.label] & changed).any(axis=1)
        spot = frame.targets(history)[:, plane]
        if robot[plane].any(axis=1).all():
            at_robot = frame.points(history.after, robot[plane].argmax(axis=1)[None])[:, 0]
            spot = np.where(np.isnan(spot) | (frame.origin[plane] != ABSENT), at_robot, spot)
            carried |= (
                (frame.origin[0] != ABSENT) & frame.aimed[history.label] & (changed & history.fractional).any(axis=1)
            )
        effect = changed.any(axis=1) | history.won | history.lost
        return cls(effect, effect & (history.won | ~carried) & ~np.isnan(spot).any(axis=1), spot)


def robot_variables(history: History, frame: Frame) -> Bools:
    """For each axis, the variables that a label takes to its point most surely, mostly with nothing else changing."""
    reached = history.after[:, None] * frame.scale + frame.shift
    arrived = np.abs(reached - frame.targets(history)[..., None]) < (frame.radius(history) * frame.unit)[:, None]
    moved = history.changed | history.lively
    quiet = ~history.changed[:, ~history.restless & ~frame.follows.any(axis=(0, 1))].any(axis=1)
    rates = np.zeros(frame.weight.shape)
    for label in np.flatnonzero(frame.follows.any(axis=(1, 2))):
        own = history.label == label
        is_quiet = moved[own & quiet].sum(axis=0) > moved[own].sum(axis=0) / 2
        rates = np.maximum(rates, frame.follows[label] * is_quiet * arrived[own].sum(axis=0) / (own.sum() + 1))
    always = (rates > 0.6) & (rates == rates.max(axis=1, keepdims=True))
    always[frame.origin != ABSENT, frame.origin[frame.origin != ABSENT]] = True
    return np.asarray(always)


def find_places(history: History, frame: Frame, effects: Effects, radius: float) -> tuple[Places, float]:
    """The likeliest places, and how well they explain the effects."""
    variables, prior, neighbours, together = _candidates(history, frame)
    axis, events = np.arange(frame.planar), np.flatnonzero(effects.telling)[-MAX_EVENTS:]
    is_robot = robot_variables(history, frame)[axis, variables]
    robot = np.all(is_robot, axis=1)
    support = MOVED_TOGETHER ** np.where(robot, 1.0, together**2) * (robot | ~is_robot.any(axis=1))

    gaps = (effects.spot[events, None] - frame.points(history.before[events], variables)) / frame.unit[axis]
    closeness = np.exp(-(gaps**2).sum(axis=2) / (radius * (0.8 if frame.calibrated else SEARCH_RADII)) ** 2) * ~robot
    # A thing that is known to move accounts for whatever happens at it, but for a win.
    is_known = (closeness[:, together > 0.5] > 0.02).any(axis=1) & ~history.won[events]
    closeness[np.ix_(is_known, together <= 0.5)] = 0
    belief = _shared_out(variables, prior, support * neighbours)
    for _ in range(2):
        credit = closeness * belief / ((closeness * belief).sum(axis=1, keepdims=True) + 2 * MIN_BELIEF)
        by_episode = np.zeros((history.episode[-1] + 1, len(belief)))  # one layout gives one piece of evidence
        np.maximum.at(by_episode, history.episode[events], credit)
        hits = by_episode.sum(axis=0)
        prior = np.maximum(prior, np.clip(hits - 1, 0, 1))
        belief = _shared_out(variables, prior, support * neighbours * (1 + EFFECT_THERE * hits))

    # The order of the variables, or one hit by luck, may have misled. And a place that fits most wins stays in play.
    sure_support = support * np.sqrt(neighbours) * (1 + EFFECT_THERE * np.maximum(hits - 1, 0))
    belief += min(len(history) / STEPS_TO_DOUBT, 1) / 2 * (_shared_out(variables, prior, sure_support) - belief)
    if len(at_wins := closeness[history.won[events]]):
        is_free = _shared_out(variables, prior, support) > MIN_BELIEF
        belief = np.maximum(belief, np.median(at_wins, axis=0) * is_free / 2)
    kept = np.sort(np.argsort(-belief, kind="stable")[: min(MAX_PLACES, np.count_nonzero(belief > MIN_BELIEF))])
    movable = (together > 0.5) & (belief > 0.5) | robot
    places = Places(variables, np.zeros(variables.shape), belief, movable, robot)
    return places.only(kept), float((closeness * belief).max(axis=1, initial=0).sum())


def _candidates(history: History, frame: Frame) -> tuple[Ints, Floats, Floats, Floats]:
    """Rows of variables that might be places: how well each fits the axes, what its order says, and how it moves."""
    axis, likely = np.arange(frame.planar), (np.flatnonzero(weight) for weight in frame.weight[: frame.planar])
    variables = np.stack(np.meshgrid(*likely, indexing="ij"), axis=-1).reshape(-1, frame.planar)
    variables = variables[np.all(np.diff(np.sort(variables), axis=1), axis=1)]
    prior = (frame.weight[axis, variables] / frame.weight[axis].max(axis=1).clip(1e-300)).prod(axis=1)
    alike = (history.bounds[:, variables[:, 0]] == history.bounds[:, variables[:, -1]]).all(axis=0)
    if not alike[prior > 0.5].all():  # where bounds differ, they differ between the axes
        prior = prior * np.where(alike, ALIKE_BOUNDS, 1.0)
    neighbours = np.where((np.diff(variables, axis=1) == 1).all(axis=1), NEIGHBOURS ** (frame.planar - 1), 1.0)
    changed = (history.changed & ~history.restless).astype(np.float64)
    jointly = (changed.T @ changed)[variables[:, :, None], variables[:, None]]
    together = np.minimum(2 * jointly.min(axis=(1, 2)) / np.maximum(jointly.max(axis=(1, 2)), 1), 1)
    together *= prior > MIN_PRIOR_TO_MOVE  # a lid's angle moves with its handle, but is no coordinate
    kept = np.sort(np.argsort(-prior * neighbours * (1 + together), kind="stable")[:MAX_CANDIDATES])
    return variables[kept], prior[kept], neighbours[kept], together[kept]


def _shared_out(variables: Ints, prior: Floats, support: Floats) -> Floats:
    """A variable is a coordinate of one thing at most, so places compete for it: belief propagation over matchings."""
    odds, free = PRIOR_ODDS * prior**2 * support, np.ones(variables.shape)
    for _ in range(30):
        claims = odds[:, None] * free.prod(axis=1, keepdims=True) / free
        rivals = np.bincount(variables.ravel(), claims.ravel())[variables] - claims
        free = np.sqrt(free / (1 + np.maximum(rivals, 0)))
    odds = odds * free.prod(axis=1)
    return np.asarray(odds / (1 + odds))


def skill_offsets(history: History, frame: Frame, places: Places, effects: Effects, radius: float) -> Floats:
    """For each label, how far from a place it has its effect. Until calibration, labels share their hits."""
    offsets, unit = np.zeros((len(frame.aimed), frame.planar)), frame.unit[: frame.planar]
    things = places.belief * ~places.robot > 0.3
    steps = frame.aimed[history.label] & (effects.telling | ~effects.any) & ~history.won
    if frame.origin[0] != ABSENT or not (things.any() and (steps & effects.telling).any()):
        return offsets
    gaps = (effects.spot[steps, None] - places.points(frame, history.before[steps]))[:, things] / unit
    gaps = gaps[np.arange(len(gaps)), np.linalg.norm(gaps, axis=2).argmin(axis=1)]
    hits = effects.telling[steps] & (np.linalg.norm(gaps, axis=1) < 3 * radius)
    for label in np.flatnonzero(frame.aimed):
        own = history.label[steps] == label
        own = own if (own & hits).any() or frame.calibrated else np.ones_like(own)
        # The spot with the best record, of no offset and the latest hits; then the middle of the hits around it.
        spots = np.vstack([np.zeros(frame.planar), gaps[own & hits][-20:]])
        distances, hit = np.linalg.norm(gaps[own] - spots[:, None], axis=2), hits[own]
        trust = np.zeros(len(spots))
        trust[0] = TRUST_IN_CALIBRATION if frame.calibrated else 0.2
        likeness = np.exp(-2 * (distances / radius) ** 2)
        best = np.argmax((likeness @ hit + trust) / (likeness.sum(axis=1) + trust + 2))
        around = hit & (distances[best] < 1.2 * radius)
        offsets[label] = gaps[own][around].sum(axis=0) / max(around.sum() + trust[best], 1) * unit
    return offsets
