"""The first job after installing, with no compiled code on disk, beside a later run of the same job."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn import datasets

import rhulsv
from tests.benchmarks.harness import print_head, print_row
from tests.shared import data_file

NUMBERS = ("--set", "C=1", "--set", "gamma=0.1")
FIT = "from sklearn.datasets import load_iris; from {} import {} as E; E().fit(*load_iris(return_X_y=True))"


def seconds(command, code):
    """The CPU seconds of a command and its children, and the seconds on the clock."""
    start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": str(code)}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start


def files(folder):
    iris, diabetes = (np.column_stack(load(return_X_y=True)) for load in (datasets.load_iris, datasets.load_diabetes))
    np.savetxt(folder / "iris.dat", iris, "%g", header="150\n4", comments="")
    np.savetxt(folder / "diabetes.csv", diabetes, "%g", ",", header=",".join([*"abcdefghij", "target"]), comments="")
    return {
        "iris, RHUL": [folder / "iris.dat", ()],
        "heart_scale, LIBSVM": [data_file("heart_scale", "train"), ()],
        "diabetes, CSV": [folder / "diabetes.csv", ("--set", "machine=regression")],
    }


def jobs(folder):
    program = [sys.executable, "-m", "rhulsv"]
    for name, (path, flags) in files(folder).items():
        yield f"sv, C and gamma given: {name}", [*program, "sv", path, path, *flags, *NUMBERS, "--save", folder / "m"]
        yield f"loadsv: {name}", [*program, "loadsv", folder / "m", path]
        yield f"sv, no settings, two files: {name}", [*program, "sv", path, path, *flags, "--auto"]
        yield f"sv, no settings, one file: {name}", [*program, "sv", path, *flags, "--auto"]
    for name in ("SVC", "LinearSVC"):
        for module in ("rhulsv.estimators", "sklearn.svm"):
            yield f"{module}.{name}: iris", [sys.executable, "-c", FIT.format(module, name)]


def main(names):
    compileall.compile_dir(Path(rhulsv.__file__).parent, quiet=1)  # as pip does, for an install that is not editable
    print_head("job", "first, CPU s", "first, s", "later, CPU s", "later, s")
    with tempfile.TemporaryDirectory() as folder:
        for number, (title, command) in enumerate(jobs(Path(folder))):
            if not names or any(name in title for name in names):
                code = Path(folder, f"code{number}")
                print_row(title, *seconds(command, code), *seconds(command, code))
