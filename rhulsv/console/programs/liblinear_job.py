"""liblinear-train's flags and data as requests for machines, which it trains or cross-validates."""

from argparse import Namespace
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rhulsv.arrays import Array
from rhulsv.console.programs.libsvm_results import labels_of
from rhulsv.console.programs.libsvm_training import class_factors, classes_in_order
from rhulsv.data.dataset import Dataset
from rhulsv.data.folds import USUAL_FOLDS, k_fold
from rhulsv.data.labels import label_text
from rhulsv.errors import InputError
from rhulsv.models.formats.liblinear import Solver
from rhulsv.parameters.schema import SETTINGS, USUAL, Parameters
from rhulsv.runtime.resources import Progress
from rhulsv.solvers.certificate import Status
from rhulsv.training.cross_validation import folds_of
from rhulsv.training.given import Given
from rhulsv.training.liblinear import Stretch, tasks_for
from rhulsv.tuning.paths import RegularisationPath
from rhulsv.tuning.training import Request

USUAL_EPSILON = 0.1


@dataclass(frozen=True)
class Job:
    """The data, and a request for each machine that makes a part of the model."""

    solver: Solver
    data: Dataset
    y: Array
    classes: Array | None
    """In the model's order. The machines have them sorted."""
    stretch: Stretch
    requests: list[Request]
    folds: int

    @classmethod
    def of(cls, options: Namespace, solver: Solver, data: Dataset, progress: Progress | None) -> "Job":
        if data.layout.index_base == 0:
            raise InputError(
                "LIBLINEAR's attributes count from 1, but this file has an index 0. Add 1 to each.", data.path
            )
        stretch = Stretch(options.constant if options.constant > 0 else 1)
        settings = solver.settings | {"tolerance": min(options.tolerance, SETTINGS["tolerance"].default)}
        if solver.machine == "novelty":
            settings |= {"nu": options.nu}
        else:
            bias = "free" if options.is_free else "regularized" if options.constant > 0 else "none"
            settings |= {"C": (options.C or 1) * stretch.cost(solver.penalty), "bias": bias}
            settings |= {"epsilon": USUAL_EPSILON if options.epsilon is None else options.epsilon}
        classes = classes_in_order(data, "LIBLINEAR", "-s 11") if solver.machine == "multiclass" else None
        y, X, table = labels_of(data), stretch.rows(data.X), _class_weights(options, classes)
        tasks = [(y, settings)]
        if classes is not None and table:
            known = np.sort(classes)
            factors = np.array([table.get(label, 1.0) for label in known.tolist()])
            tasks = [
                (labels, settings | {"class_weight": dict(zip(own.tolist(), weights.tolist(), strict=True))})
                for labels, own, weights in tasks_for(y, known, factors, solver.multiclass_method == 2)
            ]
        requests = [Request.of(Given(X, own, None), Parameters(**USUAL | each), progress) for own, each in tasks]
        return cls(solver, data, y, classes, stretch, requests, options.folds or USUAL_FOLDS)

    @cached_property
    def _paths(self) -> list[RegularisationPath]:
        first = self.requests[0]
        examples = first.examples
        if len(self.requests) > 1:  # each knows only its own class, and the folds must spread them all
            examples = Request.of(
                Given(examples.X, self.y, None), first.parameters.changed(machine="multiclass", class_weight=None)
            ).examples
        folds = folds_of(examples.split(k_fold, min(self.folds, len(self.y)), 0), False)
        return [RegularisationPath([each.scaled] * len(folds), folds, each.resources) for each in self.requests]

    def held_out(self, **values: float) -> tuple[Array, Array, Status]:
        """Return each row's prediction and scores when its fold is left out, with other values for some parameters."""
        pairs = zip(self._paths, self.requests, strict=True)
        held = [path.step(request.parameters.trusting(**values)) for path, request in pairs]
        scores = np.column_stack([each.decisions for each in held])[places := np.argsort(held[0].rows)]
        codes = held[0].predicted[places] if len(held) == 1 else scores.argmax(axis=1)
        labels = np.array([-1, 1]) if self.solver.machine == "novelty" else self.classes
        return codes if labels is None else np.sort(labels)[codes], scores, Status.worst(each.status for each in held)


def _class_weights(options: Namespace, classes: Array | None) -> dict[float, float]:
    for label, factor in options.weights:
        if factor <= 0:
            remedy = "Give a number above 0, or remove the class's rows."
            raise InputError(f"-w{label_text(label)} cannot be {factor:g}. {remedy}")
    return {label: factor for label, factor in class_factors(options, classes).items() if factor != 1}
