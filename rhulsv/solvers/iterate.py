"""A feasible point of a QP, with its residual and a bound on the rounding in that."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rhulsv.arrays import Array
from rhulsv.kernels.gram import Gram
from rhulsv.solvers import certificate
from rhulsv.solvers.qp import QP, Block


class Iterate:
    """The state of a solve. It keeps the residuals in step with x, at the cost of a kernel column for each move."""

    def __init__(self, qp: QP, gram: Gram, x: Array, residual: Array) -> None:
        self.qp, self.gram, self.x, self.residual = qp, gram, x, residual
        self.constraints, self.size = qp.constraints, len(x)
        self.rounding = np.zeros(len(x), like=x)
        """A bound on the error in each residual."""
        self._violation: float | None = None
        self._least_rounding: float | None = None

    @classmethod
    def at(cls, qp: QP, gram: Gram, x: Array) -> "Iterate":
        iterate = cls(qp, gram, np.zeros(len(x), like=x), qp.targets.astype(float))
        if np.count_nonzero(x):
            iterate.move(iterate.everything, x)
        return iterate

    @property
    def everything(self) -> Array:
        return np.arange(self.size, like=self.x)

    @property
    def objective(self) -> float:
        return self.qp.objective(self.x, self.residual)

    @property
    def violation(self) -> float:
        """The KKT violation, as far as the residuals are known."""
        if self._violation is None:
            self._violation = certificate.violation(self.constraints, self.x, self.residual)
        return self._violation

    @property
    def rounding_in_float64(self) -> float:
        """A bound on the error in a residual that has just been computed in float64."""
        if self._least_rounding is None:
            of_sums = float(self.gram.source.accuracy(np.float64).of_sum(self.x))
            self._least_rounding = of_sums + self.qp.target_rounding(self.x)
        return self._least_rounding

    def restrict(self, subset: Array) -> "Iterate":
        """Return the problem in some of the variables, with the others frozen."""
        qp, examples = self.qp.take(subset)
        return Iterate(qp, self.gram.take(examples), self.x[subset], self.residual[subset])

    def restrict_to_core(self, subset: Array) -> tuple[Array, "Iterate"]:
        """Do as `restrict`, with the matrix held. Return the variables too, since they are put in another order."""
        order, gram = self.gram.take_core(self.qp.examples_of(subset))
        subset = subset[order]
        return subset, Iterate(self.qp.take(subset)[0], gram, self.x[subset], self.residual[subset])

    @contextmanager
    def block(self) -> Iterator[Block]:
        """Form this problem as a dense block, which must be done with before the iterate moves.

        A held matrix may take all the memory that is allowed, so it is lent to the block with the diagonal added.
        """
        qp, H = self.qp, self.gram.block()
        if qp.examples is not None:
            H = H.take(qp.examples, axis=1).take(qp.examples, axis=0)  # the faster order
        if qp.offset or (qp.diagonal is not None and self.gram.is_shared):
            H = H + qp.offset
        block = Block(H, self.x, self.residual, self.constraints, self.gram.resources)
        if qp.diagonal is None:
            yield block
            return
        diagonal, before = H.ravel()[:: self.size + 1], H.diagonal().copy()
        try:
            diagonal += qp.diagonal
            yield block
        finally:
            diagonal[:] = before

    def move(self, subset: Array, values: Array, part: "Iterate | None" = None) -> float:
        """Set x[subset] to values that are feasible, and return the gain in the objective.

        If they come from a `part` of the problem, its residuals are known already.
        """
        qp, step = self.qp, np.zeros(self.size, like=self.x)
        step[subset] = values - self.x[subset]
        coefficients = qp.by_example(step, self.gram.size)
        (moved,) = (coefficients != 0).nonzero()  # only these cost kernel values
        change, coefficients = qp.beside_kernel(step), coefficients[moved]
        if len(moved):
            known = None
            if part and self.gram.gains_by_skipping(len(subset), len(moved)):
                known = qp.examples_of(subset), (self.residual - change)[subset] - part.residual
            sums, accuracy = (
                qp.by_variable(self.gram.expand(moved, coefficients, known)),
                self.gram.accuracy_over(moved),
            )
            change, more = change + sums, accuracy.of_sum(coefficients) + accuracy.drift * np.abs(sums)
            if part and known:
                more[np.isin(qp.examples_of(self.everything), known[0])] = part.rounding.max()
            self.rounding += more
        gain = float(step @ (self.residual - change / 2))
        self.x[subset], self._violation, self._least_rounding = values, None, None
        self.residual -= change
        return gain

    def scale(self, factor: float) -> None:
        """Move to a multiple of x, which takes no kernel values."""
        self.x *= factor
        self.residual[:] = self.qp.targets - factor * (self.qp.targets - self.residual)
        self.rounding *= factor
        self._violation = self._least_rounding = None

    def add_up_again(self) -> None:
        """Shed the rounding that the moves have gathered, if that takes no new kernel values."""
        qp = self.qp
        if found := self.gram.expand_again(*self._support):
            sums, rounding = qp.by_variable(found[0]), qp.by_variable(found[1]) + self.rounding_in_float64
            np.copyto(self.residual, qp.targets - qp.beside_kernel(self.x) - sums, where=rounding < self.rounding)
            self.rounding[:], self._violation = np.minimum(rounding, self.rounding), None

    def refresh(self, subset: Array, dtype: type = np.float64) -> Array:
        """Compute some residuals afresh, and return how far off they were."""
        qp, before, (support, coefficients) = self.qp, self.residual[subset], self._support
        self.residual[subset] = (qp.targets - qp.beside_kernel(self.x))[subset]
        self.rounding[subset], self._violation = self.rounding_in_float64, None
        if len(support):
            examples, places = np.unique(qp.examples_of(subset), return_inverse=True)
            sums = self.gram.expand_exactly(examples, support, coefficients, dtype)[places]
            self.residual[subset] -= sums
            if dtype is not np.float64:
                accuracy = self.gram.accuracy_over(support, dtype)
                self.rounding[subset] += accuracy.of_sum(coefficients) + accuracy.drift * np.abs(sums)
        return before - self.residual[subset]

    def switch_to_float64(self) -> None:
        """Go on with float64 kernel values, from residuals that are all computed afresh."""
        self.gram = self.gram.in_precision(np.float64)
        self.refresh(self.everything)

    @property
    def _support(self) -> tuple[Array, Array]:
        """The examples that have a coefficient, and those coefficients."""
        coefficients = self.qp.by_example(self.x, self.gram.size)
        support = np.flatnonzero(coefficients != 0)
        return support, coefficients[support]
