"""compile: compile the inner loops ahead of the first job."""

from rhulsv.console.options import Parser

DESCRIPTION = """Compile the loops that common jobs need for this processor, and keep them.

Otherwise each is compiled when a job first needs it. Run this after
installing or upgrading, where no job should wait: on a server, or in a
Dockerfile. NUMBA_CACHE_DIR chooses the folder in which the code is kept."""
EXAMPLES = """\
  rhulsv compile
  NUMBA_CACHE_DIR=/opt/rhulsv-code rhulsv compile"""


def main(arguments: list[str]) -> int:
    options = Parser("rhulsv compile", DESCRIPTION, "--quiet", usage="", examples=EXAMPLES).parse(arguments)

    from rhulsv.console.programs.compile_run import compile_ahead

    return compile_ahead(options)
