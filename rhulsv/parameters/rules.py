"""Which parameters go together. A setting is honoured, refused or reported as unused; never quietly ignored."""

from rhulsv.errors import InputError
from rhulsv.parameters.schema import SETTINGS, Parameters

# Training without these would answer another question than the one asked, so they are refused and not just reported.
_DECISIVE = {
    "loss": "the nu and novelty machines have only the linear loss",
    "penalty": "the nu and novelty machines have only the L2 penalty",
    "bias": "the nu and novelty machines have only a free bias",
    "regularization": "in the nu and novelty machines nu sets the regularization",
    "class_weight": "this machine has no classes",
    "threshold": "only two classes, or novelty detection, have one line to draw",
}


def unused(parameters: Parameters) -> list[str]:
    """Return the names of the settings that differ from their defaults and have no effect."""
    return [
        name
        for name, value in vars(parameters).items()
        if not SETTINGS[name].is_usual(value) and not SETTINGS[name].applies(parameters)
    ]


def named_solver(p: Parameters) -> str | None:
    """Return the name of a setting that asks for a certain solver, if there is one."""
    names = ("form", "chunking", "optimizer", "device")
    return next((name for name in names if getattr(p, name) != SETTINGS[name].default), None)


def is_definite(p: Parameters) -> bool:
    """Tell whether the kernel is positive semi-definite. One whose values the user supplies is taken to be."""
    kernel = p.kernel_type
    has_negative_constant = "coef0" in kernel.parameters and (p.coef0 or 0) < 0
    return kernel.formula is None or (kernel.definite and not has_negative_constant)


def implied(p: Parameters) -> Parameters:
    """Return the parameters with what follows from asking for a machine that only the linear kernel has."""
    if not p.linear_only:
        return p
    return p.trusting(
        kernel="linear" if p.kernel == "auto" else p.kernel,
        loss="squared" if (p.penalty, p.loss) == ("l1", "auto") else p.loss,
        probability=p.probability or p.loss == "logistic",
    )


def _check_linear_only(p: Parameters, asked: str) -> None:
    solver, is_joint, is_l1 = named_solver(p), p.is_crammer_singer, p.penalty == "l1"
    for is_wrong, reason in (
        (p.kernel != "linear", "needs the linear kernel. Set kernel = linear"),
        (solver, f"has a solver of its own. Leave {solver} out"),
        (isinstance(p.landmarks, int), "has no landmarks. Leave landmarks out"),
        (p.nu is not None, "has no nu form. Leave nu out"),
        (p.C in (0, float("inf")), "needs a finite C above 0. Give one, or C = tune"),
        (is_joint and not p.has_alphas, "does not go with multiclass_method = 2. Set multiclass_method = 0"),
        (is_joint and p.loss not in ("auto", "linear"), "has only the linear loss. Leave loss out"),
        (is_l1 and p.loss not in ("squared", "logistic"), f"does not go with loss = {p.loss}. Set loss = squared"),
    ):
        if is_wrong:
            raise InputError(f"{asked} {reason}.")
    if p.loss == "logistic" and p.machine == "regression":
        raise InputError("loss = logistic is for classes. Set loss = squared, or machine = multiclass.")


def check(parameters: Parameters) -> None:
    """Refuse values that are valid alone but not together."""
    p = implied(parameters)
    kernel = p.kernel_type
    for name in unused(parameters):
        if name in _DECISIVE:
            raise InputError(f"{name} = {getattr(p, name)} cannot be honoured: {_DECISIVE[name]}. Leave {name} out.")
    if p.linear_only:
        _check_linear_only(p, p.linear_only)
    if p.scale_lower >= p.scale_upper:
        raise InputError(f"scale_lower ({p.scale_lower:g}) must be below scale_upper ({p.scale_upper:g}).")
    if isinstance(p.gamma, float) and p.gamma >= kernel.gamma_below:
        raise InputError(f"The {kernel.name} kernel needs gamma below {kernel.gamma_below:g}, not {p.gamma:g}.")
    if not kernel.takes_attributes and p.scaling not in ("auto", "plain", "none"):
        things = (kernel.structure or "precomputed kernel values").capitalize()
        raise InputError(f"{things} cannot be scaled. Leave scaling out.")
    if p.kernel == "blend" and p.scaling not in ("auto", "learned"):
        raise InputError("The blend kernel works on learned scales. Set scaling = learned, or kernel = matern.")
    if p.machine == "novelty" and (p.scaling == "learned" or p.kernel == "blend"):
        raise InputError("Scales are learnt from labels, which novelty detection lacks. Leave scaling and kernel out.")
    if p.machine == "novelty" and ":" in str(p.threshold):
        raise InputError("Novelty detection has no labels to aim by. Set false_alarms, or give threshold a number.")
    if p.probability and p.machine != "novelty" and isinstance(p.threshold, float) and not 0 < p.threshold < 1:
        raise InputError(f"With probabilities, threshold is one too, so it cannot be {p.threshold:g}. Give 0.5, say.")
    if p.device == "gpu" and p.kernel == "blend":
        raise InputError("The blend kernel runs on the CPU only. Set device = cpu, or kernel = matern.")
    if p.form in ("primal", "consensus") and p.kernel != "linear":
        raise InputError(f"The {p.form} form needs the linear kernel. Set kernel = linear, or form = auto.")
    if isinstance(p.landmarks, int) and (solver := named_solver(p)):
        raise InputError(f"Landmarks have a solver of their own. Leave {solver} out, or set landmarks = none.")
    if isinstance(p.landmarks, int) and not is_definite(p):
        raise InputError(
            f"Landmarks need a positive definite kernel, which this {kernel.name} kernel is not. "
            "Set landmarks = none, or kernel = rbf."
        )
    if p.nu is not None and p.machine == "regression" and p.C in (0, float("inf")):
        raise InputError("nu regression needs a bound on the alphas. Give a finite C above 0.")
    if p.device == "gpu" and kernel.structure:
        raise InputError(f"Kernels on {kernel.structure} run on the CPU only. Set device = cpu.")
    if p.device == "gpu" and kernel.formula is None:
        raise InputError("A GPU has nothing to compute when you supply the kernel values. Set device = cpu.")
    if p.device == "gpu" and p.form in ("primal", "consensus"):
        raise InputError(f"The {p.form} form runs on the CPU only. Set device = cpu, or form = auto.")
