"""How large a table may be. Readers ask before they allocate."""

from app.errors import TooLargeError

MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000
CELL_BYTES = 8
MAX_LEVELS_AT_A_GLANCE = 20_000  # more are often ids, so the first reading only counts them
MAX_HELD_LEVELS = 1_250_000  # more than any fit takes, even once their spellings are merged


def check_columns(columns: int) -> None:
    """Refuses a table that is too wide."""
    if columns > MAX_COLUMNS:
        detail = f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}."
        raise TooLargeError("too_many_columns", detail)


def check_unpacked(size: int, max_bytes: int) -> None:
    """Refuses a table that takes too many bytes once it is unpacked."""
    if size > max_bytes:
        detail = (
            f"Unpacked, the table is larger than the limit of {max_bytes:,} bytes. "
            "Send less, or raise RIDGELINE_MAX_BODY_BYTES."
        )
        raise TooLargeError("body_too_large", detail)


def check_cells(rows: int, columns: int, max_bytes: int = MAX_CELLS * CELL_BYTES) -> None:
    """Give `max_bytes` for a format in which a few bytes can stand for many cells."""
    check_columns(columns)
    limit = min(MAX_CELLS, max_bytes // CELL_BYTES)
    if rows * max(columns, 1) > limit:
        detail = (
            f"The table spans {rows:,} rows and {columns:,} columns, and the limit is {limit:,} "
            "cells, empty ones included. Send fewer rows or columns."
        )
        raise TooLargeError("too_many_cells", detail)
