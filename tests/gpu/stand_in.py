"""A stand-in for CuPy, which has no simulator. It is NumPy inside, and refuses at least what CuPy refuses.

Like CuPy's, its arrays do not mix with NumPy's or turn into them, and reductions give arrays with no axes. Beyond that
it refuses indices from the host, which CuPy would copy silently, and work outside the thread's own stream.
"""

import threading
from types import SimpleNamespace

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# What may be used, with its keywords. A test checks both tables against CuPy, where that is installed.
FUNCTIONS = {
    **dict.fromkeys(["arange", "empty", "zeros", "asarray", "ascontiguousarray"], ("dtype",)),
    **dict.fromkeys(["empty_like", "full_like", "ones_like", "zeros_like"], ("dtype",)),
    **dict.fromkeys(["append", "argpartition", "argsort", "bincount", "clip", "concatenate", "count_nonzero"], ()),
    **dict.fromkeys(["cumsum", "flatnonzero", "median", "norm", "pad", "partition", "ptp", "sort", "where"], ()),
    "unique": ("return_inverse",),
}
METHODS = {
    **dict.fromkeys(["all", "any", "argmax", "argmin", "cumsum", "max", "mean", "min", "std", "sum"], ("axis",)),
    **dict.fromkeys(["argpartition", "argsort", "clip", "copy", "diagonal", "nonzero", "ravel", "reshape"], ()),
    "take": ("axis",),
    "astype": ("copy",),
}
ATTRIBUTES = ("T", "dtype", "itemsize", "nbytes", "ndim", "shape", "size")
CARD_BYTES = 2**30

traffic = SimpleNamespace(sent=[], fetched=[], made=[])
"""The sizes of the arrays that have gone to the card, come back from it, and been on it."""


class _OwnStream(threading.local):
    depth = 0

    def __enter__(self):
        self.depth += 1

    def __exit__(self, *exception):
        self.depth -= 1


own_stream = _OwnStream()


def inside(value):
    """NumPy's arrays in the place of the stand-in's."""
    assert own_stream.depth, "work outside the thread's own stream"
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if isinstance(value, tuple | list):
        return type(value)(map(inside, value))
    return value._values if isinstance(value, ndarray) else value


def _outside(value):
    if isinstance(value, tuple):
        return tuple(map(_outside, value))
    return ndarray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic | int) else value


def _call(function, allowed, arguments, keywords):
    if unknown := set(keywords) - set(allowed):
        raise TypeError(f"{function.__name__}() got an unexpected keyword argument {unknown.pop()!r}")
    with np.errstate(all="ignore"):
        return _outside(function(*inside(arguments), **{name: inside(value) for name, value in keywords.items()}))


class ndarray(NDArrayOperatorsMixin):
    def __init__(self, values):
        self._values = values
        traffic.made.append(values.size)

    def __array__(self, *arguments, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, ufunc, method, *arguments, **keywords):
        return _call(ufunc, ("out",), arguments, keywords) if method == "__call__" else NotImplemented

    def __array_function__(self, function, types, arguments, keywords):
        if function is np.asarray:
            return asarray(*arguments, **keywords)
        if function.__name__ not in FUNCTIONS:
            return NotImplemented
        if function in (np.argpartition, np.partition) and type(arguments[1]) is not int:
            raise TypeError("CuPy takes anything but Python's int for a sequence of positions.")
        return _call(function, FUNCTIONS[function.__name__], arguments, keywords)

    def __matmul__(self, other):
        """In float32, terms are added one after another, which cuBLAS may do and NumPy does not."""
        if self.ndim == other.ndim == 2 and self.dtype == other.dtype == np.float32:
            return ndarray(sum(map(np.outer, inside(self).T, inside(other))))
        return np.matmul(self, other)

    def __getattr__(self, name):
        if name in METHODS:
            return lambda *arguments, **keywords: _call(getattr(inside(self), name), METHODS[name], arguments, keywords)
        if name not in ATTRIBUTES:
            raise AttributeError(name)
        return ndarray(self._values.T) if name == "T" else getattr(self._values, name)

    def __getitem__(self, index):
        return _outside(inside(self)[inside(index)])

    def __setitem__(self, index, value):
        inside(self)[inside(index)] = inside(value)

    def __iter__(self):
        raise TypeError("A loop over an array would wait for the card at each element.")

    def __len__(self):
        return len(self._values)

    def __bool__(self):
        return bool(inside(self))

    def __float__(self):
        return float(inside(self))

    def __int__(self):
        return int(inside(self))


def asarray(values, dtype=None):
    if isinstance(values, ndarray):
        return _call(np.asarray, (), (values, dtype), {})
    traffic.sent.append(np.size(values))
    return _call(lambda: np.array(values, dtype, order="K"), (), (), {})


def asnumpy(values):
    traffic.fetched.append(values.size)
    return np.array(inside(values), order="C")


def empty(shape, dtype=float):
    """Poisoned, so that reading what was never written shows."""
    return _call(np.full, (), (shape, np.nan if np.dtype(dtype).kind == "f" else -(2**31), dtype), {})


def _function(name):
    return lambda *arguments, **keywords: _call(getattr(np, name), FUNCTIONS[name], arguments, keywords)


arange, ascontiguousarray, zeros = map(_function, ("arange", "ascontiguousarray", "zeros"))
cuda = SimpleNamespace(
    Stream=SimpleNamespace(ptds=own_stream),
    get_current_stream=lambda: SimpleNamespace(synchronize=lambda: None),
    runtime=SimpleNamespace(getDeviceCount=lambda: 1, memGetInfo=lambda: (CARD_BYTES, CARD_BYTES)),
)
