"""Numbers each row by the rank of its group, its cluster or its time."""

import re
from collections.abc import Callable, Collection, Iterable
from itertools import chain, compress, count, repeat

import numpy as np

from app.arrays import Ints
from app.errors import InvalidError
from app.tables.names import sort_levels
from app.tables.table import Category
from app.tables.types.numerals import PLAIN
from app.training.data.statistics import Column

_DIGITS = re.compile(r"[0-9]{1,18}")
# Texts with several numbers are in order if the largest unit comes first: 2015-W07, or 08:30.
_LARGEST_UNIT_FIRST = re.compile(r"\D*(?:[12][0-9]{3}\D|[0-9]{1,2}:[0-9]{2})")


def group_ranks(chunks: list[Column]) -> Ints:
    """Each row's place among the column's distinct values."""
    return _ranks(chunks, sort_levels)


def cluster_numbers(chunks: list[Column]) -> Ints:
    """The same for clusters, whose order does not matter."""
    if len(chunks) == 1 and isinstance(column := chunks[0], Category):
        numbers: Ints = np.cumsum(np.bincount(column.codes) > 0, dtype=np.int32) - 1
        return numbers[column.codes]
    return _ranks(chunks, list)


def time_ranks(chunks: list[Column], name: str) -> Ints:
    """Each row's place in time. Text that does not show its own order is refused."""
    return _ranks(chunks, lambda texts: _in_time_order(texts, name))


def _ranks(chunks: list[Column], in_order: Callable[[Collection[str]], list[str]]) -> Ints:
    categories = [chunk for chunk in chunks if isinstance(chunk, Category)]
    if not categories:
        numbers = [chunk for chunk in chunks if not isinstance(chunk, Category)]
        return np.unique_inverse(np.concatenate(numbers)).inverse_indices
    texts = dict.fromkeys(chain.from_iterable(map(_levels_in_use, categories)))
    ranks = dict(zip(in_order(texts), count()))
    by_chunk = []
    for codes, levels in categories:
        by_chunk.append(np.fromiter(map(ranks.get, levels, repeat(-1)), np.int32)[codes])
    return np.concatenate(by_chunk)


def _levels_in_use(column: Category) -> Iterable[str]:
    return compress(column.levels, np.bincount(column.codes).tolist())


def _in_time_order(texts: Collection[str], name: str) -> list[str]:
    """Texts that differ only in their numbers, such as `week 9` and `week 10`, go by those."""
    if all(PLAIN.fullmatch(text) for text in texts):
        return sort_levels(texts)
    numbers = {text: tuple(map(int, _DIGITS.findall(text))) for text in texts}
    patterns = {_DIGITS.sub("0", text).casefold() for text in texts}
    if len(patterns) == 1 and all(
        len(numbers[text]) == 1 or _LARGEST_UNIT_FIRST.match(text) for text in texts
    ):
        return sorted(texts, key=lambda text: (numbers[text], text))
    examples = ", ".join(f"{text!r:.40}" for text in sorted(texts)[:3])
    detail = (
        f"The times in {name!r} are text with no evident order, such as {examples}. Write them as "
        "dates or numbers, or set date_format to how they are spelt."
    )
    raise InvalidError("unordered_time", detail, "time", name)
