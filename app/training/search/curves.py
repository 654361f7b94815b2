"""A trial's scores, averaged over the folds, and the places on that curve that matter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.arrays import Bools, Floats
from app.contract.families import Scoring
from app.model.metrics import HIGHER_IS_BETTER
from app.training.data.dataset import Dataset
from app.training.search.trials import Trial

_TIE = 1e-12  # errors this close, relative to their size, are equal
_UNEVEN_FOLDS = 5.0  # the ratio of two folds' weights per row from which a plain mean misleads
# These see only the order of the probabilities, or their side of one half.
_BLIND_TO_SIZE = frozenset({"auc", "accuracy"})


def fold_weights(data: Dataset) -> Floats:
    """What each fold's score counts for in the mean.

    Folds count alike, as in scikit-learn, while each holds light and heavy rows alike. Where they
    do not, and a fold of one row never does, each counts by the mean weight of its rows.
    """
    held = [fold.held for fold in data.split.folds]
    if not data.layout.roles.weights:
        return np.ones(len(held))
    per_row = data.mean_weights()[held]
    uneven = data.split.leaves_one_out or per_row.max() > _UNEVEN_FOLDS * per_row.min()
    return per_row if uneven else np.ones(len(held))


@dataclass(frozen=True)
class Estimates:
    """A mean at each alpha, and its standard error."""

    mean: Floats
    se: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Estimates:
        """From (alphas, observations). With equal weights, `se` is their deviation over √count."""
        counted = ~np.isnan(values[0])
        values, shares = values[:, counted], weights[counted] / weights[counted].sum()
        mean, count = values @ shares, len(shares)
        deviations = (values - mean[:, None]) * shares
        largest = np.abs(deviations).max(axis=1) + 1e-300  # a squared error's square may overflow
        lengths = np.linalg.norm(deviations / largest[:, None], axis=1) * largest
        return cls(mean, lengths * np.sqrt(count / max(count - 1, 1)))


@dataclass(frozen=True)
class Scorer:
    """How one search turns trials into curves."""

    data: Dataset
    scoring: Scoring
    fold_weights: Floats
    ordinary: Bools  # the sample's rows that have no far cell
    without_far_rows: bool = False
    # The share by which errors on fresh rows exceed the folds', if these also chose the formula.
    optimism: float = 0.0

    def curve(self, trial: Trial) -> Curve:
        scores = trial.ordinary_scores if self.without_far_rows else trial.scores
        if self.optimism and self.scoring in HIGHER_IS_BETTER:
            scores = 1 - (1 - scores) * (1 + self.optimism)
        elif self.optimism:
            scores = scores * (1 + self.optimism)
        return Curve(self, trial, scores)


@dataclass(frozen=True)
class Curve:
    scorer: Scorer
    trial: Trial
    fold_scores: Floats  # (alphas, folds)

    @cached_property
    def scores(self) -> Estimates:
        return Estimates.of(self.fold_scores, self.scorer.fold_weights)

    @property
    def fold_errors(self) -> Floats:
        return 1 - self.fold_scores if self.scorer.scoring in HIGHER_IS_BETTER else self.fold_scores

    @cached_property
    def errors(self) -> Floats:
        """The mean scores, turned so that lower is better and 0 is perfect."""
        mean = self.scores.mean
        return 1 - mean if self.scorer.scoring in HIGHER_IS_BETTER else mean

    @cached_property
    def losses(self) -> Estimates | None:
        """The model's own loss on the out-of-fold rows, if the score is blind to part of it."""
        if self.scorer.scoring not in _BLIND_TO_SIZE:
            return None
        rows, ordinary = self.scorer.data.sample, self.scorer.ordinary
        linear = self.trial.out_of_fold[..., ordinary]
        losses = self.trial.candidate.engine.loss.value(rows.y[ordinary], linear)
        return Estimates.of(losses, rows.weights[ordinary])

    @cached_property
    def best(self) -> int:
        """Equal errors are settled by `losses`, and then in favour of the stronger penalty."""
        tied = np.flatnonzero(_ties_with_least(self.errors))
        return int(tied[0] if self.losses is None else tied[self.losses.mean[tied].argmin()])

    def strongest_near(self, leader: Curve) -> int | None:
        """The strongest penalty within a standard error of the leader's best, if any is."""
        best = leader.best
        near = self.errors <= leader.errors[best] + leader.scores.se[best]
        if self.losses is not None and leader.losses is not None:
            near &= self.losses.mean <= leader.losses.mean[best] + leader.losses.se[best]
        return int(near.argmax()) if near.any() else None


def best_of(curves: list[Curve]) -> Curve:
    """The curve that falls lowest. Equal ones are settled as on one curve, then by their order."""
    tied = _ties_with_least(np.array([curve.errors[curve.best] for curve in curves]))
    return min(
        (curve for curve, is_tied in zip(curves, tied, strict=True) if is_tied),
        key=lambda curve: 0.0 if curve.losses is None else curve.losses.mean[curve.best],
    )


def _ties_with_least(errors: Floats) -> Bools:
    least = errors.min()
    tied: Bools = errors <= least + _TIE * abs(least)
    return tied
