"""svm-scale's command line."""

from rhulsv.console.options import Parser
from rhulsv.console.outputs import check_inputs
from rhulsv.console.programs.libsvm_flags import NUMBER, parse, two_numbers
from rhulsv.errors import InputError

DESCRIPTION = """Print DATA with each attribute scaled into a range, as LIBSVM's svm-scale does.

Save the training set's ranges with -s, and scale other files by them with -r."""
EXAMPLES = """\
  rhulsv svm-scale -s my.range train > train.scaled
  rhulsv svm-scale -r my.range test > test.scaled"""


def main(arguments: list[str]) -> int:
    parser = Parser("rhulsv svm-scale", DESCRIPTION, "--force", usage="DATA", examples=EXAMPLES)
    add = parser.add_argument
    add("data", metavar="DATA", help="a data file in LIBSVM's format")
    add("-l", dest="lower", type=NUMBER, default=-1.0, help="what an attribute's least value becomes (-1)")
    add("-u", dest="upper", type=NUMBER, default=1.0, help="what its greatest value becomes (1)")
    add("-y", dest="targets", type=two_numbers("-y 0 1"), metavar="LOWER UPPER", help="scale the labels too")
    add("-s", dest="save", metavar="FILE", help="write the ranges to this file")
    add("-r", dest="restore", metavar="FILE", help="take the ranges, and the bounds, from this file")
    options = parse(parser, arguments, switches="h", pairs="y")
    if options.save and options.restore:
        raise InputError("-s saves the ranges of DATA and -r uses those of another file. Give one or the other.")
    if options.lower >= options.upper or (options.targets and options.targets[0] >= options.targets[1]):
        raise InputError("A lower bound must be below its upper bound. Check -l, -u and -y.")
    check_inputs(options.data, options.restore)

    from rhulsv.console.programs.svm_scale_run import scale_and_print

    return scale_and_print(options)
