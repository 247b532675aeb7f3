"""The exporters of decision functions, and of the kinds of kernel. A kernel's formula is traced from the catalogue."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix, dense
from rhulsv.kernels.geometry import centre, squared_norms
from rhulsv.kernels.kernel import BlendKernel, FormulaKernel, Kernel, PrecomputedKernel
from rhulsv.models import voting
from rhulsv.models.formats.onnx.loops import by_blocks
from rhulsv.models.formats.onnx.refusals import check_size, exporter_of
from rhulsv.models.formats.onnx.tensor import Tensor
from rhulsv.models.functions import DecisionFunctions, Hyperplanes, KernelExpansions
from rhulsv.parameters.kernels import Formula

FEW_VALUES = 3


def scores_of(functions: DecisionFunctions, Z: Tensor) -> Tensor:
    """Return every function's values, of shape (rows, functions), for transformed rows."""
    export = exporter_of(functions, FUNCTIONS, f"functions of the kind {functions.kind!r}", "Train another machine")
    return export(functions, Z) + functions.biases


def kernel_exporter(kernel: Kernel) -> Callable[[Any, Tensor, Any], Any]:
    return exporter_of(kernel, KERNELS, f"the kernel {kernel.name!r}", "Train with a kernel on numbers, such as rbf")


def _of_hyperplanes(functions: DecisionFunctions, Z: Tensor) -> Any:
    return Z @ _dense(functions.hyperplanes()).T


def _of_expansions(functions: KernelExpansions, Z: Tensor) -> Any:
    kernel, coefficients, classes = functions.kernel, functions.coefficients, len(functions.counts)
    export = kernel_exporter(kernel)
    if not len(functions.support):
        return Z @ np.zeros((Z.shape[1], len(functions.biases)))
    if kernel.name == "linear":
        return _of_hyperplanes(functions, Z)
    is_pairwise = len(functions.biases) > coefficients.shape[1]
    ends = functions.counts.cumsum()
    runs = list(map(slice, ends - functions.counts, ends)) if is_pairwise else [slice(None)]

    def sums_of(block: Tensor) -> list[Any]:
        values = export(kernel, block, functions.vectors)
        none = values[:, :1] @ np.zeros((1, coefficients.shape[1]))  # for a class without support vectors
        return [np.hstack([values[:, run] @ coefficients[run] if len(coefficients[run]) else none for run in runs])]

    (sums,) = by_blocks(sums_of, Z)
    if not is_pairwise:
        return sums
    first, second = voting.pairs(classes)
    return sums[:, first * (classes - 1) + second - 1] + sums[:, second * (classes - 1) + first]


def _of_formula(kernel: FormulaKernel, A: Any, vectors: Matrix) -> Any:
    entry, B = kernel.type, kernel.stretch(_dense(vectors))
    formula: Any = entry.formula
    if entry.by_attribute:

        def term(x: Any, y: Any) -> Any:
            return formula(entry.start, x, y, *kernel.arguments)

        # A running total that starts at 1 is a product over the attributes, and one that starts at 0 a sum.
        total = _folded(Tensor.prod, term, A, B) if entry.start else _summed(term, A, B)
        return entry.finish(total, *kernel.arguments) if entry.finish else total
    A = kernel.stretch(A)
    if entry.stationary:
        A, B = A - centre(B), B - centre(B)
    dot = A @ B.T
    distance = np.abs(-2 * dot + squared_norms(B) + (A * A).sum(axis=1, keepdims=True))
    return formula(dot, distance, *kernel.arguments)


def _folded(fold: Callable[..., Tensor], term: Formula, A: Tensor, B: Array) -> Tensor:
    """Return the sum or product of the attributes' terms, for each row of A against each of B."""
    return by_blocks(lambda block: [fold(term(block[:, :, None], B.T), axis=1)], A)[0]


def _summed(term: Formula, A: Tensor, B: Array) -> Any:
    """An attribute with few values in B, as a category has, needs only so many terms. A product hands them out."""
    values = list(map(np.unique, B.T))
    counts = np.array(list(map(len, values)))
    few, many, total = np.flatnonzero(counts <= FEW_VALUES), np.flatnonzero(counts > FEW_VALUES), 0
    if len(few):
        places, levels = np.repeat(few, counts[few]), np.concatenate([values[at] for at in few])
        total += term(A[:, places], levels) @ (B[:, places] == levels).T
    return total + _folded(Tensor.sum, term, A[:, many], B[:, many]) if len(many) else total


def _of_blend(kernel: BlendKernel, A: Tensor, vectors: Matrix) -> Any:
    terms = kernel.terms(vectors)
    width = A.shape[1] // len(terms)
    return sum(_of_formula(term, A[:, at * width : (at + 1) * width], B) for at, (term, B) in enumerate(terms))


def _dense(matrix: Matrix) -> Array:
    check_size(8 * matrix.shape[0] * matrix.shape[1])
    return dense(matrix).astype(float, copy=False)


FUNCTIONS: dict[type, Callable[[Any, Tensor], Any]] = {Hyperplanes: _of_hyperplanes, KernelExpansions: _of_expansions}
KERNELS: dict[type, Callable[[Any, Tensor, Any], Any]] = {
    FormulaKernel: _of_formula,
    BlendKernel: _of_blend,
    PrecomputedKernel: lambda kernel, A, rows: A[:, rows],
}
