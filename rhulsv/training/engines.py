"""The one place where a solver is chosen. An engine holds some examples in the form that its solver wants."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from rhulsv import gpu
from rhulsv.arrays import Array, Matrix
from rhulsv.kernels.expansion import expansion_of
from rhulsv.kernels.gram import Gram
from rhulsv.kernels.held import Subset, source_of_terms
from rhulsv.kernels.kernel import Kernel
from rhulsv.kernels.sources import source_of
from rhulsv.kernels.structured import TermKernel
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.resources import Resources
from rhulsv.solvers.iterate import Iterate
from rhulsv.solvers.linear import solve_linear
from rhulsv.solvers.linear.landmarks import Basis, LandmarkRows
from rhulsv.solvers.linear.problem import LinearProblem
from rhulsv.solvers.linear.rows import Rows, RowSelection
from rhulsv.solvers.progress import Report
from rhulsv.solvers.qp import QP
from rhulsv.solvers.settings import SolverSettings
from rhulsv.solvers.solution import Solution
from rhulsv.solvers.solve import begin, solve
from rhulsv.training.examples import Examples
from rhulsv.training.landmarks import Candidates, is_restricted, places_among
from rhulsv.training.warm_starts import WarmStart

VARIABLES_PER_BLOCK = 300  # an easy problem takes about one sub-problem for this many variables
WORN = 10  # sums that have gathered this many times the rounding of new ones are computed again


class Engine(Protocol):
    """Some examples and a kernel, ready for any number of QPs to be solved on them."""

    @property
    def resources(self) -> Resources: ...

    @property
    def cached(self) -> int:
        """The bytes of kernel values that are its own."""

    def use(self, resources: Resources) -> None:
        """Take on the resources of a new job, which has a time limit of its own."""

    def inherit(self, old: "Engine", origin: Array) -> None:
        """Keep what another engine of this kernel has cached. `origin` is each example's position there, or -1."""

    def take(self, positions: Array, share: float) -> "Engine":
        """Return the engine of some of these examples, with a share of the memory."""

    def fill(self, order: Array | None = None) -> None:
        """Compute now what the engines taken from this one would each compute. `order` groups their examples."""

    def sums(self, positions: Array, columns: Array, coefficients: Array) -> Array:
        """Return K[positions, columns] @ coefficients in float64. Several threads may ask at once."""

    def solve(
        self,
        qp: QP,
        tolerance: float,
        parameters: Parameters,
        start: WarmStart | None,
        report: Report | None,
        effort: float | None,
    ) -> tuple[Solution, Array | None]:
        """Return the solution of a QP, and the rounding in its residuals if a warm start can use them.

        `report` hears the fraction that is done. `effort` limits the work, in units of what an easy problem takes.
        """


def solver_settings(p: Parameters) -> SolverSettings:
    """Pick from the parameters the few that the solvers read."""
    gap_tolerance = p.gap_tolerance or p.tolerance
    return SolverSettings(
        chunking=p.chunking,
        optimizer=p.optimizer,
        chunk_size=p.chunk_size,
        working_set_size=p.working_set_size,
        pivoting_size=p.pivoting_size,
        margin_threshold=p.margin_threshold,
        objective_tolerance=p.objective_tolerance,
        sv_zero_threshold=p.sv_zero_threshold,
        loss=p.loss,
        penalty=p.penalty,
        form=p.form,
        consensus_chunks=p.consensus_chunks,
        seed=p.seed,
        max_iterations=math.inf if p.max_iterations is None else p.max_iterations,
        stops_on_gap=p.gap_tolerance is not None,
        gap_tolerance=gap_tolerance,
        gap_share=gap_tolerance / p.tolerance,
    )


def uses_linear_solvers(p: Parameters) -> bool:
    """Tell whether the linear solvers train this machine.

    Asking for the dual form, a decomposer, an optimizer or the GPU is asking for the kernel solvers.
    """
    by_default = p.form == "auto" and p.chunking == "auto" and p.optimizer == "smo" and p.device == "cpu"
    return p.kernel == "linear" and (by_default or p.form in ("primal", "consensus"))


def engine_for(parameters: Parameters, examples: Examples, resources: Resources, share: float = 1) -> Engine:
    """Return the engine that the parameters call for, holding some examples and a share of the memory."""
    X, part = examples.X, examples.part
    if is_restricted(parameters, examples):
        candidates, everyone = Candidates.of(examples, parameters), np.arange(X.shape[0])
        return LandmarkEngine(resources, Kernel.of(parameters), X, candidates, everyone, share * resources.memory)
    if uses_linear_solvers(parameters):
        return LinearEngine(resources, RowSelection.of(X))
    if parameters.device == "gpu":
        return KernelEngine(gpu.for_training(Kernel.of(parameters), X, resources, share), on_gpu=True)
    kernel, memory = Kernel.of(parameters), share * resources.memory
    if isinstance(kernel, TermKernel):
        source, memory = source_of_terms(kernel, part if part and part.X is X else Subset.of(X), resources, memory)
    else:
        source = source_of(kernel, X, resources)
    return KernelEngine(Gram(source, np.float32, resources, memory))


class KernelEngine:
    """The engine of the kernel solvers. It holds the kernel operator, and with it the cached kernel values."""

    def __init__(self, gram: Gram, on_gpu: bool = False) -> None:
        self.gram, self.on_gpu = gram, on_gpu

    @property
    def resources(self) -> Resources:
        return self.gram.resources

    @property
    def cached(self) -> int:
        return self.gram.cached

    def use(self, resources: Resources) -> None:
        self.gram.resources = resources

    def inherit(self, old: Engine, origin: Array) -> None:
        if isinstance(old, KernelEngine):
            self.gram.inherit(old.gram, origin)

    def take(self, positions: Array, share: float) -> "KernelEngine":
        return KernelEngine(self.gram.take(positions, share), self.on_gpu)

    def fill(self, order: Array | None = None) -> None:
        self.gram.fill(order)

    def sums(self, positions: Array, columns: Array, coefficients: Array) -> Array:
        return self.gram.expand_exactly(positions, columns, coefficients)

    def solve(
        self,
        qp: QP,
        tolerance: float,
        parameters: Parameters,
        start: WarmStart | None,
        report: Report | None,
        effort: float | None,
    ) -> tuple[Solution, Array]:
        settings = solver_settings(parameters)
        iterate = begin(qp, self.gram, tolerance, settings, qp.start if start is None else np.zeros(len(qp.start)))
        if start is not None:
            _resume(iterate, start, tolerance)
        most_blocks = None if effort is None else math.ceil(effort * (1 + iterate.size / VARIABLES_PER_BLOCK))
        if self.on_gpu:
            from rhulsv.gpu.solving import solve_on_device

            solution = solve_on_device(iterate, tolerance, settings, report, most_blocks)
        else:
            solution = solve(iterate, tolerance, settings, report, most_blocks)
        self.gram = iterate.gram  # the solver may have gone over to float64
        return solution, iterate.rounding


def _resume(iterate: Iterate, start: WarmStart, tolerance: float) -> None:
    """Move an iterate from zero to the feasible point nearest a warm start, using what is known of its kernel sums."""
    qp, x = iterate.qp, start.feasible(iterate.qp)
    afresh = iterate.gram.accuracy.of_sum(start.coefficients)
    if start.sums is not None and start.rounding is not None and start.rounding.max() <= max(WORN * afresh, tolerance):
        # Set the iterate where the sums are known, feasible or not, and pay only for the way from there.
        iterate.x[:] = x
        iterate.x[: len(start.rows)] += start.coefficients - qp.by_example(x, len(start.rows))
        iterate.residual -= qp.by_variable(start.sums) + qp.beside_kernel(iterate.x)
        iterate.rounding += qp.by_variable(start.rounding) + iterate.rounding_in_float64
    iterate.move(iterate.everything, x)


@dataclass
class _Uncached:
    """What the engines of the linear solvers share. They hold no kernel values, so have none to fill or pass on."""

    resources: Resources
    cached = 0

    def use(self, resources: Resources) -> None:
        self.resources = resources

    def inherit(self, old: Engine, origin: Array) -> None:
        pass

    def fill(self, order: Array | None = None) -> None:
        pass

    @property
    def features(self) -> Rows:
        """The examples as the solvers see them."""
        raise NotImplementedError

    def solve(
        self,
        qp: QP,
        tolerance: float,
        parameters: Parameters,
        start: WarmStart | None,
        report: Report | None,
        effort: float | None,
    ) -> tuple[Solution, None]:
        settings = solver_settings(parameters)
        problem = self._posed(qp, settings, effort)
        if parameters.has_alphas:
            x = qp.start if start is None else start.feasible(qp)
            return self._read(qp, solve_linear(problem, x, tolerance, settings, report)), None
        from rhulsv.solvers.linear.smooth import solve_smooth

        return solve_smooth(problem, None if start is None else start.weights, settings, report), None

    def _posed(self, qp: QP, settings: SolverSettings, effort: float | None) -> LinearProblem:
        """Only the usual form heeds the limits on work."""
        if settings.form != "auto":
            return LinearProblem.of(qp, self.features, self.resources)
        rows = self.features
        resources = rows.sparing(self.resources) if isinstance(rows, LandmarkRows) else self.resources
        problem = LinearProblem.of(qp, rows, resources, effort)
        problem.budget.iterations = settings.max_iterations
        return problem

    def _read(self, qp: QP, solution: Solution) -> Solution:
        return solution


@dataclass
class LinearEngine(_Uncached):
    """The engine of the linear kernel."""

    rows: RowSelection

    @property
    def features(self) -> Rows:
        return self.rows

    def take(self, positions: Array, share: float) -> "LinearEngine":
        return LinearEngine(self.resources, self.rows.take(positions))

    def sums(self, positions: Array, columns: Array, coefficients: Array) -> Array:
        return self.rows.take(positions).dot(self.rows.take(columns).exact_sum(coefficients), self.resources)

    def solve_jointly(
        self,
        qp: QP,
        labels: Array,
        parameters: Parameters,
        starts: list[WarmStart | None],
        report: Report | None,
        effort: float | None,
    ) -> list[Solution]:
        """Return each class's share of Crammer and Singer's machine. The QP is that of any class against the rest."""
        from rhulsv.solvers.linear.crammer_singer import solve_crammer_singer

        settings = solver_settings(parameters)
        x = np.column_stack([start.coefficients if start else qp.start for start in starts])
        biases = np.array([start.weights[-1] if start and start.weights is not None else 0.0 for start in starts])
        return solve_crammer_singer(self._posed(qp, settings, effort), labels, (x, biases), settings, report)


@dataclass
class LandmarkEngine(_Uncached):
    """The engine of machines that are restricted to landmarks, which the linear solvers train on their features."""

    kernel: Kernel
    X: Matrix
    candidates: Candidates
    index: Array
    """Its examples, as rows of X."""
    memory: float

    @property
    def features(self) -> Rows:
        return self._features

    def take(self, positions: Array, share: float) -> "LandmarkEngine":
        return replace(self, index=self.index[positions], memory=share * self.memory)

    def sums(self, positions: Array, columns: Array, coefficients: Array) -> Array:
        vectors, counts = self.kernel.stored(self.X, self.index[columns]), np.array([len(columns)])
        expansion = expansion_of(self.kernel, vectors, coefficients[:, None], counts, is_warm=True)
        return expansion.exact(self.X[self.index[positions]], self.resources)[0, 0]

    def _read(self, qp: QP, solution: Solution) -> Solution:
        (landmarks, basis), rows = self.basis, self._features
        coefficients, weights = np.zeros(len(rows)), solution.weights
        if weights is None:
            weights = rows.exact_sum(qp.by_example(solution.x, len(rows)))
        coefficients[landmarks] = basis.inverse @ weights
        return replace(solution, weights=None, coefficients=coefficients)

    @cached_property
    def basis(self) -> tuple[Array, Basis]:
        """The landmarks' positions among its examples, and their basis."""
        chosen = self.candidates.among(self.kernel, self.X, self.index)
        basis = Basis.of(self.kernel, self.X, self.index[chosen])
        return chosen[places_among(self.index[chosen], basis.kept)], basis

    @cached_property
    def _features(self) -> Rows:
        return self.basis[1].rows(self.X, self.index, self.resources, self.memory)
