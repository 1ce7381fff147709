"""What every compiled simulator shares: the signatures of its two kernels, their statuses, and random numbers.

    void  reset(double* world, double* state, uint64* rng)
    int64 step (double* world, double* state, uint64* rng, int64 label, double* parameters, double* reward)

`world` holds the map and the task and is only read. `state` starts with the observation; the rest of it is hidden.
Kernels clip `parameters` to their ranges, and leave the horizon to their caller.
"""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import types

from pearl_sim.core.compiling import compile_cached

Pointer = Any  # indexed like an array, with no length and no bounds check

RUNNING, FAILED, SUCCEEDED = 1, 2, 3

_REALS, _RNG = types.CPointer(types.float64), types.CPointer(types.uint64)

_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))


def _cached(compiler: Any, *signature: Any) -> Callable[[Any], Any]:
    return lambda function: compile_cached(partial(compiler, *signature, error_model="numpy"), function, _SOURCES)


reset_kernel = _cached(numba.cfunc, types.void(_REALS, _REALS, _RNG))
step_kernel = _cached(numba.cfunc, types.int64(_REALS, _REALS, _RNG, types.int64, _REALS, _REALS))
compiled = _cached(numba.njit)
# Inlined by LLVM, which compiles much sooner than Numba's own inlining does.
inlined = numba.njit(forceinline=True, error_model="numpy")
fused = numba.njit(forceinline=True, error_model="numpy", fastmath={"contract"})  # may round a * b + c only once


@inlined
def _random_bits(rng: Pointer) -> Any:
    """The next 64 bits of the SplitMix64 stream whose state is `rng[0]`."""
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = rng[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def random(rng: Pointer) -> float:
    """A uniform number in [0, 1)."""
    return float(np.int64(_random_bits(rng) >> np.uint64(11))) * 2.0**-53


@inlined
def three_noises(rng: Pointer) -> tuple[float, float, float]:
    """Three independent uniform numbers in [-1, 1), of 21 bits each, for the price of one."""
    bits = np.int64(_random_bits(rng))
    return float(bits >> 43) * 2.0**-20, float(bits << 21 >> 43) * 2.0**-20, float(bits << 42 >> 43) * 2.0**-20


@inlined
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
