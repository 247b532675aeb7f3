"""What svm-train does once its command line is understood."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rhulsv.arrays import Array, Matrix, widened
from rhulsv.console.libsvm.results import accuracy, labels_of, laplace_lines, regression_scores
from rhulsv.console.progress import compiling_noted, progress_bar
from rhulsv.console.terminal import DONE, NOT_OPTIMAL, note, show
from rhulsv.data.dataset import Dataset
from rhulsv.data.folds import k_fold
from rhulsv.data.labels import class_codes, encode_classes, label_text, listed
from rhulsv.data.reading import read
from rhulsv.errors import InputError
from rhulsv.machines import voting
from rhulsv.machines.libsvm import KERNEL_PARAMETERS, KERNEL_TYPES, SVM_TYPES, writing
from rhulsv.machines.machine import Machine
from rhulsv.machines.problem import Problem
from rhulsv.parameters.schema import Parameters
from rhulsv.resources import Progress

SETTINGS = {
    "c_svc": ("multiclass", "C"),
    "nu_svc": ("multiclass", "nu"),
    "one_class": ("novelty", "nu"),
    "epsilon_svr": ("regression", "C", "epsilon"),
    "nu_svr": ("regression", "C", "nu"),
}
"""Each type's machine, and the flags that it heeds."""
AT_BOUND = 1 - 1e-9


def train_and_report(options: Namespace) -> int:
    data = read(options.train, format="libsvm", kernel=list(KERNEL_TYPES)[options.kernel_type])
    note(*data.notes)
    y = labels_of(data)
    if not len(y):
        raise InputError("There are no rows to train on.", options.train)
    data = replace(data, X=widened(data.X, 1), y=y)
    p = _parameters(options, data)
    with compiling_noted(options.quiet), progress_bar(options.quiet) as progress:
        if options.folds:
            lines, remarks, optimal = _cross_validate(data.X, y, p, int(options.folds), progress)
        else:
            machine = replace(_trained(data.X, y, p, progress), layout=data.layout)
            writing.write(options.model, machine)
            lines = [] if options.quiet else list(_report(machine, data.X, y))
            remarks, optimal = set(machine.notes), machine.status == "optimal"
    if lines:
        show(lines)
    note(*sorted(remarks))
    return DONE if optimal else NOT_OPTIMAL


def _parameters(options: Namespace, data: Dataset) -> Parameters:
    kernel, (machine, *heeded) = list(KERNEL_TYPES)[options.kernel_type], SETTINGS[SVM_TYPES[options.svm_type]]
    largest_index = data.X.shape[1] - (data.layout.index_base == 0)
    given = vars(options) | {"gamma": options.gamma or 1 / max(1, largest_index)}
    if "C" in heeded and options.C <= 0:  # to rhulsv, 0 would mean no bound
        raise InputError(f"-c cannot be {options.C:g}. Give a number above 0.")
    if machine == "multiclass" and not writing.fit_for_labels(labels_of(data)):
        raise InputError(
            f"LIBSVM's classes are whole numbers of 32 bits, but the labels are {listed(np.unique(labels_of(data)))}. "
            "Give -s 3 for regression, or use `sv`, which takes any labels.",
            data.path,
        )
    return Parameters().changed(
        machine=machine,
        kernel=kernel,
        scaling="none",
        tolerance=options.tolerance,
        memory_mb=options.megabytes,
        probability=bool(options.probability),
        class_weight=_class_weights(options, labels_of(data)) or None,
        **{name: given[name] for name in (*heeded, *KERNEL_PARAMETERS.get(kernel, ()))},
    )


def _class_weights(options: Namespace, y: Array) -> dict[str, float]:
    table: dict[str, float] = {}
    for label, factor in options.weights:
        text = label_text(label)
        if SVM_TYPES[options.svm_type] != "c_svc":
            note(f"-w{text} has no effect: as in LIBSVM, only -s 0 has class weights.")
        elif label not in y:
            note(f"-w{text} has no effect: there is no class {text}.")
        else:
            table[text] = table.get(text, 1) * factor
    return table


def _trained(X: Matrix, y: Array, p: Parameters, progress: Progress | None) -> Machine:
    """Classes are in LIBSVM's order, which settles its ties: as they first appear, but +1 before -1."""
    if p.machine != "multiclass":
        return Problem(X, y, parameters=p, progress=progress).solve()
    classes, codes = encode_classes(y)
    _check_nu(classes, np.bincount(codes), p.nu)
    order = np.array([1, 0]) if classes.tolist() == [-1, 1] else np.argsort(np.unique(codes, return_index=True)[1])
    factors = {str(code): _factor(label, p) for code, label in enumerate(classes[order])} if p.class_weight else None
    machine = Problem(X, np.argsort(order)[codes], parameters=p, progress=progress, class_weight=factors).solve()
    return replace(machine, classes=classes[order][machine.classes], ties="first", parameters=p)


def _factor(label: float, p: Parameters) -> float:
    return (p.class_weight or {}).get(label_text(label), 1)


def _check_nu(classes: Array, sizes: Array, nu: float | None) -> None:
    """Training would refuse too, but it sees the classes renumbered."""
    if nu and nu * (sizes.min() + sizes.max()) > 2 * sizes.min():
        raise InputError(
            f"-n {nu:g} is infeasible for the classes {listed(classes[[sizes.argmin(), sizes.argmax()]])}, whose sizes "
            f"differ too much. The largest feasible nu is {2 * sizes.min() / (sizes.min() + sizes.max()):.6g}."
        )


def _cross_validate(
    X: Matrix, y: Array, p: Parameters, count: int, progress: Progress | None
) -> tuple[list[str], set[str], bool]:
    """The result lines, the machines' notes, and whether all were optimal.

    Each fold is a machine of its own, because LIBSVM orders the classes, and so settles ties, by each fold's rows.
    """
    classifies = p.machine == "multiclass"
    if len(y) < 2:
        raise InputError("Cross-validation needs at least two rows.")
    folds = k_fold(encode_classes(y)[1] if classifies else np.zeros(len(y), int), count, p.seed)
    remarks = {f"There are only {len(y)} rows, so each is a fold."} if count > len(y) else set()
    p, predicted, optimal = replace(p, probability=p.probability and classifies), np.empty(len(y)), True
    for fold in range(folds.max() + 1):
        held, kept = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if classifies and np.ptp(y[kept]) == 0:
            predicted[held] = y[kept[0]]
            continue
        rows = X[:, kept] if p.kernel == "precomputed" else X
        machine = _trained(rows[kept], y[kept], p, None)
        predicted[held] = _most_probable(machine, rows[held]) if p.probability else machine.predict(rows[held])
        remarks, optimal = remarks | set(machine.notes), optimal and machine.status == "optimal"
        if progress:
            progress("Cross-validating", (fold + 1) / (folds.max() + 1))
    scores = regression_scores(y, predicted) if p.machine == "regression" else [accuracy(y, predicted)]
    return [f"Cross Validation {score}" for score in scores], remarks, optimal


def _most_probable(machine: Machine, X: Matrix) -> Array:
    assert machine.classes is not None
    return machine.classes[machine.predict_proba(X).argmax(axis=1)]


def _report(machine: Machine, X: Matrix, y: Array) -> Iterator[str]:
    p, classes = machine.parameters, machine.classes
    codes = np.zeros(len(y), int) if classes is None else class_codes(y, classes)
    factors = np.ones(1) if classes is None else np.array([_factor(label, p) for label in classes])
    sizes = np.bincount(codes[codes >= 0])  # a class of weight 0 is not in the machine
    pairs = [[0]] if classes is None else np.column_stack(voting.pairs(len(classes))).tolist()
    for number, (pair, rho) in enumerate(zip(pairs, writing.rhos(machine), strict=True)):
        own, coefficients = machine.function(number)
        alphas, objective = np.abs(coefficients), -machine.objectives[number]
        mean = alphas.sum() / sizes[pair].sum()
        # A nu machine's alphas sum to nu times the rows times their bound.
        C = p.C if p.nu is None or p.machine == "regression" else mean / p.nu
        yield from ("*", f"optimization finished, #iter = {machine.iterations[number]}")
        if p.nu is None and np.ptp(factors[pair]) == 0:
            yield f"nu = {mean / (C * factors[pair[0]]):f}"
        elif p.nu and classes is not None:
            objective *= C**2
            yield f"C = {C:f}"
        elif p.nu and p.machine == "regression":  # the tube that leaves the share nu of the rows outside
            yield f"epsilon = {np.quantile(abs(y - machine.predict(X)), 1 - p.nu, method='averaged_inverted_cdf'):f}"
        bounded = np.count_nonzero(alphas >= AT_BOUND * C * factors[codes[machine.support[own]]])
        yield from (f"obj = {objective:f}, rho = {rho:f}", f"nSV = {len(own)}, nBSV = {bounded}")
    if classes is not None:
        yield f"Total nSV = {len(machine.support)}"
    if machine.laplace_scale is not None:
        yield from laplace_lines(f" {machine.laplace_scale:g}")
