"""The other side here is LIBSVM's own svm-train, svm-predict and svm-scale."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.svm import SVC

from tests.libsvm.conftest import needs_tools, tool, write_rows, write_task
from tests.reference import documents, waves

NUMBER = re.compile(r"-?\d+\.?\d*")


def report(text):
    """The wording and the numbers, without the iterations."""
    text = "\n".join(
        line for line in text.splitlines() if re.search("[a-z]", line) and not re.search("#iter|nan", line)
    )
    return NUMBER.sub("#", text), [float(each) for each in NUMBER.findall(text)]


@needs_tools
@pytest.mark.parametrize(
    ("svm_type", "classes", "flags"),
    [
        (0, 2, ""),
        (0, 2, "-w-1 3 -w1 0.5 -w1 2 -w8 1 -h 0 -m 50"),
        (0, 4, "-c 4 -g 0.1 -w7 2 -w30 2 -t 1"),
        (0, 2, "-w1 0"),
        (0, 4, "-w-2 0"),
        (0, 4, "-w7 0 -w30 0 -w1 3 -t 0"),
        (1, 4, "-n 0.6 -w7 5"),
        (2, 2, "-c 9"),
        (3, 0, "-c 2"),
        (3, 0, "-p 0.3 -t 0 -n 0"),
        (4, 0, "-c 2 -n 0.3"),
    ],
)
def test_training_and_prediction_print_libsvms_lines(rhulsv, svm_type, classes, flags):
    write_task(svm_type, classes=classes)
    flags = f"-s {svm_type} -e 1e-7 {flags}"
    (wording, numbers), expected = (
        report(rhulsv(f"svm-train {flags} train").out),
        report(tool(f"svm-train {flags} train theirs")),
    )
    assert (wording, numbers) == (expected[0], pytest.approx(expected[1], rel=1e-4, abs=1e-4))
    for model in ("train.model", "theirs"):
        assert rhulsv(f"svm-predict test {model} ours.out").out == tool(f"svm-predict test {model} theirs.out")
        assert np.loadtxt("ours.out") == pytest.approx(np.loadtxt("theirs.out"), abs=1e-12)


@needs_tools
@pytest.mark.parametrize(("svm_type", "classes"), [(0, 2), (1, 4), (3, 0)])
def test_probabilities_are_written_as_libsvm_writes_them(rhulsv, svm_type, classes):
    write_task(svm_type, classes=classes)
    assert rhulsv(f"svm-train -q -s {svm_type} -b 1 -c 100 train model").out == ""
    for flags in ("-b 0", "-b 1 -q", "-b 1"):
        assert rhulsv(f"svm-predict {flags} test model ours").out == tool(f"svm-predict {flags} test model theirs")
        assert svm_type == 3 or Path("ours").read_text() == Path("theirs").read_text()


@needs_tools
@pytest.mark.parametrize(("svm_type", "kernel_type"), [(0, 2), (0, 4), (2, 2), (3, 2)])
def test_leaving_one_out_gives_libsvms_score_and_no_model(rhulsv, svm_type, kernel_type):
    write_task(svm_type, kernel_type)
    Path("few").write_text("".join(Path("train").read_text().splitlines(keepends=True)[:24]))
    flags = f"-q -s {svm_type} -t {kernel_type} -e 1e-7 -v 30 few"
    (wording, numbers), expected = report(rhulsv(f"svm-train {flags}").out), report(tool(f"svm-train {flags}"))
    assert (wording, numbers) == (expected[0], pytest.approx(expected[1], rel=1e-4))
    assert not os.path.exists("few.model")


@needs_tools
@pytest.mark.parametrize("flags", ["", "-l 0", "-l -2.5 -u 1e2 -y -1 1"])
@pytest.mark.parametrize("wide", [False, True])
def test_scaling_gives_libsvms_bytes(rhulsv, flags, wide):
    X, y = waves(150, 6)
    X[np.abs(X) < 0.4], X[:, 1], X[:100, 3] = 0, 7, 0
    X = np.hstack([X * 1e3, documents(150, 60_000)[0].toarray()]) if wide else X
    write_rows("train", X[:100], y[:100])
    write_rows("test", X[100:], y[100:])
    assert rhulsv(f"svm-scale {flags} -s ours train").out == tool(f"svm-scale {flags} -s theirs train")
    assert Path("ours").read_text() == Path("theirs").read_text()
    outcome = rhulsv("svm-scale -r theirs test")
    assert outcome.out == tool("svm-scale -r ours test")
    assert "become 0: 4" in outcome.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("svm-train", "required"),
        ("svm-train -c 0 train", "above 0"),
        ("svm-train -s 1 -n 0 train", "above 0"),
        ("svm-train -s 5 train", "invalid choice"),
        ("svm-train -v 1 train", "from 2"),
        ("svm-train -w 2 train", "-w1 10"),
        ("svm-train -x 1 train", "unrecognized"),
        ("svm-train missing", "no such file"),
        ("svm-train train train", "an input"),
        ("svm-train train test", "--force"),
        ("svm-train values", "-s 3"),
        ("svm-train words", "words, line 1"),
        ("svm-train single", "only one class, 3"),
        ("svm-train empty", "no rows"),
        ("svm-train -s 1 -n 0.9 uneven", "class 5 against class 8, .* The largest feasible nu is 0.5"),
        ("svm-predict model test out", "not a LIBSVM model"),
        ("svm-predict -b 1 test model out", "no probabilities"),
        ("svm-predict test model train", "--force"),
        ("svm-predict unlabelled model out", "line 2"),
        ("svm-scale -l 1 train", "below"),
        ("svm-scale -y 1 train", "two numbers|a number"),
        ("svm-scale -s a -r b train", "one or the other"),
        ("svm-scale -r test train", "not a range file"),
        ("svm-scale -s test train", "--force"),
    ],
)
def test_mistakes_are_named_and_nothing_is_lost(rhulsv, command, message):
    write_task(0)
    rhulsv("svm-train train model")
    texts = {"values": "0.2 1:1\n0.7 1:2", "words": "a 1:1\nb 1:2", "single": "3 1:1\n3 1:2", "empty": ""}
    for name, text in (texts | {"uneven": "8 1:1\n8 1:2\n8 1:3\n5 1:4", "unlabelled": "1 1:1\n1:2"}).items():
        Path(name).write_text(text)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = rhulsv(command)
    assert (outcome.status, outcome.out) == (2, "")
    assert re.search(message, outcome.err)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@needs_tools
@pytest.mark.parametrize(("classes", "flags"), [(4, "-w-2 0 -w7 2"), (2, "-w1 0"), (2, "-w-1 0")])
def test_a_class_of_weight_zero_gives_libsvms_score_and_the_model_no_chance_of_it(rhulsv, classes, flags):
    write_task(0, classes=classes)
    flags, absent = f"-q -e 1e-7 {flags}", flags.split()[0][2:]
    assert rhulsv(f"svm-train {flags} -v 120 train").out == tool(f"svm-train {flags} -v 120 train")
    for train in lambda rest: rhulsv(f"svm-train {rest}"), lambda rest: tool(f"svm-train {rest}"):
        train(f"{flags} -b 1 train model")
        assert rhulsv("svm-predict -b 1 test model out").status == 0
        column = Path("out").read_text().split().index(absent)
        assert np.loadtxt("out", skiprows=1)[:, column].max() < 0.01


def test_whole_numbers_may_have_a_point_and_are_cut_as_by_atoi(rhulsv):
    write_task(0)
    plain, pointed, cut = (
        rhulsv(f"svm-train {flags} train") for flags in ("-t 1 -d 2", "-t 1.0 -d 2.0", "-t 1 -d 2.9")
    )
    assert "Total nSV" in plain.out and plain.out == pointed.out == cut.out
    assert "cut to the whole number 2" in cut.err and not pointed.err


@needs_tools
def test_a_model_of_novelties_alone_is_read(rhulsv):
    write_task(2)
    tool("svm-train -s 2 -n 1 train model")
    assert "rho inf" in Path("model").read_text()
    assert rhulsv("svm-predict test model ours").out == tool("svm-predict test model theirs")


@needs_tools
@pytest.mark.parametrize("flags", ["", "-y 0 1"])
def test_scaling_keeps_the_first_of_several_labels(rhulsv, flags):
    Path("data").write_text("1,2 1:3 2:4\n3 1:5 2:1\n2,3,14 1:1\n5,6\n")
    outcome = rhulsv(f"svm-scale {flags} data")
    assert outcome.out == tool(f"svm-scale {flags} data") and "changes 3 rows" in outcome.err


def test_cross_validation_gives_a_tie_to_the_first_class(rhulsv):
    X, y = np.random.default_rng(1).normal(size=(60, 2)).round(4), np.arange(60) % 5
    write_rows("train", X, y)
    first, by_margin = (
        cross_val_score(SVC(C=10, gamma=2, tol=1e-7, break_ties=rule), X, y, cv=LeaveOneOut()).mean()
        for rule in (False, True)
    )
    assert first != by_margin
    assert report(rhulsv("svm-train -c 10 -g 2 -e 1e-7 -v 60 train").out)[1] == pytest.approx([100 * first], rel=1e-5)


def test_cross_validation_with_probabilities_scores_the_most_probable_class(rhulsv):
    write_rows("train", np.random.default_rng(0).normal(size=(100, 1)), np.repeat([1, 2], [10, 90]))
    by_votes, most_probable = (report(rhulsv(f"svm-train -w1 30 -v 5 -b {b} train").out)[1][0] for b in (0, 1))
    assert by_votes < 50 and most_probable == pytest.approx(90, abs=2)
