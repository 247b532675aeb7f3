"""How every inner loop is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def compiler(fastmath: bool | set[str] = False) -> Callable[[Callable[..., Any]], Any]:
    """A decorator for loops that release the GIL, and whose machine code is kept on disk if anywhere is writable."""

    def compiled(function: Callable[..., Any]) -> Any:
        loop = njit(function, nogil=True, error_model="numpy", fastmath=fastmath)
        with suppress(RuntimeError):
            loop.enable_caching()
        return loop

    return compiled
