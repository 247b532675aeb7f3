import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.console.conftest import rhulsv  # noqa: F401
from tests.reference import blobs, waves

needs_tools = pytest.mark.skipif(not shutil.which("svm-train"), reason="LIBSVM's programs are not installed")
KERNEL_FLAGS = ("-t 0", "-t 1 -d 2 -g 0.3 -r 1", "-t 2", "-t 3 -g 0.02 -r -5e-1", "-t 4")


def tool(command):
    """The output of one of LIBSVM's own programs."""
    return subprocess.run(command.split(), check=True, capture_output=True, text=True).stdout


def write_rows(path, X, y, first=1):
    lines = (
        " ".join([f"{label:.6g}", *(f"{first + k}:{row[k]:.8g}" for k in np.flatnonzero(row))])
        for row, label in zip(X, y, strict=True)
    )
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def write_task(svm_type, kernel_type=2, classes=4, first=1):
    """Writes the files train and test. Classes appear out of order, and the serial numbers of kernel rows too."""
    X, y = waves(220) if svm_type > 2 else blobs(220, classes=classes, spread=1.3)
    X[np.abs(X) < 0.2] = 0
    y = np.array([7, -2, 30, 1])[y] if svm_type < 2 and classes > 2 else y
    if kernel_type == 4:
        serials = np.random.default_rng(0).permutation(120)
        K = np.round(np.exp(X @ X[np.argsort(serials)].T / 10), 7)
        X, first = np.column_stack([np.resize(serials + 1, 220), K]), 0
    write_rows("train", X[:120], y[:120], first)
    write_rows("test", X[120:], y[120:], first)
