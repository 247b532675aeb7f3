"""liblinear-train's command line."""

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

DESCRIPTION = """Train as LIBLINEAR's train does, with its flags, defaults and model file.

Nothing is scaled; `sv --set kernel=linear` does that too. The types of -s are:
   0, 7    logistic regression          6    the same with the L1 penalty
   1, 2    squared hinge loss           5    the same with the L1 penalty
   3       hinge loss                   4    Crammer and Singer's multi-class
   11, 12  regression, squared loss     13   regression, linear loss
   21      one class"""
EXAMPLES = """\
  rhulsv liblinear-train -s 6 -c 0.5 -B 1 train.scaled my.model
  rhulsv liblinear-train -s 0 -C train.scaled"""
SOLVER_TYPES = (*range(8), 11, 12, 13, 21)


def main(arguments: list[str]) -> int:
    options = training_options(_parser(), arguments, switches="qCRh")

    from rhulsv.console.programs.liblinear_train_run import train_and_report
    from rhulsv.models.formats.liblinear import is_model_file

    if not (options.folds or options.search):
        check_outputs([Output(options.model, "a LIBLINEAR model", is_model_file)], [options.train], options.force)
    return train_and_report(options)


def _parser() -> Parser:
    parser = training_parser("liblinear-train", DESCRIPTION, EXAMPLES)
    add = parser.add_argument_group("LIBLINEAR's flags").add_argument
    add("-s", dest="solver", type=whole, choices=SOLVER_TYPES, metavar="TYPE", help="the machine (1, or 2 with -C)")
    add("-c", dest="C", type=POSITIVE, help="the cost of an error (1); with -C, the least to try")
    add(
        "-p",
        dest="epsilon",
        type=NOT_NEGATIVE,
        help="errors up to this cost regression nothing (0.1); with -C, the most",
    )
    add("-n", dest="nu", type=NUMBER, default=0.5, help="the share of outliers for type 21 (0.5)")
    add("-e", dest="tolerance", type=POSITIVE, default=0.001, help="the tolerance, if it is below 0.001")
    add("-B", dest="constant", type=NUMBER, default=-1.0, help="add a constant attribute, unless it is negative (-1)")
    add("-R", dest="is_free", action="store_true", help="with -B 1: do not penalise the bias")
    add("-C", dest="search", action="store_true", help="find the best -c, and -p for regression; write no model")
    add_training_flags(add)
    return parser
