"""The shapes of the documents that describe a model."""

from typing import Any, Literal, NotRequired, TypedDict

from app.contract.families import ModelName, Scoring

ColumnType = Literal["number", "boolean", "date", "category"]
Label = str | bool | int | float
Metrics = dict[str, float | None]


class ColumnDocument(TypedDict):
    name: str
    type: ColumnType
    levels: NotRequired[list[str]]
    gaps: NotRequired[bool]


class Importance(TypedDict):
    term: str
    effect: float


class Params(TypedDict):
    alpha: float
    l1_ratio: float
    lambda1: float
    lambda2: float
    scale: Literal["standard", "l2", "none"]
    fit_intercept: bool
    quantile: NotRequired[float | list[float]]
    power: NotRequired[float]
    exposure: NotRequired[str]
    reference: NotRequired[dict[str, Label]]
    transform: NotRequired[str]
    smear: NotRequired[float]
    positive: NotRequired[Label]
    weights: NotRequired[str]
    weight_kind: NotRequired[Literal["relative", "count"]]
    penalty_factors: NotRequired[dict[str, float]]
    bounds: NotRequired[dict[str, list[float | None]]]


class RowCounts(TypedDict):
    train: int
    test: int
    dropped: int


class SplitMetrics(TypedDict):
    train: Metrics
    test: Metrics | None


class SolverReport(TypedDict):
    converged: bool
    objective: float | None


class Comparison(TypedDict):
    model: ModelName
    alpha: float
    l1_ratio: float
    score: float | None
    se: float | None
    test: Metrics | None
    formula: NotRequired[str | None]  # under `shape=auto`; null for the plain model


class CrossValidation(TypedDict):
    scoring: Scoring
    folds: int
    select: Literal["best", "one_se"]
    best_score: float | None
    best_alpha: float
    one_se_alpha: float
    alphas: list[float]
    mean: list[float | None]
    se: list[float | None]
    comparison: list[Comparison]


class Estimate(TypedDict):
    se: float | None
    p_value: float | None
    lower: float | None
    upper: float | None


StandardErrors = Literal["classical", "robust", "clustered"]


class Inference(TypedDict):
    """Models of format 1 have only the first two fields."""

    intercept: Estimate | None
    coefficients: dict[str, Estimate | None]
    omitted: NotRequired[list[str]]
    se: NotRequired[StandardErrors]
    cluster: NotRequired[str]
    absorbed: NotRequired[list[str]]  # categories too large for each level to have an estimate


class Notice(TypedDict):
    code: str
    message: str
    columns: list[str]


class Output(TypedDict):
    """The linear predictor of one class, or of one quantile."""

    name: str
    intercept: float
    coefficients: dict[str, float]
    multipliers: NotRequired[dict[str, float | None]]
    importance: list[Importance]
    inference: Inference | None


class DataRecord(TypedDict):
    """The table that a model was trained on."""

    name: str | None  # of the file, or the source
    sha256: str | None  # of the file or the JSON body; a source has none
    rows: int


class ModelDocument(TypedDict):
    """With `outputs`, the fields that they have too are here those of the `shown_output`."""

    id: str
    name: str | None
    model: ModelName
    created_at: str
    target: str
    formula: NotRequired[str | None]
    classes: NotRequired[list[Label]]
    features: list[ColumnDocument]
    intercept: float
    coefficients: dict[str, float]
    multipliers: NotRequired[dict[str, float | None]]  # null where it overflows
    importance: list[Importance]
    outputs: NotRequired[list[Output]]
    shown_output: NotRequired[str]
    params: Params
    rows: RowCounts
    metrics: SplitMetrics
    solver: SolverReport
    cv: CrossValidation | None
    inference: Inference | None
    warnings: list[Notice]
    # Models of format 1 lack these three.
    request: NotRequired[dict[str, Any]]
    data: NotRequired[DataRecord]
    version: NotRequired[str]


class OutputPath(TypedDict):
    name: str
    coefficients: dict[str, list[float]]


class PathDocument(TypedDict):
    alphas: list[float]
    coefficients: dict[str, list[float]]
    outputs: NotRequired[list[OutputPath]]
