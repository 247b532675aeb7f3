"""Whole processes on uncompressed files: start-up, and `sv` beside svm-train plus svm-predict."""

import compileall
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL

import rhulsv
from tests.benchmarks.harness import print_head, print_row, timed
from tests.shared import data_file


def measure(*commands, enough=2.0):
    """The median seconds of running the commands one after another, and their peak memory in MB."""

    def run(command):
        process = subprocess.Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

    seconds, peak = timed(lambda: max(map(run, commands)), enough)
    # A child's peak starts at its parent's size, which hides any smaller one.
    return seconds, f"{peak:.0f}" if peak > run([sys.executable, "-c", ""]) + 1 else "-"


def plain(name, part, folder):
    path, copy = data_file(name, part), folder / f"{name}.{part}"
    copy.write_bytes(lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes())
    return copy


def training_command(name, test, C, gamma, folder):
    (folder / "p.par").write_text(f'C = {C}\ngamma = {gamma}\nscaling = "none"\n')
    return ["sv", plain(name, "train", folder), plain(name, test, folder), folder / "p.par", folder / "m.sv"]


def start_up(folder):
    sv = training_command("heart_scale", "train", 1, 1 / 13, folder)
    measure(sv, enough=1e-9)
    print_head("command", "seconds", "peak MB")
    print_row('python -c "import numpy"', *measure([sys.executable, "-c", "import numpy"]))
    print_row("sv --help", *measure(["sv", "--help"]))
    print_row("paragen, to its first menu and out", *measure(["paragen"]))
    print_row("sv on heart_scale", *measure(sv))
    print_row("loadsv on heart_scale", *measure(["loadsv", folder / "m.sv", sv[1]]))


def beside_libsvm(folder):
    sv = training_command("ijcnn1", "test", 16, 4, folder)
    measure(sv, enough=1e-9)
    print_head("ijcnn1, train and test", "seconds", "peak MB")
    print_row("sv", *measure(sv, enough=5))
    predict = ["svm-predict", sv[2], folder / "model", folder / "out"]
    for cache in ("100", "4000") if shutil.which("svm-train") else ():
        train = ["svm-train", "-c", "16", "-g", "4", "-m", cache, sv[1], folder / "model"]
        print_row(f"svm-train -m {cache}, and svm-predict", *measure(train, predict))


def main(names):
    compileall.compile_dir(Path(rhulsv.__file__).parent, quiet=1)  # as pip does, for an install that is not editable
    parts = {"start-up": start_up, "ijcnn1": beside_libsvm}
    with tempfile.TemporaryDirectory() as folder:
        for name in names or parts:
            parts[name](Path(folder))
