"""How every inner loop is compiled."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numba import config
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from rhulsv.runtime.code_cache import cache_for
from rhulsv.runtime.forks import hold_across_forks

SHORT_ARRAY = 2048

hold_across_forks(global_compiler_lock._lock)


class _Loop(CPUDispatcher):
    """A compiled function that ignores NUMBA_DISABLE_JIT, since loops on vector registers cannot run as Python."""

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:
            disabled, config.DISABLE_JIT = config.DISABLE_JIT, False
            try:
                return super().compile(signature)
            finally:
                config.DISABLE_JIT = disabled


def helper(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator for functions that only compiled code calls. The options are those of numba's `njit`."""
    options = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    return lambda function: _Loop(function, targetoptions=dict(options))


def compiler(
    fastmath: bool | set[str] = False, nogil: bool = True, allocates: bool = True
) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator for loops that release the GIL, and whose machine code is kept on disk if it can be.

    A loop that neither `allocates` nor returns arrays counts no references, and compiles in about half the time.
    """

    def compiled(function: Callable[..., Any]) -> Any:
        loop = helper(nogil=nogil, fastmath=fastmath, _nrt=allocates)(function)
        loop._cache = cache_for(function)
        return loop

    return compiled


def array_code(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate array expressions, so that they are compiled for long NumPy arrays and run as written on any others.

    Short ones would never repay compiling. They keep the GIL, since handing it over takes longer than they do.
    """
    loop = compiler({"reassoc"}, nogil=False)(function)

    @wraps(function)
    def either(first: Any, *others: Any) -> Any:
        return (loop if len(first) > SHORT_ARRAY and type(first) is np.ndarray else function)(first, *others)

    return either
