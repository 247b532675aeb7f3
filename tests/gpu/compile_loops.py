"""Compiles every device loop for an H100, which needs no card, and prints what the compiler made of each as JSON.

It is a program because numba's simulator, once imported, takes the compiler's place.
"""

import json
import re
import sys
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from cuda.core import Linker, LinkerOptions, ObjectCode
from numba import cuda, typeof

from rhulsv.gpu import smo, tiles
from rhulsv.parameters.kernels import KERNELS
from tests.gpu.signatures import examples

H100 = SimpleNamespace(compute_capability=(9, 0))


def loops(real):
    """Each loop's name, the loop, and arguments like those it is given."""
    yield "smo", smo.optimise, examples("optimise", real)
    yield "spread", tiles.spread, examples("spread", real)
    yield "sparse_dots", tiles.sparse_dots, examples("sparse_dots", real)
    for kernel in (kernel for kernel in KERNELS.values() if kernel.formula):
        yield kernel.name, tiles.sweep_for(kernel, real), examples("_sweep", real, len(kernel.arguments))


def report(loop, arguments):
    with patch("numba.cuda.dispatcher.get_current_device", lambda: H100):
        ptx = cuda.compile_ptx(loop.py_func, tuple(map(typeof, arguments)), cc=H100.compute_capability)[0]
    linker = Linker(ObjectCode.from_ptx(ptx.encode()), options=LinkerOptions(arch="sm_90", verbose=True))
    linker.link("cubin")
    log = linker.get_info_log()
    return {
        "registers": int(re.search(r"(\d+) registers", log)[1]),
        "stack": int(re.search(r"(\d+) (bytes )?stack", log)[1]),
        "float64": sorted(set(re.findall(r"^\s*(?:@\S+ )?(\w+)\.\S*f64", ptx, re.MULTILINE))),
    }


if __name__ == "__main__":
    real = getattr(np, sys.argv[1])
    chosen = (each for each in loops(real) if each[0] in sys.argv[2:] or not sys.argv[2:])
    print(json.dumps({name: report(loop, arguments) for name, loop, arguments in chosen}))
