"""Telling whether rows for a LIBSVM model have been through svm-scale, which the model itself does not record.

Scaled rows lie in the box of the bounds and the support vectors. So each reading of the rows, as scaled or as raw, has
a likelihood: that of an even spread over the box, which falls off quickly outside it.
"""

import math

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, widened
from rhulsv.data.matrix import column_ranges
from rhulsv.models.formats.libsvm.ranges import Ranges
from rhulsv.models.machine import Machine

ROWS, COLUMNS = 200, 2000  # the most that are looked at
FALL = 10  # in the log likelihood, for each width of the box that a value lies outside it
FEW = 2  # no data are evenly spread, so a better fill of the box counts for no more than this many rows
DECISIVE = math.log(1000)


def are_scaled(X: Matrix, model: Machine, attributes: Ranges) -> bool | None:
    """Tell whether rows are scaled already, or return None if both readings are plausible and differ."""
    assert model.functions.expansion
    first, vectors = model.reading_layout.index_base or 0, model.functions.expansion.vectors
    width = max(X.shape[1], vectors.shape[1], len(attributes.least) - first)
    attributes, X = attributes.widened(width + first), widened(X[:: 1 + X.shape[0] // ROWS], width)
    columns = np.flatnonzero(attributes.varies[first:])
    columns = columns[np.argsort(~np.any(column_ranges(X), axis=0)[columns], kind="stable")[:COLUMNS]]
    given = dense(X[:, columns])
    scaled = attributes.apply(given, columns + first)
    if not (differ := ~np.isclose(given, scaled)).any() or not vectors.shape[0]:
        return True
    least, greatest = (ends[columns] for ends in column_ranges(widened(vectors, width)))
    least, greatest = np.minimum(least, attributes.lower), np.maximum(greatest, attributes.upper)

    def outside(values: Array) -> Array:
        """Only the logarithm of a long way counts, so that one wild cell does not outweigh the rest."""
        return np.log1p(np.maximum(np.maximum(least - values, values - greatest), 0) / (greatest - least))

    spans = (attributes.greatest - attributes.least)[columns + first]
    stretch = np.log((attributes.upper - attributes.lower) / spans)
    for_raw = FALL * (outside(given) - outside(scaled)).sum() + (stretch * differ).sum() / max(len(given) / FEW, 1)
    return None if abs(for_raw) < DECISIVE else bool(for_raw < 0)
