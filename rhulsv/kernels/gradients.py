"""How a function of a kernel matrix, such as the evidence, changes as the examples move.

If the function has the symmetric derivative W in the kernel matrix, and the kernel depends on a distance D between
examples, then G = W * dK/dD is its derivative in the distances. One more pass over G gives that in every coordinate.
"""

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.runtime.compiling import compiler

compiled = compiler(fastmath={"reassoc", "contract", "nsz"}, allocates=False)


def squared_distances(Z: Array, count: int | None = None) -> Array:
    """Return those from the rows of Z, which should lie around the origin, to all of them or the first so many."""
    norms, distances = np.einsum("ij,ij->i", Z, Z), Z @ (-2 * Z[:count].T)
    distances += norms[:count]
    distances += norms[:, None]
    return np.maximum(distances, 0, out=distances)


def squared_distance_gradient(G: Array, rows: Matrix, Z: Matrix) -> Array:
    """Return the gradient of sum(G * squared distances) in some `rows` of Z, given those rows of a symmetric G."""
    return 4 * (rows * G.sum(axis=1)[:, None] - G @ Z)


def absolute_distances(Z: Array, count: int | None = None) -> Array:
    """Return the sums of absolute differences from the rows of Z to all of them or the first so many."""
    attributes = np.zeros((-(-Z.shape[1] // 4) * 4, len(Z)), Z.dtype)
    attributes[: Z.shape[1]] = Z.T
    distances = np.zeros((len(Z), len(Z[:count])), Z.dtype)
    _add_absolute_distances(attributes, distances)
    return distances


def absolute_distance_gradient(G: Array, Z: Array) -> Array:
    """Return the gradient of sum(G * absolute distances) in the first rows of Z, given those rows of a symmetric G."""
    gradient = np.empty((Z.shape[1], len(G)), Z.dtype)
    _absolute_distance_gradient(G, np.ascontiguousarray(Z.T), gradient)
    return gradient.T


@compiled
def _add_absolute_distances(attributes: Array, distances: Array) -> None:
    """Take the attributes four at a time, since a pass over the sums costs more than the differences do."""
    for i in range(len(distances)):
        line = distances[i]
        for k in range(0, len(attributes), 4):
            a, b, c, d = attributes[k], attributes[k + 1], attributes[k + 2], attributes[k + 3]
            ai, bi, ci, di = a[i], b[i], c[i], d[i]
            for j in range(len(line)):
                line[j] += abs(ai - a[j]) + abs(bi - b[j]) + abs(ci - c[j]) + abs(di - d[j])


@compiled
def _absolute_distance_gradient(G: Array, attributes: Array, gradient: Array) -> None:
    zero = attributes.dtype.type(0)
    for i in range(len(G)):
        line = G[i]
        for k in range(len(attributes)):
            values, total = attributes[k], zero
            own = values[i]
            for j in range(len(line)):
                total += (line[j] if own > values[j] else zero) - (line[j] if own < values[j] else zero)
            gradient[k, i] = 2 * total
