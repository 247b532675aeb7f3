"""LIBLINEAR's model files, in and out.

A model has a line of weights for each attribute, and one more for a constant attribute if it has a bias. Two classes
share one function, which is positive for the first, where a Machine's is positive for the second.
"""

import os
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.layout import Layout
from rhulsv.data.limits import MAX_ATTRIBUTES, MAX_CLASSES
from rhulsv.data.source import opened
from rhulsv.models.formats.libsvm import LARGEST_LABEL, begins_with
from rhulsv.models.formats.libsvm.header import Header, damaged, lines_of
from rhulsv.models.functions import Hyperplanes
from rhulsv.models.machine import Machine
from rhulsv.models.rules import Classification, Novelty, Regression, Rule
from rhulsv.models.steps.scaling import Scaling
from rhulsv.models.steps.width import Width
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.saving import replacing

FIELDS = ("solver_type", "nr_class", "label", "nr_feature", "bias", "rho")


class Solver(NamedTuple):
    """One of LIBLINEAR's solver types: its name in a model, and the problem that it solves."""

    name: str
    machine: str
    loss: str
    penalty: str = "l2"
    multiclass_method: int = 0

    @property
    def settings(self) -> dict[str, Any]:
        method = {"multiclass_method": self.multiclass_method} if self.machine == "multiclass" else {}
        return {
            "kernel": "linear",
            "scaling": "none",
            "machine": self.machine,
            "loss": self.loss,
            "penalty": self.penalty,
        } | method


SOLVERS = {
    0: Solver("L2R_LR", "multiclass", "logistic"),
    1: Solver("L2R_L2LOSS_SVC_DUAL", "multiclass", "squared"),
    2: Solver("L2R_L2LOSS_SVC", "multiclass", "squared"),
    3: Solver("L2R_L1LOSS_SVC_DUAL", "multiclass", "linear"),
    4: Solver("MCSVM_CS", "multiclass", "linear", multiclass_method=2),
    5: Solver("L1R_L2LOSS_SVC", "multiclass", "squared", "l1"),
    6: Solver("L1R_LR", "multiclass", "logistic", "l1"),
    7: Solver("L2R_LR_DUAL", "multiclass", "logistic"),
    11: Solver("L2R_L2LOSS_SVR", "regression", "squared"),
    12: Solver("L2R_L2LOSS_SVR_DUAL", "regression", "squared"),
    13: Solver("L2R_L1LOSS_SVR_DUAL", "regression", "linear"),
    21: Solver("ONECLASS_SVM", "novelty", "linear"),
}


@dataclass(frozen=True)
class Model:
    """What a model file holds, with its functions signed as a Machine's are."""

    solver: Solver
    classes: Array | None
    weights: Array
    """Of shape (functions, attributes)."""
    biases: Array
    constant: float
    """The value of the attribute that carries the biases, which is negative if there is none."""

    def write(self, path: str | PathLike[str]) -> None:
        """Write the model file. It replaces any file at `path` atomically."""
        table = self.weights
        if self.constant >= 0:
            table = np.column_stack([table, self.biases / (self.constant or 1)])
        table = _shares(self.solver, self.classes)[:, None] * table + 0.0  # adding zero turns -0 into 0
        lines = [f"solver_type {self.solver.name}", f"nr_class {2 if self.classes is None else len(self.classes)}"]
        lines += [] if self.classes is None else [f"label {' '.join(str(int(label)) for label in self.classes)}"]
        lines += [f"nr_feature {self.weights.shape[1]}", f"bias {self.constant:.17g}"]
        lines += [f"rho {-self.biases[0]:.17g}"] * (self.solver.machine == "novelty")
        with replacing(path, "w") as file:
            file.writelines(f"{line}\n" for line in [*lines, "w"])
            np.savetxt(file, table.T, "%.17g " * len(table))

    def machine(self) -> Machine:
        """Return the machine that predicts as LIBLINEAR does, with its class order, ties and probabilities."""
        p, width = Parameters().changed(**self.solver.settings), self.weights.shape[1]
        rule: Rule = Regression() if p.machine == "regression" else Novelty(includes_boundary=False)
        if self.classes is not None:
            is_pair, is_logistic = len(self.classes) == 2, p.loss == "logistic"
            sigmoids = np.tile([1.0, 0.0], (len(self.biases), 1)) if is_logistic else None
            rule = Classification(classes=self.classes, one_vs_one=is_pair, ties="first", calibration=sigmoids)
            p = p.changed(machine="pattern" if is_pair else "multiclass", probability=is_logistic)
        return Machine(
            parameters=p,
            transform=(Width(width, "any", "drop"), Scaling()),
            functions=Hyperplanes(weights=self.weights, biases=self.biases),
            rule=rule,
            layout=Layout(width, "libsvm", 1),
        )


def is_model_file(path: str | PathLike[str]) -> bool:
    """Tell whether a file is a LIBLINEAR model."""
    return begins_with(path, b"solver_type")


def read(path: str | PathLike[str]) -> Machine:
    """Read a LIBLINEAR model."""
    with opened(os.fspath(path)) as source:
        lines = lines_of(source)
        header, classes = Header.of(lines, "LIBLINEAR", FIELDS, "w"), None
        solvers = {solver.name: solver for solver in SOLVERS.values()}
        solver, constant = solvers[header.choice("solver_type", tuple(solvers))], float(header.numbers("bias", 1)[0])
        if solver.machine == "multiclass":
            (count,) = header.whole("nr_class", 1, 1, MAX_CLASSES)
            classes = header.whole("label", count, -LARGEST_LABEL - 1, LARGEST_LABEL)
        (width,), shares = header.whole("nr_feature", 1, 0, MAX_ATTRIBUTES), _shares(solver, classes)
        rows = [header.parsed(text.split(), len(shares), "a line of w", line) for line, text in lines if text.strip()]
        if len(rows) != width + (constant >= 0):
            raise damaged(
                "LIBLINEAR", f"it has {len(rows):,} lines of weights, where nr_feature and bias say otherwise"
            )
        header.check_end(source)
        table = np.reshape(rows, (len(rows), len(shares))).T / shares[:, None]
        table = table[:1] if len(table) == 2 else table
        biases = constant * table[:, width] if constant >= 0 else np.zeros(len(table))
        biases = -header.numbers("rho", 1) if solver.machine == "novelty" else biases
    return Model(solver, classes, np.ascontiguousarray(table[:, :width]), biases, constant).machine()


def _shares(solver: Solver, classes: Array | None) -> Array:
    """Return what each column of a file is of our function. Crammer and Singer's two columns are half of it each."""
    if classes is None or len(classes) != 2:
        return np.ones(1 if classes is None else len(classes))
    return np.array([-0.5, 0.5] if solver.multiclass_method == 2 else [-1.0])
