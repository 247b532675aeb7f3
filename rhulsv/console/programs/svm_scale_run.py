"""What svm-scale does once its command line is understood."""

import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, is_sparse, widened
from rhulsv.console.outputs import Output, check_outputs
from rhulsv.console.programs.libsvm_results import labels_of
from rhulsv.console.terminal import DONE, note
from rhulsv.data.dataset import Dataset, count_of
from rhulsv.data.labels import listed
from rhulsv.data.matrix import column_ranges
from rhulsv.data.readers.chunks import join
from rhulsv.data.readers.options import ReadOptions
from rhulsv.data.reading import chunks_of
from rhulsv.data.source import DataFile, opened
from rhulsv.data.writing import stored_values
from rhulsv.models.formats.libsvm import AS_WRITTEN, ranges
from rhulsv.models.formats.libsvm.ranges import Ranges
from rhulsv.parameters.schema import Parameters

ROWS_AT_ONCE = 64
SEVERAL_LABELS = re.compile(r"^([ \t]*[-+\d.]+)(?:,[-+\d.]+)+(?=[ \t]+\d+:|[ \t]*$)", re.MULTILINE)


@dataclass(frozen=True)
class _WithFirstLabels(DataFile):
    """A file in which a row with several labels, such as 2,5,7, has only the first."""

    cuts: dict[int, int] = field(default_factory=dict)
    """The number of such rows in each block."""

    def blocks(self) -> Iterator[tuple[int, str]]:
        for line, block in super().blocks():
            block, self.cuts[line] = SEVERAL_LABELS.subn(r"\1", block) if "," in block else (block, 0)
            yield line, block


def scale_and_print(options: Namespace) -> int:
    check_outputs([Output(options.save, "a range file", ranges.is_range_file)], [options.data], options.force)
    data = _read(options.data)
    X, y = data.X, labels_of(data)
    attributes = _ranges_of(X, options.lower, options.upper)
    targets = options.targets and _ranges_of(y[:, None], *options.targets)
    if options.restore:
        restored, restored_targets = ranges.read(options.restore)
        restored = restored.widened(X.shape[1])
        if len(unknown := np.flatnonzero(attributes.varies & ~restored.varies[: X.shape[1]])):
            note(f"{options.restore} has no range for these indices, so they become 0: {listed(unknown)}.")
        attributes, targets = restored, restored_targets or targets
    if options.save:
        ranges.write(options.save, attributes, targets)
    written = _print_rows(widened(X, len(attributes.least)), targets.apply(y) if targets else y, attributes)
    if written > (stored := X.nnz if is_sparse(X) else np.count_nonzero(X)):
        note(f"Scaling raised the values that are not zero from {stored:,} to {written:,}. -l 0 may keep more zeros.")
    return DONE


def _read(path: str) -> Dataset:
    with opened(path) as file:
        source = _WithFirstLabels(file.path, file.file, file.size)
        data = join(list(chunks_of(source, ReadOptions(AS_WRITTEN, Parameters(), False, "libsvm"))))
    if cut := sum(source.cuts.values()):
        note(f"As in LIBSVM, only the first of a row's labels is kept. That changes {count_of(cut, 'row')}.")
    return data


def _ranges_of(X: Matrix, lower: float, upper: float) -> Ranges:
    return Ranges(lower, upper, *column_ranges(X if X.shape[0] else np.zeros((1, X.shape[1]))))


def _print_rows(X: Matrix, y: Array, attributes: Ranges) -> int:
    """Print rows, and return the number of values. Sparse rows are filled only in the columns that can have one."""
    varying, written = np.flatnonzero(attributes.varies), 0
    filled = varying[attributes.apply(np.zeros(len(varying)), varying) != 0]
    for first in range(0, len(y), ROWS_AT_ONCE):
        block, labels = X[first : first + ROWS_AT_ONCE], y[first : first + ROWS_AT_ONCE].tolist()
        indices = np.union1d(filled, block.indices[attributes.varies[block.indices]]) if is_sparse(X) else varying
        scaled, names = attributes.apply(dense(block[:, indices]), indices), indices.tolist()
        for label, (places, values) in zip(labels, stored_values(scaled), strict=True):
            pairs = "".join([f"{names[place]}:{value:g} " for place, value in zip(places, values, strict=True)])
            sys.stdout.write(f"{label:.17g} {pairs}\n")
            written += len(values)
    return written
