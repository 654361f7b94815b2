"""What a model's document says of each linear predictor: its terms, and how sure they are."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.contract.documents import Importance, Output
from app.design.links import INVERSE_LINKS
from app.model.metrics import defined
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
    baselines = list(map(translation.baseline, thetas, slopes))
    outputs = []
    for at, name in enumerate(fit.response.output_names or [""]):
        intercept, named = (
            translation.intercept(baselines[at], slopes[at]),
            slopes[at, translation.named],
        )
        output: Output = {
            "name": name,
            "intercept": intercept,
            "coefficients": dict(zip(translation.names, named.tolist(), strict=True)),
            "importance": _importance(translation, slopes[at]),
            "inference": None,
        }
        if covariances:
            output["inference"] = inference(translation, covariances[at], intercept, slopes[at])
        if fit.request.family.link != "identity":
            multipliers = map(defined, INVERSE_LINKS["log"](named).tolist())
            output["multipliers"] = dict(zip(translation.names, multipliers, strict=True))
        outputs.append(output)
    return Described(slopes, np.array(baselines), outputs)


def _importance(translation: Translation, slopes: Floats) -> list[Importance]:
    effects = (slopes * translation.problem.terms.deviations)[translation.named]
    names, values = list(translation.names), effects.tolist()
    order = np.argsort(-np.abs(effects), kind="stable").tolist()
    return [{"term": names[at], "effect": values[at]} for at in order]
