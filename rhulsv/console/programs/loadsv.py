"""loadsv: put a saved machine to new data, or describe it."""

from rhulsv.console.options import AFTER_TRAINING, FLAGS, OUTPUT_FLAGS, READING_FLAGS, Parser
from rhulsv.console.outputs import check_inputs, check_outputs, predictions_output
from rhulsv.console.plots import plot_output
from rhulsv.errors import InputError

DESCRIPTION = """Predict the rows of DATA with a machine that sv saved.

Each row gets a class (two-class or multi-class) or, in regression, a number.
Rows with a label are scored. If no row has one, the predictions are printed.
With no DATA, the machine is described."""
EXAMPLES = """\
  loadsv model.sv
  loadsv model.sv test.dat
  loadsv model.sv new.csv --predictions answers.csv
  loadsv model.sv test.csv --set threshold=0.3"""


def main(arguments: list[str]) -> int:
    flags = "--predictions", "--plot", "--scaled", "--label", "--metric", *READING_FLAGS, *OUTPUT_FLAGS
    parser = Parser("loadsv", DESCRIPTION, *flags, usage="MACHINE [DATA]", examples=EXAMPLES)
    parser.add_argument("machine", metavar="MACHINE", help="a machine file, or a LIBSVM or LIBLINEAR model")
    parser.add_argument(
        "data", metavar="DATA", nargs="?", help="rows like those it was trained on; - is standard input"
    )
    parser.add_argument("--set", **FLAGS["--set"]).help = f"set one of {', '.join(AFTER_TRAINING)}; repeatable"
    options = parser.parse(arguments)
    if options.predictions and options.data is None:
        raise InputError("--predictions needs DATA to predict.")
    if options.data and options.data.endswith(".sv") and not options.machine.endswith(".sv"):
        raise InputError(f"MACHINE comes before DATA. Give {options.data} first.")
    check_inputs(options.machine, options.data)
    outputs = [predictions_output(options.predictions), plot_output(options.plot)]
    check_outputs(outputs, [options.machine, options.data], options.force)

    from rhulsv.console.programs.loadsv_run import load_and_report

    return load_and_report(options)
