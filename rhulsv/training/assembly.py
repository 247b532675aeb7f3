"""Putting the solutions of the subproblems together into a machine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from rhulsv.arrays import Array
from rhulsv.errors import InputError
from rhulsv.kernels.kernel import Kernel
from rhulsv.models import voting
from rhulsv.models.functions import DecisionFunctions, Hyperplanes, KernelExpansions
from rhulsv.models.machine import Machine
from rhulsv.models.record import TrainingRecord
from rhulsv.models.rules import Classification, Novelty, Regression, Rule
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.hardware import SMALL_ROWS
from rhulsv.solvers.certificate import Status
from rhulsv.training.examples import Examples
from rhulsv.training.formulations import Fit
from rhulsv.training.subproblems import Subproblem

ADVICE = {
    Status.ITERATION_LIMIT: "Training met max_iterations before the tolerance. Raise it, or scale the data.",
    Status.TIME_LIMIT: "Training met its time limit before the tolerance. Raise time_limit, or continue from here.",
    Status.STALLED: "Rounding errors stopped training short of the tolerance. Scale the data, give a lower and finite "
    "C, lower the kernel's parameters, or raise the tolerance.",
}
TINY = 1e-300  # the weight of a class that a fold lacks
SMEARING_ROWS = 20_000
CONSTANT = "All targets lie within epsilon of one value, so the machine predicts a constant. Lower epsilon."
NO_COLUMNS = "The L1 penalty has kept no column, so the machine gives every row the same answer. A higher C keeps more."


def assemble(subproblems: Sequence[Subproblem], fits: list[Fit], examples: Examples, p: Parameters) -> Machine:
    """Return the machine whose decision functions are these fits."""
    status, notes = status_of(fits), {fit.note for fit in fits}
    check_separable(status, p)
    if p.machine == "regression" and not fits[0].coefficients.any() and status == Status.OPTIMAL:
        notes.add(CONSTANT)
    elif (
        p.penalty == "l1"
        and status == Status.OPTIMAL
        and not any(np.any(fit.weights) for fit in fits if fit.weights is not None)
    ):
        notes.add(NO_COLUMNS)
    functions = functions_of(subproblems, fits, examples, p)
    return Machine(
        parameters=p,
        transform=examples.transform,
        functions=functions.compact() if examples.has_text and p.kernel == "linear" else functions,
        rule=smeared(rule_for(examples, p), examples, p, lambda rows: functions.scores(examples.X[rows], p)),
        record=TrainingRecord(
            status=str(status),
            violation=max(fit.solution.violation for fit in fits),
            objectives=np.array([fit.objective for fit in fits]),
            primal_objective=sum(fit.primal_objective for fit in fits),
            iterations=np.array([fit.solution.iterations for fit in fits]),
            leeway=fits[0].leeway,
            is_restricted=any(fit.solution.coefficients is not None for fit in fits),
        ),
        layout=examples.layout,
        notes=tuple(sorted((notes | {ADVICE.get(status, "")}) - {""})),
    )


def status_of(fits: list[Fit]) -> Status:
    """Return the worst status among some fits."""
    return Status.worst(fit.solution.status for fit in fits)


def check_separable(status: str, p: Parameters) -> None:
    """Refuse a problem that the solver has found to have no optimum."""
    if status == Status.INSEPARABLE and p.loss == "squared" and 0 < p.C < np.inf:
        raise InputError(
            "The squared loss has no optimum here, since this kernel is not positive definite on these data. "
            "Set loss = linear, or kernel = rbf."
        )
    if status == Status.INSEPARABLE:
        raise InputError(
            "With unbounded alphas every training example must be fitted exactly, and this kernel cannot do that for "
            "these data. Give a finite C, such as C = 10."
        )


def rule_for(examples: Examples, p: Parameters) -> Rule:
    """Return the rule that reads the scores of a machine with these parameters."""
    threshold = p.threshold if isinstance(p.threshold, float) and not p.probability else 0.0
    if examples.classes is not None:
        one_vs_one = len(examples.classes) == 2 or p.multiclass_method == 1
        sigmoids = _own_sigmoids(examples, p, one_vs_one) if p.loss == "logistic" else None
        return Classification(
            classes=examples.classes, one_vs_one=one_vs_one, threshold=threshold, calibration=sigmoids
        )
    return Regression(log_shift=examples.log_shift) if p.machine == "regression" else Novelty(threshold=threshold)


def _own_sigmoids(examples: Examples, p: Parameters, one_vs_one: bool) -> Array:
    """A logistic machine's scores are log odds, once what its class weights have added to them is taken off."""
    assert examples.class_sizes is not None
    sizes = examples.class_sizes + TINY
    costs = np.bincount(examples.y.clip(0), examples.costs(p), len(sizes)) + TINY
    if one_vs_one:
        first, second = voting.pairs(len(sizes))
        added = np.log(costs / sizes)[second] - np.log(costs / sizes)[first]
    else:
        added = np.log(costs / sizes) - np.log((costs.sum() - costs + TINY) / (sizes.sum() - sizes + TINY))
    return np.column_stack([np.ones(len(added)), 0 - added])


def smeared(rule: Rule, examples: Examples, p: Parameters, scores: Callable[[Array], Iterator[Array]]) -> Rule:
    """Give a rule on a log scale the factor that makes its mean prediction the mean target, as the squared error asks.

    `scores` yields those of some training rows. The factor is Duan's smearing estimate, taken as a ratio of sums.
    """
    if not isinstance(rule, Regression) or rule.log_shift is None or p.metric == "mae":
        return rule
    rows = examples.by_content[:: 1 + len(examples.by_content) // SMEARING_ROWS]
    fitted, weights = np.concatenate(list(scores(rows)))[:, 0], examples.weights[rows]
    return replace(rule, smearing=float(weights @ np.exp(examples.y[rows]) / (weights @ np.exp(fitted))))


def functions_of(
    subproblems: Sequence[Subproblem], fits: list[Fit], examples: Examples, p: Parameters
) -> DecisionFunctions:
    """Return hyperplanes if a solver has found weights that say more than its coefficients, and else expansions."""
    if not p.has_alphas:
        weights = [np.zeros(examples.X.shape[1]) if fit.weights is None else fit.weights for fit in fits]
        return Hyperplanes(weights=np.array(weights), biases=np.array([fit.bias for fit in fits]))
    expansions = _expansions(subproblems, fits, examples, Kernel.of(p))
    if all(fit.weights is None for fit in fits):
        return expansions
    weights = [
        fit.coefficients @ examples.X[subproblem.rows] if fit.weights is None else fit.weights
        for subproblem, fit in zip(subproblems, fits, strict=True)
    ]
    return Hyperplanes(weights=np.array(weights), biases=expansions.biases, dual=expansions)


def _expansions(
    subproblems: Sequence[Subproblem], fits: list[Fit], examples: Examples, kernel: Kernel
) -> KernelExpansions:
    supports, y = [np.flatnonzero(fit.coefficients != 0) for fit in fits], examples.y
    is_support = np.zeros(len(y), bool)
    for subproblem, own in zip(subproblems, supports, strict=True):
        is_support[subproblem.rows[own]] = True
    support: Array = np.flatnonzero(is_support)
    counts, columns = np.array([len(support)]), 1
    if examples.classes is not None:
        support = support[np.argsort(y[support], kind="stable")]
        counts = np.bincount(y[support], minlength=len(examples.classes))
        columns = len(counts) - (subproblems[0].negative is not None)

    coefficients, place = np.zeros((len(support), columns)), np.empty(len(y), int)
    place[support] = np.arange(len(support))
    for subproblem, fit, own in zip(subproblems, fits, supports, strict=True):
        rows, positive, negative = subproblem.rows[own], subproblem.positive or 0, subproblem.negative
        column = positive if negative is None else np.where(y[rows] == positive, negative, positive - 1)
        coefficients[place[rows], column] = fit.coefficients[own]
    return KernelExpansions(
        kernel=kernel,
        support=support,
        vectors=kernel.stored(examples.X, support),
        counts=counts,
        coefficients=coefficients,
        biases=np.array([fit.bias for fit in fits]),
        is_warm=len(examples.y) > SMALL_ROWS,
    )
