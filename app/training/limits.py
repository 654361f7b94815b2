"""What a fit may ask for. Each limit is checked before the memory is."""

from collections.abc import Sequence

from app.design.features import Feature
from app.errors import TooLargeError

MAX_LEVELS = 1_000_000
MAX_QUANTILE_LEVELS = 5_000
MAX_FEATURE_TERMS = 5_000  # of a formula's term that is no category, and so is held dense
MAX_LEVEL_PRODUCTS = 100_000_000  # levels × columns, and times classes² if there are several
MAX_TERMS = 12_000  # where the terms' cross-products are formed
MAX_STREAMED_TERMS = 1_000  # where each fold's cross-products travel from every chunk
MAX_CLASSES = 100
# Classes × terms, for which three classes or more have one Hessian; in memory, and from chunks.
MAX_CLASS_TERMS, MAX_STREAMED_CLASS_TERMS = 6_000, 1_500
MAX_FORMULA_TERMS = 120_000  # not counting levels
MAX_DENSE_CELLS = 250_000_000  # rows × terms, where the encoded rows are held whole
MAX_FITS = 10_000_000  # folds × alphas, over all models and l1_ratios
LARGEST, SMALLEST = 1e100, 1e-100  # a column's magnitude, so that products of squares exist


def check_dense(rows: int, terms: int) -> None:
    if rows * terms > MAX_DENSE_CELLS:
        detail = (
            f"This fit would hold {rows:,} rows × {terms:,} terms, past the limit of "
            f"{MAX_DENSE_CELLS:,} cells. Exclude columns, above all those with many levels."
        )
        raise TooLargeError("too_many_cells", detail)


def most_terms(classes: int, streamed: bool) -> int:
    """For which the cross-products are formed as one matrix."""
    most = MAX_STREAMED_TERMS if streamed else MAX_TERMS
    if classes > 2:
        return min(most, (MAX_STREAMED_CLASS_TERMS if streamed else MAX_CLASS_TERMS) // classes)
    return most


def check_terms(terms: int, streamed: bool) -> None:
    most = MAX_STREAMED_TERMS if streamed else MAX_TERMS
    if terms > most:
        why = "A table read in chunks" if streamed else "A table with more rows than terms"
        detail = (
            f"The columns and their levels make {terms:,} terms. {why} is fitted from the terms' "
            f"cross-products, which allows at most {most:,}. Exclude some columns."
        )
        raise TooLargeError("too_many_columns", detail)


def check_class_terms(classes: int, terms: int, streamed: bool) -> None:
    """A wide table is solved with about as many terms as it has rows."""
    most = MAX_STREAMED_CLASS_TERMS if streamed else MAX_CLASS_TERMS
    if classes > 2 and classes * terms > most:
        detail = (
            f"{classes} classes × {terms:,} terms is past the limit of {most:,} coefficients that "
            "are fitted together. Merge some classes, or exclude some columns."
        )
        raise TooLargeError("too_many_columns", detail)


def check_level_products(classes: int, levels: int, columns: int) -> None:
    """Each level has a product with each column, and under several classes for each two of them."""
    outputs = classes if classes > 2 else 1
    if levels * columns * outputs**2 > MAX_LEVEL_PRODUCTS:
        by_class = f" × {classes}² classes" if classes > 2 else ""
        detail = (
            f"{levels:,} levels × {columns:,} columns{by_class} is past the limit of "
            f"{MAX_LEVEL_PRODUCTS:,} products. Exclude some columns, or merge rare levels."
        )
        raise TooLargeError("too_many_columns", detail)


def check_quantile_levels(column: str, levels: int) -> None:
    if levels > MAX_QUANTILE_LEVELS:
        detail = (
            f"{column!r} makes {levels:,} levels, past the limit of {MAX_QUANTILE_LEVELS:,} for "
            "LAD and quantile models. Use another model, exclude it, or merge its rare levels."
        )
        raise TooLargeError("too_many_levels", detail, column=column)


def check_formula(features: Sequence[Feature]) -> None:
    """Before any slot is made or named."""
    for feature in features:
        most = MAX_LEVELS if feature.is_category else MAX_FEATURE_TERMS
        if feature.size > most:
            detail = (
                f"{feature.name!r:.200} makes {feature.size:,} terms, past the limit of "
                f"{most:,}. Merge its rare levels, or leave it out."
            )
            raise TooLargeError("too_many_levels", detail, "formula", feature.columns[0])
    terms = sum(feature.size for feature in features if not feature.is_category)
    if terms > MAX_FORMULA_TERMS:
        detail = f"The formula makes {terms:,} terms, past the limit of {MAX_FORMULA_TERMS:,}."
        raise TooLargeError("too_many_columns", detail, "formula")


def check_fits(folds: int, alphas: int) -> None:
    if folds * alphas > MAX_FITS:
        detail = (
            f"{folds:,} folds × {alphas:,} alphas is past the limit of {MAX_FITS:,} fits. "
            "Use fewer folds, models or alphas."
        )
        raise TooLargeError("too_many_fits", detail, "folds")
