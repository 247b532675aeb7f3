"""svm-predict's command line."""

import re
from argparse import Namespace

from rhulsv.console.options import Parser
from rhulsv.console.outputs import Output, check_inputs, check_outputs
from rhulsv.console.programs.libsvm_flags import parse, whole

DESCRIPTION = "Predict with a LIBSVM model as LIBSVM's svm-predict does, and score the result."
FIRST_LINE = re.compile(rb"(labels( -?\d+)+|label normal outlier|[-+.\de]+)\r?\n")


def main(arguments: list[str]) -> int:
    options = options_of("svm", DESCRIPTION, "a model from either svm-train, or from `rhulsv convert`", arguments)

    from rhulsv.console.programs.svm_predict_run import LIBSVM, predict_and_report

    return predict_and_report(options, LIBSVM)


def options_of(family: str, description: str, model: str, arguments: list[str]) -> Namespace:
    """Parse and check the command line, which liblinear-predict shares."""
    example = f"  rhulsv {family}-predict test.scaled my.model answers.txt"
    parser = Parser(f"rhulsv {family}-predict", description, "--force", usage="TEST MODEL OUTPUT", examples=example)
    add = parser.add_argument
    add("test", metavar="TEST", help="a data file in LIBSVM's format")
    add("model", metavar="MODEL", help=model)
    add("output", metavar="OUTPUT", help="gets a line for each row")
    add("-b", dest="probability", type=whole, choices=(0, 1), default=0, help="1 also writes probabilities")
    add("-q", dest="quiet", action="store_true", help="no score")
    options = parse(parser, arguments, switches="qh")
    check_inputs(options.test, options.model)
    output = Output(options.output, f"an output of {family}-predict", _holds_predictions)
    check_outputs([output], [options.test, options.model], options.force)
    return options


def _holds_predictions(path: str) -> bool:
    """Tell whether a file has one number a line, or a heading and probabilities. A data file may begin with one too."""
    with open(path, "rb") as file:
        first = file.readline(2**16)
        return bool(FIRST_LINE.fullmatch(first)) and (first[:1] == b"l" or all(map(FIRST_LINE.fullmatch, file)))
