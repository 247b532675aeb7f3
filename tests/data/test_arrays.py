import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from rhulsv.arrays import dense
from rhulsv.data.matrix import as_matrix, as_weights, variance
from rhulsv.errors import InputError

X = np.array([[1.0, 0, 3], [0, 5, 0], [7, 0, 9], [0, 0, 2]])


@pytest.mark.parametrize(
    "given", [X.tolist(), X.astype(int), np.asfortranarray(X), pd.DataFrame(X), X.astype(object), np.tile(X, 2)[:, :3]]
)
def test_any_dense_form_becomes_c_ordered_float64(given):
    matrix = as_matrix(given)
    assert matrix.dtype == np.float64 and matrix.flags.c_contiguous and (matrix == X).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_not_copied(dtype):
    given = X.astype(dtype)
    given.flags.writeable = False
    assert as_matrix(given) is given


def test_sparse_input_is_put_in_order_and_the_callers_is_unchanged():
    given = scipy.sparse.csr_array(([1.0, 2, 3], np.array([2, 0, 2]), np.array([0, 3])), shape=(1, 3))
    matrix = as_matrix(given)
    assert matrix.indices.dtype == matrix.indptr.dtype == np.int32
    assert (matrix.indices.tolist(), matrix.data.tolist()) == ([0, 2], [2, 4])
    assert given.indices.dtype == np.int64 and (given.indices.tolist(), given.data.tolist()) == ([2, 0, 2], [1, 2, 3])


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csc_matrix])
@pytest.mark.parametrize("value, word", [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_refused_with_its_place(form, value, word):
    bad = X.copy()
    bad[2, 1] = value
    with pytest.raises(InputError, match=f"{word} at row 3, column 2"):
        as_matrix(form(bad))


def test_values_whose_sum_overflows_are_accepted():
    assert as_matrix(np.full((2, 2), 1e308)).max() == 1e308


@pytest.mark.parametrize(
    "given, cause",
    [
        ([1, 2], "2D"),
        ([[1, 2], [3]], "differ in length"),
        ([[1, "cat"]], "'cat' at row 1, column 2"),
        ([[1j]], "Complex"),
    ],
)
def test_other_shapes_and_contents_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        as_matrix(given)


@pytest.mark.parametrize(
    "weights, cause", [([1, -1], "negative"), ([0, 0], "zero"), ([1], "1 weights for 2"), ([1, np.nan], "NaN")]
)
def test_bad_weights_are_refused(weights, cause):
    with pytest.raises(InputError, match=cause):
        as_weights(weights, 2)


@pytest.mark.parametrize("given", [X, X + 1e9, scipy.sparse.csr_array(X)])
def test_variance_counts_a_row_of_weight_k_as_k_rows(given):
    weights = np.array([0, 3, 1, 2])
    assert variance(given, None) == pytest.approx(X.var())
    assert variance(given, weights.astype(float)) == pytest.approx(np.repeat(dense(given), weights, axis=0).var())
