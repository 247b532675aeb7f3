"""The estimators convert with skl2onnx as scikit-learn's own do."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from rhulsv import InputError, estimators
from rhulsv.estimators import SVC, SVR, LinearSVC, NuSVC, NuSVR
from rhulsv.estimators.onnx import register
from tests.console.conftest import ENVIRONMENT
from tests.deployment.common import run, session_of
from tests.reference import blobs

X, CODES = blobs(120, classes=4, spread=2)
X = X.astype(np.float32)


def outputs(model, rows=X, **options):
    return run(session_of(to_onnx(model, rows[:1], **options).SerializeToString()), rows)


def piped(estimator, y):
    return make_pipeline(StandardScaler(), estimator).fit(X, y)


@pytest.mark.parametrize("name", ["SVR", "NuSVR", "LinearSVR", "OneClassSVM"])
def test_the_outputs_are_like_those_of_scikit_learns(name):
    y, settings = X[:, 0] + CODES, {"tol": 1e-7} | ({"max_iter": 10**6} if name == "LinearSVR" else {})
    ours, theirs = (outputs(piped(getattr(module, name)(**settings), y), 1.1 * X) for module in (estimators, svm))
    assert list(ours) == list(theirs)
    for key, values in theirs.items():
        assert ours[key].dtype == values.dtype
        np.testing.assert_allclose(ours[key], values, atol=1e-3, strict=True)


@pytest.mark.parametrize("y", [CODES % 2 == 0, np.array(list("abcd"))[CODES]], ids=["two", "four"])
@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        SVC(break_ties=True, scaling="auto"),
        SVC(decision_function_shape="ovo"),
        NuSVC(),
        LinearSVC(),
        LinearSVC(multi_class="crammer_singer"),
    ],
    ids=repr,
)
def test_classifiers_give_labels_and_scores(estimator, y):
    labels, scores = outputs(model := piped(estimator, y)).values()
    assert (labels == model.predict(X)).all()
    np.testing.assert_allclose(scores if len(set(y)) > 2 else scores[:, 1], model.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("opset", [12, 15, None])
def test_probabilities_and_the_options_for_them(opset):
    model = piped(SVC(probability=True), np.array(list("abcd"))[CODES])
    maps = outputs(model, target_opset=opset)["output_probability"]
    np.testing.assert_allclose(pd.DataFrame(maps)[model.classes_], model.predict_proba(X), atol=1e-5)
    for raw, method in {False: model.predict_proba, True: model.decision_function}.items():
        found = outputs(model, target_opset=opset, options={id(model[-1]): {"zipmap": False, "raw_scores": raw}})
        np.testing.assert_allclose(found["probabilities"], method(X), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_probabilities_from_sparse_weights(classes):
    model = LinearSVC(penalty="l1", loss="logistic").fit(X, CODES % classes).sparsify()
    labels, chances = outputs(model, options={"zipmap": False}).values()
    assert (labels == model.predict(X)).all()
    np.testing.assert_allclose(chances, model.predict_proba(X), atol=1e-6)


def test_a_class_without_weight_keeps_its_column():
    model = SVC(probability=True, class_weight={1: 0}).fit(X, CODES)
    labels, chances = outputs(model, options={"zipmap": False}).values()
    assert (labels == model.predict(X)).all() and not chances[:, 1].any()
    np.testing.assert_allclose(chances, model.predict_proba(X), atol=1e-5)


def test_float64_stays_float64():
    model = SVR().fit(rows := X.astype(float), X[:, 0])
    np.testing.assert_allclose(outputs(model, rows)["variable"][:, 0], model.predict(rows), atol=1e-12)


def test_a_search_over_a_pipeline_with_words():
    frame = pd.DataFrame({"x": X[:, 0].astype(float), "word": np.array(list("uvw"))[CODES % 3]})
    columns = make_column_transformer((StandardScaler(), ["x"]), (OneHotEncoder(), ["word"]))
    model = make_pipeline(columns, GridSearchCV(SVC(), {"C": [1, 4]}, cv=2)).fit(frame, CODES)
    assert (outputs(model, frame)["label"] == model.predict(frame)).all()


def test_ensembles():
    register(NuSVR)
    bagged = BaggingRegressor(NuSVR(), 2, random_state=0).fit(X, X[:, 0])
    np.testing.assert_allclose(outputs(bagged)["variable"][:, 0], bagged.predict(X), atol=1e-5)
    calibrated = CalibratedClassifierCV(SVC(), cv=2).fit(X, CODES)
    found = outputs(calibrated, options={"zipmap": False})["probabilities"]
    np.testing.assert_allclose(found, calibrated.predict_proba(X), atol=1e-5)


def test_refusals():
    with pytest.raises(InputError, match="Python function"):
        outputs(SVC(kernel=lambda A, B: A @ B.T).fit(X, CODES))
    with pytest.raises(InputError, match="target_opset of 12"):
        outputs(SVC().fit(X, CODES), target_opset=11)


def test_a_fresh_process_needs_no_registration_and_imports_nothing_early():
    code = """
import sys, numpy as np
from sklearn.pipeline import make_pipeline
from rhulsv.estimators import LinearSVC
model = LinearSVC()
model.coef_, model.intercept_, model.classes_ = np.ones((1, 2)), np.zeros(1), np.arange(2)
model.n_features_in_, model.n_iter_ = 2, 1
assert not [name for name in sys.modules if "onnx" in name]
from skl2onnx import to_onnx
print(*[each.name for each in to_onnx(make_pipeline(model), np.ones((1, 2)), options={"zipmap": False}).graph.output])
"""
    done = subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT, capture_output=True, text=True)
    assert done.stdout == "label probabilities\n", done.stderr
