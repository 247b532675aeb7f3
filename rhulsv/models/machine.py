"""A trained machine: a transform, decision functions with their rule, and a training record."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.data.labels import positive_class
from rhulsv.data.layout import Layout
from rhulsv.data.matrix import as_matrix
from rhulsv.data.structured import new_rows
from rhulsv.errors import InputError
from rhulsv.models.formats import archive
from rhulsv.models.functions import DecisionFunctions, Hyperplanes
from rhulsv.models.record import TrainingRecord
from rhulsv.models.rules import PERCENTILES, USUAL_COVERAGE, Classification, Regression, Rule
from rhulsv.models.steps import text_scores  # noqa: F401  (the machine file holds its steps)
from rhulsv.models.steps.learned import LearnedScaling
from rhulsv.models.steps.scaling import Scaling
from rhulsv.models.steps.sequences import SequencesFirst  # noqa: F401  so that a machine file can name it
from rhulsv.models.steps.step import Step, through
from rhulsv.models.steps.width import Width
from rhulsv.parameters import rules
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.storable import Storable

if TYPE_CHECKING:
    from rhulsv.models.explaining.explanation import Explanation


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Machine(Storable, kind="machine"):
    """A trained support vector machine, as `rhulsv.train` and `rhulsv.load` return it.

    A row goes through the steps of `transform`, the `functions` score it, and the `rule` turns the scores into an
    answer. Wherever a method takes X, that is one example a row: an array, a list of lists, a SciPy sparse matrix, or
    a data frame, whose columns are matched by name. A machine for sequences, graphs or objects takes a list of them.
    """

    parameters: Parameters
    """The parameters that it was trained with, with numbers in place of `tune` and `scale`."""
    transform: tuple[Step, ...]
    """The first step is always a `Width`."""
    functions: DecisionFunctions
    rule: Rule
    record: TrainingRecord | None = None
    """The record is None for a LIBSVM model, which does not tell how it was trained."""
    layout: Layout | None = None
    """How the training file or data frame was read, if there was one."""
    notes: tuple[str, ...] = ()
    """The notes are advice to the user, in sentences."""

    def predict(self, X: Any) -> Array:
        """Return for each row its class as given in training, its value, or +1 inside and -1 for a novelty."""
        return self.codes(X) if self.rule.labels is None else self.rule.labels[self.codes(X)]

    def codes(self, X: Any) -> Array:
        """Return what `predict` does, but with each label as its position among the possible ones."""
        transform = partial(through, self.transform)
        return self.functions.codes(self._attributes_of(X), self.parameters, self.rule, transform)

    def decision_function(self, X: Any) -> Array:
        """Return a number for each row, which is positive for the second of two `classes`: f(x) less any threshold.

        With more classes there is a column for each, of which the largest wins.
        """
        return self._read(X, self.rule.decisions)

    def predict_proba(self, X: Any) -> Array:
        """Return a column for each of `classes`, or in novelty detection the chances of being outside and inside.

        The machine must have been trained with `probability=True`.
        """
        if self.calibration is None and self.rule.is_discrete:
            remedy = " ".join(self.notes) if self.parameters.probability else "Train it with probability = true."
            raise InputError(f"This machine gives no probabilities. {remedy}")
        return self._read(X, self.rule.probabilities)

    def predict_interval(self, X: Any, coverage: float = USUAL_COVERAGE) -> Array:
        """Return for each row a lower and an upper bound, between which this share of new targets lies.

        Training must have held rows out, as it does when it tunes or is given `probability=True`. The bounds are
        infinite if those rows were too few to tell of such a share.
        """
        if not isinstance(self.rule, Regression):
            raise InputError("Only regression has prediction intervals. For classes there is predict_proba.")
        if self.rule.errors is None:
            raise InputError(
                "This machine has no prediction intervals, since too few rows were held out in its training. "
                "Train it with probability = true, on ten rows or more."
            )
        if not 0 < coverage <= PERCENTILES[-1]:
            raise InputError(f"coverage cannot be {coverage!r}. Give a share above 0 and up to 0.99, such as 0.9.")
        return self.rule.intervals(self.predict(X), coverage)

    def scores(self, X: Any) -> Array:
        """Return the value of every decision function, of shape (rows, functions).

        The functions are those of the pairs (0, 1), (0, 2), ... (1, 2), ..., or of each class against the rest.
        """
        return np.concatenate(list(self.score_batches(X)))

    def score_batches(self, X: Any, exact: bool = True) -> Iterator[Array]:
        """Yield `scores` for one batch of rows after another, in bounded memory.

        Unless they are `exact`, they have only the digits that decide the answers.
        """
        rule, transform = None if exact else self.rule, partial(through, self.transform)
        return self.functions.scores(self._attributes_of(X), self.parameters, rule, transform)

    def transformed(self, X: Any) -> Matrix:
        """Return the rows of X as the kernel sees them."""
        return through(self.transform, self._attributes_of(X))

    def function(self, number: int) -> tuple[Array, Array]:
        """Return the support vectors of one decision function, as positions in `support`, and their coefficients."""
        expansion = self.functions.expansion
        return expansion.function(number) if expansion else (np.zeros(0, int), np.zeros(0))

    def hyperplanes(self) -> tuple[Array, Array]:
        """Return a linear machine's weights, of shape (functions, attributes), and biases, in the data's own units."""
        if self.parameters.kernel != "linear":
            raise InputError("Only a machine with the linear kernel has a weight for each attribute.")
        planes = self.functions.hyperplanes(), self.biases
        for step in reversed(self.transform):
            planes = step.pull_back(*planes)
        return planes

    def explain(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> "Explanation":
        """Return the permutation importance of each column on these rows, and how the leading ones act.

        The rows may be the training set: each is then left out of the machine before it is scored, together with the
        others of its group. Novelty detection needs no y. docs/methods.md has the method.
        """
        from rhulsv.models.explaining.explanation import Explanation
        from rhulsv.models.explaining.subject import Subject

        return Explanation.of(Subject.of(self, self._attributes_of(X), y, sample_weight, groups))

    def with_threshold(self, threshold: float) -> "Machine":
        """Return the same machine with the line between two classes, or around the normal rows, drawn elsewhere.

        The threshold is a probability of the positive class if the machine gives those, and else a value of f(x).
        """
        rules.check(p := self.parameters.changed(threshold=threshold, machine=self._kind))
        if isinstance(self.rule, Classification) and self.calibration is not None:
            slope, intercept = self.calibration[0]
            odds = math.log(p.threshold / (1 - p.threshold)) * (1 if self.positive else -1)
            threshold = float((odds - intercept) / (slope or np.finfo(float).eps))
        parameters = self.parameters.trusting(threshold=p.threshold)
        return replace(self, parameters=parameters, rule=replace(self.rule, threshold=threshold))

    def as_threshold(self, score: float) -> float:
        """Return the number that `with_threshold` takes in order to draw the line at this value of f(x)."""
        if self.classes is None or self.calibration is None:
            return score
        return float(self.rule.probabilities(np.array([[score]]))[0, self.positive])

    def with_record(self, **facts: Any) -> "Machine":
        """Return the same machine with other values for some fields of its `record`, if it has one."""
        return replace(self, record=replace(self.record, **facts)) if self.record else self

    def save(self, path: str | PathLike[str]) -> None:
        """Write a machine file, which `rhulsv.load` and `loadsv` read. It replaces any file at `path` atomically."""
        archive.write(path, self)

    def to_onnx(self, path: str | PathLike[str]) -> None:
        """Write the whole machine as an ONNX model, which runs without Python. docs/deployment.md describes it.

        It replaces any file at `path` atomically. A part that ONNX cannot express raises `InputError`, which names it.
        """
        from rhulsv.models.formats.onnx import writing

        writing.write(path, self.layout, self.transform, self.functions, self.rule)

    @property
    def attributes(self) -> int:
        """The number of attributes that the machine takes, after a table's categories are encoded."""
        assert isinstance(self.transform[0], Width)
        return self.transform[0].attributes

    @property
    def classes(self) -> Array | None:
        """The classes, sorted unless they came from LIBSVM. None for regression and novelty detection."""
        return self.rule.classes if isinstance(self.rule, Classification) else None

    @property
    def positive(self) -> int | None:
        """The position among `classes` of the one that recall, precision and a threshold are about, if any."""
        if self.classes is None:
            return None
        sizes = self.record.class_sizes if self.record else None
        return positive_class(self.classes, np.ones(2) if sizes is None else sizes, self.parameters)

    @property
    def one_vs_one(self) -> bool:
        """Whether each decision function is that of a pair of classes."""
        return isinstance(self.rule, Classification) and self.rule.one_vs_one

    @property
    def support(self) -> Array:
        """The support vectors' row numbers in the training set, from 0, class by class."""
        return self.functions.expansion.support if self.functions.expansion else np.zeros(0, int)

    @property
    def biases(self) -> Array:
        """The constant term of each decision function."""
        return self.functions.biases

    @property
    def weights(self) -> Array | None:
        """The weights on scaled data that the primal and consensus forms found; otherwise None."""
        return self.functions.weights if isinstance(self.functions, Hyperplanes) else None

    @property
    def scaling(self) -> Scaling | None:
        """The plain scaling, if the transform is nothing more."""
        return self.transform[1] if len(self.transform) == 2 and isinstance(self.transform[1], Scaling) else None

    @property
    def learned(self) -> LearnedScaling | None:
        """The scales and shapes that were learnt from the labels, if any were."""
        return self.transform[-1] if isinstance(self.transform[-1], LearnedScaling) else None

    @property
    def calibration(self) -> Array | None:
        """What turns scores into probabilities, as docs/methods.md describes; None without them."""
        return self.rule.calibration

    @property
    def laplace_scale(self) -> float | None:
        """In regression with probabilities, the error z of a prediction has a density like exp(-|z| / scale)."""
        return self.calibration[0] if self.calibration is not None and isinstance(self.rule, Regression) else None

    @property
    def status(self) -> str:
        """The status is `optimal`, or tells why not: `time_limit` or `stalled`. A LIBSVM model is `imported`."""
        return self.record.status if self.record else "imported"

    @property
    def is_restricted(self) -> bool:
        """Whether the support vectors are landmarks, so that the certificate is for the best function of those."""
        return bool(self.record and self.record.is_restricted)

    @property
    def violation(self) -> float:
        """The KKT violation at the end of training. Like the objectives, it is NaN for a LIBSVM model."""
        return self.record.violation if self.record else math.nan

    @property
    def objective(self) -> float:
        """The maximised dual, summed over the decision functions."""
        return float(self.record.objectives.sum()) if self.record else math.nan

    @property
    def primal_objective(self) -> float:
        """The primal objective, summed over the decision functions."""
        return self.record.primal_objective if self.record else math.nan

    @property
    def gap(self) -> float:
        """The duality gap: the primal objective less the dual."""
        return self.primal_objective - self.objective

    @property
    def reading_layout(self) -> Layout:
        """How to read new files: as the training file was read, or as plain attributes if there was none."""
        return self.layout or Layout(self.attributes)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the machine file, which later releases read. Only a kernel in Python cannot go into one."""
        if callable(self.parameters.kernel):
            return {field.name: getattr(self, field.name) for field in fields(self)}
        return {"file": archive.to_bytes(self), "threads": self.parameters.threads}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "file" in state:
            machine = archive.from_bytes(state["file"])
            state = vars(machine) | {"parameters": machine.parameters.trusting(threads=state["threads"])}
        vars(self).update(state)

    def __repr__(self) -> str:
        p, vectors = self.parameters, "landmarks" if self.is_restricted else "SVs"
        return f"<Machine: {p.machine}, {p.kernel_type.name} kernel, {len(self.support)} {vectors}, {self.status}>"

    @property
    def _kind(self) -> str:
        return "pattern" if self.classes is not None and len(self.classes) == 2 else self.parameters.machine

    def _attributes_of(self, X: Any) -> Matrix:
        kernel = self.parameters.kernel_type
        X = new_rows(X, kernel.structure, self.layout) if kernel.structure else X
        if kernel.structure == "objects":
            return X
        if (type(X) is not np.ndarray or X.ndim == 1) and not kernel.is_precomputed:
            from rhulsv.data import frames  # it brings in the reading of tables, which arrays need not wait for

            X = frames.attributes(X, self.layout)
        return as_matrix(X)

    def _read(self, X: Any, answer: Callable[[Array], Array]) -> Array:
        return np.concatenate([answer(scores) for scores in self.score_batches(X)])
