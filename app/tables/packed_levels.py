"""Very many levels in four arrays, which load at once and are searched without being unpacked."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, overload
from zlib import crc32

import numpy as np

from app.arrays import Ints

_UNPACKED_AT_ONCE = 1000


@dataclass(frozen=True, eq=False)
class PackedLevels(Sequence[str | None]):
    """Each level is found by a *key*, such as its folded spelling. A gap's level is empty."""

    text: Ints  # the levels' UTF-8, one after another
    bounds: Ints  # where each starts in that, and then its end
    checksums: Ints  # of the keys, rising
    positions: Ints  # of the level that has each of those

    @classmethod
    def of(cls, levels: Sequence[str], keys: Sequence[str]) -> Self:
        """The last of the `levels` may be empty, for a gap."""
        encoded = list(map(str.encode, levels))
        bounds = np.append(0, np.fromiter(map(len, encoded), np.int64, len(levels)).cumsum())
        checksums = np.fromiter(map(crc32, map(str.encode, keys)), np.uint32, len(keys))
        positions = np.argsort(checksums)
        return cls(
            text=np.frombuffer(b"".join(encoded), np.uint8),
            bounds=bounds.astype(np.min_scalar_type(bounds[-1])),
            checksums=checksums[positions],
            positions=positions.astype(np.int32),
        )

    def near(self, keys: Iterable[str]) -> dict[str | None, int]:
        """The positions of all levels that have one of these keys, and by chance of a few more."""
        checksums, positions = self._index
        found: dict[str | None, int] = {}
        for checksum in map(crc32, map(str.encode, keys)):
            at = bisect_left(checksums, checksum)
            while at < len(checksums) and checksums[at] == checksum:
                found[self._level(positions[at])] = positions[at]
                at += 1
        return found

    def __len__(self) -> int:
        return len(self.positions)

    def __iter__(self) -> Iterator[str | None]:
        for first in range(0, len(self), _UNPACKED_AT_ONCE):
            bounds = self.bounds[first : first + _UNPACKED_AT_ONCE + 1]
            text, spans = self.text[bounds[0] : bounds[-1]].tobytes(), (bounds - bounds[0]).tolist()
            yield from [text[start:stop].decode() or None for start, stop in pairwise(spans)]

    @overload
    def __getitem__(self, at: int) -> str | None: ...
    @overload
    def __getitem__(self, at: slice) -> list[str | None]: ...
    def __getitem__(self, at: int | slice) -> Any:
        chosen = range(len(self))[at]
        return list(map(self._level, chosen)) if isinstance(chosen, range) else self._level(chosen)

    def _level(self, position: int) -> str | None:
        text, bounds = self._spelling
        return str(text[bounds[position] : bounds[position + 1]], "utf-8") or None

    # Views give one number several times as fast as arrays do.

    @cached_property
    def _spelling(self) -> tuple[memoryview, memoryview]:
        return self.text.data, self.bounds.data

    @cached_property
    def _index(self) -> tuple[memoryview, memoryview]:
        return self.checksums.data, self.positions.data
