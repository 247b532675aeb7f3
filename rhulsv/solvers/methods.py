"""The decomposer and the optimizer that the parameters name. Any pair works."""

from rhulsv.errors import InputError
from rhulsv.parameters.schema import Parameters
from rhulsv.solvers.nested import nested
from rhulsv.solvers.search import Decomposer, Optimizer
from rhulsv.solvers.smo import smo


def decomposer(parameters: Parameters) -> Decomposer:
    if parameters.chunking != "auto":
        raise InputError("This version has only chunking = auto.")
    return nested


def optimizer(parameters: Parameters) -> Optimizer:
    if parameters.optimizer != "smo":
        raise InputError("This version has only optimizer = smo.")
    return smo
