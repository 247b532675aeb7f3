"""A numba type for a strip of floats that lives in vector registers, with ordinary arithmetic on it.

A kernel's formula, given strips, runs several independent vectors at once and never touches memory. numba's own
vectoriser handles only innermost loops, one vector at a time, which is about half as fast here.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, overload, register_model

FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # as numba has them
STRIP_BYTES = 512 if "+avx512f" in FEATURES.split(",") else 128  # a quarter of the registers
HALF_BYTES = STRIP_BYTES // 2
REGISTER_BYTES = 64 if STRIP_BYTES == 512 else 32
STRIP = 128
"""A width that is a whole number of strips in either precision."""
FLAGS = ("contract", "nsz")  # no reassociation, which would undo range reductions; overflow stays visible
LANES = {types.float32: ir.FloatType(), types.float64: ir.DoubleType(), types.int32: ir.IntType(32)}


class Strip(types.Type):
    """The numba type of as many numbers as fill a quarter of the vector registers, or some other number of bytes."""

    def __init__(self, real: Any, size: int = STRIP_BYTES) -> None:
        self.real, self.lanes = real, size * 8 // real.bitwidth
        self.vector = ir.VectorType(LANES[real], self.lanes)
        super().__init__(f"Strip({real}, {size})")


@register_model(Strip)
class _StripModel(models.PrimitiveModel):
    def __init__(self, manager: Any, strip: Strip) -> None:
        super().__init__(manager, strip, strip.vector)


def _lanewise(emit: Callable[..., Any]) -> Any:
    """Make a function of two operands, of which one may be a plain number. It takes the strip's precision."""

    @intrinsic
    def operation(typing: Any, x: Any, y: Any) -> Any:
        strip = x if isinstance(x, Strip) else y

        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
            def spread(kind: Any, value: Any) -> Any:
                if isinstance(kind, Strip):
                    return value
                number = context.cast(builder, value, kind, strip.real)
                first = builder.insert_element(strip.vector(None), number, ir.IntType(32)(0))
                return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), strip.lanes)(None))

            return emit(builder, *map(spread, signature.args, values))

        return strip(x, y), generate

    return operation


def _arithmetic(function: Callable[..., Any], instruction: str) -> None:
    operation = _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=FLAGS))

    @overload(function, jit_options={"forceinline": True}, strict=False)
    def implementation(x: Any, y: Any) -> Any:
        return (lambda x, y: operation(x, y)) if isinstance(x, Strip) or isinstance(y, Strip) else None


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
smaller = _lanewise(lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y))
larger = _lanewise(lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y))
filled_like = _lanewise(lambda builder, x, y: y)


def _products(builder: ir.IRBuilder, x: Any, y: Any) -> Any:
    """Multiply floats. An integer lane holds a pair of 16-bit numbers, and gets the sum of two products."""
    if not isinstance(x.type.element, ir.IntType):
        return builder.fmul(x, y, flags=FLAGS)
    pairs, wide = (ir.VectorType(ir.IntType(bits), 2 * x.type.count) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(each, pairs), wide) for each in (x, y)))
    halves = (x.type(list(range(first, wide.count, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, half) for half in halves))


def _sum(builder: ir.IRBuilder, x: Any, y: Any) -> Any:
    return builder.add(x, y) if isinstance(x.type.element, ir.IntType) else builder.fadd(x, y, flags=FLAGS)


times, plus = _lanewise(_products), _lanewise(_sum)


@intrinsic
def as_real(typing: Any, x: Any) -> Any:
    """Return a strip of floats as it is, and one of integers as float32."""
    real = Strip(types.float32, 4 * x.lanes) if x.real == types.int32 else x

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        return values[0] if real == x else builder.sitofp(values[0], real.vector)

    return real(x), generate


def _of_llvm(function: str) -> Any:
    """Return one of LLVM's own functions of a single operand, for strips."""

    @intrinsic
    def operation(typing: Any, x: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
            name, kind = f"llvm.{function}.v{x.lanes}f{x.real.bitwidth}", ir.FunctionType(x.vector, [x.vector])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

        return x(x), generate

    return operation


rounded, square_root = _of_llvm("rint"), _of_llvm("sqrt")


@intrinsic
def as_exponent(typing: Any, x: Any) -> Any:
    """Return the power of two whose exponent field is the lowest bits of x."""
    layout = np.finfo(x.real.name)

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        whole = ir.VectorType(ir.IntType(layout.bits), x.lanes)
        bits = builder.shl(builder.bitcast(values[0], whole), whole([layout.nmant] * x.lanes))
        return builder.bitcast(bits, x.vector)

    return x(x), generate


def _address(context: Any, builder: ir.IRBuilder, kind: Any, strip: Strip, matrix: Any, row: Any, column: Any) -> Any:
    matrix = context.make_array(kind)(context, builder, matrix)
    place = builder.add(builder.mul(row, builder.extract_value(matrix.shape, 1)), column)
    return builder.bitcast(builder.gep(matrix.data, [place]), strip.vector.as_pointer())


def _loader(size: int) -> Any:
    @intrinsic
    def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
        """Read the strip that begins at matrix[row, column], in a C-ordered matrix. Nothing checks the bounds."""
        strip = Strip(matrix.dtype, size)

        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, matrix, strip, *values), align=4)

        return strip(matrix, types.intp, types.intp), generate

    return load


load, load_half = _loader(STRIP_BYTES), _loader(HALF_BYTES)


@intrinsic
def put(typing: Any, matrix: Any, row: Any, column: Any, strip: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, matrix, strip, *values[:3]), align=4)

    return types.void(matrix, types.intp, types.intp, strip), generate


@intrinsic
def transpose(typing: Any, source: Any, row: Any, column: Any, target: Any, to_row: Any, to_column: Any) -> Any:
    """Copy a square that is one register wide from source[row, column] to target[to_row, to_column], transposed.

    Interleaving the upper half of the lines with the lower, once for each halving of the side, transposes them.
    """
    line = Strip(source.dtype, REGISTER_BYTES)
    side, half = line.lanes, line.lanes // 2
    whole = ir.VectorType(ir.IntType(32), side)
    masks = [whole([first + k // 2 + k % 2 * side for k in range(side)]) for first in (0, half)]

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        def lines_of(kind: Any, matrix: Any, top: Any, left: Any) -> list[Any]:
            rows = (builder.add(top, top.type(k)) for k in range(side))
            return [_address(context, builder, kind, line, matrix, each, left) for each in rows]

        lines = [builder.load(address, align=4) for address in lines_of(source, *values[:3])]
        for _ in range(half.bit_length()):
            lines = [builder.shuffle_vector(lines[k], lines[half + k], mask) for k in range(half) for mask in masks]
        for value, address in zip(lines, lines_of(target, *values[3:]), strict=True):
            builder.store(value, address, align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), generate


@intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Start to bring array.flat[position] into the second-level cache. A position out of bounds does no harm."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        entry = builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading_data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(function, [builder.bitcast(entry, cgutils.voidptr_t), *for_reading_data])

    return types.void(array, types.intp), generate
