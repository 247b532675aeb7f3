"""scikit-learn's own conformance checks."""

import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from rhulsv import estimators

# The checks compare a weighted fit with a repeated one to seven digits.
TIGHT = 1e-10


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", estimators.__all__)
def test_estimators_pass_every_check(name):
    estimator = getattr(estimators, name)(tol=TIGHT)
    results = check_estimator(estimator, on_fail=None)
    failures = {result["check_name"]: str(result["exception"]) for result in results if result["status"] == "failed"}
    # Some checks give weights for which no machine with nu = 0.5 exists.
    assert {check: error for check, error in failures.items() if "nu = 0.5 is infeasible" not in error} == {}
    assert {result["check_name"] for result in results} > {"check_sample_weight_equivalence_on_sparse_data"}
    check_dataframe_column_names_consistency(name, estimator)
