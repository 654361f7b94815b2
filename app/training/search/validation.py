"""Runs candidates through the folds, and scores each at each of its alphas."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.arrays import Floats, Ints
from app.contract.families import Scoring
from app.errors import InvalidError
from app.model.metrics import Meter, Tally
from app.solvers.losses import Squared
from app.solvers.solutions import Solutions
from app.training.data.dataset import Dataset, Resident
from app.training.data.moments import Moments
from app.training.data.rows import Rows
from app.training.data.splits import Fold
from app.training.fit.engines.base import Task
from app.training.fit.problems import Problems
from app.training.fit.units import in_own_units, smears
from app.training.parallel.threads import spread
from app.training.search.leave_one_out import left_out_predictions
from app.training.search.trials import Candidate, Trial

# Below both of these, folds mostly wait for the interpreter, and threads only get in the way.
_SLOTS_WORTH_THREADS, _CELLS_WORTH_THREADS = 30, 1 << 16
_SCORED_CELLS = 1 << 21  # alphas × terms: with very many levels, a few alphas are scored at a time
_CANCELLED = 1e-7  # a sum of squares this far below its parts has kept only nine digits


@dataclass(frozen=True)
class _FoldWork:
    fold: Fold
    trials: list[Trial]


@dataclass(frozen=True)
class Validation:
    whole: Problems  # of all the training rows
    scoring: Scoring
    meter: Meter  # measures `scoring`
    far_rows: Ints  # the table's rows that have a far cell among their features
    far_parts: frozenset[int]  # the folds that hold them
    advance: Callable[[float], None]  # is told of each share of the work that is done

    @property
    def data(self) -> Dataset:
        return self.whole.data

    def run(self, candidates: list[Candidate]) -> list[Trial]:
        """Each candidate's scores in every fold, and its path on all the training rows."""
        data, folds = self.data, self.data.split.folds
        trials = [
            Trial.empty(each, len(folds), data.sample.size, self.whole.get(each.penalised).size)
            for each in candidates
        ]
        work = [_FoldWork(data.split.whole, trials)]
        if refitted := [trial for trial in trials if not self._scored_in_closed_form(trial)]:
            work += [_FoldWork(fold, refitted) for fold in folds]
        at_once = min(each.engine.folds_at_once(data) for each in candidates)
        batches = [work[start : start + at_once] for start in range(0, len(work), at_once)]
        share = 1 / sum(len(each.trials) for each in work)
        heavy = data.layout.slots > _SLOTS_WORTH_THREADS or data.cells > _CELLS_WORTH_THREADS
        # Folds that share their passes over the rows have those spread over the cores instead.
        list(spread(partial(self._run_batch, share), batches, heavy and at_once == 1))
        return trials

    def _scored_in_closed_form(self, trial: Trial) -> bool:
        """Scores leave-one-out without a fit for each row, where a formula allows it."""
        data, split, candidate = self.data, self.data.split, trial.candidate
        if (
            not split.leaves_one_out
            or not isinstance(candidate.loss, Squared)
            or data.layout.target.transform
        ):
            return False
        linear = left_out_predictions(candidate.task(self.whole.get(candidate.penalised)))
        if linear is None:
            return False
        y = np.concatenate(data.sum(lambda rows: [rows.y], split.whole.training))
        trial.scores[:] = trial.ordinary_scores[:] = self.meter.row_values(self.scoring, y, linear)
        trial.ordinary_scores[:, list(self.far_parts)] = np.nan
        sampled = data.sample.between(0, split.test_part)
        trial.out_of_fold[:, sampled] = linear[:, data.sample.parts[sampled]]
        return True

    def _run_batch(self, share: float, batch: list[_FoldWork]) -> None:
        jobs: list[tuple[Trial, Task]] = []
        for work in batch:
            problems = self.whole
            if work.fold != self.data.split.whole:
                problems = Problems(self.data, self.whole.setting, work.fold)
            for trial in work.trials:
                problem = problems.get(trial.candidate.penalised)
                jobs.append((trial, trial.candidate.task(problem)))
        for engine in dict.fromkeys(trial.candidate.engine for trial, _ in jobs):
            own = [(trial, task) for trial, task in jobs if trial.candidate.engine == engine]
            paths = engine.paths([task for _, task in own], lambda done: self.advance(done * share))
            for (trial, task), path in zip(own, paths, strict=True):
                self._record(trial, task, path)

    def _record(self, trial: Trial, task: Task, path: Solutions) -> None:
        if task.problem.fold == self.data.split.whole:
            trial.thetas[:] = path.thetas
            return
        count = step = len(path.thetas)
        if self.data.sparse and isinstance(self.data, Resident):  # where a pass reads no file
            step = max(_SCORED_CELLS // path.thetas[0].size, 1)
        for start in range(0, count, step):
            some = slice(start, start + step)
            self._score(trial.at(some), task, Solutions(path.thetas[some], path.converged[some]))

    def _score(self, trial: Trial, task: Task, path: Solutions) -> None:
        data, fold = self.data, task.problem.fold
        slot_coefficients, column = (
            task.problem.terms.slot_coefficients(path.thetas),
            data.split.number_of(fold),
        )
        sampled = data.sample.between(fold.held, fold.held + 1)
        rows = data.sample.take(sampled)
        trial.out_of_fold[..., sampled] = linear = rows.predict(slot_coefficients)
        smear = smears(task.problem, trial.candidate.family, slot_coefficients, exact=False)
        meter = in_own_units(self.meter, data, trial.candidate.family, smear)
        if data.sample.size == len(data.split.parts):
            sums = meter.tally(rows.y, rows.weights, linear, rows.exposures)
        else:
            sums = self._tally_fold(meter, slot_coefficients, fold)
        scores = self.meter.value(self.scoring, sums)
        if np.isnan(scores).any():
            raise _undefined(self.scoring, fold)
        trial.converged[:, column] = path.converged
        trial.scores[:, column] = trial.ordinary_scores[:, column] = scores
        if fold.held in self.far_parts:
            look = partial(_tally_without, self.far_rows, meter, slot_coefficients)
            with np.errstate(invalid="ignore"):  # the fold may have no other row
                ordinary = self.meter.value(self.scoring, data.sum(look, fold.validation))
            trial.ordinary_scores[:, column] = ordinary

    def _tally_fold(self, meter: Meter, slot_coefficients: Floats, fold: Fold) -> Tally:
        moments = self.data.kept_moments(fold.held)
        by_moments = self.scoring in ("mse", "r2") and meter.to_units is None and not meter.outputs
        if by_moments and moments and (sums := _squared_errors(slot_coefficients, moments)):
            return sums
        return self.data.sum(partial(tally, meter, slot_coefficients), fold.validation)


def tally(meter: Meter, slot_coefficients: Floats, rows: Rows) -> Tally:
    """The sums behind the meter's metrics, for each row of `slot_coefficients`."""
    return meter.tally(rows.y, rows.weights, rows.predict(slot_coefficients), rows.exposures)


def _tally_without(far_rows: Ints, meter: Meter, slot_coefficients: Floats, rows: Rows) -> Tally:
    return tally(meter, slot_coefficients, rows.take(~np.isin(rows.row_numbers, far_rows)))


def _squared_errors(slot_coefficients: Floats, moments: Moments) -> Tally | None:
    """From the held rows' moments, unless a fit so close would cancel their digits.

    A residual is m · (slots, y) − constant with m = (−coefficients, 1), so its sum of squares is
    mᵀ · cross · m + weight · (m · mean − constant)².
    """
    if moments.is_diagonal:
        return None
    mix, constants = -slot_coefficients, slot_coefficients[:, -1]
    mix[:, -1] = 1.0
    errors = np.einsum("ij,ij->i", mix @ moments.cross, mix)
    errors += moments.weight * np.square(mix @ moments.mean - constants)
    if (errors < _CANCELLED * np.square(np.abs(mix) @ np.sqrt(np.abs(moments.squares)))).any():
        return None
    weight, mean = moments.weight, moments.y_mean
    y_squares = moments.y_squares + weight * mean**2
    return {"weight": weight, "mse": errors, "y": weight * mean, "y²": y_squares}


def _undefined(scoring: Scoring, fold: Fold) -> InvalidError:
    need = "every class" if scoring == "auc" else "a target that varies"
    detail = (
        f"{scoring} is not defined on fold {fold.held}: it needs {need} in every fold. "
        "Use fewer folds or another scoring."
    )
    return InvalidError("undefined_score", detail, "scoring")
