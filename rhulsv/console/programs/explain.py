"""rhulsv explain: which columns matter to a saved machine, and how."""

from rhulsv.console.options import OUTPUT_FLAGS, READING_FLAGS, Parser, yes_or_no
from rhulsv.console.outputs import check_inputs, check_outputs
from rhulsv.console.plots import plot_output
from rhulsv.errors import InputError

DESCRIPTION = """Tell which columns matter to a machine, and how. It may be a two-class or
multi-class machine, a regression or a novelty detector.

Each column of DATA is shuffled in turn, and its importance is how much worse
the machine then does. DATA needs labels, and may be the training file: each
row is then left out of the machine before it is scored. Imported, L1 and
logistic machines cannot leave a row out, so give them other rows.

On wide data, fresh machines are also cross-validated on the leading columns
alone, to show how many are needed."""
EXAMPLES = """\
  rhulsv explain model.sv test.csv
  rhulsv explain model.sv train.csv --plot columns.png
  rhulsv explain model.sv train.csv --select yes"""


def main(arguments: list[str]) -> int:
    flags = "--plot", "--scaled", "--label", *READING_FLAGS, *OUTPUT_FLAGS
    parser = Parser("rhulsv explain", DESCRIPTION, *flags, usage="MACHINE DATA", examples=EXAMPLES)
    parser.add_argument("machine", metavar="MACHINE", help="a machine file, or a LIBSVM or LIBLINEAR model")
    parser.add_argument("data", metavar="DATA", help="labelled rows like those it was trained on; - is standard input")
    parser.add_argument(
        "--select",
        metavar="yes|no",
        type=yes_or_no,
        help="whether to score machines on fewer columns; unless given, only for wide data",
    )
    options = parser.parse(arguments)
    if options.data.endswith(".sv") and not options.machine.endswith(".sv"):
        raise InputError(f"MACHINE comes before DATA. Give {options.data} first.")
    check_inputs(options.machine, options.data)
    check_outputs([plot_output(options.plot)], [options.machine, options.data], options.force)

    from rhulsv.console.programs.explain_run import explain_and_report

    return explain_and_report(options)
