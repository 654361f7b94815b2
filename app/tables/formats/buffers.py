"""Between Arrow's arrays and numpy's.

pyarrow's own `array`, `scalar` and `to_numpy` import pandas wherever it is installed, which costs
half a second and 50 MB in every process. Going through buffers does not.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.arrays import Bools, Floats
from app.errors import InvalidError

# What pyarrow raises for input that is not what it claims to be.
DAMAGE = (pa.ArrowException, OSError, ValueError, OverflowError, EOFError)


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns pyarrow's complaints about damaged input into ours."""
    try:
        yield
    except DAMAGE as error:
        raise damaged(what, error) from None


def damaged(what: str, error: BaseException | str) -> InvalidError:
    """The error for a file that cannot be read as `what`."""
    reason = str(error).encode(errors="replace").decode()[:200].strip().rstrip(".")
    return InvalidError("unreadable_file", f"This cannot be read as {what}: {reason}.")


def empty_file() -> InvalidError:
    """The error for a file with nothing in it."""
    return InvalidError("empty_table", "The file is empty. Send a header and rows below it.")


def to_floats(column: pa.ChunkedArray | pa.Array) -> Floats:
    """A column that casts to numbers, with NaN for null."""
    table = pa.Table.from_arrays([column.cast(pa.float64(), safe=False)], [""])
    pieces = [np.asarray(batch.to_tensor(True))[:, 0] for batch in table.to_batches() if len(batch)]
    return np.concatenate([np.empty(0), *pieces])


def to_flags(column: pa.ChunkedArray | pa.Array) -> Bools:
    """A true/false column, with false for null."""
    flags: Bools = to_floats(column) == 1
    return flags


def from_numpy(values: NDArray[Any], is_valid: Bools | None = None) -> pa.Array:
    """A number or true/false column, with null where `is_valid` is false."""
    is_flag = values.dtype == np.bool_
    data = np.packbits(values, bitorder="little") if is_flag else np.ascontiguousarray(values)
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [_bitmap(is_valid), pa.py_buffer(data)])


def from_texts(texts: Sequence[str], is_valid: Bools | None = None) -> pa.Array:
    """A text column, with null where `is_valid` is false."""
    joined = "".join(texts)
    sizes = map(len, texts) if joined.isascii() else map(len, map(str.encode, texts))
    ends = np.fromiter(chain([0], sizes), np.int64, len(texts) + 1).cumsum()
    buffers = [_bitmap(is_valid), pa.py_buffer(ends), pa.py_buffer(joined.encode())]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers).cast(pa.string())


def constant_column(text: str | None, rows: int) -> pa.Array:
    """The same text in every row, stored once."""
    codes = from_numpy(np.zeros(rows, np.int8))
    return pa.DictionaryArray.from_arrays(codes, from_texts([text or ""]))


def filter_rows(table: pa.Table, kept: Bools) -> pa.Table:
    """The rows for which `kept` is true."""
    # Slices share their buffers, where a filter would spell out and copy.
    changes = np.flatnonzero(np.diff(kept, prepend=False, append=False)).tolist()
    runs = [table[start:stop] for start, stop in zip(changes[::2], changes[1::2], strict=True)]
    return pa.concat_tables(runs or [table[:0]])


def _bitmap(flags: Bools | None) -> pa.Buffer | None:
    return None if flags is None else pa.py_buffer(np.packbits(flags, bitorder="little"))
