"""Kernels take named tuples by reference, and their pipeline leaves other users of Numba alone."""

import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from pearl_ros.abstraction.arrays import IS_TESTED_NUMBA, Floats, kernel, tight_kernel
from pearl_ros.abstraction.by_reference import by_reference


@by_reference
class Inner(NamedTuple):
    values: Floats
    factor: float


@by_reference
class Outer(NamedTuple):
    inner: Inner
    out: Floats
    wanted: bool


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


@pytest.mark.parametrize("decorator", [kernel, tight_kernel])
def test_fields_are_read_by_their_own_types_and_not_held_afterwards(decorator):
    @kernel
    def scaled(inner, index):
        return inner.factor * inner.values.copy()[index]

    @decorator
    def fill(outer):
        for index in range(len(outer.out) if outer.wanted else 0):
            outer.out[index] = scaled(outer.inner, index)

    for values, factor, wanted in [(np.arange(3.0), 0.5, True), (np.arange(6)[::2], 3, True), (np.ones(3), 1.0, False)]:
        outer = Outer(Inner(values, factor), np.zeros(3), wanted)
        holders = sys.getrefcount(values)
        fill(outer)
        assert sys.getrefcount(values) == holders
        assert outer.out.tolist() == (values * factor * wanted).tolist()


def test_a_returned_field_outlives_its_tuple():
    @kernel
    def tail(inner):
        return inner.values[1:]

    kept = [tail(Inner(np.full(1000, float(number)), 1.0)) for number in range(5)]
    assert [each.mean() for each in kept] == [0, 1, 2, 3, 4]


def test_other_code_compiles_as_usual_even_after_a_kernel_failed_to():
    @kernel
    def misspelt(inner):
        return inner.valuse

    with pytest.raises(numba.TypingError, match="valuse"):
        misspelt(Inner(np.zeros(1), 1.0))
    assert numba.cfunc("int64(int64)")(lambda count: len(np.zeros(count))).ctypes(3) == 3


@pytest.mark.skipif(not IS_TESTED_NUMBA, reason="this release of Numba uses its own pipeline")
def test_machine_code_is_made_only_of_the_kernel_that_python_calls():
    @tight_kernel
    def double(value):
        return 2 * value

    @tight_kernel
    def quadruple(value):
        return double(double(value))

    assert quadruple(3) == 12
    assert "@function" not in double.from_kernels.inspect_asm((numba.int64,))
    assert double(3) == 6
    assert "@function" in double.from_python.inspect_asm((numba.int64,))
