"""The design matrix X as Newton's method uses it: Xθ, Xᵀv and XᵀWX. It knows no loss.

One operator serves several *fits* at once, such as the folds of a search. They share the rows,
but each has its own weights and its own terms. The rows may lie in many blocks, or on other
machines, so a vector with a value for each row never leaves the operator. The caller passes in a
function of a block's `Predictions` instead, which must be picklable.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from app.arrays import Floats, Ints
from app.solvers.sparse.gram import SparseGram


class Predictions(NamedTuple):
    """A block of rows under each fit's theta."""

    y: Floats  # (rows,)
    weights: Floats  # (fits, rows): 0 for a row that the fit leaves out
    linear: Floats  # (fits, rows), or (fits, outputs, rows)


class RowValues(NamedTuple):
    """What a block contributes to `Operator.products`."""

    totals: Floats  # (fits,): these are just added up
    values: Floats  # in the shape of `linear`: the v of Xᵀv


class Products(NamedTuple):
    """The sums over all the blocks."""

    totals: Floats  # (fits,)
    by_term: Floats  # in the shape of the thetas: Σ v, then Xᵀv


class Gram(NamedTuple):
    """XᵀWX about the weighted mean of the terms, which uncouples them from the intercept.

    Without an intercept, `weight` and `mean` are 0.
    """

    weight: float  # Σ w
    mean: Floats  # (terms,)
    # (terms, terms); or if `is_root`, R of (terms, rows) with XᵀWX = RRᵀ
    matrix: Floats | SparseGram
    is_root: bool = False


class Operator(Protocol):
    """Each method makes one pass over the rows.

    `thetas` is (fits, 1 + terms), or (fits, outputs, 1 + terms). A fit that has fewer terms than
    another ends in zeros, and `select` keeps that length.
    """

    @property
    def intercept(self) -> bool:
        """Whether the fits have one."""

    def select(self, fits: Ints) -> Operator:
        """The operator of some of the fits."""

    def predict(
        self, thetas: Floats, summarise: Callable[[Predictions], list[float]]
    ) -> list[float]:
        """The summaries of all the blocks, joined."""

    def products(self, thetas: Floats, by_row: Callable[[Predictions], RowValues]) -> Products:
        """Xᵀv for each fit, where `by_row` gives v."""

    def grams(
        self, thetas: Floats, by_row: Callable[[Predictions], Iterable[Floats]]
    ) -> list[list[Gram]]:
        """XᵀWX for each fit and each W, whose diagonals `by_row` gives as (fits, rows) each."""
