"""The options of `/fit` and `/cv`, and the checks that need no table."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from app.contract.families import (
    AUTO_FOR_AMOUNTS,
    AUTO_FOR_CLASSES,
    FAMILIES,
    Family,
    ModelName,
    Scoring,
)
from app.contract.options.reading import ReadOptions
from app.contract.options.values import (
    ByColumn,
    Count,
    Fraction,
    Names,
    Numeric,
    Ratio,
    Strength,
    Text,
    as_list,
)
from app.errors import InvalidError, suggest

MAX_ALPHAS = 1000
MAX_L1_RATIOS = 20
MAX_QUANTILES = 99
MAX_FORMULA_CHARACTERS = 20_000
# Options that not every model takes. Among several models, the first must suit one and the others
# all, since they would otherwise be compared on unequal terms.
_FOR_SOME_MODELS = (
    "quantile",
    "power",
    "positive",
    "l1_ratio",
    "lambda1",
    "lambda2",
    "penalty_factors",
    "alphas",
)
_FOR_ALL_MODELS = ("bounds", "exposure")


def _model_name(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    name = value.strip().lower().replace("-", "_").replace("elasticnet", "elastic_net")
    if name not in FAMILIES and name != "auto":
        raise InvalidError(
            "unknown_model",
            f"There is no model {value[:80]!r}; the models are {', '.join(FAMILIES)}."
            + suggest(name, FAMILIES),
            option="model",
        )
    return name


def _levels(value: Any) -> Any:
    """A form sends a field that was left alone as empty."""
    return None if value in (None, [""]) else as_list(value)


Name = Annotated[ModelName, BeforeValidator(_model_name)]
NameOrAuto = Annotated[Literal[ModelName, "auto"], BeforeValidator(_model_name)]


class TrainOptions(ReadOptions):
    """What `/fit` and `/cv` share."""

    target: Text | None = Field(None, description="The column to predict.")
    features: Names | None = Field(None, description="The columns to use; by default, all others.")
    formula: str | None = Field(
        None,
        max_length=MAX_FORMULA_CHARACTERS,
        description="In place of target and features, such as log(price) ~ spline(area) + town.",
    )
    exclude: Names | None = Field(None, description="Columns to leave out.")
    categorical: Names | None = Field(None, description="More columns to treat as categories.")
    scale: Literal["standard", "l2", "none"] = Field(
        "standard", description="How number columns are scaled before the penalty applies."
    )
    fit_intercept: bool = True
    quantile: Annotated[
        Annotated[list[Fraction], Field(min_length=1, max_length=MAX_QUANTILES)] | None,
        BeforeValidator(_levels, json_schema_input_type=Fraction | list[Fraction] | None),
    ] = Field(None, description="The quantile model's level, or a list of them; 0.5 if unset.")
    power: Annotated[float, Field(ge=1, le=2), Numeric] | None = Field(
        None, description="Tweedie: the variance grows as this power of the mean; 1.5 if unset."
    )
    exposure: Text | None = Field(
        None, description="Log-link models: the column of each row's time or size at risk."
    )
    reference: ByColumn[Text | bool | int | float] | None = Field(
        None, description="A column's level that has no term."
    )
    positive: Text | bool | int | float | None = Field(
        None, description="Logistic: the class whose probability is modelled."
    )
    weights: Text | None = Field(None, description="The column that holds the rows' weights.")
    weight_kind: Literal["relative", "count"] = Field(
        "relative", description="Whether only the weights' ratios matter, or each counts rows."
    )
    se: Literal["classical", "robust"] | None = Field(
        None, description="The standard errors; by default robust with relative weights."
    )
    cluster: Text | None = Field(
        None, description="A column by which standard errors are clustered; by default, groups."
    )
    missing: Literal["mean", "drop", "error"] = Field("mean", description="What a gap does.")
    penalty_factors: ByColumn[Strength] | None = Field(
        None, description="Multiplies a column's penalties; 0 frees it."
    )
    bounds: ByColumn[tuple[float | None, float | None]] | None = Field(
        None, description="A column's lowest and highest coefficient; null is open."
    )
    test_size: Fraction | Count | None = Field(
        None, description="The share or the count of rows to hold out."
    )
    seed: Annotated[int, Field(ge=0, lt=2**32), Numeric] = 0
    name: str | None = Field(None, max_length=200, pattern=r"^[^\x00]*$", description="A label.")
    source: Text | None = Field(None, description="Files under the data root, in place of a table.")
    like: Text | None = Field(None, description="A model whose request gives the defaults.")

    def _check_against(self, names: list[ModelName]) -> None:
        """Refuses the options that none of the named models can use."""
        for option in (*_FOR_SOME_MODELS, *_FOR_ALL_MODELS):
            unsuited = [name for name in names if not FAMILIES[name].takes(option)]
            refused = unsuited == names or (unsuited and option in _FOR_ALL_MODELS)
            if refused and getattr(self, option, None) is not None:
                raise _inapplicable(option, unsuited)
        for option in ("target", "features"):
            if self.formula is not None and getattr(self, option) is not None:
                detail = f"A formula names the target and the features. Leave out {option}."
                raise InvalidError("conflicting_options", detail, option=option)
        if self.se == "classical" and self.cluster is not None:
            detail = "Clustered errors are not classical. Give se=classical or cluster, not both."
            raise InvalidError("conflicting_options", detail, option="se")
        for column, (low, high) in (self.bounds or {}).items():
            if low is not None and high is not None and low > high:
                detail = f"The bounds of {column!r} are [{low}, {high}]; put the lower one first."
                raise InvalidError("invalid_option", detail, option="bounds", column=column)


class FitOptions(TrainOptions):
    """A fit at a given penalty."""

    model: Name = "ridge"
    alpha: Strength | None = Field(None, description="The penalty, as in scikit-learn.")
    l1_ratio: Ratio | None = Field(None, description="The L1 penalty's share of alpha.")
    lambda1: Strength | None = Field(None, description="The weight of Σ|β|, in place of alpha.")
    lambda2: Strength | None = Field(None, description="The weight of Σβ², in place of alpha.")

    @property
    def family(self) -> Family:
        return FAMILIES[self.model]

    @property
    def named_models(self) -> list[ModelName]:
        return [self.model]

    @property
    def by_lambdas(self) -> bool:
        return self.lambda1 is not None or self.lambda2 is not None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_against([self.model])
        if self.alpha and not self.family.penalised:
            raise _inapplicable("alpha", [self.model])
        for option in ("alpha", "l1_ratio"):
            if self.by_lambdas and getattr(self, option) is not None:
                detail = f"Give {option} or lambda1 and lambda2, not both."
                raise InvalidError("conflicting_options", detail, option=option)
        return self


class CvOptions(TrainOptions):
    """A search for the best penalty and model."""

    model: Annotated[
        list[NameOrAuto],
        Field(min_length=1, max_length=len(FAMILIES)),
        BeforeValidator(as_list, json_schema_input_type=NameOrAuto | list[NameOrAuto]),
    ] = Field(["auto"], description="One model, a list to compare, or auto.")
    alphas: (
        Annotated[
            list[Strength], Field(min_length=1, max_length=MAX_ALPHAS), BeforeValidator(as_list)
        ]
        | None
    ) = Field(None, description="An own grid; by default it comes from the data.")
    l1_ratio: (
        Annotated[
            list[Ratio],
            Field(min_length=1, max_length=MAX_L1_RATIOS),
            BeforeValidator(as_list, json_schema_input_type=Ratio | list[Ratio]),
        ]
        | None
    ) = Field(None, description="The L1 penalty's share of alpha, or a list to search.")
    folds: Annotated[int, Field(ge=2), Numeric] | Literal["loo"] | None = Field(
        None, description="A count, or loo; by default 10, or as many as the rows allow."
    )
    shuffle: bool = True
    groups: Text | None = Field(None, description="A column whose groups stay in one fold.")
    time: Text | None = Field(None, description="A column by which the past predicts the future.")
    scoring: Scoring | None = Field(None, description="By default, the model's loss.")
    select: Literal["best", "one_se"] = "best"
    shape: Literal["linear", "auto"] = Field(
        "linear", description="auto also searches curves, pairs and a transform of the target."
    )

    @property
    def named_models(self) -> list[ModelName]:
        """The models asked for, once each; none with `auto`, where the target decides."""
        return [name for name in dict.fromkeys(self.model) if name != "auto"]

    @field_validator("folds", mode="before")
    @classmethod
    def _any_case(cls, folds: Any) -> Any:
        return folds.lower() if isinstance(folds, str) else folds

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = self.named_models
        self._check_against(names or [*AUTO_FOR_AMOUNTS, AUTO_FOR_CLASSES])
        stands_alone = "auto" in self.model or any(FAMILIES[n].predicts == "class" for n in names)
        conflicts = {
            "model": (
                len(set(self.model)) > 1 and stands_alone,
                "auto and logistic cannot be in a list with other models.",
            ),
            "alphas": (
                self.alphas is not None and len(names) != 1,
                "An own grid needs a single penalised model: set model, such as model=ridge.",
            ),
            "quantile": (
                len(set(self.quantile or ())) > 1 and len(names) > 1,
                "A list of quantiles cannot be compared with other models: set model=quantile.",
            ),
            "shape": (
                self.shape == "auto" and self.formula is not None,
                "shape=auto writes the formula. Give it target, or give formula without shape.",
            ),
            "time": (
                self.groups is not None and self.time is not None,
                "Give groups or time, not both.",
            ),
        }
        for option, (conflict, detail) in conflicts.items():
            if conflict:
                raise InvalidError("conflicting_options", detail, option=option)
        return self


def _inapplicable(option: str, names: list[ModelName]) -> InvalidError:
    suited = [name for name, family in FAMILIES.items() if family.takes(option)]
    detail = (
        f"The option {option!r} does not apply to {_one_of(names)}. Set model to {_one_of(suited)}."
    )
    return InvalidError("inapplicable_option", detail, option)


def _one_of(names: list[ModelName]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
