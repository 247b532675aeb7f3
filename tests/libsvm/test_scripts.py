"""LIBSVM's own grid.py and easy.py, unchanged, on our executables. Debian has them as svm-grid and svm-easy."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.console.conftest import ENVIRONMENT
from tests.libsvm.conftest import write_task
from tests.shared import ROOT

PROGRAMS = ("svm-train", "svm-predict", "svm-scale")
GRID, EASY = map(shutil.which, ("svm-grid", "svm-easy"))


def executable(path, text):
    path.write_text(text)
    path.chmod(0o755)


def easy(folder, monkeypatch):
    """Run easy.py in the tools folder of a folder of programs, on a grid of two points. Return what it prints."""
    (folder / "tools").mkdir()
    monkeypatch.chdir(folder / "tools")
    write_task(0)
    narrow = "-gnuplot null -log2c 3,3,1 -log2g 7,-1,-8"
    executable(Path("grid.py"), f'#!/bin/sh\nexec "{sys.executable}" {GRID} "$1" "$2" {narrow} -e 1e-7 "$5"\n')
    done = subprocess.run([sys.executable, EASY, "train", "test"], env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line.partition("CV rate")[0] for line in done.stdout.splitlines()], Path("test.predict").read_text()


@pytest.mark.skipif(
    not (GRID and EASY and Path("/usr/bin/gnuplot").exists()), reason="needs LIBSVM's tools and gnuplot"
)
def test_easy_and_grid_do_the_same_with_our_executables(tmp_path, monkeypatch):
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    ours.mkdir(), theirs.mkdir()
    for name in PROGRAMS:
        module, function = scripts[f"rhulsv-{name}"].split(":")
        executable(
            ours / name, f"#!{sys.executable}\nfrom {module} import {function}\nraise SystemExit({function}())\n"
        )
        (theirs / name).symlink_to(shutil.which(name))
    assert easy(ours, monkeypatch) == easy(theirs, monkeypatch)
