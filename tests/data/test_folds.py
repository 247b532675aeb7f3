import numpy as np
import pytest

from rhulsv.data.folds import holdout, k_fold, spread_order
from rhulsv.errors import InputError

STRATA = np.random.default_rng(0).choice(3, 1003, p=[0.8, 0.17, 0.03])


def table(folds, strata):
    return np.array([np.bincount(strata[folds == fold], minlength=3) for fold in range(folds.max() + 1)])


def test_folds_have_equal_shares_of_every_stratum_and_follow_the_seed():
    counts = table(k_fold(STRATA, 7, 0), STRATA)
    assert np.ptp(counts, axis=0).max() <= 1 and np.ptp(counts.sum(axis=1)) <= 1
    assert (k_fold(STRATA, 7, 0) == k_fold(STRATA, 7, 0)).all()
    assert (k_fold(STRATA, 7, 0) != k_fold(STRATA, 7, 1)).any()


def test_groups_stay_whole_and_are_stratified():
    groups = STRATA * 1000 + np.random.default_rng(1).integers(20, size=len(STRATA))
    folds = k_fold(STRATA, 5, 0, groups)
    assert all(np.ptp(folds[groups == group]) == 0 for group in set(groups))
    assert table(folds, STRATA) == pytest.approx(np.tile(np.bincount(STRATA) / 5, (5, 1)), rel=0.2, abs=1)
    assert sorted(set(k_fold(STRATA, 5, 0, STRATA))) == [0, 1, 2]


@pytest.mark.parametrize("fraction", [0.02, 0.2, 0.33, 0.9])
def test_holdout_takes_its_fraction(fraction):
    assert table(holdout(STRATA, fraction, 0), STRATA)[0] == pytest.approx(fraction * np.bincount(STRATA), abs=1)
    groups = np.arange(len(STRATA)) // 4
    held = holdout(STRATA, fraction, 0, groups) == 0
    assert held.mean() == pytest.approx(fraction, abs=0.025)
    assert not set(groups[held]) & set(groups[~held])


def test_holdout_leaves_rows_on_both_sides():
    assert [sorted(holdout(np.zeros(2, int), fraction, 0)) for fraction in (0.01, 0.99)] == [[-1, 0]] * 2
    with pytest.raises(InputError, match="between 0 and 1"):
        holdout(STRATA, 1, 0)


def test_every_leading_stretch_is_stratified():
    order = spread_order(STRATA, 0)
    assert sorted(order) == list(range(len(STRATA)))
    for size in (3, 50, 400):
        assert np.bincount(STRATA[order[:size]]) == pytest.approx(np.bincount(STRATA) * size / len(STRATA), abs=2)
