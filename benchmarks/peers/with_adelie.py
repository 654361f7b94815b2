"""adelie's paths, a fold on each core. Its own cross-validation takes no folds and no grid."""

from multiprocessing import get_context

import adelie
import numpy as np

from benchmarks.peers.inside import Answer, read_job, report

job = read_job()
family = adelie.glm.binomial if job.loss == "logistic" else adelie.glm.gaussian


def path(fold: float | None) -> tuple[np.ndarray, np.ndarray]:
    weights = job.weights if fold is None else job.weights * (job.folds != fold)
    state = adelie.grpnet(
        job.x,
        family(job.y, weights=weights / weights.sum()),
        alpha=job.ratio,
        lmda_path=job.strengths,
        early_exit=False,
        progress_bar=False,
    )
    if fold is None:
        return state.intercepts, state.betas
    held = job.folds == fold
    fitted, y = state.intercepts[:, None] + state.betas @ job.x[held].T, job.y[held]
    losses = np.logaddexp(0, (1 - 2 * y) * fitted) if job.loss == "logistic" else (y - fitted) ** 2
    return np.average(losses, axis=1, weights=job.weights[held])


def search(mapper) -> Answer:
    (intercepts, betas), *scores = mapper(path, [None, *np.unique(job.folds)])
    means = np.mean(scores, axis=0) if scores else np.zeros(1)
    best = means.argmin()
    return means[best], best, intercepts[best], betas[best].toarray().ravel()


if len(job.folds):
    with get_context("fork").Pool() as pool:
        report(lambda: search(lambda *work: pool.map(*work, chunksize=1)))
else:
    report(lambda: search(map))
