"""The benchmark: `python -m tests.benchmarks [TOPIC] [CASE ...]`. With no topic it is `training`."""

import importlib
import sys
from pathlib import Path

from tests.benchmarks.harness import describe_machine
from tests.shared import DATA

TOOLS = {"__init__", "__main__", "cases", "harness"}
TOPICS = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - TOOLS)

if __name__ == "__main__":
    names = sys.argv[1:]
    if {"-h", "--help"} & set(names):
        sys.exit(f"{__doc__}\nTopics: {', '.join(TOPICS)}.")
    if not DATA.is_dir():
        sys.exit(f"The benchmark reads its data sets from {DATA}; docs/performance.md lists them.")
    topic = names.pop(0) if names and names[0] in TOPICS else "training"
    print(describe_machine())
    importlib.import_module(f"tests.benchmarks.{topic}").main(names)
