"""Array types, and the decorator and random numbers that all Numba kernels share."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import typeof_impl
from numpy.typing import NDArray

from pearl_sim.core.compiling import compile_cached

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Rng = NDArray[np.uint64]
Arrays = dict[str, NDArray[Any]]

Function = TypeVar("Function", bound=Callable[..., Any])


_SOURCES = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
_KERNELS = zlib.crc32(b"".join(source for source in _SOURCES if b"kernel\ndef " in source or b"from numba" in source))

# Other releases compile more slowly. Before adding one, run test/abstraction and test/learning on it.
IS_TESTED_NUMBA = (0, 62) <= numba.version_info.short <= (0, 68)

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
if IS_TESTED_NUMBA:
    from pearl_ros.abstraction.pipeline import Pipeline

    _OPTIONS["pipeline_class"] = Pipeline


class _Kernel:
    """A compiled function. Other kernels call a version that has no entry from Python, as that is slow to compile."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        compiler = partial(numba.njit, **_OPTIONS, **options)
        self.from_python = compile_cached(compiler, function, _KERNELS)
        inner: Any = compiler(no_cpython_wrapper=True)(function)
        # Numba would compile a version for each constant that a caller passes, and for each variable's first value.
        find = inner.get_call_template
        inner.get_call_template = lambda kinds, named: find(tuple(map(numba.types.unliteral, kinds)), named)
        self.from_kernels = inner

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.from_python(*arguments, **named)


@typeof_impl.register(_Kernel)
def _type_in_kernels(called: _Kernel, _: object) -> Any:
    return numba.typeof(called.from_kernels)


def kernel(function: Function) -> Function:
    """Compile on first use and cache. The GIL is released, so a node's other threads answer meanwhile."""
    return cast(Function, _Kernel(function, _nrt=True))


def tight_kernel(function: Function) -> Function:
    """A kernel that itself allocates nothing, and so has no reference counts, which would cost more than a step."""
    return cast(Function, _Kernel(function, _nrt=False))


def new_rng(*seed: int) -> Rng:
    """A random number generator whose whole state is one array, so that it is saved with the rest."""
    return np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64)


@tight_kernel
def uniform(rng: Rng) -> float:
    """The next number in [0, 1), by SplitMix64."""
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = rng[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 9007199254740992.0


@tight_kernel
def below(rng: Rng, count: int) -> int:
    """A uniformly random integer in [0, count)."""
    return int(uniform(rng) * count)


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """`arrays` under names that begin with `prefix`, to store them beside others."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def section(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `prefixed`."""
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
