"""svm-train's command line."""

from typing import Any

from rhulsv.console.options import Parser
from rhulsv.console.outputs import Output, check_outputs
from rhulsv.console.programs.libsvm_flags import (
    NOT_NEGATIVE,
    NUMBER,
    POSITIVE,
    add_training_flags,
    training_options,
    training_parser,
    whole,
)

DESCRIPTION = """Train as LIBSVM's svm-train does, with its flags, defaults and model file.

It does two-class and multi-class classification, regression and novelty
detection. Nothing is scaled or tuned; `sv` does both."""
EXAMPLES = """\
  rhulsv svm-train -c 8 -g 0.5 train.scaled my.model
  rhulsv svm-train -w1 10 -v 5 train.scaled"""

SWITCH: dict[str, Any] = {"type": whole, "choices": (0, 1)}


def main(arguments: list[str]) -> int:
    options = training_options(_parser(), arguments, switches="q")

    from rhulsv.console.programs.svm_train_run import train_and_report
    from rhulsv.models.formats.libsvm import is_model_file

    if not options.folds:
        check_outputs([Output(options.model, "a LIBSVM model", is_model_file)], [options.train], options.force)
    return train_and_report(options)


def _parser() -> Parser:
    parser = training_parser("svm-train", DESCRIPTION, EXAMPLES)
    add = parser.add_argument_group("LIBSVM's flags", conflict_handler="resolve").add_argument  # -h is not help here
    machines = "0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR"
    add("-s", dest="svm_type", type=whole, choices=range(5), default=0, help=machines)
    kernels = "0 linear, 1 polynomial, 2 radial basis function (default), 3 sigmoid, 4 precomputed"
    add("-t", dest="kernel_type", type=whole, choices=range(5), default=2, help=kernels)
    add("-d", dest="degree", type=whole, default=3, help="of the polynomial (3)")
    add("-g", dest="gamma", type=NOT_NEGATIVE, default=0, help="in kernels 1 to 3 (1 / the largest index in TRAIN)")
    add("-r", dest="coef0", type=NUMBER, default=0.0, help="the constant in kernels 1 and 3 (0)")
    add("-c", dest="C", type=NUMBER, default=1.0, help="the bound on the alphas of machines 0, 3 and 4 (1)")
    add("-n", dest="nu", type=NUMBER, default=0.5, help="for machines 1, 2 and 4 (0.5)")
    add("-p", dest="epsilon", type=NUMBER, default=0.1, help="errors up to this cost machine 3 nothing (0.1)")
    add("-m", dest="megabytes", type=POSITIVE, help="the most memory for kernel values (a part of what is free)")
    add("-e", dest="tolerance", type=POSITIVE, default=0.001, help="the KKT violation at which to stop (0.001)")
    add("-h", dest="shrinking", **SWITCH, help="shrinking: accepted, but this solver has no use for it")
    add("-b", dest="probability", **SWITCH, default=0, help="1 also fits probabilities")
    add_training_flags(add)
    return parser
