"""The dot products of dense columns with a panel.

BLAS would copy both into a layout of its own at every call, and has no products of integers. Narrow examples
have two 16-bit attributes in each entry, which most processors multiply in the time of one float32.

K. Goto and R. A. van de Geijn, "Anatomy of high-performance matrix multiplication", ACM TOMS 34(3), 2008.
"""

import numpy as np

from rhulsv.arrays import Array
from rhulsv.kernels.strips import HALF_BYTES, as_real, filled_like, load_half, plus, put, times
from rhulsv.runtime.compiling import helper
from rhulsv.runtime.scalars import smaller

TOGETHER = 6  # columns, whose sums over half a strip fill three quarters of the registers
RUN = 256  # attributes. So much of a panel stays in the second-level cache while a tile's columns meet it


@helper(fastmath={"contract"}, no_cpython_wrapper=True)
def dense_dots(columns: Array, chosen: Array, panel: Array, rows: int, scale: float, tile: Array) -> None:
    """Put scale * columns[chosen] @ panel[:, :rows] in the tile, which has a multiple of six lines."""
    last, lanes = len(chosen) - 1, HALF_BYTES // panel.itemsize
    for begin in range(0, len(panel), RUN):
        attributes = range(np.uint64(begin), np.uint64(smaller(begin + RUN, len(panel))))
        for i in range(0, len(chosen), TOGETHER):
            p, q = np.uint64(chosen[i]), np.uint64(chosen[smaller(i + 1, last)])
            r, s = np.uint64(chosen[smaller(i + 2, last)]), np.uint64(chosen[smaller(i + 3, last)])
            t, u = np.uint64(chosen[smaller(i + 4, last)]), np.uint64(chosen[smaller(i + 5, last)])
            for j in range(0, rows, lanes):
                a = b = c = d = e = f = filled_like(load_half(panel, 0, j), 0)
                for k in attributes:
                    x = load_half(panel, k, j)
                    a, b = plus(a, times(columns[p, k], x)), plus(b, times(columns[q, k], x))
                    c, d = plus(c, times(columns[r, k], x)), plus(d, times(columns[s, k], x))
                    e, f = plus(e, times(columns[t, k], x)), plus(f, times(columns[u, k], x))
                for line, total in enumerate((a, b, c, d, e, f)):
                    dots = scale * as_real(total)
                    put(tile, i + line, j, dots + load_half(tile, i + line, j) if begin else dots)
