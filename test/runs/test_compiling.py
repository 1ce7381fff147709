"""Kernels are cached where they can be, and compiling them is announced."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import gc
from numba import njit
from pearl_ros.abstraction.arrays import below, new_rng
njit(lambda: 0)()
print(below(new_rng(0), 1))
assert gc.isenabled()
"""


def run(**environment):
    command = [sys.executable, "-c", PROGRAM]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stdout) == (0, "0\n"), result.stderr
    return result.stderr


def test_the_first_run_says_once_that_it_compiles_and_the_next_is_silent(tmp_path):
    assert (
        run(NUMBA_CACHE_DIR=str(tmp_path)) == "Compiling kernels, which can take a minute. Later runs start at once.\n"
    )
    assert run(NUMBA_CACHE_DIR=str(tmp_path)) == ""


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    if not hasattr(pytest.importorskip("numba").config, "CACHE_LOCATOR_CLASSES"):
        pytest.skip("this Numba cannot be kept from the installed folder")
    (tmp_path / "file").touch()
    only_folder = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": f"{tmp_path}/file/cache",
    }
    assert "set NUMBA_CACHE_DIR to a writable folder" in run(**only_folder)
