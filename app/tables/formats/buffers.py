"""Between Arrow's arrays and numpy's.

pyarrow's own `array`, `scalar` and `to_numpy` import pandas wherever it is installed, which costs
half a second and 50 MB in every process. Going through buffers does not.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.arrays import Bools, Floats
from app.errors import InvalidError


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns pyarrow's complaints about damaged input into ours."""
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError, EOFError) as error:
        raise damaged(what, error) from None


def damaged(what: str, error: BaseException | str) -> InvalidError:
    reason = str(error).encode(errors="replace").decode()[:200].strip().rstrip(".")
    return InvalidError("unreadable_file", f"This cannot be read as {what}: {reason}.")


def empty_file() -> InvalidError:
    return InvalidError("empty_table", "The file is empty. Send a header and rows below it.")


def to_floats(column: pa.ChunkedArray | pa.Array) -> Floats:
    """A column that casts to numbers, with NaN for null."""
    table = pa.Table.from_arrays([column.cast(pa.float64(), safe=False)], [""])
    pieces = [np.asarray(batch.to_tensor(True))[:, 0] for batch in table.to_batches() if len(batch)]
    return np.concatenate([np.empty(0), *pieces])


def to_flags(column: pa.ChunkedArray | pa.Array) -> Bools:
    flags: Bools = to_floats(column) == 1
    return flags


def from_numpy(values: NDArray[Any]) -> pa.Array:
    is_flag = values.dtype == np.bool_
    data = np.packbits(values, bitorder="little") if is_flag else np.ascontiguousarray(values)
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def from_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers).cast(pa.string())
