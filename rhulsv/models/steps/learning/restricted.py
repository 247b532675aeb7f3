"""The fit of a machine on landmarks to a large batch, with its derivative in the kernel values.

A Gaussian process on a few hundred rows cannot see fine detail, and it does not know that the machine will have few
landmarks, each with one coefficient for all the views. This fit sees both. Every batch has new landmarks, so the scales
suit any random choice of them, and their small number keeps the fit from following the noise.
"""

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from rhulsv.arrays import Array
from rhulsv.models.steps.learning.views import PRIORS, Prior

LANDMARKS, ROWS_EACH = 256, 16
BATCH = LANDMARKS * ROWS_EACH
STEPS, NARROW = 160, 50  # with more attributes than this, there are fewer steps in proportion
PIECES = 32
HINGE_ROUNDS = 4
JITTER = 1e-4  # of a kernel value; it outweighs the rounding of float32

BROAD = PRIORS | {"slopes": Prior(1.0, 0.0, False)}
"""The priors of the climb that comes before, in which no piece has a slope of its own."""
FINE = {name: Prior(prior.deviation, 0.3 * prior.rate, False) for name, prior in PRIORS.items()} | {
    "slopes": Prior(0.04, 1.5, False, 0.2),
    "mixtures": Prior(0.05, 0.1, False, 0.3),
}
"""Those of this climb, which moves the broad shapes little, and makes a few pieces steep where the labels jump."""


def step_count(attributes: int) -> int:
    return round(STEPS * min(NARROW / attributes, 1))


def derivative(K: Array, Y: Array, weights: Array, ridge: float, has_hinge: bool) -> Array:
    """Return the derivative in K of the log likelihood of the best fit to Y. The first rows are the landmarks.

    They are not scored. For the squared hinge, a row that is beyond its margin takes its own score as its target.
    """
    count = K.shape[1]
    Y, weights = Y[count:], weights[count:, None].astype(float)
    roots, shares = np.sqrt(weights), weights.T / weights.sum()
    A = K[count:].astype(float)
    A -= shares @ A
    A *= roots
    normal = A.T @ A + ridge * K[:count]
    normal.flat[:: count + 1] += JITTER * (ridge + JITTER * len(A))
    factors, scores = lu_factor(normal, check_finite=False), np.zeros(Y.shape)
    for _ in range(HINGE_ROUNDS if has_hinge else 1):
        targets = np.where(Y * scores > 1, scores, Y) if has_hinge else Y
        coefficients = lu_solve(factors, A.T @ (roots * targets), check_finite=False)
        scores = A @ coefficients / roots + shares @ targets
    errors = targets - scores
    variance = max(float(np.mean(weights * errors**2)), JITTER**2)
    slopes = np.vstack([-ridge / 2 * coefficients, weights * errors]) / variance
    return np.dot(slopes.astype(K.dtype), coefficients.T.astype(K.dtype))
