"""What a model's document says of each linear predictor: its terms, and how sure they are."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.contract.documents import Importance, Output
from app.model.listing import multipliers
from app.training.fit.final import Fit
from app.training.results.coefficients import Translation
from app.training.results.covariance import Covariance
from app.training.results.inference import inference


@dataclass(frozen=True)
class Described:
    """A fit in the units sent. A model of one output has one here."""

    slopes: Floats  # (outputs, slots)
    baselines: Floats  # (outputs,)
    outputs: list[Output]


def describe(fit: Fit, translation: Translation, covariances: list[Covariance]) -> Described:
    """There is a covariance for each output, or none if there is to be no inference."""
    thetas = np.atleast_2d(fit.theta)
    slopes = translation.slopes(thetas)
    baselines = list(map(translation.baseline, thetas, slopes, strict=True))
    names, outputs = translation.term_names, []
    for at, name in enumerate(fit.response.output_names or [""]):
        intercept, named = (
            translation.intercept(baselines[at], slopes[at]),
            slopes[at, translation.named],
        )
        output: Output = {
            "name": name,
            "intercept": intercept,
            "coefficients": dict(zip(names, named.tolist(), strict=True)),
            "importance": _importance(translation, slopes[at]),
            "inference": None,
        }
        if covariances:
            output["inference"] = inference(
                fit, translation, covariances[at], intercept, slopes[at]
            )
        if fit.request.family.link != "identity":
            output["multipliers"] = dict(zip(names, multipliers(named), strict=True))
        outputs.append(output)
    return Described(slopes, np.array(baselines), outputs)


def _importance(translation: Translation, slopes: Floats) -> list[Importance]:
    effects = (slopes * translation.problem.terms.deviations)[translation.named]
    leading = np.flatnonzero(translation.leading(np.abs(effects)))
    order = leading[np.argsort(-np.abs(effects[leading]), kind="stable")]
    pairs = zip(order.tolist(), effects[order].tolist(), strict=True)
    return [{"term": translation.term_names[at], "effect": effect} for at, effect in pairs]
