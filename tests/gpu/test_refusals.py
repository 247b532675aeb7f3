"""What a user is told on a computer that cannot do as asked."""

import sys
from types import SimpleNamespace

import pytest

import rhulsv
from rhulsv.gpu import require_card
from tests.gpu import stand_in
from tests.reference import blobs


def no_driver():
    raise RuntimeError("cudaErrorInsufficientDriver")


@pytest.mark.parametrize(
    ("modules", "rough", "advice"),
    [
        ({"cupy": None}, "0", r"pip install '\.\[gpu\]'"),
        ({"numba_cuda": None}, "0", r"pip install '\.\[gpu\]'"),
        (
            {"cupy": SimpleNamespace(cuda=SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=no_driver)))},
            "0",
            "cudaErrorInsufficientDriver.*driver for CUDA 13",
        ),
        ({}, "1", "CUPY_TF32"),
    ],
)
def test_the_error_says_what_to_do(modules, rough, advice, monkeypatch):
    monkeypatch.setattr("rhulsv.gpu.require_card", require_card.__wrapped__)
    for name, module in ({"cupy": stand_in, "numba_cuda": SimpleNamespace()} | modules).items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setenv("CUPY_TF32", rough)
    with pytest.raises(rhulsv.InputError, match=advice):
        rhulsv.train(*blobs(20), device="gpu")
