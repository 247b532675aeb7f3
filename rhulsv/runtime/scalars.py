"""Operations on single numbers, for the loops that a first job waits for.

numba compiles a function of its own for `max`, `min` and `view`, once for each type. These are bare instructions.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _choice(comparison: str) -> Any:
    """Make a function that returns its second argument if that compares so with the first, and else the first."""

    @intrinsic
    def choose(typing: Any, first: Any, second: Any) -> Any:
        kind = typing.unify_types(first, second)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            compare = builder.fcmp_ordered if isinstance(kind, types.Float) else builder.icmp_signed
            return builder.select(compare(comparison, values[1], values[0]), values[1], values[0])

        return kind(kind, kind), generate

    return choose


larger, smaller = _choice(">"), _choice("<")


@intrinsic
def float32_bits(typing: Any, value: Any) -> Any:
    """Return the bits of a number in float32, as an int32. Positive numbers order as their bits do."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        single = context.cast(builder, values[0], value, types.float32)
        return builder.bitcast(single, context.get_value_type(types.int32))

    return types.int32(value), generate
