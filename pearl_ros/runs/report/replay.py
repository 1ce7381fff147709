"""Greedy episodes step by step: each state's picture with the rule in force, and the pictures alone as a GIF."""

import io
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.options.goals import Condition
from pearl_ros.runs.folder.run_folder import Agent
from pearl_ros.runs.report.charts import INK
from pearl_ros.runs.report.page import Page
from pearl_ros.runs.report.plane import Plane
from pearl_ros.runs.report.policy_text import PolicyText, RuleText
from pearl_ros.runs.report.regions import regions_image
from pearl_ros.runs.report.rollouts import Rollout, play
from pearl_ros.runs.video import picture_of

_MAX_FRAMES, _MIN_FRAMES, _LONGEST_SIDE = 90, 15, 480
_MILLISECONDS, _PAUSE_MILLISECONDS = 7000, 1200


class Frame(NamedTuple):
    """A state of a rollout. `rule`, of `policy`, acts next and reads `values`. An episode's last state has none."""

    picture: bytes
    episode: int
    step: int
    rollout: Rollout
    policy: PolicyText | None = None
    rule: RuleText | None = None
    values: list[tuple[str, float]] = []


def add_replay(
    page: Page,
    agent: Agent,
    plane: Plane,
    policies: Mapping[int, PolicyText],
    rollouts: list[Rollout],
    set_up: Callable[..., gym.Env[Any, Any]],
    goal: StateSet | Condition | None = None,
) -> None:
    """Of the first episode, or of several if they are very short. `policies` are by their numbers in the rollouts."""
    rollouts = rollouts[: 1 + np.searchsorted(np.cumsum([len(each.states) for each in rollouts]), _MIN_FRAMES)]
    try:
        env = set_up(renders=True)
        replayed = [_rendered(agent, env, rollout, goal) for rollout in rollouts]
        page.values["is_rendered"] = True
    except Exception:  # rendering is optional, and environments without it fail in many ways
        replayed = [(rollout, dict(_traced(plane, policies, rollout))) for rollout in rollouts]
    frames, images, durations = [], [], list[int]()
    for episode, (rollout, pictures) in enumerate(replayed, start=1):
        durations += [min(_MILLISECONDS // len(pictures), 500)] * (len(pictures) - 1) + [_PAUSE_MILLISECONDS]
        for step, picture in pictures.items():
            picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            images.append(picture.quantize(128, Image.Quantize.FASTOCTREE))
            frames.append(_with_rule(Frame(_encoded(images[-1], "PNG"), episode, step, rollout), policies))
    page.values["frames"] = frames
    page.pictures["play.gif"] = _encoded(
        images[0], "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0
    )


def _with_rule(frame: Frame, policies: Mapping[int, PolicyText]) -> Frame:
    if frame.step == len(frame.rollout.leaves):
        return frame
    policy, leaf = policies[frame.rollout.options[frame.step]], int(frame.rollout.leaves[frame.step])
    spacat, rule = policy.spacat, next(rule for rule in policy.rules if rule.leaf == leaf)
    is_read = np.logical_or(*np.isfinite(spacat.tree.cuts(leaf)))
    anchors = spacat.actions.anchor[spacat.best_action(leaf)]
    is_read[anchors[anchors >= 0]] = True
    columns = spacat.tree.columns(frame.rollout.states[frame.step, None])[0]
    values = [(spacat.column_names[column], float(columns[column])) for column in np.flatnonzero(is_read)]
    return frame._replace(policy=policy, rule=rule, values=values)


def _rendered(
    agent: Agent, env: gym.Env[Any, Any], rollout: Rollout, goal: StateSet | Condition | None
) -> tuple[Rollout, dict[int, Image.Image]]:
    """The episode again, with pictures by step. It is another one if the environment does not repeat itself."""
    pictures, chosen = {}, _chosen(rollout)

    def on_state(step: int) -> None:
        if step in chosen:
            pictures[step] = picture_of(env)

    again = play(agent, env, rollout.seed, goal, on_state)
    if len(again.leaves) not in pictures:
        pictures[len(again.leaves)] = picture_of(env)
    return again, pictures


def _traced(plane: Plane, policies: Mapping[int, PolicyText], rollout: Rollout) -> Iterator[tuple[int, Image.Image]]:
    """For an environment that renders nothing: its state as a dot, over the slice of the abstraction that it is in."""
    (rows, columns), (left, right, bottom, top) = plane.shape, plane.extent
    x, y = plane.project(rollout.states)
    points = np.column_stack([(x - left) / (right - left) * columns, (y - top) / (bottom - top) * rows])
    for step in _chosen(rollout):
        spacat = policies[rollout.options[min(step, len(rollout.options) - 1)]].spacat
        picture = Image.fromarray((255 * regions_image(plane, spacat, rollout.states[step])[0]).astype(np.uint8))
        pen = ImageDraw.Draw(picture)
        pen.line(points[max(0, step - 20) : step + 1].ravel().tolist(), INK, 2)
        pen.ellipse([*(points[step] - 7), *(points[step] + 7)], INK, "white", 2)
        yield step, picture


def _chosen(rollout: Rollout) -> list[int]:
    return np.unique(np.linspace(0, len(rollout.states) - 1, _MAX_FRAMES).round().astype(int)).tolist()


def _encoded(image: Image.Image, kind: str, **options: Any) -> bytes:
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()
