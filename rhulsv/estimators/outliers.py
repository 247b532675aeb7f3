"""The one-class boundary where scikit-learn draws it, so that about a share nu of the training rows lie outside.

With a small nu, most support vectors lie on the boundary, to within the tolerance. A rhulsv machine counts them all as
inside, and may then flag no training row at all. scikit-learn draws the line through their midst.
"""

from dataclasses import replace

from rhulsv.models.machine import Machine

ROUNDING = 1e-9  # of the bias. Scores that differ by less are equal, as those of identical rows are, and stay inside
FEW_FLAGGED = (
    "Far fewer than a share nu of the rows are flagged, since the others lie exactly on the boundary, which counts as "
    "inside. scikit-learn leaves those to rounding. Raise nu, or lower gamma."
)


def through_the_boundary(machine: Machine) -> Machine:
    """Return a new machine without the leeway in its bias, unless nu allows no row outside or only rounding decides."""
    record, nu = machine.record, machine.parameters.nu
    assert record and record.rows and nu
    if nu * record.rows < 1 or record.violation <= ROUNDING * abs(machine.biases[0]) or machine.rule.threshold:
        return machine
    return replace(machine, functions=replace(machine.functions, biases=machine.biases - record.leeway))
