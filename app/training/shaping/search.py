"""Finds a formula on a sample of the training rows, and how much finding it flatters its score."""

from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Floats
from app.design.formula import Formula, FormulaTerm, Piece
from app.design.functions import Variable
from app.design.transforms import TRANSFORMS
from app.solvers.losses import SmoothLoss, Squared
from app.training.data.plain_sample import PlainSample
from app.training.shaping.axes import Shape
from app.training.shaping.ground import Ground
from app.training.shaping.growth import Shaped, grow
from app.training.shaping.pairs import promising_pairs
from app.training.shaping.pruning import pruned
from app.training.shaping.working import Observed, WorkingModel, refit

_PAIR_ROUNDS = 5
_JUDGED_ROWS = 6000  # on which transforms are compared
_STILL_IN_THE_RACE = 1.15  # times the least error before pairs
_WORTH_A_TRANSFORM = 0.98  # of the error without one
_SKEWED = 0.3
_CHECKED_FOLDS = 5
# With more independent rows, the curves alone show which transform suits, and the evidence that a
# term needs leaves too little luck to measure.
_FEW_ROWS = 8000


@dataclass(frozen=True)
class Found:
    formula: Formula
    l2: float  # the λ2 that suited the working model
    optimism: float  # the share by which its error on fresh rows exceeds that in its folds


@dataclass(frozen=True)
class Brief:
    """What a search is asked for."""

    target: str
    loss: SmoothLoss
    related_rows: bool  # the folds keep groups together, or go by time
    ordered: bool  # a fold trains on earlier parts only
    ends_lines: bool  # the link would magnify a straight line beyond the training rows
    dispersion: float | None = None  # if the loss fixes it
    transforms: tuple[str, ...] = ()  # that the target may take


def find_formula(ground: Ground, sample: PlainSample, brief: Brief) -> Found | None:
    """None if the rows support nothing but the plain columns."""
    if not np.ptp(sample.y):
        return None
    weights = sample.weights / sample.weights.mean()
    transforms = [None, *(brief.transforms if _skew(sample.y, weights) > _SKEWED else [])]
    targets = {name: _Target(sample.y, weights, name, brief) for name in transforms}
    curves = {name: _with_curves(ground, target.observed) for name, target in targets.items()}
    if len(targets) > 1:
        errors = {name: targets[name].error(each.model) for name, each in curves.items()}
        leaders = sorted(errors, key=errors.__getitem__)[: 2 if len(sample.y) <= _FEW_ROWS else 1]
        limit = _STILL_IN_THE_RACE * errors[leaders[0]]
        curves = {name: curves[name] for name in leaders if errors[name] <= limit}
    whole = {name: _with_pairs(ground, each) for name, each in curves.items()}
    transform = next(iter(whole))
    if len(whole) > 1:
        transform = min(whole, key=lambda name: targets[name].error(whole[name].model))
    shaped = whole[transform]
    if not shaped.steps or (
        transform is None and shaped.steps.items() <= ground.plain_steps.items()
    ):
        return None
    formula = Formula(
        _variable(brief.target, transform),
        _terms(ground, shaped, brief.ends_lines or transform is not None),
    )
    return Found(
        formula,
        shaped.model.penalty / 2 * float(sample.weights.mean()),
        _optimism(ground, shaped, sample, brief),
    )


def joined(results: list[Found | None], ground: Ground) -> Found | None:
    """The formula that has every term of several searches, each at its finest."""
    found = [each for each in results if each is not None]
    if not found:
        return None
    terms = [term for each in found for term in each.formula.terms]
    if len(found) < len(results):  # what a search left plain, it still needs
        terms += [(Piece(Variable(name)),) for name in ground.columns]
    finest: dict[frozenset[tuple[Variable, bool]], FormulaTerm] = {}
    for term in terms:
        axes = frozenset((piece.variable, piece.kind == "season") for piece in term)
        finest[axes] = max(finest.get(axes, term), term, key=_resolution)
    return Found(
        replace(found[0].formula, terms=tuple(sorted(finest.values(), key=len))),
        l2=float(np.mean([each.l2 for each in found])),
        optimism=float(np.mean([each.optimism for each in found])),
    )


def _resolution(term: FormulaTerm) -> float:
    return sum(sum(piece.arguments) for piece in term)


class _Target:
    """The target under one transform. A squared loss gets it standardised."""

    def __init__(self, y: Floats, weights: Floats, transform: str | None, brief: Brief) -> None:
        self._y, self._transform = y, transform
        values, self._centre, self._unit = _variable("", transform).values(y), 0.0, 1.0
        if isinstance(brief.loss, Squared):
            self._centre, self._unit = values.mean(), values.std() or 1.0
        standardised = (values - self._centre) / self._unit
        self.observed = Observed(standardised, weights, brief.loss, brief.dispersion)

    def error(self, model: WorkingModel) -> float:
        """RMSE times MAE in the target's own units, of rows that are left out one at a time.

        The RMSE alone would let a few large rows decide.
        """
        rows = slice(None, None, len(self._y) // _JUDGED_ROWS + 1)
        predictions = model.left_out_linear(rows) * self._unit + self._centre
        weights = self.observed.weights
        if self._transform is not None:
            transform = TRANSFORMS[self._transform]
            residuals = (self.observed.y - model.linear) * self._unit
            smear = np.average(transform.statistic(residuals), weights=weights)
            predictions = transform.mean(predictions, np.array(smear))
        errors = np.abs(self._y[rows] - predictions)
        product = np.sqrt(np.average(errors**2, weights=weights[rows])) * (errors @ weights[rows])
        return float(product) * (1.0 if self._transform else _WORTH_A_TRANSFORM)


def _variable(column: str, transform: str | None) -> Variable:
    return Variable(column, (transform,) if transform else ())


def _skew(y: Floats, weights: Floats) -> float:
    deviations = (y - np.average(y, weights=weights)) / (y.std() or 1.0)
    return float(np.average(deviations**3, weights=weights))


def _with_curves(ground: Ground, observed: Observed) -> Shaped:
    return grow(ground.plain_model(observed), _all_curves(ground))


def _all_curves(ground: Ground) -> dict[Shape, int]:
    return {shape: len(shape.steps) for shape in ground.shapes}


def _with_pairs(ground: Ground, shaped: Shaped) -> Shaped:
    tried: set[Shape] = set()
    for _ in range(_PAIR_ROUNDS):
        wishes = promising_pairs(shaped, ground.ranked_axes(shaped), tried)
        tried |= wishes.keys()
        if (grown := grow(shaped, wishes)) is shaped:
            break
        shaped = grown
    if any(len(shape.axes) > 1 for shape in shaped.steps):
        shaped = grow(shaped, _all_curves(ground))  # with less noise left, finer curves may show
    return pruned(shaped)


def _terms(ground: Ground, shaped: Shaped, ends_lines: bool) -> tuple[FormulaTerm, ...]:
    """With `ends_lines` even a straight line is a spline, which ends where the rows do."""
    searched = {shape.axes[0].piece.variable.column for shape in ground.shapes}
    by_column: dict[str, list[FormulaTerm]] = {
        name: [] if name in searched else [(Piece(Variable(name)),)] for name in ground.columns
    }
    pairs = []
    for shape, steps in shaped.steps.items():
        term, axis = shape.term(steps), shape.axes[0]
        if len(term) > 1:
            pairs.append(term)
        elif axis.is_column and steps == 1 and not ends_lines:
            by_column[axis.piece.variable.column].append((Piece(axis.piece.variable),))
        else:
            by_column[axis.piece.variable.column].append(term)
    return (*(term for terms in by_column.values() for term in terms), *pairs)


def _optimism(ground: Ground, shaped: Shaped, sample: PlainSample, brief: Brief) -> float:
    """Nested cross-validation: each fold searches anew, beside a refit of the formula found."""
    if len(sample.y) > _FEW_ROWS and not brief.related_rows:
        return 0.0
    observed, parts = shaped.model.observed, sample.parts
    if brief.ordered:
        runs = np.array_split(np.unique(parts)[1:], _CHECKED_FOLDS)
        folds = [(parts < run[0], np.isin(parts, run)) for run in runs[1:] if len(run)]
    else:
        merged = parts % _CHECKED_FOLDS
        folds = [(merged != fold, merged == fold) for fold in np.unique(merged)]
    searched = refitted = 0.0
    for trains, held in folds:
        if not trains.any() or not np.ptp(observed.y[trains]):
            continue
        weights = observed.weights * trains
        own = _with_pairs(ground, _with_curves(ground, replace(observed, weights=weights)))
        held_weights = observed.weights * held
        searched += _loss(own.model, held_weights)
        refitted += _loss(refit(shaped.model, weights), held_weights)
    return max(searched / refitted - 1, 0.0) if refitted else 0.0


def _loss(model: WorkingModel, weights: Floats) -> float:
    return float(weights @ model.observed.loss.value(model.observed.y, model.linear))
