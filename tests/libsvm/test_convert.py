import os
import re
from pathlib import Path

import numpy as np
import pytest

from rhulsv import Problem, load, read
from tests.libsvm.conftest import needs_tools, tool, write_rows, write_task
from tests.reference import blobs, waves


def write_table(path, rows, seed):
    X, y = blobs(60, 2, classes=3, spread=0.3)
    colours, names = np.random.default_rng(seed).choice(["red", "blue"], 60), np.array(["wren", "owl", "tit"])[y]
    lines = [f"{100 * X[k, 0]:.4f},{colours[k]},{X[k, 1]:.4f},{names[k]}\n" for k in rows]
    Path(path).write_text("".join(["length,colour,mass,class\n", *lines]))


@pytest.mark.parametrize("ending", ["csv", "tsv.gz", "dat", "npz", "parquet"])
def test_data_come_back_the_same_from_each_format(rhulsv, ending):
    write_task(0)
    assert rhulsv(f"convert train there.{ending}").out.startswith("Wrote 120 rows")
    assert rhulsv(f"convert there.{ending} back --to libsvm --quiet").out == ""
    assert np.array_equal(read("back").X, read("train").X)
    assert np.array_equal(read("back").y, read("train").y)


@needs_tools
@pytest.mark.parametrize("scaling", ["auto", "standard", "global", "none"])
def test_libsvms_programs_run_an_exported_machine_on_raw_data(rhulsv, scaling):
    X, y = waves(80, 4)
    X = X * [100, 1, 0, 0] + [0, 5, 0, 30]
    write_rows("data", X, y)
    machine = Problem(X, y, scaling=scaling, gamma=0.001 if scaling == "none" else 0.5).solve()
    machine.save("machine.sv")
    Path("model.range").write_text("x\n0 1\n1 5 6\n")  # left by an earlier machine
    assert rhulsv("convert machine.sv model").status == 0
    Path("scaled").write_text(tool("svm-scale -r model.range data"))
    tool("svm-predict scaled model out")
    assert np.loadtxt("out") == pytest.approx(machine.predict(X), abs=1e-4)
    with pytest.warns(UserWarning, match="model.range"):
        assert "svm-scale" in load("model").notes[0]
    rhulsv("convert model back.sv")
    assert load("back.sv").predict(X) == pytest.approx(machine.predict(X), abs=1e-9)


@needs_tools
def test_an_imported_model_takes_in_its_range_file_targets_included(rhulsv):
    X, y = waves(80, 4)
    write_rows("data", X * [100, 1, 1, 0] + 3, 50 * y)
    Path("scaled").write_text(tool("svm-scale -y 0 1 -s ranges data"))
    tool("svm-train -s 3 -p 0.01 scaled model")
    tool("svm-predict scaled model out")
    rhulsv("convert model machine.sv --range ranges")
    data = read("data")
    expected = data.y.min() + np.ptp(data.y) * np.loadtxt("out")
    assert load("machine.sv").predict(data.X) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("bounds", ["", "-l 0", "-y 0 1"])
@pytest.mark.parametrize(("unit", "origin"), [(100, 0), (1, 2000), (0.01, 0), (0.1, 0.5)])
def test_loadsv_tells_raw_rows_from_scaled_ones(rhulsv, unit, origin, bounds):
    X, y = waves(100, 4)
    write_rows("train", origin + unit * X[:70], y[:70])
    write_rows("raw", origin + unit * X[70:], y[70:])
    Path("train.scale").write_text(rhulsv(f"svm-scale {bounds} -s train.range train").out)
    Path("scaled").write_text(rhulsv("svm-scale -r train.range raw").out)
    rhulsv("svm-train -s 3 train.scale train.model")
    rhulsv("svm-predict scaled train.model out")
    expected = np.corrcoef(np.loadtxt("out"), y[70:])[0, 1]
    for name in "raw", "scaled":
        outcome = rhulsv(f"loadsv train.model {name} --predictions {name}.csv")
        assert f"taken as {name}" in outcome.err
        predicted = np.loadtxt(f"{name}.csv", delimiter=",", skiprows=1, usecols=0)
        assert np.corrcoef(predicted, y[70:])[0, 1] == pytest.approx(expected, abs=1e-4)
    assert rhulsv("loadsv train.model raw --json").json["test"]["r2"] == pytest.approx(
        rhulsv("loadsv train.model scaled --json").json["test"]["r2"], abs=1e-4
    )


def test_loadsv_never_scales_rows_twice_whose_raw_range_was_nearly_the_bounds(rhulsv):
    X = np.random.default_rng(0).normal(size=(400, 10))
    write_rows("train", 0.9 * X / abs(X).max(axis=0), X[:, 0] > 0)
    Path("scaled").write_text(rhulsv("svm-scale -s model.range train").out)
    rhulsv("svm-train scaled model")
    assert re.search("taken as scaled|may or may not", rhulsv("loadsv model scaled").err)


def test_loadsv_stops_where_rows_could_be_either(rhulsv):
    for name, text in {"train": "1 1:-1\n2 1:1\n", "model.range": "x\n-1 1\n1 -2 1\n", "new": "1:-0.2\n"}.items():
        Path(name).write_text(text)
    rhulsv("svm-train train model")
    outcome = rhulsv("loadsv model new")
    assert (outcome.status, outcome.out) == (2, "") and "--scaled yes" in outcome.err
    assert [rhulsv(f"loadsv model new --scaled {answer}").out for answer in ("yes", "no")] == ["1\n", "2\n"]
    Path("model.range").unlink()
    assert "range file beside it" in rhulsv("loadsv model new --scaled no").err


def test_a_table_is_encoded_and_numbered_as_the_exported_machine_expects(rhulsv):
    write_table("train.csv", range(60), 0)
    write_table("new.csv", [0, 3, 6, 2], 1)
    rhulsv("sv train.csv train.csv --set C=10 --set gamma=1 --save machine.sv")
    assert "1 is owl, 2 is tit, 3 is wren" in rhulsv("convert machine.sv model").err
    rhulsv("convert new.csv new.libsvm --like machine.sv")
    Path("scaled").write_text(rhulsv("svm-scale -r model.range new.libsvm").out)
    rhulsv("svm-predict scaled model out")
    machine = load("machine.sv")
    expected = machine.predict(read("new.csv", like=machine.layout).X)
    assert np.array_equal(machine.classes[np.loadtxt("out", int) - 1], expected)
    assert read("new.libsvm").y.tolist() == [3, 3, 3, 2]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [("kernel=laplacian", "no laplacian kernel"), ("multiclass_method=0", "against the rest"), ("seed=0", "index 0")],
)
def test_a_machine_that_libsvm_cannot_express_is_refused_with_the_reason(rhulsv, settings, cause):
    write_task(0, first=int(cause != "index 0"))
    rhulsv(f"sv train train --set C=1 --set gamma=1 --set {settings} --save machine.sv")
    outcome = rhulsv("convert machine.sv model")
    assert outcome.status == 2
    assert cause in outcome.err
    assert sorted(os.listdir()) == ["machine.sv", "test", "train"]


def test_no_data_file_is_replaced_unasked_and_no_flag_is_ignored(rhulsv):
    write_task(0)
    rhulsv("svm-train train model")
    Path("mine.csv").write_text("a,b\n1,2\n")
    for arguments in ("train mine.csv", "model mine.csv", "train out", "train o.csv --range r", "model m --like model"):
        assert rhulsv(f"convert {arguments}").status == 2
    assert Path("mine.csv").read_text() == "a,b\n1,2\n"
    assert rhulsv("convert train mine.csv --force").status == 0


def test_load_explain_and_convert_heed_the_range_file_beside_a_model(rhulsv):
    X, y = blobs(80)
    write_rows("raw", 2000 + 100 * X, y)
    Path("scaled").write_text(rhulsv("svm-scale -s train.range raw").out)
    rhulsv("svm-train scaled train.model")
    rhulsv("svm-predict scaled train.model out")
    with pytest.warns(UserWarning, match="scaled by train.range"):
        assert (load("train.model").predict(read("scaled").X) == np.loadtxt("out")).all()
    assert (load("train.model", scaled=False).predict(read("raw").X) == np.loadtxt("out")).all()
    raw, scaled = (rhulsv(f"explain train.model {name} --json").json for name in ("raw", "scaled"))
    assert "taken as raw" in raw["notes"][-1] and raw["importance"][0]["importance"] > 0.05
    assert raw["importance"][0]["importance"] == pytest.approx(scaled["importance"][0]["importance"], abs=0.02)
    assert "--range train.range" in rhulsv("convert train.model machine.sv").err
