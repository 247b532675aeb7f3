"""`max_iterations`, which stops every solver of the dual at a repeatable point."""

import numpy as np
import pytest

import rhulsv
from tests.reference import blobs

SETTINGS = [{"C": 10, "gamma": 1}, {"nu": 0.6, "gamma": 0.1}, {"C": 10, "kernel": "linear"}]


@pytest.mark.parametrize("rows", [150, 2500])
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_training_stops_at_the_limit_and_is_unchanged_by_one_that_it_does_not_meet(settings, rows):
    X, y = blobs(rows, spread=1.5)
    free = rhulsv.train(X, y, scaling="none", **settings)
    needed = int(free.record.iterations[0])
    stopped, roomy = (
        rhulsv.train(X, y, scaling="none", max_iterations=n, **settings) for n in (needed // 3, needed + 1)
    )
    assert (stopped.status, stopped.record.iterations[0]) == ("iteration_limit", needed // 3)
    assert stopped.objective < free.objective and "max_iterations" in stopped.notes[0]
    assert roomy.status == "optimal" and np.array_equal(roomy.scores(X), free.scores(X))


def test_each_step_of_smo_moves_two_alphas():
    assert 2 < len(rhulsv.train(*blobs(500), C=1, gamma=1, max_iterations=4).support) <= 8
