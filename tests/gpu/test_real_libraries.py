"""What the real compiler and the real CuPy can show without a card. These skip unless those are installed."""

import inspect
import json
import re
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, version

import pytest

from rhulsv.parameters.kernels import KERNELS
from tests.gpu import stand_in
from tests.shared import ROOT

FORMULAS = {name for name, kernel in KERNELS.items() if kernel.formula}
SMO_REGISTERS = 2**16 // 512  # a block of 512 threads with more could not be launched
ADDING_UP = {"add", "cvt", "ld", "st"}  # sums are kept in float64
# Formulas that are long or hold a loop are not unrolled, so the finished tile passes through local memory.
ROLLED = {"simple_poly", "poly", "semi_local", "anova", "fourier_weak", "fourier_strong"}
TILE_BYTES = 32 * 8


@pytest.mark.parametrize("real", ["float32", "float64"])
def test_every_loop_compiles_for_an_h100_and_keeps_to_its_registers_and_precision(real):
    try:
        version("numba-cuda")
    except PackageNotFoundError:
        pytest.skip("needs numba-cuda")
    command = [sys.executable, "-m", "tests.gpu.compile_loops", real]
    loops = json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)
    assert set(loops) == FORMULAS | {"smo", "spread", "sparse_dots"}
    assert loops["smo"]["registers"] <= SMO_REGISTERS
    for name, loop in loops.items():
        assert loop["stack"] <= (TILE_BYTES if name in ROLLED else 0), name
        allowed = ADDING_UP | ({"mul"} if name == "fourier_strong" else set())  # in cosf, for huge arguments
        assert real == "float64" or name == "smo" or set(loop["float64"]) <= allowed, name


def parameters_of(function):
    if inspect.isfunction(function):
        return set(inspect.signature(function).parameters)
    return set(re.findall(r"\w+", function.__doc__.partition(")")[0]))  # where Cython writes the signature


def test_the_stand_in_allows_nothing_that_cupy_lacks():
    cupy = pytest.importorskip("cupy")
    for name, keywords in stand_in.FUNCTIONS.items():
        assert set(keywords) <= parameters_of(getattr(cupy.linalg if name == "norm" else cupy, name)), name
    for name, keywords in stand_in.METHODS.items():
        assert set(keywords) <= parameters_of(getattr(cupy.ndarray, name)), name
    assert all(hasattr(cupy.ndarray, name) for name in stand_in.ATTRIBUTES)
    assert cupy.cuda.Stream.ptds.ptr == cupy.cuda.runtime.streamPerThread
    assert all(hasattr(cupy.cuda.runtime, name) for name in vars(stand_in.cuda.runtime))
