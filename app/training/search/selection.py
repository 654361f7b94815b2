"""Which alpha, which l1_ratio and which model cross-validation prefers."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from app.arrays import Floats
from app.contract.families import AUTO_FOR_AMOUNTS, AUTO_FOR_CLASSES, FAMILIES, ModelName, Scoring
from app.contract.options import CvOptions
from app.errors import InvalidError
from app.model.metrics import Meter
from app.training import limits
from app.training.data.dataset import Dataset
from app.training.data.far_cells import FarCell
from app.training.data.losses import loss_of
from app.training.fit.engines import engine_for
from app.training.fit.problems import Problems
from app.training.fit.units import model_meter
from app.training.progress import Progress
from app.training.search.certainty import last_credible
from app.training.search.curves import Curve, Scorer, best_of, fold_weights
from app.training.search.grids import default_grid, extension
from app.training.search.trials import Candidate, Trial
from app.training.search.validation import Validation

_MAX_EXTENSIONS = 2
# Rows with far cells dominate if they add this share to the error of all the others. Below it,
# shrinking every term for their sake costs the others about 0.02 of R² at most.
_DOMINATES = 0.2


@dataclass(frozen=True)
class Entry:
    """A row of the comparison: a model, and the l1_ratios to search, the more sparing first."""

    model: ModelName
    l1_ratios: list[float]


@dataclass(frozen=True)
class Choice:
    """An entry's curve at its best l1_ratio, and the place on it that `select` asks for."""

    curve: Curve
    chosen: int
    one_se: int | None  # None: no alpha is within a standard error of the best of all entries

    @property
    def trial(self) -> Trial:
        return self.curve.trial

    @property
    def alpha(self) -> float:
        return float(self.trial.candidate.alphas[self.chosen])


@dataclass(frozen=True)
class Search:
    choices: list[Choice]  # the winner, then the others by their scores
    select: Literal["best", "one_se"]
    far_rows_dominate: bool
    least_error: float  # at any alpha that was tried, even one past the end of its grid

    @property
    def winner(self) -> Choice:
        return self.choices[0]

    @property
    def scorer(self) -> Scorer:
        return self.winner.curve.scorer


def cross_validate(
    whole: Problems,
    far_cells: list[FarCell],
    options: CvOptions,
    progress: Progress,
    optimism: float = 0.0,
) -> Search:
    """Scores every entry on the same folds, and chooses among them."""
    data = whole.data
    entries = _entries(options, bool(data.layout.target.classes))
    scoring = _scoring(options, [entry.model for entry in entries], data)
    candidates = [
        _candidate(whole, entry.model, l1_ratio, options)
        for entry in entries
        for l1_ratio in entry.l1_ratios
    ]
    limits.check_fits(data.split.test_part, sum(len(each.alphas) for each in candidates))
    far_features = [cell for cell in far_cells if cell.column != data.layout.target.field.name]
    far_rows = np.array([cell.row for cell in far_features], np.int64)
    validation = Validation(
        whole,
        scoring,
        _meter(scoring, candidates, data),
        far_rows,
        frozenset(cell.part for cell in far_features),
        progress.advance,
    )
    progress.stage(0.85)
    trials = validation.run(candidates)

    scorer = Scorer(data, scoring, fold_weights(data), ~np.isin(data.sample.row_numbers, far_rows))
    dominate = bool(far_features) and _far_rows_dominate(scorer, trials)
    scorer = replace(
        scorer, without_far_rows=dominate and options.alphas is None, optimism=optimism
    )
    curves = [scorer.curve(trial) for trial in trials]
    least_error = min(float(curve.errors.min()) for curve in curves)
    if options.alphas is None:
        curves = _with_fitting_ends(curves, validation, progress)
    remaining = iter(curves)
    by_entry = [best_of([next(remaining) for _ in entry.l1_ratios]) for entry in entries]
    return Search(_choose(by_entry, options), options.select, dominate, least_error)


def _entries(options: CvOptions, classifying: bool) -> list[Entry]:
    given = sorted(set(options.l1_ratio or []), reverse=True)
    if not options.named_models and classifying:
        return [Entry(AUTO_FOR_CLASSES, ratios) for ratios in ([0.0], [1.0], given or [0.5])]
    entries = []
    for model in options.named_models or AUTO_FOR_AMOUNTS:
        family = FAMILIES[model]
        entries.append(
            Entry(model, given if given and family.mixes_penalties else [family.l1_ratio])
        )
    return entries


def _scoring(options: CvOptions, models: list[ModelName], data: Dataset) -> Scoring:
    own = {FAMILIES[model].scoring for model in models}
    shared: Scoring = "pinball" if "pinball" in own else "mse"
    scoring = options.scoring or (own.pop() if len(own) == 1 else shared)
    by_model = {model: _usable_scorings(model, options, data) for model in models}
    if unsuited := [model for model, usable in by_model.items() if scoring not in usable]:
        *others, last = by_model[unsuited[0]]
        detail = (
            f"The scoring {scoring} does not apply to {unsuited[0]}. "
            f"Use {', '.join(others)} or {last}."
        )
        detail += f" {data.layout.target.why_classes}"
        raise InvalidError("inapplicable_option", detail.strip(), "scoring")
    if scoring in ("r2", "auc") and data.split.leaves_one_out:
        detail = (
            f"{scoring} is not defined on a fold of one row. Use fewer folds or another scoring."
        )
        raise InvalidError("undefined_score", detail, "scoring")
    return scoring


def _usable_scorings(model: ModelName, options: CvOptions, data: Dataset) -> list[Scoring]:
    """The model's own metrics; and the pinball loss, which can judge any prediction of a number."""
    family = FAMILIES[model]
    names = model_meter(data, family, loss_of(model, options, data.layout.target)).names
    if family.predicts != "class":
        names += ("pinball",)
    return [scoring for scoring in get_args(Scoring) if scoring in names]


def _meter(scoring: Scoring, candidates: list[Candidate], data: Dataset) -> Meter:
    """One for all, with the quantile or the power of the first model that has this metric."""
    meters = [model_meter(data, each.family, each.loss) for each in candidates]
    meter = next((each for each in meters if scoring in each.names), meters[0])
    return replace(meter, names=(scoring,))


def _candidate(whole: Problems, model: ModelName, l1_ratio: float, options: CvOptions) -> Candidate:
    family, loss = FAMILIES[model], loss_of(model, options, whole.data.layout.target)
    alphas: Floats
    if options.alphas is None:
        alphas = default_grid(whole.get(family.penalised), family, engine_for(loss), l1_ratio)
    else:
        alphas = np.array(sorted(set(options.alphas), reverse=True), float)
    return Candidate(model, l1_ratio, alphas, loss)


def _far_rows_dominate(scorer: Scorer, trials: list[Trial]) -> bool:
    """Whether they would rule out the model that the other rows prefer.

    A fold that has not seen such a row predicts it wildly, at any alpha that leaves its column a
    coefficient. That says nothing of the final model, which has seen it.
    """
    if np.isnan(trials[0].ordinary_scores).all():
        return False
    preferred = best_of([replace(scorer, without_far_rows=True).curve(each) for each in trials])
    with_them = scorer.curve(preferred.trial).errors[preferred.best]
    return bool(with_them > (1 + _DOMINATES) * preferred.errors[preferred.best])


def _with_fitting_ends(
    curves: list[Curve], validation: Validation, progress: Progress
) -> list[Curve]:
    """Default grids grow while their best is at an edge, and end before false certainty."""
    curves = list(curves)
    for end in np.linspace(0.88, 0.9, _MAX_EXTENSIONS):
        progress.stage(end)
        further = {}
        for at, curve in enumerate(curves):
            candidate = curve.trial.candidate
            alphas = extension(candidate.alphas, curve.errors, curve.best)
            if len(alphas) and last_credible(curve) is None:
                further[at] = replace(candidate, alphas=alphas)
        if not further:
            break
        for at, trial in zip(further, validation.run(list(further.values())), strict=True):
            curves[at] = curves[at].scorer.curve(curves[at].trial.merge(trial))
    for at, curve in enumerate(curves):
        if (last := last_credible(curve)) is not None:
            curves[at] = curve.scorer.curve(curve.trial.at(slice(last + 1)))
    return curves


def _choose(curves: list[Curve], options: CvOptions) -> list[Choice]:
    """Under `one_se` the simplest model wins that is within a standard error of the best of all."""
    leader, choices = best_of(curves), []
    for curve in curves:
        one_se = curve.strongest_near(leader)
        chosen = one_se if options.select == "one_se" and one_se is not None else curve.best
        choices.append(Choice(curve, chosen, one_se))
    choices.sort(key=lambda choice: choice.curve.errors[choice.chosen])
    if options.select == "one_se":
        winner = min((each for each in choices if each.one_se is not None), key=_complexity)
    else:
        winner = next(each for each in choices if each.curve is leader)
    return [winner, *(each for each in choices if each is not winner)]


def _complexity(choice: Choice) -> tuple[bool, int]:
    """Any penalty is simpler than none, and then fewer terms are."""
    return not choice.alpha, int(np.count_nonzero(choice.trial.thetas[choice.chosen, ..., 1:]))
