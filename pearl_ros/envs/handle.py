"""How kernels reset and step an environment.

Every learner's loop is compiled, once. It calls a compiled simulator directly, and any other environment through
a callback into Python. So there is no second, step-by-step copy of any algorithm, and both ways give one result.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pearl_ros.abstraction.arrays import Floats, Ints, Rng, below, tight_kernel
from pearl_ros.abstraction.by_reference import by_reference
from pearl_ros.envs.adapter import Adapter
from pearl_ros.envs.goal_space import GoalSpace
from pearl_ros.envs.recorder import open_python_handle

# What a step led to. Only ENDED and WON are terminal: after a time-out the future still has value.
ABORTED, RUNNING, ENDED, WON, TIMED_OUT, TIMED_OUT_WINNING = range(6)
_RESET = -1
# An episode is cut at the first, where the environment declares no time limit, and at the second in any case.
DEFAULT_HORIZON, MAX_HORIZON = 10_000, 10**6


@by_reference
class CompiledHandle(NamedTuple):
    """What a kernel needs to drive an environment. After a reset or a step, `state` begins with the observation."""

    reset_address: int
    step_address: int
    callback_address: int
    horizon: int
    world: Floats
    state: Floats
    rng: Rng
    label: Ints
    parameters: Floats
    reward: Floats  # of the last step, and of the episode so far
    clock: Ints  # steps in the episode so far, and in all


class EnvHandle:
    """The handle of one environment. `stepped` is false where its simulator runs compiled.

    Episodes are cut after `horizon` steps. With None, the environment's own time limit holds.
    """

    def __init__(self, env: gym.Env[Any, Any], adapter: Adapter, horizon: int | None) -> None:
        self._python = open_python_handle(env, adapter)
        self.goals = GoalSpace.of(env)
        self._failure: BaseException | None = None
        compiled = _compiled_simulator(env)
        self.stepped, self._env = compiled is None, env
        horizon = horizon or time_limit(env)
        self.reports_success = not self.stepped
        self.in_episode = False  # set by a learner that has run out of steps, and could go on
        buffers = (
            np.zeros(1, np.uint64),
            np.zeros(1, np.int64),
            np.zeros(max(adapter.signature.max_parameters, 1)),
            np.zeros(2),
            np.zeros(2, np.int64),
        )
        if compiled is None:
            answers = self._answers()
            next(answers)
            self._callback = ctypes.CFUNCTYPE(ctypes.c_int64)(answers.__next__)
            address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
            self.compiled = CompiledHandle(
                0, 0, address, horizon, np.zeros(1), np.zeros(len(adapter.signature.variables)), *buffers
            )
        else:
            horizon = min(horizon, int(compiled.horizon))
            world = np.array(compiled.world)
            self.compiled = CompiledHandle(
                compiled.reset_address, compiled.step_address, 0, horizon, world, compiled.state, *buffers
            )

    @property
    def steps(self) -> int:
        """Steps completed through this handle."""
        return int(self.compiled.clock[1])

    def fingerprint(self) -> object:
        """Changes when anyone resets or steps the environment, as far as that shows from outside."""
        if not self.stepped:
            return None  # the kernels have a state of their own
        layers = _layers(self._env)
        rng = vars(layers[-1]).get("_np_random")
        return rng, rng and repr(rng.bit_generator.state), [vars(layer).get("_elapsed_steps") for layer in layers]

    def raise_failure(self) -> None:
        """Raise what the environment raised, if a kernel saw ABORTED."""
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def _answers(self) -> Iterator[int]:
        # A generator resumes inside its `try`, so even a Ctrl-C that arrived during compiled code is caught here.
        # At the top of a function it would be swallowed by ctypes.
        while True:
            try:
                yield ABORTED
                while True:
                    yield self._reset() if self.compiled.label[0] == _RESET else self._step()
            except GeneratorExit:
                return
            except BaseException as failure:
                self._failure = failure

    def _reset(self) -> int:
        self.compiled.state[:] = self._python.reset(int(self.compiled.rng[0]))
        return RUNNING

    def _step(self) -> int:
        handle = self.compiled
        answer = self._python.step(int(handle.label[0]), handle.parameters.tolist())
        handle.state[:], handle.reward[0], terminated, truncated, success = answer
        self.reports_success |= success is not None
        if terminated:
            return WON if success else ENDED
        if truncated or handle.clock[0] + 1 >= handle.horizon:
            return TIMED_OUT_WINNING if success else TIMED_OUT
        return RUNNING


def time_limit(env: gym.Env[Any, Any]) -> int:
    """A number of steps that cuts none of the environment's episodes, unless they may never end."""
    declared = [vars(layer).get(name) for layer in _layers(env) for name in ("_max_episode_steps", "horizon")]
    return min(max([DEFAULT_HORIZON, *(limit for limit in declared if isinstance(limit, int))]), MAX_HORIZON)


def _layers(env: gym.Env[Any, Any]) -> list[gym.Env[Any, Any]]:
    return [env, *_layers(env.env)] if isinstance(env, gym.Wrapper) else [env]


def _compiled_simulator(env: gym.Env[Any, Any]) -> Any:
    """The environment's kernels, unless it has none or a wrapper of the user's must see every step."""
    while isinstance(env, gym.Wrapper):
        if type(env) not in (OrderEnforcing, PassiveEnvChecker) or {"step", "reset"} & vars(env).keys():
            return None
        env = env.env
    offer = getattr(env, "compiled", None)
    compiled = offer() if callable(offer) else None
    return compiled if hasattr(compiled, "step_address") else None


@intrinsic
def _call(_typing_context: Any, address: Any, arguments: Any = None) -> Any:
    """Call the C function at `address`. Each argument is an integer or an address, and so is the result."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        word = ir.IntType(64)
        words = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        return builder.call(builder.inttoptr(values[0], ir.FunctionType(word, [word] * len(words)).as_pointer()), words)

    return types.int64(address, arguments), generate


@tight_kernel
def reset(handle: CompiledHandle, rng: Rng) -> int:
    """Start an episode, seeded from `rng`. Returns RUNNING, or ABORTED if the environment raised."""
    handle.rng[0] = below(rng, 2**31)
    handle.clock[0], handle.reward[1] = 0, 0.0
    if handle.callback_address:
        handle.label[0] = _RESET
        return int(_call(handle.callback_address, ()))
    _call(handle.reset_address, (handle.world.ctypes.data, handle.state.ctypes.data, handle.rng.ctypes.data))
    return RUNNING


@tight_kernel
def step(handle: CompiledHandle, label: int) -> int:
    """Take `label` with `handle.parameters`. A step that is ABORTED is not counted, and must not be learnt from."""
    if handle.callback_address:
        handle.label[0] = label
        status: int = _call(handle.callback_address, ())
    else:
        simulator = (handle.world.ctypes.data, handle.state.ctypes.data, handle.rng.ctypes.data)
        status = _call(
            handle.step_address, (*simulator, label, handle.parameters.ctypes.data, handle.reward.ctypes.data)
        )
    if status != ABORTED:
        handle.clock[0] += 1
        handle.clock[1] += 1
        handle.reward[1] += handle.reward[0]
    return TIMED_OUT if status == RUNNING and handle.clock[0] >= handle.horizon else int(status)


@tight_kernel
def is_terminal(status: int) -> bool:
    return status in (ENDED, WON)


@tight_kernel
def is_success(status: int) -> bool:
    return status in (WON, TIMED_OUT_WINNING)
