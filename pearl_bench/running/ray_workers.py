"""Trials on a Ray cluster. Needs the `ray` extra."""

import logging
import os
import site
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from pearl_bench.running.local_workers import ONE_THREAD, Finished
from pearl_bench.running.perform import Failure, perform
from pearl_bench.suites.trials import Trial
from pearl_ros.errors import PearlError

LOCAL = "local"
# Despite its name, this keeps Ray on loopback on Linux too. Ray reads it as it is imported.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def on_ray(trials: list[Trial], address: str, jobs: int | None) -> Finished:
    """Each trial as it ends. At most `jobs` are handed to the cluster at a time."""
    if not trials:
        return
    with connected(address, jobs) as ray:
        # Ray would run a trial again whose process died. It would die again.
        shared, alone = (ray.remote(num_cpus=1, max_retries=0, max_calls=calls)(perform) for calls in (0, 1))
        waiting, running = trials[::-1], dict[Any, Trial]()
        while waiting or running:
            while waiting and len(running) < (jobs or len(trials)):
                trial = waiting.pop()
                running[(alone if trial.rules.own_process else shared).remote(trial)] = trial
            for reference in ray.wait(list(running))[0]:
                try:
                    result = ray.get(reference)
                except ray.exceptions.RayError as error:
                    result = Failure(f"Ray lost it: {type(error).__name__}", str(error))
                yield running.pop(reference), result


@contextmanager
def connected(address: str, cores: int | None = None) -> Iterator[Any]:
    """The `ray` module, connected to `address` or to a cluster of our own that is offered to no other machine."""
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0", **ONE_THREAD))
        if address.partition(":")[0] in (LOCAL, "localhost", "127.0.0.1"):
            os.environ.update(_LOOPBACK)
        options: dict[str, Any] = {}
        if address == LOCAL:
            os.environ.update(_private_home(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
            options = {"num_cpus": cores, "include_dashboard": False, "object_store_memory": 100 * 2**20}
        try:
            import ray
        except ImportError:
            raise PearlError("--ray needs Ray: pip install ray") from None
        stack.callback(ray.shutdown)
        try:
            ray.init(address, logging_level=logging.ERROR, **options)
        except Exception as error:  # its time-outs have no type of their own
            cure = "Try again on a less busy machine" if address == LOCAL else "Give a running cluster's host:port"
            raise PearlError(f"--ray {address}: {error}\n{cure}.") from None
        yield ray


def _private_home(folder: Path) -> dict[str, str]:
    """Even with usage reporting off, Ray asks the cloud providers' metadata services where it is, unless its home
    folder holds a cluster's configuration. So it gets a home with an empty one.
    """
    (folder / "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return {"HOME": str(folder), "PYTHONUSERBASE": site.getuserbase(), "XDG_CACHE_HOME": caches}
