"""LIBSVM's files: models in and out, and svm-scale's range files.

LIBSVM scores a pair of classes positive for the first, where a Machine scores it positive for the second. It subtracts
rho where a Machine adds a bias. Its coefficients are laid out as a Machine's.
"""

import os
from os import PathLike

from rhulsv.data.layout import Layout

SVM_TYPES = ("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr")
KERNEL_TYPES = {
    "linear": "linear",
    "poly": "polynomial",
    "rbf": "rbf",
    "sigmoid": "sigmoid",
    "precomputed": "precomputed",
}
"""These are LIBSVM's names for the kernels that it has, in the order of its numbers."""
KERNEL_PARAMETERS = {"poly": ("degree", "gamma", "coef0"), "rbf": ("gamma",), "sigmoid": ("gamma", "coef0")}
RANGE_ENDING = ".range"
LARGEST_LABEL = 2**31 - 1
AS_WRITTEN = Layout(0, "libsvm", index_base=0)
"""Reading like this puts index k in column k."""


def is_model_file(path: str | PathLike[str]) -> bool:
    """Tell whether a file is a LIBSVM model."""
    return begins_with(path, b"svm_type")


def begins_with(path: str | PathLike[str], word: bytes) -> bool:
    """Tell whether a file has a word at its start. A pipe is not looked at, since its first bytes would be lost."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return word in file.read(32).replace(b"\0", b"")  # also after a byte-order mark, and in UTF-16
