"""The few settings that the solvers read."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SolverSettings:
    """How to solve a QP. Unless a field says otherwise, it is the parameter of that name in docs/parameters.md."""

    chunking: str
    optimizer: str
    chunk_size: int
    working_set_size: int
    pivoting_size: int
    margin_threshold: float
    objective_tolerance: float
    sv_zero_threshold: float
    form: str
    consensus_chunks: int
    seed: int
    max_iterations: float
    """It is infinite where the parameter is unset."""
    gap_tolerance: float
    """The relative duality gap at which the primal and consensus forms stop."""
    gap_share: float
    """`gap_tolerance` as a share of the user's tolerance."""
