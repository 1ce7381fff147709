"""A goal, as users give it: a box, an expression, or a function of the observation."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from pearl_ros.abstraction import programs
from pearl_ros.abstraction.arrays import Bools, Floats
from pearl_ros.abstraction.expressions import parse
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.envs.adapter import Step
from pearl_ros.envs.recorder import PythonHandle, Recorder
from pearl_ros.envs.scalars import unflatten
from pearl_ros.errors import PearlError

GoalLike = gym.spaces.Box | StateSet | str | Callable[[Any], Any]
_TRUTHS = (programs.NOT, programs.LESS, programs.AT_MOST, programs.EQUAL, programs.AND, programs.OR)


class Condition(NamedTuple):
    """A stated goal, as a test of a state. `text` is the expression, or the name of the function."""

    text: str
    holds: Callable[[Floats], bool]

    def would_hold(self, state: Floats) -> bool:
        """For a state that is only imagined. If it cannot occur, a user's function may well fail on it."""
        try:
            return self.holds(state)
        except (ArithmeticError, LookupError, ValueError, AssertionError):
            return False

    def among(self, states: Floats) -> Bools:
        return np.array([self.would_hold(state) for state in states], bool)


class EndingAt(Recorder):
    """Ends each episode of `env` once `goal` holds. That alone is success, and pays 1; other steps keep their costs."""

    def __init__(self, env: gym.Env[Any, Any], goal: Condition) -> None:
        super().__init__(env)
        self._goal = goal

    def around(self, handle: PythonHandle) -> PythonHandle:
        return _Judged(handle, self._goal)


class _Judged(NamedTuple):
    handle: PythonHandle
    goal: Condition

    def reset(self, seed: int) -> Floats:
        return self.handle.reset(seed)

    def step(self, label: int, parameters: list[float]) -> Step:
        step = self.handle.step(label, parameters)
        if self.goal.holds(step.state):
            return Step(step.state, 1.0, True, False, True)
        return step._replace(reward=min(step.reward, 0.0), success=False)


def read_goal(goal: Any, signature: Signature, space: gym.Space[Any] | None = None) -> StateSet | Condition:
    """Check a goal. A function is given members of `space`, the observation space."""
    if isinstance(goal, str):
        return read_expression(goal, signature)
    if callable(goal) and space is not None:
        return _function(goal, space)
    return _box(goal, signature)


def judging(
    env: gym.Env[Any, Any], goal: StateSet | Condition, signature: Signature
) -> tuple[gym.Env[Any, Any], StateSet]:
    """The environment and the box by which a task is won. A stated goal needs no box, since it ends the episode."""
    return (EndingAt(env, goal), everywhere(signature)) if isinstance(goal, Condition) else (env, goal)


def everywhere(signature: Signature) -> StateSet:
    return StateSet.box([-np.inf] * len(signature.variables), [np.inf] * len(signature.variables))


def read_expression(text: str, signature: Signature) -> Condition:
    try:
        expression = parse(text, signature.names)
    except PearlError as error:
        raise PearlError(f"The goal: {error}") from None
    is_flag = len(expression.program) == 2
    if not expression.variables or not (is_flag or expression.program[-2] in _TRUTHS):
        raise PearlError(
            f"The goal '{expression.text}' is no condition on the state. Write one like {signature.names[0]} > 0.5."
        )
    program = programs.stacked([expression.program])
    return Condition(expression.text, lambda state: bool(abs(programs.run(program, 0, state)) > 0))


def _function(function: Callable[[Any], Any], space: gym.Space[Any]) -> Condition:
    def holds(state: Floats) -> bool:
        answer = function(unflatten(space, iter(state.tolist())))
        if isinstance(answer, bool | np.bool_):
            return bool(answer)
        if np.size(answer) != 1 or np.asarray(answer).item() not in (0, 1):
            raise PearlError(f"A goal must return True or False, and this one returned {reprlib.repr(answer)}.")
        return bool(np.asarray(answer).item())

    name = getattr(function, "__name__", "")
    return Condition(name if name.isidentifier() else "the goal holds", holds)


def _box(goal: Any, signature: Signature) -> StateSet:
    """A `gymnasium.spaces.Box`, or anything else with `low` and `high`, over the signature's variables."""
    names = signature.names
    if not (hasattr(goal, "low") and hasattr(goal, "high")):
        raise PearlError(
            f"goal must be a gymnasium.spaces.Box over {', '.join(names)}, an expression of those, "
            f"or a function of the observation, not {repr(goal)[:60]}."
        )
    low, high = np.array(goal.low, np.float64).ravel(), np.array(goal.high, np.float64).ravel()
    if not len(low) == len(high) == len(names):
        given = len(low) if len(low) != len(names) else len(high)
        raise PearlError(f"A goal has {len(names)} values at each end ({', '.join(names)}), not {given}.")
    for variable, least, most in zip(signature.variables, low, high, strict=True):
        if not least <= most:
            raise PearlError(
                f"The goal's {variable.name} runs from {least:g} to {most:g}; give numbers, the lower first."
            )
        if most < variable.low or least > variable.high:
            raise PearlError(
                f"The goal's {variable.name}, {least:g} to {most:g}, is outside the observation space ({variable})."
            )
    return StateSet.box(low, high)
