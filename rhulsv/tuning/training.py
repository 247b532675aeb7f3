"""`train`: the one call from arrays to a machine."""

from typing import Any

from rhulsv.machines.machine import Machine
from rhulsv.machines.problem import Problem
from rhulsv.parameters.schema import Parameters
from rhulsv.resources import Progress


def train(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    parameters: Parameters | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Machine:
    """Train on the rows of X. Any parameter may be given as a keyword, on top of `parameters` or the defaults."""
    return Problem(X, y, sample_weight, parameters=parameters, progress=progress, **settings).solve()
