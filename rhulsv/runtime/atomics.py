"""Atomic operations on the entries of an int64 vector, by which compiled loops on several threads keep in step."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@intrinsic
def publish(typing: Any, vector: Any, position: Any, value: Any) -> Any:
    """Set an entry. A thread that observes its value also sees everything that was written before it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store_atomic(values[2], _address(context, builder, signature, values), "release", 8)

    return types.void(vector, types.intp, types.int64), generate


@intrinsic
def observe(typing: Any, vector: Any, position: Any) -> Any:
    """Read an entry that another thread publishes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, values), "acquire", 8)

    return types.int64(vector, types.intp), generate


@intrinsic
def claim(typing: Any, vector: Any, position: Any, turn: Any) -> Any:
    """Raise an entry from the turn before to this one. Of the threads that try, it tells just one that it did."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        before = builder.sub(values[2], values[2].type(1))
        outcome = builder.cmpxchg(
            _address(context, builder, signature, values), before, values[2], "acq_rel", "acquire"
        )
        return builder.extract_value(outcome, 1)

    return types.boolean(vector, types.intp, types.int64), generate
