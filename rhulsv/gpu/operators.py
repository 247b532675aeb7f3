"""The kernel operators of training and of prediction, with their values made on the card. None is cached."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.gpu import tiles
from rhulsv.gpu.device import cupy, launch, memory_for, own_stream, to_device, to_host
from rhulsv.gpu.points import DevicePoints, Packed, cells_within, pieces, prepare
from rhulsv.kernels.accuracy import duplicates
from rhulsv.kernels.expansion import FormulaExpansion
from rhulsv.kernels.gram import Gram
from rhulsv.kernels.kernel import FormulaKernel
from rhulsv.kernels.sources import Computed
from rhulsv.runtime.hardware import GPU_FORMULA_COST, GPU_TERM_COST, WORTH_CALLING
from rhulsv.runtime.resources import Resources

BLOCKS = 2048  # enough to fill a large card
FUSED_TILES = 64  # a tile that is never stored can be so many times larger; Ctrl-C is heard between tiles


class DeviceSource(Computed):
    """Kernel values made on the card, for indices and coefficients from either side. Their accuracy is the CPU's."""

    gains_by_narrowing = False

    def __init__(
        self, kernel: FormulaKernel, rows: DevicePoints, columns: DevicePoints, duplicates: Array | None = None
    ) -> None:
        self.duplicates, self.norms = duplicates, rows.norms
        self.kernel, self.rows, self.columns, self._accuracies = kernel, rows, columns, {}
        self.size, self.cost = len(rows.norms), GPU_FORMULA_COST + GPU_TERM_COST * columns.terms
        self._cells = cells_within(columns.memory)

    def pack(self, rows: Array, dtype: type, on: Resources) -> tuple[Array, type]:
        return rows, dtype

    def sweep(self, packed: Any, columns: Array, coefficients: Array, sums: Array, *cache_and_threads: Any) -> None:
        rows, dtype = packed
        sums += self.sums(rows, dtype, columns, coefficients)

    @own_stream()
    def sums(self, rows: Array, dtype: type, columns: Array, coefficients: Array) -> Array:
        """Return coefficients.T @ K[columns, rows] in float64, on whichever side the coefficients are."""
        outputs, given = coefficients.shape[1], to_device(coefficients)
        sums = cupy.zeros((outputs, len(rows)))
        for down, across, some_rows, some_columns in self._tiles(rows, columns, dtype, outputs):
            factors = cupy.zeros((some_columns.lines.shape[1], outputs), dtype)
            factors[: across.stop - across.start] = given[across]
            sums[:, down] += self._sweep_tile(some_rows, some_columns, factors)[:, : down.stop - down.start]
        return to_host(sums) if isinstance(coefficients, np.ndarray) else sums

    def values(self, rows: Array, dtype: type) -> Array:
        """Return K[rows, rows]."""
        values = cupy.empty((len(rows), len(rows)), dtype)
        for down, across, *packed in self._tiles(rows, rows, dtype, 0):
            values[across, down] = self._sweep_tile(*packed)[: across.stop - across.start, : down.stop - down.start]
        return values

    def _tiles(self, rows: Array, columns: Array, dtype: type, outputs: int) -> Iterator[Any]:
        """Yield runs of the rows and of the columns that fit in memory together, and those examples packed."""
        rows, columns, panel = to_device(rows), to_device(columns), tiles.THREADS * tiles.ROWS
        cells, stored = self._cells, not (self.columns.fused and outputs)
        for down in pieces(len(rows), cells // int(self.rows.terms + 1 + outputs), panel):
            packed = self.rows.pack(_padded(rows[down], panel), dtype)
            height = packed.lines.shape[1] // (1 if stored else FUSED_TILES)
            for across in pieces(len(columns), cells // max(height, len(self.columns.origin) + 1), tiles.COLUMNS):
                yield down, across, packed, self.columns.pack(_padded(columns[across], tiles.COLUMNS), dtype)

    def _sweep_tile(self, rows: Packed, columns: Packed, coefficients: Array | None = None) -> Array:
        """Return coefficients.T @ K, or without coefficients K."""
        real: Any = rows.lines.dtype.type
        count, size = columns.lines.shape[1], rows.lines.shape[1]
        given, kept = not self.columns.fused, coefficients is None
        tile = self.columns.dots(columns, rows) if given else cupy.empty((count, size) if kept else (1, 1), real)
        factors = cupy.empty((1, 1), real) if coefficients is None else coefficients
        # Blocks share out the columns too. Each has sums of its own: atomic ones would vary from run to run.
        panels, outputs = size // (tiles.THREADS * tiles.ROWS), 1 if kept else factors.shape[1]
        shares = max(min(count // tiles.COLUMNS, BLOCKS // panels, self._cells // (outputs * size)), 1)
        sums = cupy.zeros((1, 1, 1) if kept else (shares, outputs, size))
        operands = rows.lines, columns.lines, tuple(map(real, self.kernel.arguments)), tile, given, kept, factors, sums
        launch(tiles.sweep_for(self.kernel.type, real), (panels, shares), tiles.THREADS, *operands)
        return tile if kept else sums.sum(axis=0)


def _padded(index: Array, unit: int) -> Array:
    return index[cupy.arange(-(-len(index) // unit) * unit) % len(index)]


class DeviceGram(Gram):
    """The kernel operator of training, on the card."""

    source: DeviceSource

    @classmethod
    def of(cls, kernel: FormulaKernel, X: Matrix, resources: Resources, share: float) -> "DeviceGram":
        points = prepare(kernel, X, share * memory_for(resources))
        source = DeviceSource(kernel, points, points, duplicates(X, points.norms))
        return cls(source, np.float32, resources, share * resources.memory)

    @property
    def keeps_columns(self) -> bool:
        return False

    def on(self, rows: Array, dtype: type) -> "DeviceGram":
        return DeviceGram(self.source, dtype, self.resources, self.memory, rows)

    def take(self, positions: Array, share: float = 1) -> "DeviceGram":
        return DeviceGram(self.source, self.dtype, self.resources, share * self.memory, self.rows[positions])

    def in_precision(self, dtype: type) -> "DeviceGram":
        return self.on(self.rows, dtype)

    def block(self) -> Array:
        return self.source.values(self.rows, self.dtype)

    def expand(self, columns: Array, coefficients: Array, known: tuple[Array, Array] | None = None) -> Array:
        return self.source.sums(self.rows, self.dtype, self.rows[columns], coefficients[:, None])[0]

    def expand_exactly(self, positions: Array, columns: Array, coefficients: Array, dtype: type = np.float64) -> Array:
        return self.source.sums(self.rows[positions], dtype, self.rows[columns], coefficients[:, None])[0]

    def gains_by_skipping(self, rows: int, columns: int) -> bool:
        return False

    def hold(self) -> None:
        pass

    def inherit(self, old: Gram, origin: Array) -> None:
        pass


class DeviceExpansion(FormulaExpansion):
    """The kernel operator of prediction, on the card."""

    def _least_exact_work(self) -> float:
        return WORTH_CALLING

    def _is_too_thin(self, X: Matrix) -> bool:
        return False

    @cached_property
    def _points(self) -> DevicePoints:
        return prepare(self.kernel, self.vectors[self._order], memory_for(Resources()))

    def _source(self, rows: DevicePoints, columns: DevicePoints) -> DeviceSource:
        return DeviceSource(self.kernel, rows, columns)

    def _compiled(self, X: Matrix, dtype: type, resources: Resources) -> tuple[Array, Array]:
        return self._compiled_rows(X, self._points, dtype, resources)
