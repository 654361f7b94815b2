"""Runs candidates through the folds, and scores each at each of its alphas."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.contract.families import FAMILIES, Family, ModelName
from app.errors import InvalidError
from app.model.metrics import Meter, Tally
from app.training.data.dataset import Dataset
from app.training.data.moments import Moments
from app.training.data.rows import Rows
from app.training.data.splits import Fold
from app.training.data.terms import Coding
from app.training.fit.engines import engine_for
from app.training.fit.engines.base import Engine, Task
from app.training.fit.problem import Problem, Setting
from app.training.parallel.threads import spread
from app.training.search.leave_one_out import left_out_predictions

_WORTH_THREADS = 30  # slots: below this, folds mostly wait for the interpreter
_CANCELLED = 1e-7


class Candidate(NamedTuple):
    model: ModelName
    l1_ratio: float
    alphas: Floats
    quantile: float  # of this model's own loss; 0.5 unless it is a quantile model

    @property
    def engine(self) -> Engine:
        return engine_for(self.family, self.quantile)

    @property
    def family(self) -> Family:
        return FAMILIES[self.model]

    @property
    def penalised(self) -> bool:
        return bool(self.alphas.any())

    def task(self, problem: Problem) -> Task:
        return Task(problem, *self.family.lambdas(self.alphas, self.l1_ratio, problem.weight))


class Trial(NamedTuple):
    """A candidate's results. Each array has a row for each alpha."""

    candidate: Candidate
    scores: Floats  # of each fold
    unseen: Floats  # predictions for the sample's rows, by the fold that held them; else NaN
    thetas: Floats  # fitted to all the training rows
    converged: Bools  # of each fold: False where the solver stopped at a limit

    def merge(self, other: "Trial") -> "Trial":
        """With the results at more alphas, all above or all below these."""
        first, last = sorted((self, other), key=lambda trial: -trial.candidate.alphas[0])
        alphas = np.append(first.candidate.alphas, last.candidate.alphas)
        arrays = (np.vstack(pair) for pair in zip(first[1:], last[1:], strict=True))
        return Trial(self.candidate._replace(alphas=alphas), *arrays)


class Problems:
    """One fold's problems. Models that encode alike share one, and so its cross-products."""

    def __init__(self, data: Dataset, setting: Setting, fold: Fold) -> None:
        self._parts = data, fold, setting, data.training_moments(fold)
        self._made: dict[Coding, Problem] = {}

    def get(self, penalised: bool) -> Problem:
        data, _, setting, _ = self._parts
        coding = setting.coding(data.layout, penalised)
        if coding not in self._made:
            self._made[coding] = Problem.of(*self._parts, coding)
        return self._made[coding]


@dataclass(frozen=True)
class Validation:
    data: Dataset
    setting: Setting
    whole: Problems
    meter: Meter
    advance: Callable[[float], None]

    def run(self, candidates: list[Candidate]) -> list[Trial]:
        folds, size = self.data.split.folds, self.data.sample.size
        trials = [
            Trial(
                each,
                scores=np.empty((count, len(folds))),
                unseen=np.full((count, size), np.nan),
                thetas=np.empty(0),
                converged=np.ones((count, len(folds)), bool),
            )
            for each in candidates
            for count in [len(each.alphas)]
        ]
        refitted = [trial for trial in trials if not self._in_closed_form(trial)]
        work = [(fold, refitted) for fold in folds if refitted]
        work.insert(0, (self.data.split.whole, trials))
        step = min(each.engine.folds_at_once(self.data) for each in candidates)
        batches = [work[start : start + step] for start in range(0, len(work), step)]
        share = 1 / sum(len(some) for _, some in work)
        heavy = self.data.layout.slots > _WORTH_THREADS or self.data.cells > 1 << 16
        paths, *_ = spread(partial(self._run_batch, share), batches, heavy and step == 1)
        return [trial._replace(thetas=path) for trial, path in zip(trials, paths, strict=True)]

    def _in_closed_form(self, trial: Trial) -> bool:
        split, candidate = self.data.split, trial.candidate
        if split.test < split.train_rows or split.ordered or candidate.family.loss != "squared":
            return False
        fitted = left_out_predictions(candidate.task(self.whole.get(candidate.penalised)))
        if fitted is None:
            return False
        y = np.concatenate(self.data.sum(lambda rows: [rows.y], split.whole.training))
        trial.scores[:] = self.meter.row_values(self.meter.names[0], y, fitted)
        sampled = self.data.sample.between(0, split.test)
        trial.unseen[:, sampled] = fitted[:, self.data.sample.labels[sampled]]
        return True

    def _run_batch(self, share: float, batch: list[tuple[Fold, list[Trial]]]) -> list[Floats]:
        """Fills in the folds' scores, and returns the paths that are fitted to all rows."""
        jobs, whole = list(self._jobs(batch)), {}
        for engine in dict.fromkeys(trial.candidate.engine for _, trial, _ in jobs):
            mine = [job for job in jobs if job[1].candidate.engine == engine]
            tasks = [task for _, _, task in mine]
            paths = engine.paths(tasks, lambda done: self.advance(done * share))
            for (at, trial, task), path in zip(mine, paths, strict=True):
                if task.problem.fold == self.data.split.whole:
                    whole[at] = path.thetas
                else:
                    fold = task.problem.fold
                    self._score(trial, fold, task.problem.terms.planes(path.thetas))
                    trial.converged[:, fold.held - self.data.split.ordered] = path.converged
        return [whole[at] for at in sorted(whole)]

    def _jobs(self, batch: list[tuple[Fold, list[Trial]]]) -> Iterator[tuple[int, Trial, Task]]:
        for fold, trials in batch:
            is_whole = fold == self.data.split.whole
            problems = self.whole if is_whole else Problems(self.data, self.setting, fold)
            for at, trial in enumerate(trials):
                yield at, trial, trial.candidate.task(problems.get(trial.candidate.penalised))

    def _score(self, trial: Trial, fold: Fold, planes: Floats) -> None:
        data, (name,) = self.data, self.meter.names
        sampled = data.sample.between(fold.held, fold.held + 1)
        rows = data.sample.take(sampled)
        trial.unseen[:, sampled] = fitted = rows.predict(planes)
        if data.sample.size == len(data.split.labels):
            sums = self.meter.tally(rows.y, rows.weights, fitted)
        else:
            moments = data.kept_moments(fold.held) if name in ("mse", "r2") else None
            sums = _squared_errors(planes, moments) or data.sum(
                partial(tally, self.meter, planes), fold.validation
            )
        scores = trial.scores[:, fold.held - data.split.ordered] = self.meter.value(name, sums)
        if np.isnan(scores).any():
            need = "both classes" if name == "auc" else "a target that varies"
            detail = (
                f"{name} is not defined on fold {fold.held}: it needs {need} in every fold. "
                "Use fewer folds or another scoring."
            )
            raise InvalidError("undefined_score", detail, "scoring")


def tally(meter: Meter, planes: Floats, rows: Rows) -> Tally:
    return meter.tally(rows.y, rows.weights, rows.predict(planes))


def _squared_errors(planes: Floats, moments: Moments | None) -> Tally | None:
    """From the held rows' cross-products, unless a fit so close would cancel their digits."""
    if moments is None or moments.cross.ndim == 1:
        return None
    weight, mean, mix = moments.weight, moments.mean[-1], -planes
    mix[:, -1] = 1.0
    errors = np.einsum("ij,ij->i", mix @ moments.cross, mix)
    errors += weight * np.square(mix @ moments.mean - planes[:, -1])
    if (errors < _CANCELLED * np.square(np.abs(mix) @ np.sqrt(np.abs(moments.squares)))).any():
        return None
    y_squares = moments.squares[-1] + weight * mean**2
    return {"weight": weight, "mse": errors, "y": weight * mean, "y²": y_squares}
