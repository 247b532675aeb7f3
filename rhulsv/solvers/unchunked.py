"""No chunking: the optimizer gets every variable at once."""

from collections.abc import Iterator

from rhulsv.solvers.iterate import Iterate
from rhulsv.solvers.search import Search


def unchunked(iterate: Iterate, tolerance: float, search: Search) -> Iterator[float]:
    """One round is usually enough. There are more if the optimizer pauses, or if rounding left something to mend."""
    while True:
        yield search.optimise(iterate, iterate.everything, tolerance)
