"""What cross-validation tries, and what it finds for each alpha."""

from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.contract.families import FAMILIES, Family, ModelName
from app.solvers.losses import Loss
from app.training.fit.engines import engine_for
from app.training.fit.engines.base import Engine, Task
from app.training.fit.problem import Problem


@dataclass(frozen=True)
class Candidate:
    """A model at one l1_ratio, with its grid."""

    model: ModelName
    l1_ratio: float
    alphas: Floats  # descending
    loss: Loss

    @property
    def family(self) -> Family:
        return FAMILIES[self.model]

    @property
    def engine(self) -> Engine:
        return engine_for(self.loss)

    @property
    def penalised(self) -> bool:
        return bool(self.alphas.any())

    def task(self, problem: Problem) -> Task:
        return Task(problem, *self.family.lambdas(self.alphas, self.l1_ratio, problem.weight))


@dataclass(frozen=True)
class Trial:
    """A candidate's results, which the folds fill in as they finish.

    With several outputs, `out_of_fold` and `thetas` have an axis of those after that of the alphas.
    """

    candidate: Candidate
    scores: Floats  # (alphas, folds)
    ordinary_scores: Floats  # the same without the rows that have a far cell; NaN if none is left
    converged: Bools  # (alphas, folds): False where the solver stopped at a limit
    out_of_fold: Floats  # (alphas, sample rows): linear predictors; NaN if no fold held the row
    thetas: Floats  # (alphas, 1 + terms), fitted to all the training rows

    @classmethod
    def empty(cls, candidate: Candidate, folds: int, sample_rows: int, terms: int) -> Trial:
        alphas = len(candidate.alphas)
        return cls(
            candidate,
            scores=np.empty((alphas, folds)),
            ordinary_scores=np.empty((alphas, folds)),
            converged=np.ones((alphas, folds), bool),
            out_of_fold=np.full((alphas, *candidate.loss.shape, sample_rows), np.nan),
            thetas=np.empty((alphas, *candidate.loss.shape, 1 + terms)),
        )

    @property
    def held(self) -> Bools:
        """Which of the sample's rows some fold held."""
        held: Bools = ~np.isnan(np.atleast_2d(self.out_of_fold[0])[0])
        return held

    def at(self, which: slice | Ints) -> Trial:
        """The results at some of the alphas. A slice gives views, which can be filled in."""
        candidate = replace(self.candidate, alphas=self.candidate.alphas[which])
        return Trial(candidate, **{name: getattr(self, name)[which] for name in _BY_ALPHA})

    def merge(self, other: Trial) -> Trial:
        """With the results at more alphas, all above or all below these."""
        first, last = sorted((self, other), key=lambda trial: -trial.candidate.alphas[0])
        alphas = np.append(first.candidate.alphas, last.candidate.alphas)
        arrays = {
            name: np.vstack([getattr(first, name), getattr(last, name)]) for name in _BY_ALPHA
        }
        return Trial(replace(self.candidate, alphas=alphas), **arrays)


_BY_ALPHA = ("scores", "ordinary_scores", "converged", "out_of_fold", "thetas")
