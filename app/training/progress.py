"""How much of a fit is done, from 0 to 1."""

import threading
from collections.abc import Callable


class Progress:
    """A fit is a series of stages. Each takes a share of the whole, and counts its own steps."""

    def __init__(self, report: Callable[[float], None]) -> None:
        self._report, self._lock = report, threading.Lock()
        self._done = self._start = self._end = 0.0
        self._counts_chunks = False

    def stage(self, end: float, one_pass: bool = False) -> None:
        """Begins a stage. One that is a single pass over the rows advances chunk by chunk."""
        self._done = self._start = self._end
        self._end, self._counts_chunks = max(end, self._end), one_pass
        self._report(self._done)

    def part(self, end: float) -> Progress:
        """Begins a stage that has stages of its own, from 0 to 1."""
        self.stage(end)
        start, length = self._start, self._end - self._start
        return Progress(lambda share: self._report(start + share * length))

    def advance(self, share: float) -> None:
        with self._lock:
            self._done = min(self._done + share * (self._end - self._start), self._end)
            self._report(self._done)

    def chunk_done(self, chunks: int) -> None:
        if self._counts_chunks:
            self.advance(1 / chunks)
