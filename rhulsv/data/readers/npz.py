"""NumPy's .npz: `X` and `y`, perhaps `weights` and `groups`. A sparse X is stored as `scipy.sparse.save_npz` does."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.data.dataset import Dataset
from rhulsv.data.labels import as_labels
from rhulsv.data.layout import Layout
from rhulsv.data.matrix import as_matrix, as_vector, as_weights, one_a_row
from rhulsv.data.source import Source, unpacking
from rhulsv.errors import InputError

SPARSE_PARTS = ("data", "indices", "indptr", "shape", "format")


def chunks(source: Source, like: Layout | None) -> Iterator[Dataset]:
    with unpacking(".npz"), np.load(source.rewound(), allow_pickle=False) as archive:
        X = _stored_matrix(archive)
        y, weights, groups = (_array(archive, name) if name in archive else None for name in ("y", "weights", "groups"))
    X = as_matrix(X)
    rows, width = X.shape
    if like and width != like.width:
        raise InputError(f"X has {width:,} attributes, but the machine was trained on {like.width:,}.")
    y, groups = (None if part is None else _by_row(part, name, rows) for part, name in ((y, "y"), (groups, "groups")))
    labelled = np.zeros(rows, bool) if y is None else (y == y) & (y != "")
    if y is not None:
        as_labels(np.where(labelled, y, np.zeros_like(y)))
    layout = like or Layout(width, "npz")
    yield Dataset(X, y, labelled, np.arange(1, rows + 1), layout, weights=as_weights(weights, rows), groups=groups)


def _stored_matrix(archive: Any) -> Matrix:
    if "X" in archive:
        return _array(archive, "X")
    if not all(name in archive for name in SPARSE_PARTS) or archive["format"].item() not in (b"csr", "csr"):
        raise InputError(f"There is no array X among {list(archive)}. Save the data with numpy.savez(file, X=X, y=y).")
    from scipy.sparse import csr_array

    X = csr_array((archive["data"], archive["indices"], archive["indptr"]), shape=tuple(archive["shape"]))
    X.check_format()
    return X


def _array(archive: Any, name: str) -> Array:
    try:
        array = archive[name]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"{name} holds Python objects, which could run code when loaded. Save {name}.astype(float) or "
            f"{name}.astype(str)."
        ) from None
    if array.ndim and len(array) and not array.nbytes:
        raise InputError(f"{name} has rows with nothing in them. Save it with at least one column.")
    return array


def _by_row(array: Array, name: str, rows: int) -> Array:
    vector = one_a_row(as_vector(array, name), rows, "label" if name == "y" else "group")
    return np.strings.decode(vector, errors="replace") if vector.dtype.kind == "S" else vector
