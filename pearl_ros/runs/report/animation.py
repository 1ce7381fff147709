"""The greedy policy at play, as a GIF."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.runs.folder.run_folder import Agent
from pearl_ros.runs.report.charts import INK
from pearl_ros.runs.report.page import Page
from pearl_ros.runs.report.plane import Plane
from pearl_ros.runs.report.regions import regions_image
from pearl_ros.runs.report.rollouts import Rollout, play

_MAX_FRAMES, _MIN_FRAMES, _LONGEST_SIDE = 90, 15, 480
_MILLISECONDS, _PAUSE_MILLISECONDS = 7000, 1200


def add_animation(
    page: Page,
    agent: Agent,
    plane: Plane,
    spacat: SpaCat,
    rollouts: list[Rollout],
    set_up: Callable[..., gym.Env[Any, Any]],
    goal: StateSet | None = None,
) -> None:
    try:
        page.pictures["play.gif"] = _rendered(agent, set_up(render_mode="rgb_array"), rollouts, goal)
        page.values["is_rendered"] = True
    except Exception:  # rendering is optional, and environments without it fail in many ways
        page.pictures["play.gif"] = _traced(plane, spacat, rollouts)


def _rendered(agent: Agent, env: gym.Env[Any, Any], rollouts: list[Rollout], goal: StateSet | None = None) -> bytes:
    """The same episodes again, as `env` renders them."""

    def frames_of(rollout: Rollout) -> list[Image.Image]:
        frames, chosen = [], _chosen(rollout)

        def on_state(index: int) -> None:
            if index in chosen:
                frames.append(Image.fromarray(np.array(env.render(), np.uint8)).convert("RGB"))

        play(agent, env, rollout.seed, goal, on_state)
        return frames

    return _gif(rollouts, frames_of)


def _traced(plane: Plane, spacat: SpaCat, rollouts: list[Rollout]) -> bytes:
    """For an environment that renders nothing: its state as a dot, over the slice of the abstraction that it is in."""
    (rows, columns), (left, right, bottom, top) = plane.shape, plane.extent

    def frames_of(rollout: Rollout) -> Iterator[Image.Image]:
        x, y = plane.project(rollout.states)
        points = np.column_stack([(x - left) / (right - left) * columns, (y - top) / (bottom - top) * rows])
        for index in _chosen(rollout):
            frame = Image.fromarray((255 * regions_image(plane, spacat, rollout.states[index])[0]).astype(np.uint8))
            pen = ImageDraw.Draw(frame)
            pen.line(points[max(0, index - 20) : index + 1].ravel().tolist(), INK, 2)
            pen.ellipse([*(points[index] - 7), *(points[index] + 7)], INK, "white", 2)
            yield frame

    return _gif(rollouts, lambda rollout: list(frames_of(rollout)))


def _chosen(rollout: Rollout) -> list[int]:
    return np.unique(np.linspace(0, len(rollout.states) - 1, _MAX_FRAMES).round().astype(int)).tolist()


def _gif(rollouts: list[Rollout], frames_of: Callable[[Rollout], list[Image.Image]]) -> bytes:
    """One episode, or several if they are very short, with a pause at the end of each."""
    frames: list[Image.Image] = []
    durations: list[int] = []
    for rollout in rollouts:
        if len(frames) < _MIN_FRAMES:
            episode = frames_of(rollout)
            frames += episode
            durations += [min(_MILLISECONDS // len(episode), 500)] * (len(episode) - 1) + [_PAUSE_MILLISECONDS]
    for frame in frames:
        frame.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    first, *rest = (frame.quantize(128, Image.Quantize.FASTOCTREE) for frame in frames)
    first.save(stream := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return stream.getvalue()
