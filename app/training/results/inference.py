"""Standard errors, p-values and confidence limits, where they can be trusted."""

from itertools import compress

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from app.arrays import Floats, Ints
from app.contract.documents import Estimate, Inference, Notice
from app.contract.notices import notice
from app.contract.options import TrainOptions
from app.model.metrics import defined
from app.training.fit.final import Fit
from app.training.results.coefficients import Translation
from app.training.results.covariance import Covariance

_UPPER_SHARE = 0.975  # of limits that hold 95%


def why_no_inference(
    fit: Fit, covariances: list[Covariance], options: TrainOptions
) -> Notice | None:
    """Why a model that usually has p-values has none, and how to get them."""
    if not fit.unconstrained:
        return None
    layout, terms = fit.problem.data.layout, fit.problem.terms
    flags = terms.flags[terms.flags >= 0]
    if len(filled := flags[terms.means[flags] > 0]):
        message = (
            "There are no p-values, because the gaps in {} were filled: other columns then stand "
            "in for what is missing, and look significant. Set missing to drop to get them."
        )
        return notice("no_inference", message, layout.columns_of(filled))
    if layout.roles.time and not (options.se or options.cluster):
        message = (
            "There are no p-values, because rows that are near in {} tend to err together. Set "
            "cluster to a column of periods, or set se if the errors are independent."
        )
        return notice("no_inference", message, [layout.roles.time])
    if fit.fixed_effects and fit.request.loss.shape:
        message = (
            "There are no p-values for three classes or more beside a category of so many levels. "
            "Merge its rare levels, or model one class against the rest."
        )
        return notice("no_inference", message, [])
    if not covariances:
        message = (
            "There are no p-values, because the rows or their clusters are too few for the terms, "
            "or are fitted exactly. Add rows, or exclude columns."
        )
        return notice("no_inference", message, [])
    return None


def inference(
    fit: Fit, translation: Translation, covariance: Covariance, intercept: float, slopes: Floats
) -> Inference:
    """`slopes` has a coefficient for each slot, in the units sent."""
    problem = translation.problem
    root = slope_root(translation, covariance)
    intercept_root = (
        covariance.root[0] - (problem.terms.means_as_sent * problem.setting.intercept) @ root
    )
    is_shown = ~np.isin(translation.named, _absorbed_slots(fit))
    names, named = compress(translation.names, is_shown.tolist()), translation.named[is_shown]
    errors = covariance.standard_errors(np.vstack([intercept_root, root[named]]))
    first, *others = _estimates(np.append(intercept, slopes[named]), errors, covariance)
    estimated = np.count_nonzero(root[named], axis=1).tolist()
    coefficients = {
        name: estimate if known else None
        for name, estimate, known in zip(names, others, estimated, strict=True)
    }
    result: Inference = {
        "intercept": first if problem.setting.intercept and not fit.fixed_effects else None,
        "coefficients": coefficients,
        "omitted": [name for name, estimate in coefficients.items() if estimate is None],
        "se": covariance.kind,
    }
    if covariance.kind == "clustered" and (cluster := problem.data.layout.roles.cluster):
        result["cluster"] = cluster
    if fit.fixed_effects:
        categories = [each for each in problem.data.layout.expansion.features if each.is_category]
        result["absorbed"] = [categories[at].name for at in sorted(fit.fixed_effects.categories)]
    return result


def _absorbed_slots(fit: Fit) -> Ints:
    """Also those of levels that have a name but no term, unless they were omitted."""
    layout, effects = fit.problem.data.layout, fit.fixed_effects
    if effects is None:
        return np.empty(0, np.int64)
    absorbed = np.zeros(layout.slots, bool)
    for category in effects.categories:
        absorbed[layout.category_slots[category]] = True
    absorbed[fit.problem.terms.slots[effects.omitted]] = False
    return np.flatnonzero(absorbed)


def slope_root(translation: Translation, covariance: Covariance) -> Floats:
    """(slots, width): the rows of the covariance's root for the slopes in the units sent."""
    terms = translation.problem.terms
    root = np.zeros((terms.layout.slots, covariance.root.shape[1]))
    root[terms.slots] = covariance.root[1:] / terms.scale[:, None]
    return root


def _estimates(values: Floats, errors: Floats, covariance: Covariance) -> list[Estimate]:
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = -np.abs(values / errors)
    if covariance.degrees is None:
        tails, reach = ndtr(statistics), errors * ndtri(_UPPER_SHARE)
    else:
        tails = stdtr(covariance.degrees, statistics)
        reach = errors * stdtrit(covariance.degrees, _UPPER_SHARE)
    return [
        Estimate(se=defined(se), p_value=defined(p), lower=defined(low), upper=defined(high))
        for se, p, low, high in zip(errors, 2 * tails, values - reach, values + reach, strict=True)
    ]
