"""The figures of Chih-Jen Lin's talk on LIBSVM, through sv and loadsv."""

import subprocess
from pathlib import Path

import pytest

from tests.console.conftest import COMMAND, ENVIRONMENT
from tests.shared import data_file, needs_data

pytestmark = needs_data


def sv(rhulsv, name, scaling, C, gamma, *flags):
    settings = f"--json --set scaling={scaling} --set C={C} --set gamma={gamma}"
    return rhulsv("sv", data_file(name), data_file(name, "test"), settings, *flags).json


def correct(scores):
    return scores["samples"] - scores["errors"]


@pytest.mark.parametrize(
    ("name", "scaling", "C", "gamma", "on_training", "on_test", "vectors"),
    [
        ("svmguide1", "none", 1, 0.25, 3082, 2677, 3053),
        ("svmguide1", "local", 1, 0.25, 2979, 3846, 630),
        ("svmguide1", "local", 20, 400, 3089, 3308, 2885),
        ("svmguide1", "local", 2, 2, None, 3875, 368),
        ("svmguide3", "none", 1, "1/22", None, 1, 570),
        ("svmguide3", "local", 1, "1/22", None, 5, 602),
        ("svmguide3", "local", 128, 0.125, None, 36, 471),
    ],
)
def test_the_guides_results(rhulsv, name, scaling, C, gamma, on_training, on_test, vectors):
    result = sv(rhulsv, name, scaling, C, gamma)
    assert correct(result["test"]) == pytest.approx(on_test, abs=2)
    assert on_training is None or correct(result["train"]) == pytest.approx(on_training, abs=2)
    assert result["support_vectors"] == pytest.approx(vectors, rel=0.01)


def test_ijcnn1(rhulsv):
    result = sv(rhulsv, "ijcnn1", "none", 16, 4)
    assert correct(result["test"]) == pytest.approx(90408, abs=10)
    assert result["support_vectors"] == pytest.approx(3370, rel=0.01)
    assert result["objective"] == pytest.approx(14014.95, rel=1e-5)


def test_loadsv_gives_the_same_predictions_in_a_new_process(rhulsv):
    sv(rhulsv, "svmguide1", "local", 2, 2, "--save m.sv --predictions first.csv")
    command = [*COMMAND, "loadsv", "m.sv", data_file("svmguide1", "test"), "--predictions", "second.csv"]
    subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True)
    assert Path("second.csv").read_bytes() == Path("first.csv").read_bytes()
