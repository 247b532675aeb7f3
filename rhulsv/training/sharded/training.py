"""The machine that a user gets from shards: with its record, a threshold and probabilities."""

from dataclasses import replace

import numpy as np

from rhulsv.arrays import Array
from rhulsv.models.machine import Machine
from rhulsv.parameters.kinds import Threshold
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.resources import Resources, serial_blas
from rhulsv.training.assembly import smeared
from rhulsv.training.calibration import calibrated
from rhulsv.training.examples import Examples, with_positive
from rhulsv.training.held_out import TASK, UNSCORED, Scored
from rhulsv.training.machines import MOST_RANGES
from rhulsv.training.sharded.census import Census
from rhulsv.training.sharded.linear import train_linear
from rhulsv.training.sharded.restricted import train_restricted
from rhulsv.training.sharded.shard import Plan, belongs
from rhulsv.training.thresholds import with_chosen_threshold
from rhulsv.training.trainer import Trainer
from rhulsv.version import __version__


def train_settled(
    census: Census, p: Parameters, sample: Examples, is_held: Array, resources: Resources
) -> tuple[Machine, int]:
    """Return the machine of settled parameters, and its number of support vectors.

    The `sample` has the transform for all rows. Those of its rows that a mask says `is_held` give any probabilities.
    """
    whole, statistics = census.examples, census.attributes
    p = with_positive(p, whole)
    plan = Plan(census.reader, p, whole.classes, _class_costs(whole, p), sample.transform, sample.log_shift)
    with serial_blas():
        machine, support = _trained(census, plan, sample, resources)
        if p.probability or Threshold.needs_scores(p.threshold):
            machine = _with_held_out_rows(machine, census, plan, _weighted_like(whole, sample), is_held, resources)
    machine = machine.with_record(
        version=__version__,
        rows=census.rows,
        class_sizes=whole.class_sizes,
        target_range=census.target_range,
        ranges=np.array([statistics.least, statistics.greatest]) if len(statistics.least) <= MOST_RANGES else None,
    )
    return machine.with_threshold(p.threshold) if isinstance(p.threshold, float) else machine, support


def _trained(census: Census, plan: Plan, sample: Examples, resources: Resources) -> tuple[Machine, int]:
    p = plan.parameters
    if isinstance(p.landmarks, int):
        machine = train_restricted(census, plan, sample, resources)
        support = len(machine.support)
    else:
        machine, support = train_linear(census, plan, sample, resources)
    rule = smeared(machine.rule, sample, p, lambda rows: machine.functions.scores(sample.X[rows], p))
    return replace(machine, rule=rule), support


def _with_held_out_rows(
    machine: Machine, census: Census, plan: Plan, sample: Examples, is_held: Array, resources: Resources
) -> Machine:
    """Train again without one fold, and fit the threshold and the probabilities to the sample's rows in it."""
    p, trainer, rows = plan.parameters, Trainer.of(sample, plan.parameters, resources), np.flatnonzero(is_held)
    held = [UNSCORED] * len(trainer.subproblems)
    if len(rows) and resources.seconds_left > 0:
        other, _ = _trained(census, replace(plan, holds_out=True), sample, resources.reporting_as(TASK))
        scores = np.concatenate(list(other.functions.scores(sample.X[rows], p)))
        masks = [belongs(sample.y[rows], each.positive, each.negative) for each in trainer.subproblems]
        held = [Scored(rows[own], column[own]) for own, column in zip(masks, scores.T, strict=True)]
    machine = with_chosen_threshold(machine, sample, held[0]) if Threshold.needs_scores(p.threshold) else machine
    return calibrated(machine, trainer, [], held) if p.probability else machine


def _weighted_like(whole: Examples, sample: Examples) -> Examples:
    """Undo the favour that a sample shows to rare classes."""
    if (sizes := whole.class_sizes) is None or (own := sample.class_sizes) is None:
        return sample
    return replace(sample, weights=sample.weights * (sizes / own * own.sum() / sizes.sum())[sample.y])


def _class_costs(examples: Examples, parameters: Parameters) -> Array:
    if examples.class_sizes is None:
        return np.ones(0)
    return np.bincount(examples.y, examples.costs(parameters)) / examples.class_sizes
