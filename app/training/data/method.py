"""In which form the rows' information reaches the solvers. It is chosen here alone, by cost."""

from enum import Enum, auto

import numpy as np

from app.contract.families import FAMILIES
from app.contract.options import CvOptions, FitOptions
from app.training import limits
from app.training.data.slots import SlotLayout

_FEW_SLOTS = 100  # their cross-products are cheap, however few the rows
# The dense methods cost slots³ for each fold, and the sparse one a few passes over the levels for
# each alpha. With so many levels they take about equally long.
_MOST_DENSE_LEVELS = 600
# Without a penalty there is only one solution to find, and the dense method gives each level a
# standard error. With so many levels that takes about a second.
_MOST_LEVELS_WITH_ERRORS = 2000


class Method(Enum):
    DENSE = auto()  # the slots' cross-products, as one matrix
    WIDE = auto()  # the rows themselves, which are fewer than the slots
    SPARSE = auto()  # cross-products in blocks, since most slots are levels


def choose_method(
    layout: SlotLayout, train_rows: int, options: FitOptions | CvOptions, streamed: bool
) -> Method:
    """Only rows that are held can be wide, and the simplex method has no sparse form."""
    levels = layout.slots - layout.width
    if not _has_quantiles(options):
        most = _MOST_DENSE_LEVELS if _has_penalty(options) else _MOST_LEVELS_WITH_ERRORS
        too_many_terms = layout.slots > limits.most_terms(len(layout.target.classes), streamed)
        if levels > layout.width and (levels > most or too_many_terms):
            return Method.SPARSE
    if not streamed and layout.slots > max(train_rows, _FEW_SLOTS):
        return Method.WIDE
    return Method.DENSE


def check_size(
    layout: SlotLayout,
    train_rows: int,
    method: Method,
    options: FitOptions | CvOptions,
    streamed: bool,
) -> None:
    """Refuses a table that is too large for its method."""
    classes = len(layout.target.classes)
    if _has_quantiles(options):
        for levels in layout.category_slots:
            column = layout.columns_of(np.array([levels.start]))[0]
            limits.check_quantile_levels(column, levels.stop - levels.start)
    if method is Method.WIDE:
        limits.check_class_terms(classes, train_rows, streamed)
        limits.check_dense(train_rows, layout.slots)
        return
    dense_terms = layout.width if method is Method.SPARSE else layout.slots
    limits.check_class_terms(classes, dense_terms, streamed)
    limits.check_terms(dense_terms, streamed)
    if method is Method.SPARSE:
        limits.check_level_products(classes, layout.slots - layout.width, layout.row_cells)


def _has_quantiles(options: FitOptions | CvOptions) -> bool:
    return any(FAMILIES[model].predicts == "quantile" for model in options.named_models)


def _has_penalty(options: FitOptions | CvOptions) -> bool:
    if isinstance(options, CvOptions):
        return options.named_models != ["ols"]
    if options.by_lambdas:
        return bool(options.lambda1 or options.lambda2)
    return bool(options.family.alpha if options.alpha is None else options.alpha)
