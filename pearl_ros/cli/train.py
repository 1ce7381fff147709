"""`pearl train`: learn in this process, with no ROS."""

import shlex
import signal
import threading
import time
from contextlib import closing
from pathlib import Path
from types import FrameType
from typing import Annotated

import typer

from pearl_ros.errors import PearlError

_ECHO_SECONDS = 2.0  # supervisors signal both a process and its group, which is one request and not two


def train(
    config: Annotated[str, typer.Argument(help="A shipped name, a YAML file, or an id such as CartPole-v1.")],
    seed: Annotated[str | None, typer.Option(metavar="N", help="Overrides the configuration's seed.")] = None,
    steps: Annotated[str | None, typer.Option(metavar="N", help="Overrides its steps: the run's total.")] = None,
    out: Annotated[Path | None, typer.Option(help="The run folder. By default a new one under runs/.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint in --out.")] = False,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Write curves to RUN/tensorboard.")] = False,
    demonstrations: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Overrides its demonstrations. It may be repeated.")
    ] = None,
) -> None:
    """Train an agent in this process, and write a run folder."""
    from pearl_ros.cli.progress import training_progress
    from pearl_ros.runs import training
    from pearl_ros.runs.config.schema import load_config
    from pearl_ros.runs.folder.run_folder import TENSORBOARD, RunFolder, default_path
    from pearl_ros.runs.stream_training import StreamRun

    if resume and out is None:
        raise PearlError("--resume needs the run to go on with; add --out RUN")
    shown = [path.expanduser().absolute() for path in demonstrations or ()]
    loaded = load_config(config).override(demonstrations=shown or None)
    with (
        RunFolder.begin(out or default_path(config), loaded, resume=resume, seed=seed, steps=steps) as folder,
        training_progress(folder.config.steps, folder.path / TENSORBOARD if tensorboard else None) as show,
        closing(folder.open_tasks()) as tasks,
    ):
        stop = _StopOnSignal()
        if folder.config.stream:
            run = StreamRun(folder, tasks, show, stop, lambda record: print(record.sentence(), flush=True))
        summary = run.train() if folder.config.stream else training.train(folder, tasks.env, show, stop)
    print(summary.in_full())
    print(f"The run is in {folder.path}")
    if not summary.finished:
        options = ["--out", str(folder.path), "--resume", *["--tensorboard"] * tensorboard]
        print("To go on:", shlex.join(["pearl", "train", config, *options]))
        raise typer.Exit(128 + stop.signal_number)


class _StopOnSignal(threading.Event):
    """Set by SIGINT, SIGTERM or SIGHUP. In case the environment hangs, a later one closes it, and a third kills."""

    def __init__(self) -> None:
        super().__init__()
        self.signal_number = 0
        self._asked_at = 0.0
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # not under nohup
            signal.signal(signal.SIGHUP, self._handle)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if not self.signal_number:
            self.signal_number, self._asked_at = number, time.monotonic()
            self.set()
        elif time.monotonic() - self._asked_at > _ECHO_SECONDS:
            from pearl_ros.runs.training import Abandoned

            signal.signal(number, signal.SIG_DFL)
            raise Abandoned(128 + number)
