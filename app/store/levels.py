"""Lists of levels as plain data: a short one in JSON text, and a long one once, as arrays."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from app.model.listing import FEW_LEVELS
from app.tables.levels import Levels, pack_levels
from app.tables.packed_levels import PackedLevels

StoredLevels = list[str | None] | int  # the levels, or their number among the packed ones


class LevelPacker:
    """Only a large model's levels are packed, since a dictionary finds a level sooner."""

    def __init__(self, is_large: bool) -> None:
        self._is_large = is_large
        self.arrays: list[dict[str, Any]] = []

    def stored(self, levels: Levels, folds: bool = False) -> StoredLevels:
        """`folds` says whether a level is also found by another spelling."""
        if not self._is_large or len(levels) <= FEW_LEVELS:
            return list(levels)
        packed = pack_levels(levels, folds)
        self.arrays.append({part.name: getattr(packed, part.name) for part in fields(packed)})
        return len(self.arrays) - 1


def levels_from_plain(stored: StoredLevels, arrays: Sequence[dict[str, Any]]) -> Levels:
    """The inverse of `LevelPacker.stored`."""
    return PackedLevels(**arrays[stored]) if isinstance(stored, int) else tuple(stored)
