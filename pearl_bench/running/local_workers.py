"""Trials on this machine's cores. Each worker has one trial at a time, so that one that dies loses only that."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator
from concurrent.futures import Future, as_completed
from unittest.mock import patch

import joblib
from pebble import ProcessExpired, ProcessPool

from pearl_bench.figures import Outcome
from pearl_bench.running.perform import Failure, perform
from pearl_bench.suites.trials import Trial

Finished = Generator[tuple[Trial, Outcome | Failure], None, None]
# A trial has one core. Sums over several threads would also differ in their last digits.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def on_this_machine(trials: list[Trial], jobs: int | None) -> Finished:
    """Each trial as it ends. Closing the generator ends the workers."""
    if not trials:
        return
    pool = ProcessPool(
        max_workers=min(jobs or joblib.cpu_count(), len(trials)),
        max_tasks=1 if any(trial.rules.own_process for trial in trials) else 0,
        initializer=_end_with_parent,
        context=multiprocessing.get_context("spawn"),  # type: ignore[arg-type]
    )
    with patch.dict(os.environ, ONE_THREAD):
        try:
            running: dict[Future[Outcome | Failure], Trial] = {
                pool.schedule(perform, [trial]): trial for trial in trials
            }
            for future in as_completed(running):
                try:
                    result = future.result()
                except ProcessExpired as death:
                    code = death.exitcode
                    result = Failure(
                        f"its process ended with {signal.strsignal(-code) if code < 0 else f'status {code}'}"
                    )
                yield running.pop(future), result
        finally:
            pool.stop()
            pool.join()


def _end_with_parent() -> None:
    """A command that is killed cannot stop its workers."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
