"""The layout that the stored steps show: which things are carried, how that shows, and which gauges are whose."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.expressions import split_name
from pearl_ros.learning.relational.geometry.axes import ABSENT
from pearl_ros.learning.relational.scene import Scene
from pearl_ros.options.roles.layout import Layout, Level, Skill, Term, Thing

# A goal tells which of these places it is about, so even doubtful ones are kept.
MIN_BELIEF = 0.1
# A step carries a thing if it ends within this many reaches of the step's spot, and came from farther.
CARRIED = 1.5
# A level shows that a thing is in hand if it holds, since a call at that thing, in this share of its carries.
MIN_SHARE_OF_CARRIES = 0.8
# A gauge is a thing's own if it changes this many times more often when that is handled than when another is.
OWNERSHIP = 4.0


def layout_of(scene: Scene) -> Layout | None:
    """None if the scene has no things. It must have been made with `MIN_BELIEF`."""
    history, frame, places, facts = scene.history, scene.frame, scene.places, scene.facts
    own = np.flatnonzero(~places.robot & (places.variables[:, 0] != ABSENT) & ~places.offset.any(axis=1))
    if not len(own):
        return None
    plane, reach = slice(frame.planar), scene.radius * scene.unit[: frame.planar]
    spots = scene.effects.spot - scene.offsets[history.label]
    was_at, is_at = (
        np.linalg.norm((places.points(frame, states)[:, own] - spots[:, None]) / reach, axis=2) < CARRIED
        for states in (history.before, history.after)
    )
    carried = is_at & ~was_at & history.changed[:, places.variables[own]].any(axis=2) & (places.belief[own] > 0.5)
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
    things = [
        _thing(scene, place)._replace(gauges=tuple(facts.gauges[gauges].tolist()), held=levels)
        for place, gauges, levels in zip(own.tolist(), is_own, held, strict=True)
    ]
    robot = int(places.robot.argmax())
    moves_robot = frame.aimed & (np.any(frame.follows & scene.robot, axis=(1, 2)) | (frame.origin[0] != ABSENT))
    calm = np.bincount(history.label, ~changes.any(axis=1), len(frame.aimed)) / (
        np.bincount(history.label, minlength=len(frame.aimed)) + 1
    )
    return Layout(
        things=tuple(things),
        robot=_thing(scene, robot) if places.robot[robot] else None,
        travel=int(np.argmax(moves_robot * (1 + calm))) if places.robot[robot] and moves_robot.any() else None,
        by_steps=bool(places.robot[robot] and frame.origin[0] != ABSENT),
        skills=tuple(_skill(scene, label) for label in range(len(frame.aimed))),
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
    history, handled, found = scene.history, carries.copy(), list[Level]()
    steps = np.arange(len(history))
    for gauge, cuts in thresholds.items() if carries.any() else ():
        for level in (*(Level(gauge, cut, True) for cut in cuts[::-1]), *(Level(gauge, cut, False) for cut in cuts)):
            before, after = (
                (each[:, gauge] >= level.threshold) == level.above for each in (history.before, history.after)
            )
            since = np.maximum.accumulate(np.where(~before | history.first, steps, 0))[carries]
            fits = before[carries] & ~before[since] & after[since] & was_at[since]
            if fits.mean() >= MIN_SHARE_OF_CARRIES:
                found.append(level)
                handled[since[fits]] = True
                break
    return tuple(found), handled


def _worked(scene: Scene) -> Bools:
    """For each of the scene's calls, whether it changed a gauge."""
    return np.asarray((scene.before != scene.after)[scene.taken.step, scene.facts.n_relations :].any(axis=1))


def _skill(scene: Scene, label: int) -> Skill:
    frame, taken = scene.frame, scene.taken
    worked: Floats = scene.history.parameters[taken.step[(taken.label == label) & _worked(scene)]]
    usual = np.quantile(worked, 0.5, axis=0, method="nearest") if len(worked) else (scene.low + scene.high)[label] / 2
    slots = frame.axes.slot[label, : frame.planar].tolist() if frame.aimed[label] else []
    usual = np.where(scene.integer[label], np.rint(usual), usual)
    return Skill(tuple(slots), tuple(scene.offsets[label].tolist()), tuple(usual.tolist()))


def _thing(scene: Scene, place: int) -> Thing:
    variables: Ints = scene.places.variables[place]
    names = [scene.history.signature.names[variable] for variable in variables]
    stems = {split_name(name)[0] for name in names}
    # Unnamed variables all share a stem, which then names no one thing.
    shared = sum(split_name(name)[0] in stems for name in scene.history.signature.names) == len(scene.history.width)
    name = stems.pop() if len(stems) == 1 and "" not in stems and not shared else f"({', '.join(names)})"
    point = tuple(_term(scene, axis, variable) for axis, variable in enumerate(variables.tolist()))
    return Thing(name, point, matches=tuple(_matches(scene, place)))


def _term(scene: Scene, axis: int, variable: int) -> Term:
    return Term(variable, float(scene.frame.scale[axis, variable]), float(scene.frame.shift[axis, variable]))


def _matches(scene: Scene, place: int) -> list[tuple[int, int, Term]]:
    """The parameters outside the plane that matched one variable in most of the calls that worked at `place`."""
    frame, taken, found = scene.frame, scene.taken, []
    for label, axis in np.argwhere(frame.axes.slot != ABSENT).tolist():
        slot, rows = int(frame.axes.slot[label, axis]), (taken.label == label) & (taken.place == place) & _worked(scene)
        manners, counts = np.unique(taken.manner[rows, slot], return_counts=True)
        if (
            axis >= frame.planar
            and rows.any()
            and (manner := manners[counts.argmax()]) < 0 < 2 * counts.max() - rows.sum()
        ):
            term, steps = _term(scene, axis, -1 - int(manner)), taken.step[rows & (taken.manner[:, slot] == manner)]
            gaps = scene.history.parameters[steps, slot] - term.scale * scene.history.before[steps, term.variable]
            found.append((label, slot, term._replace(shift=float(np.median(gaps)))))
    return found
