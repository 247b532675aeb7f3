"""Classes without weight, which scikit-learn and LIBSVM keep in their models although they are never predicted.

Training leaves such a class out. Its functions are put in afterwards, so that every array has the caller's shape.
"""

from dataclasses import replace

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.kernels.kernel import Kernel
from rhulsv.models import voting
from rhulsv.models.functions import DecisionFunctions, Hyperplanes, KernelExpansions
from rhulsv.models.machine import Machine
from rhulsv.models.record import TrainingRecord
from rhulsv.models.rules import Classification
from rhulsv.models.steps.scaling import Scaling
from rhulsv.models.steps.width import Width
from rhulsv.parameters.schema import Parameters
from rhulsv.training.examples import Examples, settled

SURE = 40.0  # log odds whose chance rounds to 1


def constant_machine(X: Matrix, only: Array, p: Parameters) -> Machine:
    """Return the machine of rows in which `only` one class has weight. It has no functions until `with_classes`."""
    transform, none, rows = (Width.of_training(X.shape[1], p.kernel_type), Scaling()), np.zeros(0, int), X.shape[0]
    p = settled(p, Examples(X, np.zeros(rows, int), np.ones(rows), only, transform))
    functions = KernelExpansions(
        kernel=(kernel := Kernel.of(p)),
        support=none,
        vectors=kernel.stored(X, none),
        counts=np.zeros(1, int),
        coefficients=np.zeros((0, 0)),
        biases=np.zeros(0),
    )
    return Machine(
        parameters=p,
        transform=transform,
        functions=functions,
        rule=Classification(classes=only, calibration=np.zeros((0, 2)) if p.probability else None),
        record=TrainingRecord("optimal", 0.0, np.zeros(0), 0.0, none),
    )


def with_classes(machine: Machine, classes: Array, margin: float = 1.0) -> Machine:
    """Return a machine that gives the same answers among more classes. Its own must keep their order in them.

    A new class loses each pair by the `margin`. Against the rest, it scores that much below the mean of the others.
    """
    assert machine.classes is not None and machine.record
    if len(machine.classes) == len(classes):
        return machine
    is_present, record = np.isin(classes, machine.classes), machine.record
    one_vs_one = len(classes) == 2 or machine.parameters.multiclass_method == 1
    machine = machine if one_vs_one else _against_the_rest(machine)
    if one_vs_one:
        first, second = (is_present[codes] for codes in voting.pairs(len(classes)))
        is_kept, sides = first & second, second.astype(float) - first
    else:
        is_kept, sides = is_present, is_present - 1.0
    functions = _widened(machine.functions, is_present, is_kept, one_vs_one)
    calibration = machine.calibration
    if calibration is not None:
        calibration = _spread(calibration, is_kept) + np.outer(sides, [0, SURE])
    offsets = np.multiply(sides, margin, out=np.zeros(len(sides)), where=sides != 0)
    return replace(
        machine,
        functions=replace(functions, biases=functions.biases + offsets),
        rule=replace(machine.rule, classes=classes, one_vs_one=one_vs_one, calibration=calibration),  # type: ignore[call-arg]
    ).with_record(
        objectives=_spread(np.resize(record.objectives, is_kept.sum()), is_kept),
        iterations=_spread(np.resize(record.iterations, is_kept.sum()), is_kept),
        class_sizes=None if record.class_sizes is None else _spread(record.class_sizes, is_present),
    )


def _against_the_rest(machine: Machine) -> Machine:
    """Give each class a function of its own, where two classes share one, or one class has none."""
    if not machine.one_vs_one:
        return machine
    signs = np.array([[-1.0], [1.0]]) if len(machine.biases) else np.zeros((1, 0))

    def of_each(functions: DecisionFunctions) -> DecisionFunctions:
        biases = signs @ functions.biases
        if isinstance(functions, KernelExpansions):
            return replace(functions, coefficients=functions.coefficients @ signs.T, biases=biases)
        assert isinstance(functions, Hyperplanes)
        dual = functions.dual and of_each(functions.dual)
        return replace(functions, weights=signs @ functions.weights, biases=biases, dual=dual)  # type: ignore[arg-type]

    sigmoids = machine.calibration
    sigmoids = None if sigmoids is None else np.column_stack([abs(signs) @ sigmoids[:, 0], signs @ sigmoids[:, 1]])
    return replace(machine, functions=of_each(machine.functions), rule=replace(machine.rule, calibration=sigmoids))


def _widened(functions: DecisionFunctions, is_present: Array, is_kept: Array, one_vs_one: bool) -> DecisionFunctions:
    """Put in the new functions: zero for a pair, and against the rest the mean of the others."""

    def spread(values: Array) -> Array:
        return _spread(values, is_kept, 0 if one_vs_one else values.mean(axis=0))

    biases = spread(functions.biases)
    if isinstance(functions, Hyperplanes):
        dual = functions.dual and _widened(functions.dual, is_present, is_kept, one_vs_one)
        return replace(functions, weights=spread(functions.weights), biases=biases, dual=dual)  # type: ignore[arg-type]
    assert isinstance(functions, KernelExpansions)
    if one_vs_one:  # a vector has a column for each class but its own
        own, others = np.repeat(np.flatnonzero(is_present), functions.counts), np.arange(len(is_present) - 1)
        coefficients = np.zeros((len(own), len(others)))
        coefficients[is_present[others + (others >= own[:, None])]] = functions.coefficients.ravel()
    else:
        coefficients = np.ascontiguousarray(spread(functions.coefficients.T).T)
    return replace(functions, coefficients=coefficients, counts=_spread(functions.counts, is_present), biases=biases)


def _spread(values: Array, mask: Array, fill: Array | int = 0) -> Array:
    """Return an array with these rows where the mask is true, and the fill elsewhere."""
    spread = np.full((len(mask), *values.shape[1:]), fill, values.dtype)
    spread[mask] = values
    return spread
