"""The cost of learning: CPU time once compiled, and the wait for each action."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np
from numba.core import event


class Stopwatch(event.Listener):
    """CPU seconds of this process while `running`, less what is `paused` and what Numba spends compiling or loading."""

    def __init__(self) -> None:
        self._holds, self._counted, self._since = 1, 0.0, 0.0

    @property
    def seconds(self) -> float:
        return self._counted + (0.0 if self._holds else time.process_time() - self._since)

    @contextmanager
    def running(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self):
            self.on_end(None)
            try:
                yield
            finally:
                self.on_start(None)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.on_start(None)
        try:
            yield
        finally:
            self.on_end(None)

    def on_start(self, event: Any) -> None:
        self._counted = self.seconds
        self._holds += 1

    def on_end(self, event: Any) -> None:
        self._holds -= 1
        self._since = time.process_time()


class ActionTimer(gym.Wrapper[Any, Any, Any, Any]):
    """Times, by the wall clock, how long the environment waits between giving an observation and getting an action."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self._waits: list[float] = []
        self._observed_at = 0.0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(seed=seed, options=options)
        self._observed_at = time.perf_counter()
        return result

    def step(self, action: Any) -> Any:
        self._waits.append(time.perf_counter() - self._observed_at)
        result = self.env.step(action)
        self._observed_at = time.perf_counter()
        return result

    def milliseconds(self, percentile: float) -> float:
        return 1000 * float(np.percentile(self._waits, percentile))
