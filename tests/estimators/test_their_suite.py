"""scikit-learn's own tests of its SVMs, from the installed package, run with our estimators in the place of its own."""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest
import sklearn

from tests.console.conftest import ENVIRONMENT

MODULES = ("sklearn.svm.tests.test_svm", "sklearn.svm.tests.test_sparse")
LISTED_FOR = "1.9."

# Each reason is the pattern that a failure's message must have.
WORDING = "Regex pattern did not match"  # the right kind of error or warning is there
DEPRECATION = "DID NOT WARN.*FutureWarning"  # of what scikit-learn will drop, and we keep
PRIVATE_NAME = "has no attribute '_"
ACCEPTED = "DID NOT RAISE"
NEGATIVE_WEIGHTS = "Weights cannot be negative"
DIGITS = r"Max absolute difference[ \w]*: (0\.00[0-4]|\S+e-)"
SELF_EVIDENT = (WORDING, DEPRECATION, PRIVATE_NAME, NEGATIVE_WEIGHTS, DIGITS)

EXPECTED = {
    "test_libsvm_convergence_warnings": [WORDING],
    "test_timeout": [WORDING],
    "test_svc_nonfinite_params": [WORDING],
    "test_linearsvc_parameters": [WORDING, ACCEPTED],
    "test_probability_raises_futurewarning": [DEPRECATION],
    "test_svc_nusvc_probA_probB_deprecated": [DEPRECATION],
    "test_svc_raises_error_internal_representation": [PRIVATE_NAME],
    "test_bad_input": [ACCEPTED],  # sparse rows after a dense fit
    "test_sparse_precomputed": [ACCEPTED],
    "test_negative_sample_weights_mask_all_samples": [NEGATIVE_WEIGHTS, WORDING],
    "test_negative_weights_svc_leave_just_one_label": [NEGATIVE_WEIGHTS],
    "test_negative_weights_svc_leave_two_labels": [NEGATIVE_WEIGHTS],
    "test_negative_weight_equal_coeffs": [NEGATIVE_WEIGHTS, r"Obtained: 0\.16.*Expected: 0\.16"],  # digits
    "test_libsvm_parameters": [DIGITS],
    "test_precomputed": [DIGITS],
    "test_unsorted_indices": [DIGITS],
    "test_svc_clone_with_callable_kernel": [DIGITS],
    "test_tweak_params": [DIGITS, r"ACTUAL: array\(\[1\]\)"],  # and then it writes to the private _dual_coef_
    "test_custom_kernel_not_array_input": [r"assert (0\.\d{4})\d* == \1"],  # digits
    "test_svc_ovr_tie_breaking": ["assert not"],  # digits: it needs the sign of an intercept that is 0 but for rounding
    # Two remain in which we do better than the test expects.
    "test_svr_errors": ["inconsistent numbers of samples"],  # a kernel of the wrong shape is refused at fit, not later
    "test_linear_svm_convergence_warnings": ["DID NOT WARN.*ConvergenceWarning"],  # it is solved within max_iter = 2
}


@pytest.mark.skipif(not find_spec("sklearn.svm.tests"), reason="this scikit-learn was installed without its tests")
def test_scikit_learns_tests_fail_only_for_the_listed_reasons(tmp_path):
    options = ["-c", os.devnull, "-p", "no:cacheprovider", "-p", "tests.estimators.standing_in", "--tb=no", "--pyargs"]
    environment = ENVIRONMENT | {"SKLEARN_TESTS_GLOBAL_RANDOM_SEED": "42", "PYTEST_ADDOPTS": ""}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *MODULES],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1), done.stdout + done.stderr
    outcomes = json.loads((tmp_path / "outcomes.json").read_text())
    assert sum(not message for _, message in outcomes) > 0.7 * len(outcomes) > 100
    assert any(name == "test_sparse_precomputed" and message for name, message in outcomes)  # so ours were in place

    is_listed_version = sklearn.__version__.startswith(LISTED_FOR)
    unexpected = {
        name: message
        for name, message in outcomes
        if message
        and not any(
            re.search(reason, message, re.DOTALL)
            for reason in (*EXPECTED.get(name, ()), *(() if is_listed_version else SELF_EVIDENT))
        )
    }
    if unexpected and not is_listed_version:
        pytest.xfail(f"scikit-learn {sklearn.__version__} has failures that are yet to be judged: {sorted(unexpected)}")
    assert unexpected == {}
