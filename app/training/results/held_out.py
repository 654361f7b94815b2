"""A fit's predictions for the sample's rows, as far as possible by fits that had not seen them."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.training.data.rows import Rows
from app.training.fit.final import Fit
from app.training.search.selection import Search


@dataclass(frozen=True)
class Predicted:
    """Rows, with a linear predictor for each, or one for each of several outputs."""

    y: Floats
    linear: Floats
    weights: Floats
    clusters: Ints
    exposures: Floats | None  # as in `Rows`
    inflation: float = 1.0  # how much larger the errors on fresh rows are


def on_training_rows(fit: Fit) -> Predicted:
    data = fit.problem.data
    return _by_the_fit(fit, data.sample.take(data.sample.between(0, data.split.test_part)))


def on_test_rows(fit: Fit) -> Predicted | None:
    data = fit.problem.data
    rows = data.sample.take(data.sample.between(data.split.test_part, data.split.test_part + 1))
    return _by_the_fit(fit, rows) if rows.size else None


def out_of_fold(search: Search) -> Predicted:
    """Without the rows whose far cells dominate. Under `time`, each fold is a cluster."""
    data, winner = search.scorer.data, search.winner
    linear, rows = winner.trial.out_of_fold[winner.chosen], data.sample
    held = winner.trial.held
    if search.far_rows_dominate:
        held &= search.scorer.ordinary
    clusters = rows.parts if data.split.ordered else rows.clusters
    inflation = float(np.sqrt(1 + search.scorer.optimism))
    rows = rows.take(held)
    return Predicted(
        rows.y, linear[..., held], rows.weights, clusters[held], rows.exposures, inflation
    )


def _by_the_fit(fit: Fit, rows: Rows) -> Predicted:
    return Predicted(
        rows.y,
        rows.predict(fit.slot_coefficients[None])[0],
        rows.weights,
        rows.clusters,
        rows.exposures,
    )
