"""The layout that the stored steps show: which things are carried, how that shows, and which gauges are whose."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.expressions import split_name
from pearl_ros.learning.relational.geometry.axes import ABSENT
from pearl_ros.learning.relational.manners import MATCH
from pearl_ros.learning.relational.scene import Scene
from pearl_ros.options.roles.layout import Layout, Level, Skill, Term, Thing

# A goal tells which of these places it is about, so doubtful ones are kept, unless a sure one has their variables.
MIN_BELIEF, SURE = 0.1, 0.5
# A step carries a thing if it ends within this many reaches of the step's spot, and came from farther.
CARRIED = 1.5
# A level shows that a thing is in hand if it holds, since a call at that thing, in this share of its carries.
MIN_SHARE_OF_CARRIES = 0.8
# A gauge is a thing's own if it changes this many times more often when that is handled than when another is.
OWNERSHIP = 4.0
# An aim has been tried in vain after so many calls within this many reaches of it.
MIN_TRIES, ON_TARGET = 4, 0.3


def layout_of(scene: Scene) -> Layout | None:
    """None if the scene has no things. It must have been made with `MIN_BELIEF`."""
    history, frame, places, facts = scene.history, scene.frame, scene.places, scene.facts
    is_thing = (places.variables[:, 0] != ABSENT) & ~places.offset.any(axis=1)
    is_sure = is_thing & (places.belief > SURE)
    is_thing &= is_sure | ~np.isin(places.variables, places.variables[is_sure]).any(axis=1)
    own = np.flatnonzero(is_thing & ~places.robot)
    if not len(own) or not frame.scale[np.arange(frame.planar), places.variables[is_thing]].all():
        return None
    plane, reach = slice(frame.planar), scene.radius * scene.unit[: frame.planar]
    spots = scene.effects.spot - scene.offsets[history.label]
    was_at, is_at = (
        np.linalg.norm((places.points(frame, states)[:, own] - spots[:, None]) / reach, axis=2) < CARRIED
        for states in (history.before, history.after)
    )
    carried = is_at & ~was_at & history.changed[:, places.variables[own]].any(axis=2) & (is_sure[own])
    thresholds = {
        gauge: tuple(cuts[np.isfinite(cuts)].tolist())
        for gauge, cuts in zip(facts.gauges.tolist(), facts.thresholds, strict=True)
    }
    held, handled = zip(
        *(_held(scene, thresholds, *each) for each in zip(carried.T, was_at.T, strict=True)), strict=True
    )

    changes = (scene.before != scene.after)[:, facts.n_relations :]
    rates = np.array([steps @ changes.astype(float) / max(steps.sum(), 1) for steps in handled])
    is_own = rates > OWNERSHIP * np.sort(np.vstack([rates, 0 * rates]), axis=0)[-2]
    is_own &= history.fractional[facts.gauges] | ~np.isin(
        facts.gauges, [each.variable for levels in held for each in levels]
    )
    robot = np.flatnonzero(places.robot)[:1].tolist()
    things = _things(scene, [*own.tolist(), *robot])
    for index, (gauges, levels) in enumerate(zip(is_own, held, strict=True)):
        # An extra that carrying leaves as it is, such as a yaw, is no gauge of what is carried.
        extras = [each for each in things[index].gauges if not levels or history.changed[handled[index], each].any()]
        owned = tuple(dict.fromkeys([*extras, *facts.gauges[gauges].tolist()]))
        things[index] = things[index]._replace(gauges=owned, held=levels)
        thresholds = dict.fromkeys(owned, ()) | thresholds
    moves_robot = frame.aimed & (np.any(frame.follows & scene.robot, axis=(1, 2)) | (frame.origin[0] != ABSENT))
    moves_robot &= not frame.aimed.all() or frame.origin[0] != ABSENT  # else every skill goes where it acts
    calm = np.bincount(history.label, ~changes.any(axis=1), len(frame.aimed)) / (
        np.bincount(history.label, minlength=len(frame.aimed)) + 1
    )
    offsets = _offsets(scene, own, carried & [bool(levels) for levels in held], np.any(handled, axis=0))
    return Layout(
        things=tuple(things[: len(own)]),
        robot=things[-1] if robot else None,
        travel=int(np.argmax(moves_robot * (1 + calm))) if robot and moves_robot.any() else None,
        by_steps=bool(robot and frame.origin[0] != ABSENT),
        skills=tuple(_skill(scene, label, offset) for label, offset in enumerate(offsets)),
        reach=tuple(reach),
        low=tuple(frame.low[plane]),
        high=tuple(frame.high[plane]),
        thresholds=thresholds,
        noise=tuple(np.where(history.restless, history.width, history.noise)),
    )


def _held(
    scene: Scene, thresholds: dict[int, tuple[float, ...]], carries: Bools, was_at: Bools
) -> tuple[tuple[Level, ...], Bools]:
    """The levels that show a thing to be in hand, at most one of each gauge, and the steps that took or carried it."""
    history, found = scene.history, dict[Level, Ints]()
    steps = np.arange(len(history))
    for gauge, cuts in thresholds.items():
        takings = {}
        for level in (*(Level(gauge, cut, True) for cut in cuts[::-1]), *(Level(gauge, cut, False) for cut in cuts)):
            before, after = (
                (each[:, gauge] >= level.threshold) == level.above for each in (history.before, history.after)
            )
            since = np.maximum.accumulate(np.where(~before | history.first, steps, 0))[carries]
            takings[level] = np.where(before[carries] & ~before[since] & after[since] & was_at[since], since, -1)
        if takings and carries.any():
            level = max(takings, key=lambda level: np.count_nonzero(takings[level] >= 0))  # of equals, the narrowest
            found[level] = takings[level]
    # What was so before the thing was taken has nothing to do with holding it.
    taken = np.max([np.full(np.count_nonzero(carries), -1), *found.values()], axis=0)
    levels = tuple(
        level for level, since in found.items() if np.mean((since == taken) & (taken >= 0)) >= MIN_SHARE_OF_CARRIES
    )
    return levels, carries | np.isin(steps, taken)


def _offsets(scene: Scene, places: Ints, carried: Bools, handled: Bools) -> Floats:
    """For each label, how far from a thing to aim.

    Where things land shows how sensors and skills differ, far better than a few hits do. So the skills that handle
    things go by that, unless it has been tried in vain.
    """
    history, offsets, reach = scene.history, scene.offsets.copy(), scene.radius * scene.unit[: scene.frame.planar]
    step, thing = np.nonzero(carried & scene.frame.aimed[history.label, None])
    if not len(step) or scene.frame.origin[0] != ABSENT:
        return offsets
    before, after = (scene.places.points(scene.frame, each)[:, places] for each in (history.before, history.after))
    landing = np.median(scene.effects.spot[step] - after[step, thing], axis=0)
    gaps = np.linalg.norm((scene.effects.spot[:, None] - landing - before[:, carried.any(axis=0)]) / reach, axis=2)
    for label in np.unique(history.label[handled]):
        tries = scene.effects.any[(history.label == label) & (gaps < ON_TARGET).any(axis=1)]
        if label in history.label[step] or len(tries) < MIN_TRIES or tries.any():
            offsets[label] = landing
    return offsets


def _worked(scene: Scene) -> Bools:
    """For each of the scene's calls, whether it changed a gauge."""
    return np.asarray((scene.before != scene.after)[scene.taken.step, scene.facts.n_relations :].any(axis=1))


def _skill(scene: Scene, label: int, offset: Floats) -> Skill:
    frame, taken, limits = scene.frame, scene.taken, scene.manners
    worked: Floats = scene.history.parameters[taken.step[(taken.label == label) & _worked(scene)]]
    usual = np.quantile(worked, 0.5, axis=0, method="nearest") if len(worked) else (limits.low + limits.high)[label] / 2
    slots = frame.axes.slot[label, : frame.planar].tolist() if frame.aimed[label] else []
    usual = np.where(limits.integer[label], np.rint(usual), usual)
    return Skill(tuple(slots), tuple(offset.tolist()), tuple(usual.tolist()))


def _things(scene: Scene, places: list[int]) -> list[Thing]:
    """Each is named after what its variables' names share, unless another's share that too."""
    variables = scene.places.variables[places].tolist()
    names = [[scene.history.signature.names[variable] for variable in own] for own in variables]
    stems = [{split_name(name)[0] for name in own} for own in names]
    extras = [_extras(scene, place) for place in places]
    things = []
    for own, texts, stem, extra in zip(variables, names, stems, extras, strict=True):
        is_plain = len(stem) == 1 and stem != {""} and sum(stem <= other for other in stems) == 1
        name = min(stem) if is_plain else texts[0] if len(texts) == 1 else f"({', '.join(texts)})"
        point = tuple(_term(scene, axis, variable) for axis, variable in enumerate(own))
        matches = tuple(
            (label, int(scene.frame.axes.slot[label, axis]), term._replace(shift=term.shift + gap))
            for axis, term in extra.items()
            for label in range(len(scene.offsets))
            if (gap := _gap(scene, label, axis, dict(zip(places, extras, strict=True)))) is not None
        )
        things.append(Thing(name, point, tuple(term.variable for term in extra.values()), matches=matches))
    return things


def _term(scene: Scene, axis: int, variable: int) -> Term:
    return Term(variable, float(scene.frame.scale[axis, variable]), float(scene.frame.shift[axis, variable]))


def _extras(scene: Scene, place: int) -> dict[int, Term]:
    """A thing's variables along the axes outside the plane, such as its height or its yaw.

    That is the one that most calls matched when they worked there, or else the one after its place in the state.
    """
    frame, taken, found = scene.frame, scene.taken, {}
    rows = np.flatnonzero((taken.place == place) & _worked(scene))
    for axis in range(frame.planar, len(scene.unit)):
        slots = frame.axes.slot[taken.label[rows], axis]
        matched = (-1 - taken.manner[rows, slots])[slots != ABSENT]
        neighbour = scene.places.variables[place, 0] + axis
        counts = np.bincount(
            matched[(matched >= 0) & (matched < scene.manners.n_variables)], minlength=neighbour + 1
        ).astype(float)
        counts[neighbour] += 1.5 * (
            neighbour in np.intersect1d(scene.manners.cues[axis], np.flatnonzero(scene.history.scattered))
        )
        if counts.max() > max(len(matched) / 2, 1):
            found[axis] = _term(scene, axis, int(counts.argmax()))
    return found


def _gap(scene: Scene, label: int, axis: int, extras: dict[int, dict[int, Term]]) -> float | None:
    """How far from a thing's own value `label` is aimed along `axis`. None if it works with no regard to that."""
    history, taken, slot = scene.history, scene.taken, scene.frame.axes.slot[label, axis]
    if slot == ABSENT:
        return None
    rows = np.flatnonzero((taken.label == label) & _worked(scene))
    gaps = [
        history.parameters[step, slot] - term.scale * history.before[step, term.variable] - term.shift
        for step, place in zip(taken.step[rows], taken.place[rows].tolist(), strict=True)
        if (term := extras.get(place, {}).get(axis))
    ]
    if not gaps:  # it may take the robot there
        return 0.0 if scene.frame.follows[label, axis].any() else None
    middle = float(np.median(gaps))
    return middle if np.median(np.abs(np.subtract(gaps, middle))) < MATCH * scene.unit[axis] else None
