"""Training the machine that a user gets: with progress, a threshold and probabilities."""

import threading

import numpy as np

from rhulsv.data.matrix import column_ranges
from rhulsv.models.machine import Machine
from rhulsv.parameters.kinds import Threshold
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.resources import Reached, serial_blas
from rhulsv.training.assembly import assemble
from rhulsv.training.calibration import calibrated
from rhulsv.training.examples import Examples, with_positive
from rhulsv.training.formulations import Fit
from rhulsv.training.held_out import held_out_scores
from rhulsv.training.many_classes import machine_by_class, trains_by_class
from rhulsv.training.thresholds import with_chosen_threshold
from rhulsv.training.trainer import Trainer
from rhulsv.version import __version__

TASK = "Training"
MOST_RANGES = 50_000  # attributes
MANY_PAIRS, SMALL_CLASS = 20, 200  # a small class's own block recurs in each pair, and is then mostly used
MANY_AGAINST_THE_REST = 6  # classes, each of which needs about a tenth of the columns


def train_machine(trainer: Trainer, p: Parameters, raw: Examples, again: bool = False) -> Machine:
    """Return the machine of these parameters, which are settled. The trainer may be wanted `again`.

    `raw` is the trainer's examples before their transform.
    """
    p, chooses_threshold = with_positive(p, raw), Threshold.needs_scores(p.threshold)
    with serial_blas():
        trainer.engine.resources.progress(TASK, 0.0)
        is_by_class = not again and trains_by_class(trainer, p)
        machine, fits = (machine_by_class(trainer, p, TASK), []) if is_by_class else _one_by_one(trainer, p, again)
        is_fitted = p.probability and p.loss != "logistic"  # whose probabilities are its own
        needs_scores = chooses_threshold or (is_fitted and p.machine != "novelty")
        held = held_out_scores(trainer, p, raw) if needs_scores else []
        machine = with_chosen_threshold(machine, trainer.examples, held[0]) if chooses_threshold else machine
        machine = calibrated(machine, trainer, fits, held) if is_fitted else machine
    machine = described(machine, raw)
    return machine.with_threshold(p.threshold) if isinstance(p.threshold, float) else machine


def _one_by_one(trainer: Trainer, p: Parameters, again: bool) -> tuple[Machine, list[Fit]]:
    """Fit each decision function on its own, and report their progress as one."""
    resources, done = trainer.engine.resources, [0.0] * len(trainer.subproblems)
    total, lock = 0.0, threading.Lock()

    def report(number: int, fraction: float) -> None:
        nonlocal total
        with lock:
            total, done[number] = total + max(fraction - done[number], 0), max(done[number], fraction)
            whole = min(total / len(done), 1.0)
        resources.progress(TASK, fraction.of_whole(whole) if isinstance(fraction, Reached) else whole)

    _share_kernel_values(trainer, p)
    fits = trainer.fit(p, again, report=report if resources.is_watched else None)
    return assemble(trainer.subproblems, fits, trainer.examples, p), fits


def described(machine: Machine, raw: Examples) -> Machine:
    """Return the machine with a record of the examples that it was trained on, which are not yet transformed."""
    p, used = machine.parameters, raw.weights > 0
    is_preprocessed = raw.layout is None and p.scaling == "none"  # so that a pipeline pays for no pass over its data
    has_ranges = p.kernel_type.takes_attributes and raw.X.shape[1] <= MOST_RANGES and not is_preprocessed
    return machine.with_record(
        version=__version__,
        rows=int(np.count_nonzero(used)),
        class_sizes=raw.class_sizes,
        target_range=(float(raw.y[used].min()), float(raw.y[used].max())) if p.machine == "regression" else None,
        ranges=np.array(column_ranges(raw.X if used.all() else raw.X[used])) if has_ranges else None,
    )


def _share_kernel_values(trainer: Trainer, p: Parameters) -> None:
    """Compute the kernel matrix once, if the subproblems would use most of it between them.

    They would not read it on a cluster, with caches of their own, or in the float64 of the other optimizers. The
    other kinds of chunking need the memory for their blocks.
    """
    first, count, y = trainer.subproblems[0], len(trainer.subproblems), trainer.examples.y
    if trainer.kept or (p.chunking, p.optimizer) != ("auto", "smo") or trainer.jobs(p).is_remote(count):
        return
    if first.negative is None and count >= MANY_AGAINST_THE_REST and len(first.rows) == len(y):
        trainer.engine.fill(first.rows)
    elif count > MANY_PAIRS and len(y) < SMALL_CLASS * np.sqrt(2 * count):  # about the number of classes
        trainer.engine.fill(np.argsort(y, kind="stable"))
