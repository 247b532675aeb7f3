"""A machine's decision functions: kernel expansions or weight vectors, behind one `scores`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix, is_sparse, widened
from rhulsv.kernels.expansion import Expansion, expansion_of
from rhulsv.kernels.kernel import FormulaKernel, Kernel, Stored
from rhulsv.models import voting
from rhulsv.models.rules import Classification, Rule
from rhulsv.models.tournament import Tournament
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.resources import Resources, serial_blas
from rhulsv.runtime.storable import Storable

ROWS_AT_ONCE, CELLS_AT_ONCE = 2**16, 2**22  # in a batch, which bounds the memory of prediction
TOURNAMENT_VALUES = 2**19  # kernel values at a time
SAME_WEIGHTS = 1e-4  # of the largest


@dataclass(frozen=True, eq=False, kw_only=True)
class DecisionFunctions(Storable):
    """One or more functions of transformed rows. Of the parameters that the methods take, only the run's matter."""

    biases: Array

    @property
    def expansion(self) -> "KernelExpansions | None":
        """The support vectors and their coefficients, if they were kept."""
        raise NotImplementedError

    def hyperplanes(self) -> Array:
        """Return the weights, of shape (functions, attributes). The kernel must be linear."""
        raise NotImplementedError

    def compact(self) -> "DecisionFunctions":
        """Return a linear machine's functions without the support vectors' attributes, if its weights are smaller."""
        dual = self.expansion
        if dual is None or len(self.biases) * dual.vectors.shape[1] > 3 * dual.vectors.size:
            return self
        bare = replace(dual, vectors=dual.vectors[:, :0])
        return Hyperplanes(weights=self.hyperplanes().astype(np.float32), biases=self.biases, dual=bare)

    def restored(self, rows: Callable[[], Matrix]) -> "DecisionFunctions":
        """Undo `compact`, given some transformed rows. Unless they are the training rows, only the weights are left."""
        return self

    def fits(self, width: int) -> bool:
        """Tell whether the arrays' sizes agree, and suit rows of this width. The compiled loops trust them."""
        raise NotImplementedError

    def scores(
        self,
        X: Matrix,
        parameters: Parameters,
        rule: Rule | None = None,
        transform: Callable[[Matrix], Matrix] | None = None,
    ) -> Iterator[Array]:
        """Yield every function's values, of shape (rows, functions), for one batch of the rows of X after another.

        They are in float64, unless a `rule` is given: then they have just enough digits for it to give float64's
        answers. `transform` is applied to each batch first.
        """
        rows, cells = X.shape[0], max(2 * len(self.biases), 1 if is_sparse(X) else X.shape[1])
        count = max(-(-rows // min(ROWS_AT_ONCE, 1 + CELLS_AT_ONCE // cells)), 1)
        for number in range(count):
            batch = X if count == 1 else X[rows * number // count : rows * (number + 1) // count]
            with np.errstate(all="ignore"):
                Z = transform(batch) if transform else batch
                scores = self._quick(Z, parameters, rule) if rule and rule.is_discrete else self._exact(Z, parameters)
            yield scores

    def codes(
        self, X: Matrix, parameters: Parameters, rule: Rule, transform: Callable[[Matrix], Matrix] | None = None
    ) -> Array:
        """Return `rule.codes` of the scores of all rows, which for very many classes takes only a few of them."""
        return np.concatenate([rule.codes(scores) for scores in self.scores(X, parameters, rule, transform)])

    def _exact(self, Z: Matrix, parameters: Parameters) -> Array:
        raise NotImplementedError

    def _quick(self, Z: Matrix, parameters: Parameters, rule: Rule) -> Array:
        return self._exact(Z, parameters)


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelExpansions(DecisionFunctions, kind="kernel expansions"):
    """The functions f(x) = sum of coefficient_i K(x_i, x) + bias, over shared support vectors."""

    kernel: Kernel
    support: Array
    """The support vectors' row numbers in the training set, from 0, class by class."""
    vectors: Stored
    """The transformed support vectors, as the kernel stores them."""
    counts: Array
    """The number of support vectors of each class, or of the whole machine."""
    coefficients: Array
    """A row for each support vector: y times alpha. One against the rest has a column for each class. One against one
    has a column for each class but the vector's own, which holds its coefficient in the function of that pair."""
    is_warm: bool = field(default=False, metadata={"saved": False})
    """Whether they were trained in this process on so many rows that it has loaded the compiled loops."""

    @property
    def expansion(self) -> "KernelExpansions":
        return self

    def function(self, number: int) -> tuple[Array, Array]:
        """Return one function's support vectors, as positions in `support`, and their coefficients."""
        if self._is_pairwise:
            first, second = (codes[number] for codes in voting.pairs(len(self.counts)))
            own = np.repeat(np.arange(len(self.counts)), self.counts)
            values = (own == first) * self.coefficients[:, second - 1] + (own == second) * self.coefficients[:, first]
        else:
            values = self.coefficients[:, number]
        return np.flatnonzero(values), values[values != 0]

    def codes(
        self, X: Matrix, parameters: Parameters, rule: Rule, transform: Callable[[Matrix], Matrix] | None = None
    ) -> Array:
        if not (isinstance(rule, Classification) and rule.has_many_pairs and len(self.support)):
            return super().codes(X, parameters, rule, transform)
        return self.in_tournament(X, parameters, lambda each, values, _: each.winners(values, rule.ties), transform)

    def in_tournament(
        self,
        X: Matrix,
        parameters: Parameters,
        read: Callable[[Tournament, Array, slice], Array],
        transform: Callable[[Matrix], Matrix] | None = None,
    ) -> Array:
        """Join what `read` makes of each batch of rows, given its kernel values and where it lies in X."""
        tournament, step = self._tournament, 1 + TOURNAMENT_VALUES // max(len(self.support), 1)

        def of_batch(first: int) -> Array:
            rows = slice(first, first + step)
            with np.errstate(all="ignore"):
                Z = transform(X[rows]) if transform else X[rows]
                return read(tournament, _finite(self._operator(Z, "cpu").values(Z), self.kernel), rows)

        with serial_blas():
            return np.concatenate(Resources(parameters.threads).map(of_batch, range(0, max(X.shape[0], 1), step)))

    @cached_property
    def _tournament(self) -> Tournament:
        return Tournament(self.counts, self.coefficients, self.biases)

    def hyperplanes(self) -> Array:
        ends = self._run_sizes.cumsum()
        runs = map(slice, ends - self._run_sizes, ends)
        return self._by_function(np.array([self.coefficients[run].T @ self.vectors[run] for run in runs]))

    def fits(self, width: int) -> bool:
        count, groups, columns = self.counts.sum(), len(self.counts), self.coefficients.shape[1]
        functions = groups * (groups - 1) // 2 if columns < groups else groups
        shapes = self.support.shape, self.coefficients.shape, self.biases.shape
        agree = columns in (groups - 1, groups) and shapes == ((count,), (count, columns), (functions,))
        return agree and self.counts.min() >= 0 and self.kernel.fits(self.vectors, count, width)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no operator, since the computer that opens it may have no GPU."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"is_warm": False}

    @property
    def _is_pairwise(self) -> bool:
        """Whether functions draw on the coefficients of two classes each."""
        return len(self.counts) > max(self.coefficients.shape[1], 2)

    @property
    def _run_sizes(self) -> Array:
        return self.counts if self._is_pairwise else self.counts.sum(keepdims=True)

    @cached_property
    def _operators(self) -> dict[tuple[str, int], Expansion]:
        return {}

    def _operator(self, Z: Matrix, device: str) -> Expansion:
        """Rows may have attributes that training never saw, in which the support vectors are zero."""
        if (operator := self._operators.get((device, Z.shape[1]))) is None:
            vectors = widened(self.vectors, Z.shape[1]) if self.kernel.type.takes_attributes else self.vectors
            operands = self.kernel, vectors, self.coefficients, self._run_sizes
            if device == "gpu" and len(self.support) and self.kernel.type.formula and self.kernel.name != "linear":
                from rhulsv.gpu import for_prediction

                operator = for_prediction(*operands)
            else:
                operator = expansion_of(*operands, self.is_warm)
            self._operators.clear()
            self._operators[device, Z.shape[1]] = operator
        return operator

    def _exact(self, Z: Matrix, parameters: Parameters) -> Array:
        sums = self._operator(Z, parameters.device).exact(Z, Resources(parameters.threads))
        return _finite(self._by_function(sums).T + self.biases, self.kernel)

    def _quick(self, Z: Matrix, parameters: Parameters, rule: Rule) -> Array:
        """Float32 decides most rows, and the close calls are made again in float64."""
        sums, errors = self._operator(Z, parameters.device).rough(Z, Resources(parameters.threads))
        scores = self._by_function(sums).T + self.biases
        if len(close := np.flatnonzero(rule.close_calls(scores, self._by_function(errors)))):
            scores[close] = self._exact(Z[close], parameters)
        return scores

    @staticmethod
    def _by_function(sums: Array) -> Array:
        """Turn the operator's (runs, columns, ...) into (functions, ...)."""
        if len(sums) == 1:
            return sums[0]
        first, second = voting.pairs(len(sums))
        return sums[first, second - 1] + sums[second, first]


@dataclass(frozen=True, eq=False, kw_only=True)
class Hyperplanes(DecisionFunctions, kind="hyperplanes"):
    """The functions f(x) = weights . x + bias, as the primal and consensus forms find them."""

    weights: Array
    """The weights have the shape (functions, attributes)."""
    dual: KernelExpansions | None = None
    """The multipliers that certify the weights, and reproduce them to within the duality gap. Shards keep theirs.

    In a `compact` machine their vectors have no attributes.
    """

    @property
    def expansion(self) -> KernelExpansions | None:
        return self.dual

    def hyperplanes(self) -> Array:
        return self.weights

    def restored(self, rows: Callable[[], Matrix]) -> DecisionFunctions:
        if self.dual is None or self.dual.vectors.shape[1]:
            return self
        if self.dual.support.max(initial=0) < (Z := rows()).shape[0]:
            dual = replace(self.dual, vectors=Z[self.dual.support])
            if np.allclose(dual.hyperplanes(), self.weights, atol=SAME_WEIGHTS * np.abs(self.weights).max()):
                return replace(self, dual=dual)
        return replace(self, dual=None)

    def fits(self, width: int) -> bool:
        agree = self.biases.ndim == 1 and self.weights.shape == (len(self.biases), width)
        return agree and (self.dual is None or self.dual.fits(width) or self.dual.fits(0))

    def _exact(self, Z: Matrix, parameters: Parameters) -> Array:
        return _finite(Z @ widened(self.weights, Z.shape[1]).T + self.biases, FormulaKernel("linear"))


def _finite(scores: Array, kernel: Kernel) -> Array:
    if not np.isfinite(scores).all():
        raise kernel.overflow()
    return scores
