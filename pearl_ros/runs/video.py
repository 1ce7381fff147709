"""Pictures of an environment, and a video of the episodes that are played in it."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.errors import PearlError
from pearl_ros.files import replacing
from pearl_ros.runs.config.stream_tasks import LocalTasks, TaskChoice

_CODECS = {".mp4": ("libx264", "yuv420p"), ".webm": ("libvpx-vp9", "yuv420p"), ".gif": ("gif", "rgb8")}
_DEFAULT_FPS = 30
_CELL_WIDTH, _CELL_HEIGHT = 14, 24  # of a character


def rendering(make: Callable[..., LocalTasks]) -> LocalTasks:
    """What `make` gives when asked for pictures or, from an environment that has only that, for text."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # pygame would look for a screen and a speaker
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    tasks = make()
    modes = tasks.env.metadata.get("render_modes") or ()
    tasks.close()
    try:
        return make(render_mode="ansi" if "ansi" in modes and "rgb_array" not in modes else "rgb_array")
    except PearlError:
        if modes:
            raise
        return make()  # one that takes no mode may still render


def picture_of(env: gym.Env[Any, Any]) -> Image.Image:
    """The environment as it renders itself now."""
    cure = 'make it take render_mode="rgb_array", and return an image from render()'
    try:
        frame: Any = env.render()
    except NotImplementedError:
        frame = None
    except (gym.error.Error, ImportError) as error:
        raise PearlError(f"the environment cannot render: {error}") from error
    if isinstance(frame, str):
        return _typeset(frame)
    pixels = np.asarray(frame)
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)):
        raise PearlError(f"the environment renders no picture; {cure}")
    if pixels.dtype.kind in "fb" and pixels.max() <= 1:
        pixels = 255 * pixels
    pixels = pixels.clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).convert("RGB")


def _typeset(text: str) -> Image.Image:
    """Each character in a cell of its own. What a terminal would colour is marked."""
    lines = text.splitlines() or [""]
    columns = max(len(re.sub(r"\x1b\[[\d;]*m", "", line)) for line in lines)
    image = Image.new("RGB", ((max(columns, 20) + 2) * _CELL_WIDTH, (len(lines) + 2) * _CELL_HEIGHT), "white")
    pen, font, is_marked = ImageDraw.Draw(image), ImageFont.load_default(18), False
    for row, line in enumerate(lines, start=1):
        x, y = _CELL_WIDTH, row * _CELL_HEIGHT
        for piece in re.findall(r"\x1b\[[\d;]*m|.", line):
            if len(piece) > 1:
                is_marked = piece not in ("\x1b[0m", "\x1b[m")
                continue
            pen.rectangle((x, y, x + _CELL_WIDTH, y + _CELL_HEIGHT), "gold" if is_marked else "white")
            pen.text((x + 2, y), piece, "black", font)
            x += _CELL_WIDTH
    return image


class FilmedTasks:
    """A `TaskSource` that gives `add_frame` every state of the first `episodes` episodes of each task."""

    def __init__(self, tasks: LocalTasks, add_frame: Callable[[Image.Image], None], episodes: int) -> None:
        self._tasks, self._add_frame, self._episodes = tasks, add_frame, episodes
        self.env: gym.Env[Any, Any] = _Filmed(tasks.env, add_frame, episodes)

    def choose(self, choice: TaskChoice) -> StateSet | str | None:
        goal = self._tasks.choose(choice)
        self.env = _Filmed(self._tasks.env, self._add_frame, self._episodes)
        return goal


class _Filmed(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gym.Env[Any, Any], add_frame: Callable[[Image.Image], None], episodes: int) -> None:
        super().__init__(env)
        self._add_frame, self._episodes_left = add_frame, episodes

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._episodes_left -= 1
        return self._filmed(self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> Any:
        return self._filmed(self.env.step(action))

    def _filmed(self, result: Any) -> Any:
        if self._episodes_left >= 0:
            self._add_frame(picture_of(self.env))
        return result


@contextmanager
def video_file(path: Path, fps: float | None) -> Iterator[Callable[[Image.Image], None]]:
    """Gives a function that adds a frame. `path` is written only if the block ends well."""
    if path.suffix.lower() not in _CODECS:
        raise PearlError(f"{path}: a video's name must end in one of {', '.join(_CODECS)}")
    codec, pixels = _CODECS[path.suffix.lower()]
    writer: Any = None
    size = (0, 0)

    def add_frame(frame: Image.Image) -> None:
        nonlocal writer, size
        if writer is None:
            size = frame.width + frame.width % 2, frame.height + frame.height % 2  # as the codecs need
            options = {"codec": codec, "pix_fmt_out": pixels, "macro_block_size": 1, "ffmpeg_log_level": "error"}
            writer = imageio_ffmpeg.write_frames(str(draft), size, fps=fps or _DEFAULT_FPS, **options)
            writer.send(None)
        writer.send(frame.resize(size, Image.Resampling.NEAREST).tobytes())

    with tempfile.TemporaryDirectory(prefix="pearl-") as scratch:
        draft = Path(scratch, f"video{path.suffix.lower()}")
        try:
            yield add_frame
        finally:
            if writer is not None:
                writer.close()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("rb") as video, replacing(path) as stream:
                shutil.copyfileobj(video, stream)
        except OSError as error:
            raise PearlError(f"{path}: cannot write the video: {error.strerror}; check the path") from None
