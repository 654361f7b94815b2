"""Which intervals a model gets: the t interval where its assumptions hold, else empirical ones."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit, xlogy

from app.arrays import Floats
from app.contract.options import TrainOptions
from app.model.intervals import Intervals, StudentIntervals
from app.model.response import Rate
from app.solvers.losses import Squared
from app.training.fit.final import Fit
from app.training.results.coefficients import Translation
from app.training.results.covariance import Covariance
from app.training.results.error_quantiles import Errors, empirical_intervals
from app.training.results.held_out import Predicted, on_training_rows
from app.training.results.inference import slope_root
from app.training.results.rate_intervals import rate_intervals

_SMALL_ROOT = 1 << 16  # cells: a root this small is stored as it is
_LARGEST_ROOT = 1 << 20  # cells, which are 8 MB
_FIFTHS = 5
_SHARES = np.array([0.05, 0.9, 0.05])  # of the rows below, within and above a 90% interval
_TOO_UNLIKELY = 25.2  # χ² with 10 degrees of freedom exceeds this one time in 200
_MISSED_BY = 0.025  # a share that is nearer than this is good enough, however sure the difference


def choose_intervals(
    fit: Fit,
    translation: Translation,
    covariance: Covariance | None,
    out_of_fold: Predicted | None,
    test: Predicted | None,
    options: TrainOptions,
) -> Intervals | None:
    """None for a classifier, and for a penalised fit that held nothing out."""
    layout = fit.problem.data.layout
    if layout.target.classes:
        return None
    related = bool(layout.roles.cluster or layout.roles.time)

    def errors_of(rows: Predicted, inflation: float = 1.0) -> Errors:
        predictions = fit.response.central(rows.linear)
        errors = inflation * rows.inflation * (rows.y - predictions)
        clusters = rows.clusters if related else None
        return Errors(predictions + layout.target.shift, errors, rows.weights, clusters)

    held_out = out_of_fold or test
    if isinstance(response := fit.response, Rate):
        if out_of_fold is None and covariance is not None:
            inflation = covariance.rows / (covariance.rows - covariance.rank)
            held_out = replace(on_training_rows(fit), inflation=inflation)
        return None if held_out is None else rate_intervals(held_out, response.power, related)
    errors = None if held_out is None else errors_of(held_out)
    if covariance is not None and isinstance(fit.request.loss, Squared):
        training = on_training_rows(fit)
        trusted = options.se == "classical" or not _t_interval_misses(
            errors_of(training), covariance
        )
        trusted &= not (related or fit.fixed_effects)  # absorbed levels have no variances
        if trusted and (exact := _student_intervals(fit, translation, covariance)):
            return exact
        if out_of_fold is None:
            errors = errors_of(training, _optimism(fit, covariance))
    if errors is None:
        return None
    return empirical_intervals(
        errors, nonnegative=layout.target.lowest >= 0 and not layout.target.transform
    )


def _t_interval_misses(residuals: Errors, covariance: Covariance) -> bool:
    """Whether the residuals show, by a G-test, that it fails in some fifth of the predictions."""
    shares = residuals.weights / residuals.weights.sum()
    deviation = np.sqrt(shares @ np.square(residuals.errors))
    limit = deviation * stdtrit(covariance.rows - covariance.rank, 1 - _SHARES[-1])
    sides = np.digitize(residuals.errors, [-limit, limit])
    order = np.argsort(residuals.predictions)
    fifths = ((np.cumsum(shares[order]) - shares[order] / 2) * _FIFTHS).astype(int)
    observed = np.zeros((_FIFTHS, len(_SHARES)))
    np.add.at(observed, (np.minimum(fifths, _FIFTHS - 1), sides[order]), shares[order])
    observed = observed[observed.any(axis=1)]
    within_fifth = observed / observed.sum(axis=1, keepdims=True)
    statistic = 2 * residuals.effective_rows * xlogy(observed, within_fifth / _SHARES).sum()
    far_off = np.abs(within_fifth - _SHARES).max() > _MISSED_BY
    return bool(deviation > 0 and statistic > _TOO_UNLIKELY and far_off)


def _optimism(fit: Fit, covariance: Covariance) -> float:
    """How much larger the errors on new rows are than the residuals.

    Their mean square is larger by twice the predictions' mean variance (Efron, 2004). With
    independent rows that is about n / (n − rank) in size.
    """
    independent = covariance.rows / (covariance.rows - covariance.rank)
    if covariance.kind != "clustered" or covariance.sandwich is None or not fit.loss:
        return independent
    # Σ weight · variance of a prediction is half the trace, since the Hessian is twice the Gram.
    return max(independent, float(np.sqrt(1 + np.trace(covariance.sandwich) / fit.loss)))


def _student_intervals(
    fit: Fit, translation: Translation, covariance: Covariance
) -> StudentIntervals | None:
    """For a new row of the mean weight; of weight 1 if weights count rows. None if too large."""
    problem, design = fit.plain, translation.design
    degrees = covariance.rows - covariance.rank
    noise = fit.loss / degrees * covariance.rows / problem.weight
    root = slope_root(translation, covariance)[translation.stored] * np.sqrt(covariance.dispersion)
    if problem.setting.intercept:
        root, origin, floor = root[:, 1:], np.zeros(len(root)), noise * (1 + 1 / covariance.rows)
    else:
        origin, floor = design.means, noise
    if root.size <= _SMALL_ROOT or not design.expansion.category_slots:
        exact = StudentIntervals(root, origin, floor, degrees)
    else:
        runs = design.expansion.category_slots
        category = int(np.argmax([run.stop - run.start for run in runs]))
        root, variances = _narrowed(root, origin, design.means, runs[category])
        exact = StudentIntervals(root, origin, floor, degrees, category, variances)
    return exact if root.size <= _LARGEST_ROOT else None


def _narrowed(root: Floats, origin: Floats, means: Floats, levels: slice) -> tuple[Floats, Floats]:
    """Splits the root's columns into the span of the other slots' rows, and the rest.

    Only the `levels` reach into the rest, so a row's squared length there is one number a level.
    """
    basis = np.linalg.qr(np.delete(root, levels, axis=0).T)[0]
    by_level = np.vstack([root[levels] - means[levels] @ root[levels], np.zeros(root.shape[1])])
    by_level += origin @ root
    by_level -= by_level @ basis @ basis.T
    return root @ basis, np.vecdot(by_level, by_level)
