"""Default machines in onnxruntime and in rhulsv: whether they agree on real tables, and their latency and memory.

Cases: `agreement`, `latency`, and the name of any table of the suite. `rows=N` trains on up to N rows.
"""

import tempfile
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from timeit import repeat

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tests.benchmarks.harness import isolated, peak_megabytes, print_head, print_row
from tests.shared import DATA

SUITE = DATA / "suite"
TIMED = ("spambase", "credit_g", "ames")
TRAINING_ROWS, BATCH, SPOILT_ROWS = 1500, 10_000, 2000
SPOILT_SHARE = 0.05  # of the cells
SAME_VALUE = 1e-6  # of the targets' deviation


def tasks():
    return pd.read_csv(SUITE / "INDEX.tsv", sep="\t").set_index("name").task


@cache
def trained(name, rows, folder):
    """A table's attributes and its default machine, which is also saved and exported in the folder."""
    import rhulsv  # the processes that are timed must not have it yet
    from tests.benchmarks.tables import read

    table = read(SUITE, name).sample(frac=1, random_state=0)
    X, y, count = table.drop(columns="target"), np.array(table.target.tolist()), min(rows, 2 * len(table) // 3)
    machine = rhulsv.train(X[:count], y[:count], machine="regression" if tasks()[name] == "regression" else "auto")
    machine.save(folder / f"{name}.sv")
    machine.to_onnx(folder / f"{name}.onnx")
    return X, machine


def spoilt(X):
    """A copy in which some cells are gaps, codes for a gap, or words that training never saw."""
    random, columns = np.random.default_rng(0), {}
    for name, cells in X.items():
        kind, others = (object, ["", "?", "unheard of"]) if cells.dtype == "category" else (float, [np.nan, -999])
        is_kept = random.random(len(X)) > SPOILT_SHARE
        columns[name] = cells.astype(kind).where(is_kept, random.choice(others, len(X)))
    return pd.DataFrame(columns)


def agreement(names, rows, folder):
    from tests.deployment.common import run, session_of

    print_head("table", "kernel", "rows", "rows that differ", "largest difference in a score or value")
    for name in names or tasks().index:
        X, machine = trained(name, rows, folder)
        session, differing, largest, parts = session_of(folder / f"{name}.onnx"), 0, 0.0, (X, spoilt(X[-SPOILT_ROWS:]))
        for part in parts:
            found, own = run(session, part), machine.predict(part)
            if "label" in found:
                differing += int((found["label"] != own).sum())
                largest = max(largest, np.abs(found["scores"] - machine.decision_function(part)).max())
            else:
                errors = np.abs(found["value"] - own) / own.std()
                differing, largest = differing + int((errors > SAME_VALUE).sum()), max(largest, errors.max())
        print_row(name, machine.parameters.kernel, sum(map(len, parts)), differing, largest)


def serve(path, one, batch):
    """On one thread: the ms to a first answer, for one row and for a batch, and the MB that those two add."""
    threadpool_limits(1)
    before, start = peak_megabytes(), time.process_time()
    predict = {".onnx": in_onnxruntime, ".sv": in_rhulsv}[path.suffix](path)
    predict(one)
    starting, for_one = time.process_time() - start, peak_megabytes() - before
    row = min(repeat(lambda: predict(one), timer=time.process_time, number=20, repeat=5)) / 20
    many = min(repeat(lambda: predict(batch), timer=time.process_time, number=1, repeat=2))
    return round(1000 * starting), 1000 * row, round(1000 * many), round(for_one), round(peak_megabytes() - before)


def in_onnxruntime(path):
    from tests.deployment.common import session_of

    return partial(session_of(path).run, None)


def in_rhulsv(path):
    import rhulsv

    machine = rhulsv.load(path)
    return replace(machine, parameters=machine.parameters.changed(threads=1)).predict


def latency(names, rows, folder):
    from tests.deployment.common import feed, session_of

    titles = "first answer ms", "one row ms", f"{BATCH:,} rows ms", "MB for one row", "MB for the batch"
    print_head("table", "runtime", "file kB", *titles)
    for name in names or TIMED:
        X, machine = trained(name, rows, folder)
        frames = X[-1:], X.sample(BATCH, replace=True, random_state=0)
        feeds = [feed(session_of(folder / f"{name}.onnx"), frame) for frame in frames]
        title = f"{name}: {X.shape[1]} columns, {len(machine.support):,} SVs, {machine.parameters.kernel}"
        for runtime, ending, inputs in (("rhulsv", "sv", frames), ("onnxruntime", "onnx", feeds)):
            path = folder / f"{name}.{ending}"
            print_row(title, runtime, path.stat().st_size // 1000, *isolated(serve, path, *inputs))
            title = ""


def main(names):
    parts, tables = {"agreement": agreement, "latency": latency}, [name for name in names if name in tasks()]
    rows = next((int(name[5:]) for name in names if name.startswith("rows=")), TRAINING_ROWS)
    if unknown := {name for name in names if not name.startswith("rows=")} - {*parts, *tables}:
        raise SystemExit(f"There is no case {', '.join(unknown)}.\n{__doc__}")
    with tempfile.TemporaryDirectory() as folder:
        for part in [name for name in names if name in parts] or parts:
            parts[part](tables, rows, Path(folder))
