"""A symbolic tensor, on which NumPy's arithmetic records ONNX nodes. So a formula for arrays also exports itself.

A tensor carries an example, which is what the same operations make of one row of zeros. That gives its type and shape.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from rhulsv.arrays import Array

END = np.iinfo(np.int64).max


@dataclass(eq=False)
class Node:
    """An operator of ONNX. `Input` and `Constant` stand for a graph's inputs and its initializers."""

    operator: str
    inputs: Sequence["Tensor"] = ()
    attributes: dict[str, Any] = field(default_factory=dict)
    captured: Sequence["Tensor"] = ()
    """The tensors from outside that the body of a loop reads."""
    outputs: int = 1
    number: int = field(default_factory=count().__next__)
    """Nodes are numbered as they are made, so each comes after all that it needs."""


class Tensor(NDArrayOperatorsMixin):
    """One output of a node. Its first axis is the rows, if it has any, and `shape` is that of a single row."""

    def __init__(self, node: Node, example: Any, place: int = 0) -> None:
        self.node, self.place = node, place
        self.shape, self.dtype = np.shape(example), np.asarray(example).dtype
        self.example = np.broadcast_to(np.zeros((), self.dtype), self.shape)

    def __array_ufunc__(self, ufunc: Any, method: Any, *operands: Any, **options: Any) -> Any:
        if ufunc in COMPOSED:
            return COMPOSED[ufunc](*operands)
        if ufunc not in OPERATORS or method != "__call__" or options:
            return NotImplemented
        with np.errstate(all="ignore"):
            example = ufunc(*map(_example, operands))
        dtype = np.result_type(*map(_example, operands))
        for own, other in (operands, operands[::-1]) if ufunc in (np.add, np.multiply) else ():
            if np.isscalar(other) and other == ufunc.identity:
                return own.astype(dtype)
        return apply(OPERATORS[ufunc], [as_tensor(each, dtype) for each in operands], example)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return COMPOSED[function](*arguments, **options) if function in COMPOSED else NotImplemented

    def __array__(self, *arguments: Any, **options: Any) -> Array:
        raise TypeError("A graph's values are not known until it runs.")

    def __bool__(self) -> bool:
        return bool(self.__array__())

    def __getitem__(self, index: tuple[Any, ...]) -> "Tensor":
        """Each axis takes None, a slice without a step, a number, or an array of numbers."""
        result, axis = self, 0
        for part in index:
            example = result.example[(slice(None),) * axis + (part,)]
            if part is None:
                result = apply("Unsqueeze", [result], example, axes=[axis])
            elif not isinstance(part, slice):
                result = result.take(part, axis)
            elif example.shape != result.shape:
                ends = [part.start or 0], [END if part.stop is None else part.stop]
                result = apply("Slice", [result, *ends, [axis]], example)
            axis += 1 if part is None or isinstance(part, slice) else np.ndim(part)
        return result

    def astype(self, dtype: Any) -> "Tensor":
        return self if self.dtype == dtype else apply("Cast", [self], self.example.astype(dtype), to=np.dtype(dtype))

    def take(self, indices: Any, axis: int = 0) -> "Tensor":
        return apply("Gather", [self, indices], self.example.take(_example(indices), axis), axis=axis)

    def sum(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self.astype(np.result_type(self.dtype, int))._reduced("ReduceSum", axis, keepdims)

    def prod(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self._reduced("ReduceProd", axis, keepdims)

    def max(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self._reduced("ReduceMax", axis, keepdims)

    def argmax(self, axis: int) -> "Tensor":
        return apply("ArgMax", [self], self.example.argmax(axis), axis=axis, keepdims=0)

    def swapaxes(self, first: int, second: int) -> "Tensor":
        order = [{first: second, second: first}.get(axis, axis) for axis in range(len(self.shape))]
        return apply("Transpose", [self], self.example.transpose(order), perm=order)

    def _reduced(self, operator: str, axis: int, keepdims: bool) -> "Tensor":
        return apply(operator, [self], self.example.max(axis, keepdims=keepdims), axes=[axis], keepdims=int(keepdims))


def apply(operator: str, inputs: Sequence[Any], example: Any, **attributes: Any) -> Tensor:
    """Return the output of a new node, given what it looks like for one row."""
    return Tensor(Node(operator, [as_tensor(each) for each in inputs], attributes), example)


def placeholder(example: Any, name: str = "") -> Tensor:
    """Return an input of a graph or of a loop's body."""
    return apply("Input", [], example, name=name)


def as_tensor(value: Any, dtype: Any = None) -> Tensor:
    """Return a tensor in another type, or any other value as a constant."""
    if isinstance(value, Tensor):
        return value if dtype is None else value.astype(dtype)
    return apply("Constant", [], array := np.asarray(value, dtype), value=array)


def looked_up(keys: Tensor, table: dict[Any, int], default: int) -> Tensor:
    """Return what a table has for each of some words or numbers."""
    columns = {"keys_tensor": np.array(list(table), keys.dtype), "values_tensor": np.array(list(table.values()), int)}
    return apply("LabelEncoder", [keys], np.zeros(keys.shape, int), default_tensor=np.array([default]), **columns)


def lower_case(words: Tensor) -> Tensor:
    """Return a column of words with A to Z in lower case. Other letters would need a locale that a server may lack."""
    line = apply("Concat", [words[:, 0], np.array(["-"], object)], words.example[0], axis=0)  # it may not be empty
    line = apply("StringNormalizer", [line], line.example, case_change_action="LOWER", is_case_sensitive=1, locale="C")
    return apply("Slice", [line, [0], [-1]], line.example)[:, None]


def total(values: Tensor) -> Tensor:
    """Return the sum over all rows and all other axes."""
    return apply("ReduceSum", [values], values.dtype.type(0), keepdims=0)


def finite(values: Tensor, message: str) -> Tensor:
    """Return the values, but make the run fail if any is NaN or infinite.

    ONNX has no assertion. An index out of range stops it too, and the runtime's error quotes the node's name.
    """
    index = np.isnan(total(values * 0)).astype(int)
    return values * apply("Gather", [np.ones(1), index], 1.0, name=message)


def _example(value: Any) -> Any:
    return value.example if isinstance(value, Tensor) else np.array(value) if isinstance(value, list) else value


def _where(condition: Any, chosen: Any, other: Any) -> Tensor:
    example = np.where(*map(_example, (condition, chosen, other)))
    return apply("Where", [condition, as_tensor(chosen, example.dtype), as_tensor(other, example.dtype)], example)


def _hstack(parts: Sequence[Tensor]) -> Tensor:
    example = np.hstack([part.example for part in parts])
    return parts[0] if len(parts) == 1 else apply("Concat", [p.astype(example.dtype) for p in parts], example, axis=1)


def _matmul(rows: Tensor, matrix: Array) -> Tensor:
    """onnxruntime would merge a MatMul with a factor that follows, and round the factor to float32."""
    return apply("Gemm", [rows, as_tensor(matrix).astype(rows.dtype)], np.zeros((1, matrix.shape[1]), rows.dtype))


OPERATORS: dict[Any, str] = {
    np.add: "Add", np.subtract: "Sub", np.multiply: "Mul", np.divide: "Div", np.negative: "Neg",
    np.absolute: "Abs", np.minimum: "Min", np.maximum: "Max", np.floor: "Floor", np.sqrt: "Sqrt",
    np.exp: "Exp", np.log: "Log", np.tanh: "Tanh", np.sin: "Sin", np.isnan: "IsNaN",
    np.equal: "Equal", np.less: "Less", np.greater: "Greater", np.bitwise_and: "And", np.bitwise_or: "Or",
    np.less_equal: "LessOrEqual", np.greater_equal: "GreaterOrEqual",
    np.floor_divide: "Div",  # of whole numbers that are not negative
}  # fmt: skip
COMPOSED: dict[Any, Callable[..., Any]] = {
    np.cos: lambda x: np.sin(x + np.pi / 2),  # onnxruntime 1.20 has no cosine in float64
    np.log1p: lambda x: np.log(1 + x),
    np.hypot: lambda x, y: np.sqrt(x * x + y * y),
    np.remainder: lambda x, y: x - np.floor(x / y) * y,
    np.nan_to_num: lambda x: np.where(np.isnan(x), 0, x),
    np.column_stack: lambda parts: _hstack([part[:, None] if len(part.shape) == 1 else part for part in parts]),
    np.hstack: _hstack,
    np.matmul: _matmul,
    np.where: _where,
}
