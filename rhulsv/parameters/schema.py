"""Every parameter's name, kind, default and help. Menus, files, `--set`, Python keywords and docs all read this."""

from __future__ import annotations

import difflib
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

from rhulsv.errors import InputError
from rhulsv.parameters import advice
from rhulsv.parameters.kernels import KERNEL_TITLES, KERNELS, USER_FUNCTION, KernelType
from rhulsv.parameters.kinds import (
    Choice,
    ClassWeights,
    ColumnName,
    Flag,
    Kind,
    Label,
    Number,
    Several,
    Threshold,
    checked,
)

MACHINES = {
    "auto": "Chosen from the labels",
    "pattern": "Pattern Recognition",
    "multiclass": "Multi-class Pattern Recognition",
    "regression": "Regression Estimation",
    "novelty": "Novelty Detection (one class)",
}
METRICS = {
    "auto": "Chosen from the labels",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc": "Area under ROC curve",
    "mse": "Mean squared error",
    "mae": "Mean absolute error",
    "r2": "R squared",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "log_loss": "Log loss",
}
SCALINGS = {
    "auto": "Learned if gamma is tuned and that predicts better, else plain",
    "none": "No scaling",
    "global": "All attributes by the same factor",
    "local": "Each attribute by its own factor",
    "standard": "Each attribute to mean 0 and deviation 1",
    "plain": "Into -1 to 1, if the data need it",
    "robust": "By each attribute's median and spread, with outliers squashed",
    "learned": "Robust, then a scale and a shape for each column, learnt from the labels",
}
LOSSES = {
    "linear": "Linear",
    "squared": "Squared",
    "tune": "Chosen on held-out rows",
    "auto": "Tuned if C and gamma are",
    "logistic": "Logistic (linear kernel)",
}
PENALTIES = {"l2": "L2: the squared weights", "l1": "L1: the sizes of the weights (linear kernel)"}
MULTICLASS_METHODS = {0: "One against the rest", 1: "Each pair of classes", 2: "Crammer and Singer (linear kernel)"}
TARGET_SCALES = {"auto": "Tuned if C and gamma are", "plain": "As they are", "log": "Their logarithms"}
USUAL: dict[str, Any] = {
    "kernel": "rbf",
    "loss": "linear",
    "epsilon": "scale",
    "target_scale": "plain",
    "threshold": "none",
    "landmarks": "none",
}
"""What `auto` comes to where nothing is tuned."""
DATE_ORDERS = {"auto": "Ask", "day_first": "Day first", "month_first": "Month first"}
CHUNKINGS = {"auto": "The fastest way", "none": "No chunking", "sporty": "Sporty chunking", "posh": "Posh chunking"}
OPTIMIZERS = {"cvxopt": "CVXOPT", "loqo": "LOQO", "bottou": "BOTTOU", "smo": "SMO"}
FORMS = {"auto": "The fastest", "dual": "Dual", "primal": "Primal", "consensus": "Consensus"}
ALPHABETS = {
    "auto": "Chosen from the letters",
    "dna": "DNA, on both strands",
    "rna": "RNA, or DNA on one strand",
    "protein": "Amino acids",
    "any": "Any letters, digits and signs",
}
PRIMAL_GAP_SHARE = 1e-3  # of the tolerance
WIDEST_GAP = 0.03  # a search on targets in large units asks for a large tolerance, but a gap has no units
POSITIVE = Number(above=0)
MOST_LANDMARKS = 20_000  # training holds several matrices of their number squared
SIZE = Number(least=2, whole=True)


@dataclass(frozen=True)
class Setting:
    name: str
    default: Any
    kind: Kind
    section: str
    """The section is machine, kernel, general, columns or expert."""
    title: str
    advice: str
    applies: Callable[[Parameters], bool]
    """Whether the setting has any effect, given the others."""

    def is_usual(self, value: Any) -> bool:
        """Tell whether a value is the default, or what that usually comes to."""
        return bool(value == self.default or value == USUAL.get(self.name, self.default))

    def check(self, value: Any) -> Any:
        return None if value is None and self.default is None else checked(self.name, value, self.kind)


def _setting(
    default: Any, kind: Kind, section: str, title: str, advice: str, applies: Callable[[Any], bool] = lambda p: True
) -> Any:
    return field(default=default, metadata={"setting": (kind, section, title, advice, applies)})


def _kernel_takes(name: str) -> Callable[[Parameters], bool]:
    return lambda p: name in p.kernel_type.parameters


def _compares(structure: str, name: str) -> Callable[[Parameters], bool]:
    return lambda p: p.may_take(structure) and (p.kernel == "auto" or name in p.kernel_type.parameters)


def _for(*machines: str) -> Callable[[Parameters], bool]:
    return lambda p: p.machine == "auto" or p.machine in machines


def _has_free_bound(p: Parameters) -> bool:
    return p.machine != "novelty" and (p.nu is None or _for("regression")(p))


def _in_dual(p: Parameters) -> bool:
    return p.form in ("auto", "dual")


def _chunked(way: str) -> Callable[[Parameters], bool]:
    return lambda p: _in_dual(p) and p.chunking == way


def _not_nu(p: Parameters) -> bool:
    return p.nu is None and p.machine != "novelty"


def _into_range(p: Parameters) -> bool:
    return p.scaling in ("global", "local")


_classifies = _for("pattern", "multiclass")


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """A value for every parameter, where None means unset. docs/parameters.md describes each.

    The constructor takes what `rhulsv.train` takes as keywords, and raises `InputError` for a bad value.
    """

    # fmt: off
    machine: str = _setting(
        "auto", Choice(MACHINES, advice=advice.MACHINES), "machine", "SV machine type",
        "Two classes, several classes, a number to predict (regression), or one class whose outliers are wanted.")
    kernel: Any = _setting(
        "auto", Choice(KERNEL_TITLES, or_function=True, advice=advice.KERNELS), "machine", "Kernel type",
        "How alike two examples are. auto suits most data; linear suits text.")

    gamma: Any = _setting(
        "tune", Number(above=0, words=("tune", "scale")), "kernel", "Gamma",
        "Larger values follow the data more closely. tune cross-validates; scale is 1 / (attributes x variance).",
        _kernel_takes("gamma"))
    degree: int = _setting(
        3, Number(least=0, most=100, whole=True), "kernel", "Degree of polynomial",
        "Higher degrees allow more intricate boundaries. 2 or 3 is usual.", _kernel_takes("degree"))
    coef0: float | None = _setting(
        None, Number(), "kernel", "Kernel Threshold",
        "The constant added to the scaled dot product. Unset, it is 1 for poly and 0 for sigmoid.",
        _kernel_takes("coef0"))
    k0: float = _setting(
        1.0, POSITIVE, "kernel", "Kernel amplitude", "The height of the Gaussian.", _kernel_takes("k0"))
    koff: float = _setting(
        0.0, Number(least=0), "kernel", "Kernel offset", "A constant added to every kernel value.",
        _kernel_takes("koff"))
    length_scales: tuple[float, ...] | None = _setting(
        None, Several(POSITIVE), "kernel", "Length scales",
        "One for each attribute after scaling, or one for all. An attribute with a long scale matters little.",
        _kernel_takes("length_scales"))
    kmer: int | None = _setting(
        None, Number(least=1, most=31, whole=True), "kernel", "Letters in a k-mer",
        "How many letters of two sequences must agree. Unset, it is chosen with C.", _compares("sequences", "kmer"))
    gaps: int | None = _setting(
        None, Number(least=0, most=30, whole=True), "kernel", "Gaps in a k-mer",
        "How many more letters among them may differ. Unset, it is chosen with C.", _compares("sequences", "gaps"))
    alphabet: str = _setting(
        "auto", Choice(ALPHABETS), "kernel", "Alphabet",
        "What the sequences are made of. auto goes by their letters.", _compares("sequences", "alphabet"))
    aligned: bool | None = _setting(
        None, Flag(), "kernel", "Aligned sequences",
        "Whether k-mers count only at the same place. Unset, that is tried if all sequences are equally long.",
        _compares("sequences", "aligned"))
    depth: int | None = _setting(
        None, Number(least=0, most=20, whole=True), "kernel", "Depth of subtrees",
        "How many edges away a node's surroundings reach. Unset, it is chosen with C.", _compares("graphs", "depth"))

    C: Any = _setting(
        "tune", Number(least=0, infinite=True, words=("tune",)), "general", "Bound on alphas",
        "The cost of a training error: lower is smoother. tune cross-validates; 0 or inf allows no error at all.",
        _has_free_bound)
    scaling: str = _setting(
        "auto", Choice(SCALINGS), "general", "Scaling",
        "auto suits most data. learned weighs each column by its use; robust tames wild cells; global suits pixels.",
        lambda p: p.kernel_type.takes_attributes)
    scale_lower: float = _setting(
        -1.0, Number(), "general", "Lower bound of scaled data", "Usually -1 or 0.", _into_range)
    scale_upper: float = _setting(
        1.0, Number(), "general", "Upper bound of scaled data", "Usually 1.", _into_range)
    chunking: str = _setting(
        "auto", Choice(CHUNKINGS, advice=advice.CHUNKINGS), "general", "Chunking",
        "How the problem is cut into pieces. It changes the speed of training, not the machine.", _in_dual)
    chunk_size: int = _setting(
        500, SIZE, "general", "Chunk size", "The most examples that join the chunk in a round.",
        _chunked("sporty"))
    working_set_size: int = _setting(
        700, Number(least=4, whole=True), "general", "Working set size", "The number of examples in each sub-problem.",
        _chunked("posh"))
    pivoting_size: int = _setting(
        300, SIZE, "general", "Pivoting size", "The most examples of the working set exchanged in a round.",
        _chunked("posh"))
    epsilon: Any = _setting(
        "auto", Number(least=0, words=("auto", "tune", "scale")), "general", "Epsilon",
        "Errors up to this size cost nothing. tune cross-validates; scale is a tenth of the targets' deviation; auto "
        "is tune if C and gamma are, else scale.",
        lambda p: _for("regression")(p) and p.nu is None)
    multiclass_method: int = _setting(
        1, Choice(MULTICLASS_METHODS), "general", "Multiclass method",
        "1 trains a machine for each pair of classes, and is faster; 0 trains one for each class; 2 trains those "
        "together, with the linear kernel.", _classifies)
    continuous_classes: bool = _setting(
        False, Flag(), "general", "Multiclass continuous classes",
        "A promise, which is checked, that the labels are consecutive whole numbers such as 2, 3, 4.", _classifies)
    nu: float | None = _setting(
        None, Number(above=0, most=1), "general", "Nu",
        "Selects the nu machines: at most this fraction of margin errors, at least this fraction of support vectors.")
    loss: str = _setting(
        "auto", Choice(LOSSES, advice=advice.LOSSES), "general", "Loss",
        "How the cost of an error grows. Linear minds outliers less; logistic gives probabilities. auto is tune if C "
        "and gamma are, else linear.", _not_nu)
    bias: str = _setting(
        "free", Choice({"free": "Free", "regularized": "Regularized", "none": "None"}), "general", "Bias",
        "The constant term B0: free, penalised like the weights, or fixed at 0.", _not_nu)
    regularization: float = _setting(
        1.0, POSITIVE, "general", "Regularization",
        "The weight on smoothness. Doubling it gives the same machine as halving C.", _not_nu)
    class_weight: Any = _setting(
        None, ClassWeights(), "general", "Class weights",
        "Multiplies the cost of errors in each class. balanced makes rare classes count as much as common ones.",
        _classifies)
    probability: bool = _setting(
        False, Flag(), "general", "Probabilities", "Also estimate probabilities, which takes longer.")
    metric: str = _setting(
        "auto", Choice(METRICS), "general", "Metric", "The score that cross-validation reports and tuning improves.")
    positive: str | None = _setting(
        None, Label(), "general", "Positive class",
        "The class that precision, recall, F1 and ROC are about. Unset, it is +1 if there is one, else the rarer.",
        _classifies)
    threshold: Any = _setting(
        "auto", Threshold(), "general", "Threshold",
        "Where to draw the line: a probability of the positive class if there are any, else a value of f(x); or an "
        "aim. auto moves it to suit the metric if C or gamma is tuned.", _for("pattern", "novelty"))
    false_alarms: float = _setting(
        0.05, Number(above=0, most=1), "general", "False alarms",
        "The share of new normal rows that novelty detection marks as novel.",
        lambda p: _for("novelty")(p) and (p.nu is None or p.threshold == "tune"))
    target_scale: str = _setting(
        "auto", Choice(TARGET_SCALES), "general", "Target scale",
        "log learns skewed targets, such as prices, as logarithms. Predictions are in the targets' own units.",
        _for("regression"))
    landmarks: Any = _setting(
        "auto", Number(least=1, most=MOST_LANDMARKS, whole=True, words=("auto", "none")), "general", "Landmarks",
        "The most support vectors that the machine may have. none is the exact machine, and so is auto unless C or "
        "gamma is tuned on a large table.")
    penalty: str = _setting(
        "l2", Choice(PENALTIES, advice=advice.PENALTIES), "general", "Penalty",
        "l1 sets most weights of a linear machine to zero, and so picks out the columns that matter.", _not_nu)

    label: str | int | None = _setting(
        None, ColumnName(), "columns", "Label column",
        "The column to predict. Unset, it is the one named label, class or target, else the last.")
    ignore: tuple[str | int, ...] = _setting(
        (), Several(ColumnName()), "columns", "Columns to ignore", "Columns of a table that are not attributes.")
    categorical: tuple[str | int, ...] = _setting(
        (), Several(ColumnName()), "columns", "Categorical columns", "Columns whose numbers are codes, not amounts.")
    weights: str | int | None = _setting(
        None, ColumnName(), "columns", "Weight column", "A row of weight 2 counts as two rows; weight 0 drops it.")
    group: str | int | None = _setting(
        None, ColumnName(), "columns", "Group column",
        "Rows with the same value here, such as one patient's, share a fold. Unset, it is a column like patient_id.")
    order: str | int | None = _setting(
        None, ColumnName(), "columns", "Time order",
        "A column of numbers or dates, or rows for the file's order. Folds train on earlier rows and score later ones.")
    missing: tuple[str, ...] | None = _setting(
        None, Several(Label()), "columns", "Missing values",
        "The spellings and codes that mean a gap, besides an empty cell. Unset, NA, ?, -999 and the like are found.")
    sequence: tuple[str | int, ...] = _setting(
        (), Several(ColumnName()), "columns", "Sequence columns",
        "Columns of DNA, RNA or protein, where they are not recognised by themselves.")
    text: tuple[str | int, ...] = _setting(
        (), Several(ColumnName()), "columns", "Text columns", "Columns of free text, if they are not recognised.")
    date: tuple[str | int, ...] = _setting(
        (), Several(ColumnName()), "columns", "Date columns",
        "Columns of dates to learn from, if they are not recognised or would be left out.")
    date_order: str = _setting(
        "auto", Choice(DATE_ORDERS), "columns", "Day and month",
        "How to read a date such as 01/02/2024, where no other date in its column tells.")

    optimizer: str = _setting(
        "smo", Choice(OPTIMIZERS, is_numbered=True), "expert", "Optimizer",
        "What solves each sub-problem. SMO is fastest; CVXOPT and LOQO are interior point, BOTTOU conjugate gradient.",
        _in_dual)
    sv_zero_threshold: float = _setting(
        1e-16, Number(least=0), "expert", "SV zero threshold",
        "Alphas below this count as zero, as long as the solution stays optimal without them.")
    margin_threshold: float = _setting(
        0.1, Number(least=0), "expert", "SV Margin threshold",
        "In posh chunking, examples further than this inside the margin enter first.")
    objective_tolerance: float = _setting(
        1e-7, Number(least=0), "expert", "Objective function zero tolerance",
        "In posh and sporty chunking, a round that gains less than this has stalled.")
    tolerance: float = _setting(
        1e-3, POSITIVE, "expert", "Tolerance",
        "Training stops at this KKT violation. Where a linear machine stops on its duality gap, it governs that.")
    form: str = _setting(
        "auto", Choice(FORMS), "expert", "Form",
        "Which statement of the problem is solved. Primal and consensus need the linear kernel.")
    consensus_chunks: int = _setting(
        4, Number(least=1, whole=True), "expert", "Consensus chunks", "The number of parts that the rows are dealt to.",
        lambda p: p.form == "consensus")
    time_limit: float | None = _setting(
        None, POSITIVE, "expert", "Time limit", "Stop after this many seconds with the best machine so far.")
    memory_mb: float | None = _setting(
        None, POSITIVE, "expert", "Memory (MB)", "The most memory for kernel values. Unset, a part of what is free.")
    threads: int | None = _setting(
        None, Number(least=1, most=1024, whole=True), "expert", "Threads", "Unset, one for each core available.")
    device: str = _setting(
        "cpu", Choice({"cpu": "CPU", "gpu": "GPU"}), "expert", "Device",
        "Where to compute. gpu needs an NVIDIA card and the gpu extra, and has so far run only in a simulator.")
    seed: int = _setting(
        0, Number(least=0, most=2**32 - 1, whole=True), "expert", "Seed", "Fixes the random folds and subsamples.")
    max_iterations: int | None = _setting(
        None, Number(least=0, whole=True), "expert", "Most iterations",
        "Stop each decision function after so many steps of SMO, or rounds of a linear solver.", _in_dual)
    # fmt: on

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not SETTINGS[name].default:
                object.__setattr__(self, name, SETTINGS[name].check(value))

    @property
    def kernel_type(self) -> KernelType:
        """The catalogue's entry for `kernel`."""
        if callable(self.kernel):
            return getattr(self.kernel, "kernel_type", USER_FUNCTION)
        return KERNELS[USUAL["kernel"] if self.kernel == "auto" else self.kernel]

    def may_take(self, structure: str) -> bool:
        """Tell whether the kernel compares sequences, or graphs, or is left open to. A number for gamma means rbf."""
        is_open = self.kernel == "auto" and not isinstance(self.gamma, float)
        return is_open or self.kernel_type.structure == structure

    @property
    def has_alphas(self) -> bool:
        """Whether the machine is a sum over support vectors. The others have only their weights."""
        return self.penalty == "l2" and self.loss != "logistic"

    @property
    def is_crammer_singer(self) -> bool:
        """Whether the functions of all classes are trained together."""
        return self.multiclass_method == 2 and _classifies(self)

    @property
    def linear_only(self) -> str | None:
        """The setting, in words, that asks for a machine which only the linear kernel has, if there is one."""
        if self.has_alphas:
            return "multiclass_method = 2" if self.is_crammer_singer else None
        return "penalty = l1" if self.penalty == "l1" else "loss = logistic"

    @property
    def gap_tolerance(self) -> float | None:
        """The relative duality gap that counts as optimal, for the machines that do not stop on the KKT violation.

        That of logistic regression is the square of the error in its weights, and so must be far smaller.
        """
        if self.linear_only:
            is_square = self.loss == "logistic" and self.penalty == "l2"
            return min(self.tolerance, WIDEST_GAP) * (PRIMAL_GAP_SHARE if is_square else 1)
        return {"primal": PRIMAL_GAP_SHARE * self.tolerance, "consensus": self.tolerance}.get(self.form)

    def changed(self, /, **values: Any) -> Parameters:
        """Return a copy with these values, each checked on its own. `rules.check` looks at them together."""
        return self.trusting(**{name: setting(name).check(value) for name, value in values.items()})

    def trusting(self, /, **values: Any) -> Parameters:
        """Return a copy with values that rhulsv has worked out itself, and that so need no check."""
        copy = object.__new__(Parameters)
        vars(copy).update(vars(self), **values)
        return copy


SETTINGS = {each.name: Setting(each.name, each.default, *each.metadata["setting"]) for each in fields(Parameters)}


def setting(name: str) -> Setting:
    if name in SETTINGS:
        return SETTINGS[name]
    names = {known.lower(): known for known in SETTINGS}
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    remedy = f"Did you mean {names[nearest[0]]}?" if nearest else f"The parameters are {', '.join(SETTINGS)}."
    raise InputError(f"There is no parameter {name!r}. {remedy}")
