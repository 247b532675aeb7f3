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
    loss: str
    penalty: str
    form: str
    consensus_chunks: int
    seed: int
    max_iterations: float
    """It is infinite where the parameter is unset."""
    stops_on_gap: bool
    """Whether the certificate is the duality gap, and not the KKT violation."""
    gap_tolerance: float
    """The relative duality gap at which to stop, where that is the certificate."""
    gap_share: float
    """`gap_tolerance` as a share of the user's tolerance."""
