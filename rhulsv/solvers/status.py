"""How a solve ended. Whoever only reads a status need not import a solver."""

from collections.abc import Iterable
from enum import StrEnum


class Status(StrEnum):
    """How a solve ended. The members run from best to worst."""

    OPTIMAL = "optimal"
    ITERATION_LIMIT = "iteration_limit"
    """A solver stops there as at the time limit, and says so. The trainer tells the two apart."""
    TIME_LIMIT = "time_limit"
    STALLED = "stalled"
    INSEPARABLE = "inseparable"

    @classmethod
    def worst(cls, statuses: Iterable[str]) -> "Status":
        return max(map(cls, statuses), key=list(cls).index)
