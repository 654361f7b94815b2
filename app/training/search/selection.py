"""Which alpha, which l1_ratio and which model cross-validation prefers."""

from typing import Literal, NamedTuple

import numpy as np

from app.arrays import Floats
from app.contract.families import FAMILIES, ModelName, Scoring
from app.contract.options import CvOptions
from app.errors import InvalidError
from app.model.metrics import CLASS_METRICS, HIGHER_IS_BETTER, Meter
from app.training import limits
from app.training.data.dataset import Dataset
from app.training.fit.engines import engine_for
from app.training.fit.problem import Setting
from app.training.progress import Progress
from app.training.search.grids import default_grid, extension
from app.training.search.validation import Candidate, Problems, Trial, Validation

_MAX_EXTENSIONS = 2
_TIE = 1e-12


class Choice(NamedTuple):
    """One model's curve at its best l1_ratio, and the places on it that matter."""

    trial: Trial
    scoring: Scoring
    mean: Floats
    se: Floats
    best: int
    one_se: int
    select: Literal["best", "one_se"]

    @property
    def chosen(self) -> int:
        return self.one_se if self.select == "one_se" else self.best

    @property
    def errors(self) -> Floats:
        """The mean scores, turned so that lower is better and 0 is perfect."""
        return 1 - self.mean if self.scoring in HIGHER_IS_BETTER else self.mean

    @property
    def alpha(self) -> float:
        return float(self.trial.candidate.alphas[self.chosen])


def cross_validate(
    data: Dataset, setting: Setting, whole: Problems, options: CvOptions, progress: Progress
) -> list[Choice]:
    """A choice for each model, best first."""
    entries = _entries(options, bool(data.layout.target.classes))
    scoring = _scoring(options, [model for model, _ in entries], data)
    candidates = [
        Candidate(
            model,
            ratio,
            _grid(options, whole, model, ratio),
            FAMILIES[model].quantile(options.quantile),
        )
        for model, ratios in entries
        for ratio in ratios
    ]
    limits.check_fits(data.split.test, sum(len(each.alphas) for each in candidates))
    meter = Meter((scoring,), options.quantile or 0.5, data.resolution)
    validation = Validation(data, setting, whole, meter, progress.advance)
    progress.stage(0.85)
    choices = [_choose(trial, scoring, options.select) for trial in validation.run(candidates)]
    for end in np.linspace(0.88, 0.9, _MAX_EXTENSIONS) if options.alphas is None else ():
        progress.stage(end)
        choices = _extended(choices, validation)
    remaining = iter(choices)
    winners = [
        min((next(remaining) for _ in ratios), key=lambda choice: choice.errors[choice.best])
        for _, ratios in entries
    ]
    return sorted(winners, key=lambda choice: choice.errors[choice.chosen])


def _entries(options: CvOptions, classifying: bool) -> list[tuple[ModelName, list[float]]]:
    """The rows of the comparison, each with its l1_ratios, the more sparing first."""
    given = sorted(set(options.l1_ratio or []), reverse=True)
    if not options.named_models and classifying:
        return [("logistic", ratios) for ratios in ([0.0], [1.0], given or [0.5])]
    models = options.named_models or ["ols", "ridge", "lasso", "elastic_net"]
    return [
        (model, given if given and FAMILIES[model].mixes_penalties else [FAMILIES[model].l1_ratio])
        for model in models
    ]


def _scoring(options: CvOptions, models: list[ModelName], data: Dataset) -> Scoring:
    own = {FAMILIES[model].scoring for model in models}
    shared: Scoring = "pinball" if "pinball" in own else "mse"
    scoring = options.scoring or (own.pop() if len(own) == 1 else shared)
    classifying = models[0] == "logistic"
    if (scoring in CLASS_METRICS) != classifying:
        usable = "log_loss, auc or accuracy" if classifying else "mse, mae, r2 or pinball"
        detail = f"The scoring {scoring} does not apply to {models[0]}. Use {usable}."
        raise InvalidError("inapplicable_option", detail, "scoring")
    if scoring in ("r2", "auc") and data.split.test == data.split.train_rows:
        detail = (
            f"{scoring} is not defined on a fold of one row. Use fewer folds or another scoring."
        )
        raise InvalidError("undefined_score", detail, "scoring")
    return scoring


def _grid(options: CvOptions, whole: Problems, model: ModelName, l1_ratio: float) -> Floats:
    if options.alphas is not None:
        return np.array(sorted(set(options.alphas), reverse=True), float)
    family = FAMILIES[model]
    engine = engine_for(family, options.quantile)
    return default_grid(whole.get(family.penalised), family, engine, l1_ratio)


def _choose(trial: Trial, scoring: Scoring, select: Literal["best", "one_se"]) -> Choice:
    scores = trial.scores
    size = (
        np.abs(scores).max(axis=1, keepdims=True) + 1e-300
    )  # a squared error's square may overflow
    se = (scores / size).std(axis=1, ddof=1) * size[:, 0] / np.sqrt(scores.shape[1])
    choice = Choice(trial, scoring, scores.mean(axis=1), se, 0, 0, select)
    errors = choice.errors
    best = int(np.argmax(errors <= errors.min() + _TIE * abs(errors.min())))
    one_se = int(np.argmax(errors <= errors[best] + se[best]))
    return choice._replace(best=best, one_se=one_se)


def _extended(choices: list[Choice], validation: Validation) -> list[Choice]:
    more = {}
    for at, choice in enumerate(choices):
        candidate = choice.trial.candidate
        if len(alphas := extension(candidate.alphas, choice.errors, choice.best)):
            more[at] = candidate._replace(alphas=alphas)
    trials = dict(zip(more, validation.run(list(more.values())) if more else [], strict=True))
    return [
        _choose(choice.trial.merge(trials[at]), choice.scoring, choice.select)
        if at in trials
        else choice
        for at, choice in enumerate(choices)
    ]
