"""`python -m rhulsv` is the `rhulsv` command."""

import sys

from rhulsv.console.main import rhulsv

if __name__ == "__main__":
    sys.exit(rhulsv())
