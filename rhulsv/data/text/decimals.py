"""Many numbers from text at once, each correctly rounded.

Most numbers in data files, and all indices, have at most eight characters after the sign. Those are read as one
64-bit integer each and converted by whole-array arithmetic, several times faster than a call for each number and with
nothing to import or compile. Longer numbers go to Python's `float`, or in a large file to Polars, which is about three
times as fast but costs a tenth of a second to import. docs/architecture.md has the measurements.
"""

import math

import numpy as np

from rhulsv.arrays import Array

SHORT = 8
LONG = 32
"""The text must have this many bytes before its first word, and one after its last."""
MANY = 2_000
"""So many long numbers in a block are worth a call to Polars."""
_EACH_BYTE = 0x0101010101010101
_LAST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(SHORT + 1)], np.uint64)
_DIVISOR_BY_BITS_BEFORE_POINT = np.array([10.0 ** max(0, 7 - bits // 8) for bits in range(65)])
_BEGINS, _ENDS = (np.isin(np.arange(256), list(characters)) for characters in (b"+-.0123456789", b".0123456789"))


def parse(text: bytes, starts: Array, ends: Array, large_file: bool = False) -> Array:
    """Return the value of each text[start:end], or NaN where that is not a finite number."""
    codes = np.frombuffer(text, np.uint8)
    first = codes.take(starts)
    negative = first == ord("-")
    values, done = _short(text, ends, ends - starts - (negative | (first == ord("+"))))
    values *= 1.0 - 2.0 * negative
    rest = np.flatnonzero(~done)
    values[rest] = np.nan
    rest = rest[_BEGINS[first[rest]] & _ENDS[codes[ends[rest] - 1]] & (ends[rest] > starts[rest])]
    is_long = ends[rest] - starts[rest] <= LONG
    for at in rest[~is_long].tolist():
        values[at] = number(text[starts[at] : ends[at]])
    if len(rest := rest[is_long]):
        convert = _by_polars if large_file and len(rest) > MANY else _by_python
        long = convert(_as_lines(text, starts[rest], ends[rest]))
        values[rest] = np.where(np.isfinite(long), long, np.nan)
    return values


def number(word: bytes | str) -> float:
    """Return one word's value, or NaN."""
    try:
        value = float(word)
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in repr(word) else math.nan


def _short(text: bytes, ends: Array, lengths: Array) -> tuple[Array, Array]:
    """Return the values of unsigned words of digits with at most one point, and a mask of the words that are such."""
    windows = np.ndarray(len(text) - SHORT + 1, "<u8", text, strides=(1,))
    digits = windows[ends - SHORT]  # the word's last character is the highest byte
    digits ^= ord("0") * _EACH_BYTE
    digits &= _LAST_BYTES.take(lengths, mode="clip")
    point = ((digits + (0x80 - 10) * _EACH_BYTE | digits) >> 7) & _EACH_BYTE  # 1 in each byte that is no digit
    points = np.bitwise_count(point)
    digits ^= point * (ord(".") ^ ord("0"))
    done = (digits & point * 0xFF == 0) & (points <= 1) & (lengths > points) & (lengths <= SHORT)
    divisor = _DIVISOR_BY_BITS_BEFORE_POINT.take(np.bitwise_count(point - 1))
    digits += (digits & point - points) * 0xFF  # the digits before the point move up a byte, into its place
    # Neighbours merge into numbers of two digits, then four, then eight.
    digits = (digits * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF
    digits = (digits * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF
    digits = digits * (10_000 << 32 | 1) >> 32
    return digits.view(np.int64) / divisor, done  # both are exact, so the quotient is correctly rounded


def _as_lines(text: bytes, starts: Array, ends: Array) -> bytes:
    """Return the words, one to a line, set to the right by spaces."""
    lengths = ends - starts
    width = int(lengths.max())
    windows = np.ndarray(len(text) - width, f"V{width + 1}", text, strides=(1,))
    lines = windows[ends - width].view(np.uint8)
    lines.clip(ord("*"), 0xFF, out=lines)  # spaces, quotes and line ends inside a cell must spoil its number
    caps = np.array([[*b" " * (width - length), *b"\xff" * length, *b"\n"] for length in range(width + 1)], np.uint8)
    return np.minimum(lines, caps.take(lengths, axis=0).ravel(), out=lines).tobytes()


def _by_python(lines: bytes) -> Array:
    words = lines.replace(b"_", b"*").split()  # Python would take 1_0
    try:
        return np.fromiter(map(float, words), np.float64, len(words))
    except ValueError:
        return np.fromiter(map(number, words), np.float64, len(words))


def _by_polars(lines: bytes) -> Array:
    import polars

    schema = {"number": polars.Float64}
    table = polars.read_csv(lines, has_header=False, schema=schema, separator="\t", ignore_errors=True)
    return table.to_series().to_numpy()
