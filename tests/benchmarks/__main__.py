"""The benchmark: `python -m tests.benchmarks [TOPIC] [CASE ...]`. With no topic it runs the three of `HEADLINE`."""

import importlib
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.harness import describe_machine
from tests.shared import DATA

TOOLS = {"__init__", "__main__", "cases", "family", "harness", "tables"}
HEADLINE = ("training", "interfaces", "first")
TOPICS = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - TOOLS)

if __name__ == "__main__":
    names = sys.argv[1:]
    if {"-h", "--help"} & set(names):
        sys.exit(f"{__doc__}\nTopics: {', '.join(TOPICS)}.")
    if not DATA.is_dir():
        sys.exit(f"The benchmark reads its data sets from {DATA}; docs/performance.md lists them.")
    print(describe_machine())
    # A warm-up on a few rows does not reach every loop that the whole job calls.
    subprocess.run([sys.executable, "-m", "rhulsv", "compile", "--quiet"], check=True)
    for topic in HEADLINE if not names else [names.pop(0) if names[0] in TOPICS else "training"]:
        importlib.import_module(f"tests.benchmarks.{topic}").main(names)
