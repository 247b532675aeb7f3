"""Which rows become landmarks."""

import numpy as np
import pytest

import rhulsv


@pytest.mark.parametrize("seed", range(3))
def test_a_tight_cluster_does_not_take_the_landmarks_that_other_rows_need(seed):
    random = np.random.default_rng(seed)
    X = random.uniform(-3, 3, (3000, 2))
    X[:1800] /= 1000
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    machine = rhulsv.train(X, y, machine="regression", C=10, gamma=1, scaling="none", landmarks=60, loss="squared")
    assert np.count_nonzero(machine.support >= 1800) > 50  # an even draw would give 24
