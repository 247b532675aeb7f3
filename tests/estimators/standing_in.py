"""A pytest plugin that puts our estimators in the place of scikit-learn's, and writes the outcomes to outcomes.json."""

import json
from pathlib import Path

from sklearn import svm

from rhulsv import estimators

OUTCOMES = []

for name in estimators.__all__:
    setattr(svm, name, getattr(estimators, name))


def pytest_runtest_makereport(item, call):
    if call.excinfo is None and call.when == "call":
        OUTCOMES.append((item.originalname, ""))
    elif call.excinfo and call.excinfo.typename not in ("Skipped", "XFailed") and not item.get_closest_marker("xfail"):
        OUTCOMES.append((item.originalname, call.excinfo.exconly()))


def pytest_sessionfinish():
    Path("outcomes.json").write_text(json.dumps(OUTCOMES))
