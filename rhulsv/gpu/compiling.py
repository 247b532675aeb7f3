"""How loops and the kernels' formulas are compiled for the card."""

import dis
import math
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import cuda

from rhulsv.parameters import elementary
from rhulsv.runtime.code_cache import source_stamp

# numba-cuda 0.30 looks this name up before it compiles anything, and NumPy 2.5 no longer has it.
vars(np).setdefault("row_stack", np.vstack)

NATIVE: dict[Any, Any] = {
    elementary.exp: math.exp,
    elementary.sqrt: math.sqrt,
    elementary.tanh: math.tanh,
    elementary.cos: math.cos,
    elementary.minimum: min,
    elementary.maximum: max,
}


def compiled(loop: Callable[..., None], *formulas: Callable[..., Any]) -> Any:
    """Compile a loop for the card, with its machine code kept on disk if anywhere is writable.

    numba-cuda's cache goes by name, so the name carries a stamp of the sources of the loop and its formulas.
    """
    try:
        loop.__qualname__ += f"_{source_stamp(loop, *formulas)[:16]}"
        return cuda.jit(loop, cache=True)
    except (RuntimeError, OSError):
        return cuda.jit(loop)


def in_precision(function: Callable[..., Any], real: type) -> Any:
    """Compile a formula, and whatever it calls, with its numbers narrowed to `real`.

    To numba a plain 2 or 0.5 has 64 bits, and would take the rest of a float32 formula to float64 with it.
    """

    def narrowed(value: Any) -> Any:
        if isinstance(value, FunctionType):
            return NATIVE.get(value) or in_precision(value, real)
        if value is math:
            constants = ModuleType("constants")
            vars(constants).update(pi=real(math.pi))
            return constants
        return {float: real, int: np.int16}[type(value)](value) if type(value) in (float, int) else value

    code, known = _with_all_constants(function.__code__), function.__globals__
    names = {name: narrowed(known[name]) for name in ("__name__", *code.co_names) if name in known}
    code = code.replace(co_consts=tuple(map(narrowed, code.co_consts)))
    return cuda.jit(FunctionType(code, names), device=True)


def _with_all_constants(code: CodeType) -> CodeType:
    """Return code that takes every number from `co_consts`. From Python 3.14, small integers are operands."""
    instructions, constants = bytearray(code.co_code), list(code.co_consts)
    for each in dis.get_instructions(code):
        if each.opname == "LOAD_SMALL_INT":
            instructions[each.offset : each.offset + 2] = dis.opmap["LOAD_CONST"], len(constants)
            constants.append(each.arg)
    return code.replace(co_code=bytes(instructions), co_consts=tuple(constants))
