"""Trials on this machine's cores. Each worker has one trial at a time, so that one that dies loses only that."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait

import joblib

from pearl_bench.figures import Outcome
from pearl_bench.running.perform import Failure, perform
from pearl_bench.suites.trials import Trial

Finished = Generator[tuple[Trial, Outcome | Failure], None, None]
# A trial has one core. Sums over several threads would also differ in their last digits.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def on_this_machine(trials: list[Trial], jobs: int | None) -> Finished:
    """Each trial as it ends. Closing the generator ends the workers."""
    jobs = jobs or joblib.cpu_count()
    waiting, workers = trials[::-1], list[_Worker]()
    try:
        while waiting or workers:
            while waiting and len(workers) < jobs:
                workers.append(_Worker(waiting.pop()))
            ready = wait([worker.connection for worker in workers])
            for worker in [worker for worker in workers if worker.connection in ready]:
                result = worker.result()
                yield worker.trial, result
                if waiting and isinstance(result, Outcome) and not worker.trial.rules.own_process:
                    worker.begin(waiting.pop())
                else:
                    workers.remove(worker)
                    worker.end()
    finally:
        for worker in workers:
            worker.end()


class _Worker:
    def __init__(self, trial: Trial) -> None:
        self.connection, theirs = Pipe()
        command = [sys.executable, "-m", __name__, str(theirs.fileno())]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()], env=os.environ | ONE_THREAD
        )
        theirs.close()
        self.begin(trial)

    def begin(self, trial: Trial) -> None:
        self.trial = trial
        with suppress(OSError):  # it has died, which `result` will say
            self.connection.send(trial)

    def result(self) -> Outcome | Failure:
        try:
            result: Outcome | Failure = self.connection.recv()
            return result
        except (EOFError, OSError):
            code = self._process.wait()
            return Failure(f"its process ended with {signal.strsignal(-code) if code < 0 else f'status {code}'}")

    def end(self) -> None:
        self._process.kill()
        self._process.communicate()
        self.connection.close()


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command ends its workers itself
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError):
        while True:
            connection.send(perform(connection.recv()))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # the command never writes, so this returns when it has gone
    os._exit(1)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
