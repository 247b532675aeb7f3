"""Kernel matrices that several decision functions share keep to the memory and the time, and are made only if used."""

import math
import weakref

import numpy as np
import pytest

import rhulsv
from rhulsv.kernels.cache import Cache
from rhulsv.kernels.gram import Gram
from rhulsv.kernels.sources import Computed
from rhulsv.runtime.resources import MEGABYTE, Resources
from tests.kernels.test_operator import gram_of
from tests.optimality import check_optimal
from tests.reference import blobs, kernel_matrix

X, y = blobs(600, 150, classes=8, spread=8)
SETTINGS = {"multiclass_method": 0, "C": 1, "gamma": 1e-4, "scaling": "none"}
MATRIX_MB = 4 * len(y) ** 2 / MEGABYTE


@pytest.fixture
def peak_mb(monkeypatch):
    """A function that gives the most that all caches have held together."""
    caches, totals = weakref.WeakSet(), [0]

    def watched(method):
        def measuring(self, *arguments):
            result = method(self, *arguments)
            caches.add(self)
            totals.append(sum(cache.nbytes for cache in caches))
            return result

        return measuring

    for name in ("admit", "make_core", "make_whole"):
        monkeypatch.setattr(Cache, name, watched(getattr(Cache, name)))
    return lambda: max(totals) / MEGABYTE


@pytest.fixture
def squares(monkeypatch):
    """The sizes of the square blocks that have been computed."""
    sizes, square = [], Computed.square

    def noting(self, packed, rows, *others):
        sizes.append(len(rows))
        square(self, packed, rows, *others)

    monkeypatch.setattr(Computed, "square", noting)
    return sizes


def test_functions_that_leave_a_shared_matrix_for_float64_share_the_memory_that_is_left(peak_mb):
    problem = rhulsv.Problem(X, y, threads=1, memory_mb=2.5 * MATRIX_MB, **SETTINGS)
    problem.solve()
    check_optimal(problem.set(C=1e6).solve(), X, y, np.ones(len(y)))
    assert MATRIX_MB <= peak_mb() <= 2.5 * MATRIX_MB


def test_float64_takes_over_the_memory_of_float32(peak_mb):
    problem = rhulsv.Problem(X, y % 2, threads=1, memory_mb=MATRIX_MB / 2, C=1, gamma=1e-4, scaling="none")
    problem.solve()
    problem.set(C=1e6).solve()
    assert MATRIX_MB / 4 < peak_mb() <= MATRIX_MB / 2


def test_a_working_set_gives_its_memory_back_before_the_whole_takes_more(peak_mb):
    rhulsv.train(*blobs(9000, 100, spread=30), C=1, gamma=1e-5, scaling="none", memory_mb=10, tolerance=0.1)
    assert 5 < peak_mb() <= 10


def test_new_rows_do_not_give_each_function_a_copy_of_the_shared_matrix(peak_mb):
    problem = rhulsv.Problem(X[:-10], y[:-10], threads=1, **SETTINGS)
    problem.solve()
    check_optimal(problem.add(X[-10:], y[-10:]).solve(), X, y, np.ones(len(y)))
    assert peak_mb() <= 2 * MATRIX_MB


def test_pairs_that_keep_their_caches_as_rows_come_make_no_matrix_again(squares):
    problem = rhulsv.Problem(X[:-10], y[:-10], **SETTINGS | {"multiclass_method": 1})
    problem.solve()
    assert squares == [len(y) - 10]
    problem.add(X[-10:], y[-10:]).solve()
    assert len(y) not in squares


def test_a_shared_matrix_does_not_take_the_memory_that_unchunked_blocks_need():
    settings = SETTINGS | {"multiclass_method": 1, "chunking": "none", "threads": 1, "memory_mb": 1.01 * MATRIX_MB}
    assert rhulsv.train(X, y, **settings).status == "optimal"


def test_a_kernel_function_is_not_asked_for_a_float32_matrix_that_nothing_reads(monkeypatch):
    precisions, hold = set(), Gram.hold
    monkeypatch.setattr(Gram, "hold", lambda gram: (precisions.add(gram.dtype), hold(gram)))
    rhulsv.train(X[:160, :5], y[:160], kernel=lambda A, B: kernel_matrix(A, B, gamma=0.01), C=1)
    assert precisions == {np.float64}


@pytest.mark.parametrize(("times_the_fill", "fills"), [(1.2, False), (3, True)])
def test_filling_leaves_time_to_train(times_the_fill, fills, monkeypatch):
    gram = gram_of(X)
    monkeypatch.setattr(Resources, "seconds_left", times_the_fill * gram.seconds(gram.size))
    gram.fill()
    assert bool(gram.cached) == fills


@pytest.mark.parametrize("step", ["expand", "hold"])
def test_ctrl_c_leaves_no_half_written_column_in_the_cache(step, monkeypatch):
    gram, columns, ones = gram_of(X, gamma=1e-4), np.arange(100), np.ones(100)
    gram.expand(columns[50:], ones[50:])

    def interrupt(*arguments):
        gram._cache.store[: -50 if step == "expand" else None] = math.nan
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Resources, "share", interrupt)
        with pytest.raises(KeyboardInterrupt):
            gram.expand(columns, ones) if step == "expand" else gram.hold()
    assert gram.expand(columns, ones) == pytest.approx(kernel_matrix(X, X[:100], gamma=1e-4) @ ones, abs=1e-3)
