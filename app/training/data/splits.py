"""Which rows are held out, and in which fold each of the others is validated.

Each row gets a *part*. The parts below `Split.test_part` are the training rows, fold by fold.
"""

import math
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold

from app.arrays import Ints
from app.contract.options import CvOptions, TrainOptions
from app.errors import InvalidError
from app.training.data.target import Target

DEFAULT_FOLDS = 10
_ROWS_AT_ONCE = 1 << 20  # numpy widens the indices that it is given, to eight bytes each
Spans = tuple[tuple[int, int], ...]  # half-open ranges of parts


class Fold(NamedTuple):
    """Validates on the part `held`, and trains on those before it and from `resume` to `end`."""

    held: int
    resume: int
    end: int

    @property
    def training(self) -> Spans:
        return ((0, self.held), (self.resume, self.end))

    @property
    def validation(self) -> Spans:
        return ((self.held, self.held + 1),)


class Split(NamedTuple):
    """The parts of all kept rows."""

    parts: Ints
    test_part: int  # also the count of the training parts
    test_rows: int
    ordered: bool = False  # a fold trains on earlier parts only

    @property
    def train_rows(self) -> int:
        return len(self.parts) - self.test_rows

    @property
    def leaves_one_out(self) -> bool:
        return self.test_part == self.train_rows and not self.ordered

    def number_of(self, fold: Fold) -> int:
        """Its place among `folds`."""
        return fold.held - 1 if self.ordered else fold.held

    @property
    def whole(self) -> Fold:
        """All the training rows, with the test rows held."""
        return Fold(self.test_part, self.test_part, self.test_part)

    @property
    def folds(self) -> list[Fold]:
        if self.ordered:
            return [Fold(held, self.test_part, self.test_part) for held in range(1, self.test_part)]
        return [Fold(held, held + 1, self.test_part) for held in range(self.test_part)]


class Classes(NamedTuple):
    """A classification's target, with the y of each row."""

    target: Target
    y: Ints


def split_rows(
    rows: int, options: TrainOptions, ranks: Ints | None, classes: Classes | None
) -> Split:
    """`ranks` are those of the rows' groups or times. Folds are stratified by `classes`."""
    if not isinstance(options, CvOptions) and options.test_size is None:
        return Split(np.zeros(rows, np.uint8), 1, 0)
    by_time = isinstance(options, CvOptions) and options.time is not None
    train = _training_rows(rows, options, ranks, by_time)
    folds: Ints
    if not isinstance(options, CvOptions):
        count, folds = 1, np.zeros(len(train), np.uint8)
    elif ranks is not None:
        among_training = np.unique_inverse(ranks[train]).inverse_indices
        count, folds = (_time_folds if by_time else _group_folds)(among_training, options)
        if classes is not None and options.folds is None:
            count, folds = _after_all_classes(
                count, folds, classes.y[train], len(classes.target.classes)
            )
    elif classes is not None:
        count, folds = _class_folds(classes.target, classes.y[train], options)
    else:
        return _plain_split(rows, train, options)
    parts = np.full(rows, count, np.min_scalar_type(count))
    parts[train] = folds
    return Split(parts, count, rows - len(train), by_time)


def _shuffled(items: Ints, seed: int) -> Ints:
    """In place, as scikit-learn shuffles. Its own splitters would take five times the memory."""
    np.random.RandomState(seed).shuffle(items)
    return items


def _training_rows(rows: int, options: TrainOptions, ranks: Ints | None, by_time: bool) -> Ints:
    """In the order that `train_test_split` gives them."""
    everything: Ints = np.arange(rows, dtype=np.min_scalar_type(rows))
    if options.test_size is None:
        return everything
    if ranks is None:
        return _shuffled(everything, options.seed)[_test_count(options.test_size, rows, "rows") :]
    if by_time:
        first = int(np.sort(ranks)[-_test_count(options.test_size, rows, "rows")])
        return everything[ranks < first]
    groups = int(ranks.max()) + 1
    test = _shuffled(np.arange(groups), options.seed)[
        : _test_count(options.test_size, groups, "groups")
    ]
    return everything[~np.isin(ranks, test)]


def _test_count(size: float, available: int, unit: str) -> int:
    count = size if isinstance(size, int) else math.ceil(size * available)
    if count >= available:
        detail = f"test_size {size} holds out all {available} {unit}. Leave some for training."
        raise InvalidError("too_few_rows", detail, "test_size")
    return count


def _fold_count(options: CvOptions, most: int, have: str) -> int:
    if most < 2:
        detail = f"Cross-validation needs two folds, and there are only {have}."
        raise InvalidError("too_few_rows", detail, "folds")
    if isinstance(options.folds, int) and options.folds > most:
        detail = f"{options.folds} folds are too many for {have}. Set folds to {most} or fewer."
        raise InvalidError("too_many_folds", detail, "folds")
    if options.folds == "loo":
        return most
    return options.folds or min(DEFAULT_FOLDS, most)


def _plain_split(rows: int, train: Ints, options: CvOptions) -> Split:
    """`KFold`: runs of the shuffled rows, the first ones a row longer."""
    count = _fold_count(options, len(train), f"{len(train)} training rows")
    sizes = np.full(count, len(train) // count)
    sizes[: len(train) % count] += 1
    parts = np.full(rows, count, np.min_scalar_type(count))
    order = _shuffled(train, options.seed) if options.shuffle else train
    folds = np.repeat(np.arange(count, dtype=parts.dtype), sizes)
    for start in range(0, len(order), _ROWS_AT_ONCE):
        parts[order[start : start + _ROWS_AT_ONCE]] = folds[start : start + _ROWS_AT_ONCE]
    return Split(parts, count, rows - len(train))


def _group_folds(groups: Ints, options: CvOptions) -> tuple[int, Ints]:
    distinct = int(groups.max(initial=-1)) + 1
    count = _fold_count(options, distinct, f"{distinct} groups among the training rows")
    if count == distinct:
        return count, groups
    folds = np.empty(len(groups), np.int32)
    for fold, (_, held) in enumerate(GroupKFold(count).split(groups, groups=groups)):
        folds[held] = fold
    return count, folds


def _time_folds(times: Ints, options: CvOptions) -> tuple[int, Ints]:
    """`TimeSeriesSplit`: equal runs that end at the last time. Part 0 is never validated."""
    distinct = int(times.max(initial=-1)) + 1
    count = _fold_count(options, distinct - 1, f"{distinct} distinct times in the training rows")
    run = distinct // (count + 1)
    return count + 1, np.maximum(count - (distinct - 1 - times) // run, 0)


def _after_all_classes(count: int, folds: Ints, y: Ints, classes: int) -> tuple[int, Ints]:
    """Joins the first runs of time until they hold all classes, if two folds then remain."""
    start = max(int(folds[y == label].min(initial=count)) for label in range(classes))
    if count - start < 3:
        return count, folds
    return count - start, np.maximum(folds - start, 0)


def _class_folds(target: Target, y: Ints, options: CvOptions) -> tuple[int, Ints]:
    """`StratifiedKFold`. By default there are no more folds than the rarest class has rows."""
    count = _fold_count(options, len(y), f"{len(y)} training rows")
    sizes = [int(np.count_nonzero(y == label)) for label in range(len(target.classes))]
    members = min(sizes)
    rare = sizes.index(members)
    if options.folds is None:
        count = max(min(count, members), 2)
    if members < (2 if options.folds == "loo" else count):
        fix = f"Set folds to {members} or fewer." if members > 1 else "Add rows of that class."
        detail = (
            f"The class {target.class_name(rare)} is too rare for {count} folds: only {members} "
            f"of the training rows have it. {fix} {target.why_classes}"
        )
        raise InvalidError("rare_class", detail.strip(), "folds", target.field.name)
    if options.folds == "loo":
        return count, np.arange(count)
    seed = options.seed if options.shuffle else None
    splitter = StratifiedKFold(count, shuffle=options.shuffle, random_state=seed)
    folds = np.empty(len(y), np.min_scalar_type(count))
    for fold, (_, held) in enumerate(splitter.split(y, y)):
        folds[held] = fold
    return count, folds
