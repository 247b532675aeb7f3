"""convert: data between formats, machines to ONNX, and machines to and from LIBSVM models."""

from rhulsv.console.options import READING_FLAGS, Parser
from rhulsv.console.outputs import check_inputs
from rhulsv.data.formats import ENDINGS, WRITTEN_FORMATS

DESCRIPTION = f"""Write IN in another form. What IN holds decides which.

  data            the format that OUT's ending names:
                  {" ".join(ENDINGS)}
  a machine       an ONNX model, if OUT ends with .onnx; or a LIBSVM model,
                  with a range file if the machine scales
  a LIBSVM model  a machine, which takes in the scaling of a range file;
                  a LIBLINEAR model becomes a machine too"""
EXAMPLES = """\
  rhulsv convert table.xlsx table.libsvm --label species
  rhulsv convert model.sv model.onnx
  rhulsv convert model.sv my.model
  rhulsv convert new.csv new.libsvm --like model.sv
  rhulsv convert my.model model.sv --range my.range"""


def main(arguments: list[str]) -> int:
    flags = "--set", "--label", *READING_FLAGS, "--force", "--quiet"
    parser = Parser("rhulsv convert", DESCRIPTION, *flags, usage="IN OUT", examples=EXAMPLES)
    add = parser.add_argument
    add("source", metavar="IN", help="a data file, a machine file or a model of LIBSVM or LIBLINEAR")
    add("target", metavar="OUT", help="the file to write")
    add("--to", choices=(*WRITTEN_FORMATS, "onnx"), help="the format to write, whatever OUT's ending")
    add("--like", metavar="MACHINE", help="encode columns and classes as this machine does")
    add("--range", metavar="FILE", help="the LIBSVM model's range file; by default its name with .range added")
    options = parser.parse(arguments)
    check_inputs(options.source, options.like)

    from rhulsv.console.programs.convert_run import convert

    return convert(options)
