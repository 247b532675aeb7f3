"""A LIBSVM model as a Machine that keeps its class order and its tie rule."""

import io
import os
from dataclasses import replace
from os import PathLike

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, widened
from rhulsv.data.dataset import Dataset
from rhulsv.data.layout import Layout
from rhulsv.data.limits import MAX_ATTRIBUTES, MAX_CLASSES
from rhulsv.data.readers import libsvm
from rhulsv.data.readers.chunks import join
from rhulsv.data.source import DataFile, opened
from rhulsv.errors import InputError
from rhulsv.kernels.kernel import Kernel
from rhulsv.models.formats.libsvm import KERNEL_PARAMETERS, KERNEL_TYPES, LARGEST_LABEL, SVM_TYPES
from rhulsv.models.formats.libsvm.header import Header, Lines, damaged, lines_of
from rhulsv.models.formats.libsvm.ranges import Ranges
from rhulsv.models.functions import KernelExpansions
from rhulsv.models.machine import Machine
from rhulsv.models.probabilities import MARKS
from rhulsv.models.rules import Classification, Novelty, Regression, Rule
from rhulsv.models.steps.scaling import Scaling
from rhulsv.models.steps.width import Width
from rhulsv.parameters.schema import Parameters

FIELDS = ("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho", "label", "nr_sv")
FIELDS_OF_PROBABILITY = ("probA", "probB", "prob_density_marks")
WITHOUT_CLASSES = {"one_class": "novelty", "epsilon_svr": "regression", "nu_svr": "regression"}
BEYOND_ALL = 1e30  # stands for an infinite rho, since a machine takes an infinite score for an overflow


def read(path: str | PathLike[str], like: Layout | None = None) -> Machine:
    """Read a LIBSVM model. Attributes count as in `like`; else from 0 if a support vector has index 0, or from 1."""
    with opened(os.fspath(path)) as source:
        header = Header.of(lines := lines_of(source), "LIBSVM", FIELDS + FIELDS_OF_PROBABILITY, "SV")
        machine = _machine(header, lines, like)
        header.check_end(source)
    return machine


def with_ranges(machine: Machine, attributes: Ranges, targets: Ranges | None) -> Machine:
    """Return a model that was trained on svm-scale's output, made to take and give the original units."""
    assert machine.layout
    p, functions = machine.parameters, machine.functions.expansion
    assert functions
    if not p.kernel_type.takes_attributes:
        raise InputError("Precomputed kernel values cannot be scaled. Leave the range file out.")
    first, rule = machine.layout.index_base or 0, machine.rule
    scaling = attributes.widened(machine.attributes + first).as_scaling(first)
    width = max(machine.attributes, len(attributes.least) - first)
    functions = replace(functions, vectors=widened(functions.vectors, width))
    if targets is not None:
        if p.machine != "regression":
            raise InputError(
                "The range file scales the labels, but this model is not a regression. Remove its y lines."
            )
        unit = (targets.greatest[0] - targets.least[0]) / (targets.upper - targets.lower)
        biases = targets.least + (functions.biases - targets.lower) * unit
        functions = replace(functions, coefficients=functions.coefficients * unit, biases=biases)
        rule = Regression(calibration=None if rule.calibration is None else rule.calibration * unit)
    return Machine(
        parameters=p.changed(scaling="local", scale_lower=scaling.lower, scale_upper=scaling.upper),
        transform=(Width.of_libsvm(width, p.kernel_type, is_scaled=True), scaling),
        functions=functions,
        rule=rule,
        layout=replace(machine.layout, width=width),
    )


def _machine(header: Header, lines: Lines, like: Layout | None) -> Machine:
    kind = WITHOUT_CLASSES.get(header.choice("svm_type", SVM_TYPES))
    (total,) = header.whole("total_sv", 1, 0, LARGEST_LABEL)
    classes, counts, functions, sign = None, np.array([total]), 1, 1
    if kind is None:
        (count,) = header.whole("nr_class", 1, 1, MAX_CLASSES)
        classes = header.whole("label", count, -LARGEST_LABEL - 1, LARGEST_LABEL)
        counts, functions, sign = header.whole("nr_sv", count, 0, total), count * (count - 1) // 2, -1
        kind = "multiclass" if count > 2 else "pattern"
    biases, calibration = -sign * _rhos(header, functions), _calibration(header, kind, functions)
    if classes is not None and calibration is not None:  # LIBSVM's own chances of such a pair are not numbers
        calibration[abs(biases) == BEYOND_ALL] = 1, 0
    parameters = _parameters(header).changed(machine=kind, scaling="none", probability=calibration is not None)
    coefficients, data = _vectors(header, lines, 1 if classes is None else len(classes) - 1, like)
    if not len(coefficients) == total == counts.sum():
        raise _damaged(f"it has {len(coefficients):,} support vectors, where total_sv or nr_sv says otherwise")
    vectors, support = data.X, np.arange(total)
    layout = replace(data.layout, width=vectors.shape[1])
    if not parameters.kernel_type.takes_attributes:
        vectors = support = _serial_numbers(vectors, layout) - 1
        width = int(support.max(initial=0)) + 1
        layout = Layout(width, "libsvm", 1, tuple(range(1, width + 1)))
    return Machine(
        parameters=parameters,
        transform=(Width.of_libsvm(layout.width, parameters.kernel_type, is_scaled=False), Scaling()),
        functions=KernelExpansions(
            kernel=Kernel.of(parameters),
            support=support,
            vectors=vectors,
            counts=counts,
            coefficients=sign * coefficients,
            biases=biases,
        ),
        rule=_rule(kind, classes, calibration),
        layout=layout,
    )


def _rule(kind: str, classes: Array | None, calibration: Array | None) -> Rule:
    if classes is not None:
        return Classification(classes=classes, ties="first", calibration=calibration)
    if kind == "novelty":
        return Novelty(includes_boundary=False, calibration=calibration)
    return Regression(calibration=calibration)


def _parameters(header: Header) -> Parameters:
    theirs = header.choice("kernel_type", tuple(KERNEL_TYPES.values()))
    kernel = next(ours for ours, name in KERNEL_TYPES.items() if name == theirs)
    values = {name: float(header.numbers(name, 1)[0]) for name in KERNEL_PARAMETERS.get(kernel, ())}
    return Parameters().changed(kernel=kernel, **values)


def _rhos(header: Header, functions: int) -> Array:
    """An infinite rho, which LIBSVM gives a class of weight 0 or nu = 1, settles the answer whatever the row."""
    line, words = header.field("rho")
    return header.parsed([word.lower().replace("inf", str(BEYOND_ALL)) for word in words], functions, "rho", line)


def _calibration(header: Header, kind: str, functions: int) -> Array | None:
    if not header.fields.keys() & FIELDS_OF_PROBABILITY:
        return None
    if kind == "novelty":
        return header.numbers("prob_density_marks", MARKS)
    if kind == "regression":
        return header.numbers("probA", 1)
    return np.column_stack([-header.numbers("probA", functions), header.numbers("probB", functions)])


def _vectors(header: Header, lines: Lines, columns: int, like: Layout | None) -> tuple[Array, Dataset]:
    """Without its coefficients a line is a row of a data file, and is read as one under the same line number."""
    coefficients, rows, last = [], io.BytesIO(), 1
    for line, text in lines:
        if words := text.split(maxsplit=columns):
            coefficients.append(header.parsed(words[:columns], columns, "a support vector", line))
            rows.write(("\n" * (line - last) + "0 " + "".join(words[columns:])).encode())
            last = line
    if not coefficients:
        nothing = np.zeros(0, int)
        return np.zeros((0, columns)), Dataset(np.zeros((0, 0)), None, nothing, nothing, like or Layout(0, "libsvm", 1))
    return np.array(coefficients), join(list(libsvm.chunks(DataFile("", rows, rows.tell()), like, False)))


def _serial_numbers(vectors: Matrix, layout: Layout) -> Array:
    serials = dense(widened(vectors, 1)[:, :1])[:, 0] * (layout.index_base == 0)
    if (serials % 1 != 0).any() or (serials < 1).any() or (serials > MAX_ATTRIBUTES).any():
        raise _damaged("a support vector of a precomputed kernel is not 0: and a serial number")
    return serials.astype(int)


def _damaged(cause: str) -> InputError:
    return damaged("LIBSVM", cause)
