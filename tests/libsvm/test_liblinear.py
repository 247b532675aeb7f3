"""liblinear-train and liblinear-predict, with LIBLINEAR's own programs as the other side."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.libsvm.conftest import tool, write_rows, write_task
from tests.reference import blobs

needs_liblinear = pytest.mark.skipif(not shutil.which("liblinear-train"), reason="LIBLINEAR is not installed")
CASES = [(solver, classes) for solver in range(8) for classes in (2, 4)] + [(11, 0), (12, 0), (13, 0)]


def parts_of(path):
    head, weights = Path(path).read_text().split("w\n")
    return head, np.loadtxt(weights.splitlines())


@needs_liblinear
@pytest.mark.parametrize("flags", ["", "-B 2 -c 0.3 -p 0.2 -w1 3"])
@pytest.mark.parametrize(("solver", "classes"), CASES)
def test_models_and_predictions_are_liblinears(rhulsv, solver, classes, flags):
    write_task(0 if classes else 3, classes=classes)
    flags = f"-s {solver} -e 1e-7 {flags}"
    report, their_report = rhulsv(f"liblinear-train {flags} train ours"), tool(f"liblinear-train {flags} train theirs")
    (head, weights), (their_head, their_weights) = parts_of("ours"), parts_of("theirs")
    assert report.status == 0 and head == their_head
    assert weights == pytest.approx(their_weights, abs=0.02 if "max number" in their_report else 2e-3)
    if solver in (1, 3, 4, 5, 6, 12, 13):
        found, expected = (re.findall(r"Objective value = (\S+)", each) for each in (report.out, their_report))
        assert np.array(found, float) == pytest.approx(np.array(expected, float), rel=1e-3)
    for model in ("ours", "theirs"):
        words = f"liblinear-predict -b {int(solver in (0, 6, 7))} test {model}"
        assert rhulsv(f"{words} a").out == tool(f"{words} b")
        if classes:
            assert Path("a").read_text() == Path("b").read_text()
        else:
            assert np.loadtxt("a") == pytest.approx(np.loadtxt("b"), abs=1e-12)
    assert rhulsv("convert theirs m.sv").status == 0
    assert rhulsv(f"loadsv {'m.sv' if '-B' in flags else 'theirs'} test --predictions p.csv").status == 0
    expected = np.loadtxt("b", skiprows=int(solver in (0, 6, 7)), usecols=0)
    assert np.loadtxt("p.csv", delimiter=",", skiprows=1, usecols=0) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("flags", ["-s 21 -n 0.3", "-s 0 -B 1 -R", "-s 5 -B 1 -R", "-s 2 -B 1 -R"])
def test_the_flags_of_later_releases_give_their_models(rhulsv, flags):
    peer = pytest.importorskip("liblinear.liblinearutil")
    X, y = blobs(120)
    write_rows("train", X + 3, y)
    y, X = peer.svm_read_problem("train")
    peer.save_model("theirs", model := peer.train(y, X, f"{flags} -e 1e-8 -q"))
    assert rhulsv(f"liblinear-train {flags} -e 1e-8 train ours").status == 0
    assert parts_of("ours")[1] == pytest.approx(parts_of("theirs")[1], abs=2e-3)
    for name in ("ours", "theirs"):
        rhulsv(f"liblinear-predict train {name} out")
        assert np.mean(np.loadtxt("out") == peer.predict(y, X, model, "-q")[0]) > 0.95


@needs_liblinear
@pytest.mark.parametrize("flags", ["-s 4 -v 120", "-s 6 -w7 4 -B 1 -v 120", "-s 11 -v 120"])
def test_leave_one_out_gives_liblinears_score(rhulsv, flags):
    write_task(3 if "11" in flags else 0)
    ours, theirs = (
        rhulsv(f"liblinear-train -e 1e-6 {flags} train").out,
        tool(f"liblinear-train -q -e 1e-6 {flags} train"),
    )
    assert re.sub(r"[\d.]+", "", ours) == re.sub(r"[\d.]+", "", theirs)
    found, expected = (np.array(re.findall(r"= ([\d.]+)", each), float) for each in (ours, theirs))
    assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("flags", ["", "-s 6", "-s 11"])
def test_the_search_finds_a_setting_that_scores_as_it_says(rhulsv, flags):
    write_task(3 if "11" in flags else 0, classes=2)
    best = rhulsv(f"liblinear-train -q -C {flags} train").out
    C, epsilon, score = re.fullmatch(r"Best C = (\S+) (?:Best p = (\S+) )? CV \w+ = ([\d.]+)%?\n", best).groups()
    again = rhulsv(f"liblinear-train {flags} -c {C} -p {epsilon or 0} -v 5 train").out
    assert float(re.search(r"= ([\d.]+)", again)[1]) == pytest.approx(float(score), rel=0.01)
    assert not Path("train.model").exists()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("liblinear-train -R train", "needs -B 1"),
        ("liblinear-train -s 8 train", "-s"),
        ("liblinear-train -w1 0 train", "above 0"),
        ("liblinear-train train test", "a LIBLINEAR model"),
        ("liblinear-predict -b 1 test model out", "Only logistic"),
        ("liblinear-predict model test out", "not a LIBLINEAR model"),
        ("liblinear-predict test cut out", "cut short"),
        ("loadsv short", "lines of weights"),
    ],
)
def test_bad_input_is_refused(rhulsv, command, words):
    write_task(0)
    rhulsv("liblinear-train train model")
    Path("cut").write_text((text := Path("model").read_text())[:-5])
    Path("short").write_text("".join(text.splitlines(True)[:-1]))
    outcome = rhulsv(command)
    assert outcome.status == 2 and words in outcome.err
