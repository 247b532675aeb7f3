"""The GPU back end. Its modules need the GPU libraries, so they are imported only once a card is found.

Only `solving` and `smo` import the solvers. Prediction needs neither.
"""

import os
from functools import cache
from importlib import import_module
from typing import Any

from rhulsv.arrays import Array, Matrix
from rhulsv.errors import InputError
from rhulsv.kernels.expansion import Expansion
from rhulsv.runtime.resources import Resources


@cache
def require_card() -> None:
    """Refuse with advice unless the GPU libraries are installed and find a card."""
    try:
        cupy, _ = import_module("cupy"), import_module("numba_cuda")
    except ImportError as error:
        raise InputError(
            "device = gpu needs CuPy and numba-cuda. Install them with `pip install '.[gpu]'` in rhulsv's folder, "
            "or '.[gpu-cuda12]' for a driver before version 580. Or set device = cpu."
        ) from error
    try:
        cupy.cuda.runtime.getDeviceCount()  # an error if there is none
    except RuntimeError as error:
        raise InputError(
            f"device = gpu found no NVIDIA GPU that it can use ({error}). It needs a card, and NVIDIA's driver for "
            "CUDA 13, which is version 580 or later. With a driver for CUDA 12, install the extra gpu-cuda12 in "
            "place of gpu. Or set device = cpu."
        ) from None
    if int(os.environ.get("CUPY_TF32", "0")) > 0:
        raise InputError("CUPY_TF32 makes products too rough to certify a solution. Unset it, or set device = cpu.")


def for_training(kernel: Any, X: Matrix, resources: Resources, share: float) -> Any:
    """Return the kernel operator of training on the card. `solving.solve_on_device` solves with it."""
    require_card()
    from rhulsv.gpu.operators import DeviceGram

    return DeviceGram.of(kernel, X, resources, share)


def for_prediction(kernel: Any, vectors: Matrix, coefficients: Array, counts: Array) -> Expansion:
    """Return the kernel operator of prediction on the card."""
    require_card()
    from rhulsv.gpu.operators import DeviceExpansion

    return DeviceExpansion(kernel, vectors, coefficients, counts, is_warm=True)
