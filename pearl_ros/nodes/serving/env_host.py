"""The rules by which an environment serves requests, with no ROS in them."""

import enum
import math
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from pearl_ros.envs.adapter import Adapter
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.nodes.protocol import LEASE, check_request_size

BY_HAND = 0  # the caller that has no heartbeat, and so cannot keep a learner out


class Status(enum.IntEnum):
    """As in EnvStatus.msg."""

    OK = 0
    INTERRUPTED = 1
    BUSY = 2
    INVALID = 3
    FAILED = 4


class Outcome(NamedTuple):
    status: Status
    message: str = ""
    state: Sequence[float] = ()
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    success: bool | None = None


_BUSY = Outcome(Status.BUSY, "another learner is using this environment")


class Lease:
    """Which learner has the environment. It keeps it until it leaves or falls silent."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._holder = BY_HAND
        self._heard = clock()
        self._left = False

    @property
    def held(self) -> bool:
        return self._holder != BY_HAND and self._clock() - self._heard < LEASE

    @property
    def silence(self) -> float:
        """Seconds since the last caller was heard from: none for one by hand, and no end of them for one that left."""
        if self._holder == BY_HAND:
            return math.inf if self._left else 0.0
        return self._clock() - self._heard

    def claim(self, learner: int) -> bool:
        with self._lock:
            if learner != self._holder and self.held:
                return False
            self._holder, self._heard, self._left = learner, self._clock(), False
            return True

    def hear(self, learner: int, leaving: bool) -> None:
        with self._lock:
            if learner == self._holder:
                self._holder, self._heard = BY_HAND if leaving else learner, self._clock()
                self._left = leaving


class EnvHost:
    """Executes each numbered request at most once, and only for the learner that holds the lease."""

    def __init__(self, env: gym.Env[Any, Any], adapter: Adapter, lease: Lease) -> None:
        self.signature = adapter.signature
        self.steps = 0
        self._env = env
        self._adapter = adapter
        self._lease = lease
        self._caller = BY_HAND
        self._in_episode = False
        self._last: tuple[int, str, Outcome] | None = None

    def reset(self, learner: int, sequence: int, seed: int | None) -> Outcome:
        return self._once(learner, sequence, "reset", lambda: self._reset(seed))

    def step(self, learner: int, sequence: int, label: int, parameters: Sequence[float]) -> Outcome:
        try:
            self._check_action(label, parameters)
        except PearlError as error:
            return Outcome(Status.INVALID, str(error))
        return self._once(learner, sequence, "step", lambda: self._step(label, parameters))

    def change(self, learner: int, make: Callable[[], gym.Env[Any, Any]]) -> Outcome:
        """Go on with the environment that `make` gives, from its next reset on."""
        if not self._lease.claim(learner):
            return _BUSY
        try:
            self._env, self._in_episode = make(), False
        except PearlError as error:
            return Outcome(Status.INVALID, str(error))
        return Outcome(Status.OK)

    def _once(self, learner: int, sequence: int, kind: str, execute: Callable[[], Outcome]) -> Outcome:
        if not self._lease.claim(learner):
            return _BUSY
        if learner != self._caller or (kind == "reset" and sequence == 0):
            self._caller, self._in_episode, self._last = learner, False, None
        if self._last is not None:
            last_sequence, last_kind, last_outcome = self._last
            if (sequence, kind) == (last_sequence, last_kind):
                return last_outcome
            if sequence <= last_sequence:
                return Outcome(Status.INVALID, f"sequence {sequence} is out of date; the next is {last_sequence + 1}")
        try:
            outcome = execute()
        except EpisodeInterrupted as error:
            outcome = Outcome(Status.INTERRUPTED, str(error))
        except PearlError as error:
            outcome = Outcome(Status.FAILED, str(error))
        except Exception as error:  # the environment is the user's code: report its fault and live on
            traceback.print_exc()
            outcome = Outcome(Status.FAILED, f"the environment's {kind} raised {type(error).__name__}: {error}")
        self._in_episode = outcome.status == Status.OK and not (outcome.terminated or outcome.truncated)
        self._last = sequence, kind, outcome
        return outcome

    def _reset(self, seed: int | None) -> Outcome:
        return Outcome(Status.OK, state=self._adapter.reset(self._env, seed).tolist())

    def _step(self, label: int, parameters: Sequence[float]) -> Outcome:
        if not self._in_episode:
            return Outcome(Status.INTERRUPTED, "no episode is in progress: it ended, or the environment restarted")
        action = self._adapter.action(label, np.array(parameters, np.float64))
        step = self._adapter.after_step(self._env.step(action))
        self.steps += 1
        return Outcome(Status.OK, "", step.state.tolist(), step.reward, step.terminated, step.truncated, step.success)

    def _check_action(self, label: int, values: Sequence[float]) -> None:
        check_request_size(values)
        labels = self.signature.labels
        if label >= len(labels):
            raise PearlError(f"there is no label {label}; they run from 0 to {len(labels) - 1}")
        name, parameters = labels[label].name, labels[label].parameters
        if len(values) != len(parameters):
            raise PearlError(f"{name} takes {len(parameters)} parameter(s), not {len(values)}")
        for parameter, value in zip(parameters, values, strict=True):
            if not parameter.low <= value <= parameter.high:
                raise PearlError(f"{name}: {parameter.name} is {value}, outside [{parameter.low}, {parameter.high}]")
