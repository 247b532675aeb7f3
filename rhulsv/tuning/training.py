"""`train`: the one call from arrays to a machine."""

from typing import Any

from rhulsv.machines.examples import prepare, settled
from rhulsv.machines.machine import Machine
from rhulsv.machines.resuming import starts_from
from rhulsv.machines.trainer import Trainer
from rhulsv.parameters.schema import Parameters
from rhulsv.resources import Progress, Resources


def train(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    start: Machine | None = None,
    parameters: Parameters | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Machine:
    """Train on the rows of X. Any parameter may be given as a keyword, on top of `parameters` or the defaults."""
    p = (parameters or Parameters()).changed(**settings)
    resources = Resources(p.threads, p.memory_mb, p.time_limit, progress)
    examples, p = prepare(X, y, sample_weight, p, groups)
    p = settled(p, examples)
    trainer = Trainer.of(examples, p, resources)
    if start is not None:
        trainer.starts = starts_from(start, X, examples, trainer.parts)
    return trainer.train(p)
