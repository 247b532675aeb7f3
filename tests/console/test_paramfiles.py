import pytest

from rhulsv.parameters import files, rules


def test_the_teaching_example_gives_the_answer_worked_out_in_it(rhulsv, paramfiles):
    result = rhulsv("sv --json", paramfiles / "teaching.dat", "/dev/null", paramfiles / "teaching.par").json
    assert [*result["weights"], result["intercept"], result["objective"]] == pytest.approx([0.5, 0.5, -1, 0.25])
    assert result["support_vectors"] == 2


@pytest.mark.parametrize("name", ["posh", "sporty"])
def test_the_chunking_examples_reach_the_usual_optimum(rhulsv, blobs, paramfiles, name):
    blobs()
    result = rhulsv("sv --json train.dat test.dat", paramfiles / f"{name}.par").json
    usual = rhulsv("sv --json train.dat test.dat --set C=10 --set gamma=scale").json
    assert result["parameters"]["chunking"] == name
    assert result["objective"] == pytest.approx(usual["objective"], rel=1e-5)


@pytest.mark.parametrize(("name", "classes", "score"), [("regression", 0, "r2"), ("multiclass", 3, "accuracy")])
def test_the_other_machines_examples_learn(rhulsv, blobs, paramfiles, name, classes, score):
    blobs(classes)
    result = rhulsv("sv --json train.dat test.dat", paramfiles / f"{name}.par").json
    assert result["parameters"]["machine"] == name and result["test"][score] > 0.8


def test_no_example_sets_what_has_no_effect(paramfiles):
    assert {rules.unused(files.read(path)) == [] for path in paramfiles.glob("*.par")} == {True}
