"""The numbers behind each plot. They are the JSON answer, and all that `drawing` is given."""

from typing import Literal, TypedDict

from app.contract.documents import ColumnType
from app.contract.families import Scoring

PlotKind = Literal["coefficients", "effect", "cv", "path", "fit", "residuals"]
PictureFormat = Literal["svg", "png"]


class CoefficientsPlot(TypedDict):
    """The largest effects, of `total_terms` in all. Each of the `curves` counts as one term."""

    kind: Literal["coefficients"]
    outcome: str
    terms: list[str]
    effects: list[float]
    curves: list[str]
    total_terms: int


class EffectAxis(TypedDict):
    """The values of a column at which an effect is given: numbers, or some of `total` levels."""

    name: str
    type: ColumnType
    values: list[float] | list[str]
    total: int


class EffectPlot(TypedDict):
    """What is added to `outcome`: a row along `x`, or one for each value of `by`."""

    kind: Literal["effect"]
    outcome: str
    x: EffectAxis
    by: EffectAxis | None
    effects: list[list[float]]


class CvPlot(TypedDict):
    """The mean score over the folds, and its standard error, at each alpha."""

    kind: Literal["cv"]
    scoring: Scoring
    folds: int
    alphas: list[float]
    mean: list[float | None]
    se: list[float | None]
    chosen_alpha: float
    one_se_alpha: float


class PathPlot(TypedDict):
    """`effects` is terms × alphas, for the terms that grow largest, of `total_terms` in all."""

    kind: Literal["path"]
    outcome: str
    alphas: list[float]
    terms: list[str]
    effects: list[list[float]]
    total_terms: int
    chosen_alpha: float


class Curve(TypedDict):
    """A model of one feature: each sampled row's `x`, and the line that it fitted."""

    feature: str
    type: ColumnType
    x: list[float | None]
    line_x: list[float]
    line_y: list[float]
    outputs: dict[str, list[float]]  # the line of each class or quantile, if there are several


class FitPlot(TypedDict):
    """With `classes`, `actual` is 0 or 1 and `predicted` is the probability of the second."""

    kind: Literal["fit"]
    target: str
    classes: list[str] | None
    actual: list[float]
    predicted: list[float]
    curve: Curve | None


class ResidualsPlot(TypedDict):
    """Actual minus predicted, for each sampled row."""

    kind: Literal["residuals"]
    target: str
    classes: list[str] | None
    predicted: list[float]
    residuals: list[float]


Plot = CoefficientsPlot | EffectPlot | CvPlot | PathPlot | FitPlot | ResidualsPlot
