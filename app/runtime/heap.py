"""Readies a process's memory for tables that come and go."""

import gc

_REUSED_BYTES = 16 << 20


def settle_heap() -> None:
    """Call once the imports are done."""
    gc.freeze()  # collections need not visit what is loaded, nor copy a fork's shared pages
    # Having freed a block this large, glibc reuses smaller ones instead of mapping each anew.
    bytes(_REUSED_BYTES)
