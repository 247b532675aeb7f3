"""`rhulsv convert MACHINE OUT.onnx`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.console.conftest import column, write_rows
from tests.deployment.common import run, session_of
from tests.reference import blobs
from tests.shared import ROOT

EXAMPLES = ROOT / "docs/examples"


@pytest.fixture
def saved(rhulsv):
    files = EXAMPLES / "plants-train.csv", EXAMPLES / "plants-test.csv"
    assert rhulsv("sv", *files, "--set C=1 --set gamma=0.3 --save m.sv --predictions out.csv").status == 0


def test_the_model_gives_the_predictions_of_sv(rhulsv, saved):
    outcome = rhulsv("convert m.sv m.onnx")
    assert outcome.out == "Wrote the ONNX model m.onnx.\n" and "an input for each of" in outcome.err
    found = run(session_of("m.onnx"), pd.read_csv(EXAMPLES / "plants-test.csv"))
    assert found["label"].tolist() == column("prediction", kind=str).tolist()


def test_only_its_own_kind_of_file_is_replaced(rhulsv, saved):
    assert rhulsv("convert m.sv m.onnx").status == rhulsv("convert m.sv m.onnx").status == 0
    Path("theirs.onnx").write_bytes(theirs := b"\x08\x08\x12\x07pytorch")
    assert "--force" in rhulsv("convert m.sv theirs.onnx").err and Path("theirs.onnx").read_bytes() == theirs
    assert rhulsv("convert m.sv theirs.onnx --force").status == rhulsv("convert m.sv other --to onnx").status == 0
    assert Path("theirs.onnx").read_bytes() == Path("other").read_bytes() == Path("m.onnx").read_bytes()


def test_a_libsvm_model_takes_its_range_file_along(rhulsv):
    X, y = blobs(80, classes=3)
    write_rows("train.dat", 50 * X, y)
    rhulsv("sv train.dat train.dat --set C=1 --set gamma=1 --save m.sv")
    rhulsv("convert m.sv my.model")
    rhulsv("convert my.model imported.sv")
    rhulsv("loadsv imported.sv train.dat --predictions out.csv")
    assert "my.model.range" in rhulsv("convert my.model m.onnx").err
    assert (run(session_of("m.onnx"), (50 * X).astype(np.float32))["label"] == column("prediction")).all()


@pytest.mark.parametrize("flags", ["-s 0 -B 1", "-s 4", "-s 11"])
def test_a_liblinear_model(rhulsv, flags):
    X, y = blobs(80, classes=3)
    write_rows("train.dat", X, y)
    rhulsv("convert train.dat train.libsvm")
    rhulsv("liblinear-train", flags, "train.libsvm my.model")
    rhulsv("liblinear-predict train.libsvm my.model answers")
    assert rhulsv("convert my.model m.onnx").status == 0
    first, *_ = run(session_of("m.onnx"), X.astype(np.float32)).values()
    np.testing.assert_allclose(first, np.loadtxt("answers"), atol=1e-4)


def test_mistakes_get_a_remedy(rhulsv, saved, monkeypatch):
    outcomes = {"machine": rhulsv("convert out.csv m.onnx"), "--label": rhulsv("convert m.sv m.onnx --label x")}
    monkeypatch.setitem(sys.modules, "onnx", None)
    outcomes["pip install onnx"] = rhulsv("convert m.sv m.onnx")
    for words, outcome in outcomes.items():
        assert outcome.status == 2 and words in outcome.err
    assert not Path("m.onnx").exists()


def test_sv_does_not_save_a_machine_file_as_an_onnx_model(rhulsv, tmp_path):
    (tmp_path / "train").write_text("1 1:-1\n2 1:1\n")
    outcome = rhulsv("sv train --auto --save m.onnx")
    assert outcome.status == 2 and "rhulsv convert" in outcome.err and not (tmp_path / "m.onnx").exists()
