"""How fast the compiled simulators step, beside Gymnasium's CartPole."""

import time
from collections.abc import Callable
from typing import NamedTuple

import gymnasium as gym
import numpy as np

import pearl_sim  # noqa: F401  (registers the pearl/ ids)
from pearl_ros.abstraction.arrays import Floats, Ints, Rng, new_rng, tight_kernel
from pearl_ros.abstraction.signature import Signature
from pearl_ros.envs.adapter import Adapter
from pearl_ros.envs.handle import RUNNING, CompiledHandle, EnvHandle, reset, step

# Times CartPole's speed. A step of pinball or soccer is many sub-steps.
TARGETS = {
    "pearl/Office-v0": 100,
    "pearl/MultiCity-v0": 100,
    "pearl/Pinball-v0": 5,
    "pearl/Soccer-v0": 5,
    "pearl/Maze-v0": 100,
    "pearl/FourRooms-v0": 100,
    "pearl/Taxi-v0": 100,
    "pearl/OfficeGrid-v0": 100,
    "pearl/Minecraft-v0": 100,
    "pearl/Navigation-v0": 100,
}
_CARTPOLE_STEPS, _COMPILED_STEPS = 2_000, 100_000  # in one batch; too many for a processor to learn their branches


class SimulatorSpeed(NamedTuple):
    """Steps per CPU second of random play, resets included."""

    env_id: str
    steps_per_second: float
    cartpole_steps_per_second: float
    target: float

    @property
    def times_cartpole(self) -> float:
        return self.steps_per_second / self.cartpole_steps_per_second


def measure_simulator_speeds(rounds: int = 10) -> list[SimulatorSpeed]:
    """Time each simulator's default task as the learners drive it, and CartPole as `gym.make` returns it.

    Actions are drawn beforehand. The two take turns for `rounds` batches each, so that both meet the same load.
    """
    rng = np.random.default_rng(0)
    cartpole = _cartpole_batch(rng)
    speeds = []
    for env_id, target in TARGETS.items():
        batches = _compiled_batch(env_id, rng), cartpole
        ours, theirs = np.median([[_seconds(batch) for batch in batches] for _ in range(rounds)], axis=0).tolist()
        speeds.append(SimulatorSpeed(env_id, _COMPILED_STEPS / ours, _CARTPOLE_STEPS / theirs, target))
    return speeds


def _seconds(batch: Callable[[], None]) -> float:
    start = time.thread_time()
    batch()
    return time.thread_time() - start


def _cartpole_batch(rng: np.random.Generator) -> Callable[[], None]:
    env = gym.make("CartPole-v1")
    env.reset(seed=0)
    actions = rng.integers(2, size=_CARTPOLE_STEPS).tolist()

    def batch() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return batch


def _compiled_batch(env_id: str, rng: np.random.Generator) -> Callable[[], None]:
    env = gym.make(env_id)
    adapter = Adapter(env)
    handle, seeds = EnvHandle(env, adapter, horizon=_COMPILED_STEPS), new_rng(0)
    labels, parameters = _random_actions(adapter.signature, rng)

    def batch() -> None:
        _play(handle.compiled, seeds, labels, parameters)

    batch()  # compiles
    return batch


def _random_actions(signature: Signature, rng: np.random.Generator) -> tuple[Ints, Floats]:
    labels = rng.integers(len(signature.labels), size=_COMPILED_STEPS)
    parameters = np.zeros((_COMPILED_STEPS, signature.max_parameters))
    for index, label in enumerate(signature.labels):
        for slot, parameter in enumerate(label.parameters):
            values = rng.uniform(parameter.low, parameter.high + parameter.integer, np.count_nonzero(labels == index))
            parameters[labels == index, slot] = np.floor(values) if parameter.integer else values
    return labels, parameters


@tight_kernel
def _play(handle: CompiledHandle, rng: Rng, labels: Ints, parameters: Floats) -> None:
    reset(handle, rng)
    for index in range(len(labels)):
        for slot in range(parameters.shape[1]):
            handle.parameters[slot] = parameters[index, slot]
        if step(handle, labels[index]) != RUNNING:
            reset(handle, rng)
