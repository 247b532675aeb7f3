"""What a job compiles when it finds no compiled code."""

import subprocess
import sys

import numpy as np
import pytest

from rhulsv.console.programs import compile_run
from rhulsv.runtime import code_cache
from rhulsv.tuning.rehearsals import REHEARSALS
from tests.console.conftest import ENVIRONMENT, FIXED

JOBS = """
import sys
from rhulsv.console.main import run
for job in sys.argv[1:]:
    assert run(job.split()) == 0, job
"""
ONE_REHEARSAL = """
import sys
from rhulsv.console.main import run
from rhulsv.console.programs import compile_run
compile_run.REHEARSALS = [compile_run.Rehearsal("narrow", {"kernel": "linear"})]
sys.exit(run(["compile"]))
"""


def fresh(folder, script, *arguments):
    """Run a script with its own folder of compiled code, and return its output and the loops that are kept there."""
    environment = ENVIRONMENT | {"NUMBA_CACHE_DIR": str(folder / "code")}
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done, {path.name.split(".")[0] for path in folder.rglob("*.nbc")}


def test_small_jobs_compile_only_the_optimizer(tmp_path):
    X = np.random.default_rng(0).normal(size=(400, 4))
    np.savetxt(tmp_path / "amounts.csv", X, delimiter=",", header="a,b,c,target", comments="")
    np.savetxt(tmp_path / "two.dat", np.c_[X, np.sign(X[:, 0])], header="400\n4", comments="", fmt="%g")
    lines = (f"{int(x[0] > 0) + int(x[1] > 0)} 1:{x[0]} 2:{x[1]} {3 + i % 50}:1\n" for i, x in enumerate(X))
    (tmp_path / "three.svm").write_text("".join(lines))
    jobs = [f"sv {name} {FIXED} --save {name}.sv" for name in ("amounts.csv", "two.dat", "three.svm")]
    jobs += [f"sv two.dat two.dat {FIXED} --set kernel=laplacian", "loadsv three.svm.sv three.svm"]
    assert fresh(tmp_path, JOBS, *jobs)[1] == {"smo"}


def test_a_job_after_compile_does_not_compile(tmp_path):
    done, loops = fresh(tmp_path, ONE_REHEARSAL)
    assert str(tmp_path / "code") in done.stdout and "loops" in loops
    X = np.random.default_rng(1).normal(size=(3000, 6))
    np.savez(tmp_path / "data.npz", X=X, y=X[:, 0] + X[:, 1] ** 2 > 1)
    assert "Compiling" not in fresh(tmp_path, JOBS, "sv data.npz data.npz --set kernel=linear --set C=1")[0].stderr


def test_compile_fails_at_once_if_nothing_can_be_kept(rhulsv, monkeypatch):
    monkeypatch.setattr(code_cache, "unsaved", [])
    monkeypatch.setattr(code_cache, "cache_for", lambda _: code_cache._NoCache())
    monkeypatch.setattr(compile_run, "_run", lambda _: pytest.fail("it compiled in vain"))
    outcome = rhulsv("compile")
    assert outcome.status == 2 and "NUMBA_CACHE_DIR" in outcome.err


def test_every_rehearsal_has_valid_settings():
    from rhulsv.parameters import rules
    from rhulsv.parameters.schema import Parameters

    for rehearsal in REHEARSALS:
        rules.check(Parameters().changed(**rehearsal.settings))
