"""scikit-learn's estimators, at their default tolerances."""

from functools import partial

import numpy as np
from sklearn import linear_model as models
from sklearn.model_selection import cross_val_score

from benchmarks.peers.inside import Answer, read_job, report, splits

job = read_job()
x, y, total = job.x, job.y, job.weights.sum()
weights = None if (job.weights == 1).all() else job.weights
folds = splits(job)


def single(cores: int = 1) -> Answer:
    (strength,), score = job.strengths, 0.0
    if job.loss == "logistic":
        model = models.LogisticRegression(alpha=strength * total, max_iter=1000)
    elif job.ratio and strength:
        model = models.ElasticNet(strength, l1_ratio=job.ratio, precompute=len(x) > x.shape[1])
    else:
        model = models.Ridge(strength * total) if strength else models.LinearRegression()
    if folds:
        given = {} if weights is None else {"sample_weight": weights}
        scoring = "neg_mean_squared_error"
        score = -cross_val_score(model, x, y, cv=folds, scoring=scoring, params=given).mean()
    model.fit(x, y, sample_weight=weights)
    return score, 0, np.ravel(model.intercept_)[0], model.coef_.ravel()


def elastic_net(cores: int) -> Answer:
    model = models.ElasticNetCV(l1_ratio=job.ratio, alphas=job.strengths, cv=folds, n_jobs=cores)
    scores = model.fit(x, y, sample_weight=weights).mse_path_.mean(axis=1)
    return scores.min(), scores.argmin(), model.intercept_, model.coef_


def ridge(cores: int) -> Answer:
    alphas = job.strengths * total
    model = models.RidgeCV(alphas, cv=folds, scoring="neg_mean_squared_error")
    model.fit(x, y, sample_weight=weights)
    return -model.best_score_, np.argmax(alphas == model.alpha_), model.intercept_, model.coef_


def logistic(cores: int) -> Answer:
    model = models.LogisticRegressionCV(
        alphas=job.strengths * total,
        l1_ratios=[job.ratio],
        cv=folds,
        scoring="neg_log_loss",
        solver="saga" if job.ratio else "lbfgs",
        n_jobs=cores,
    )
    scores = -model.fit(x, y, sample_weight=weights).scores_.mean(axis=(0, 1))
    return scores.min(), scores.argmin(), model.intercept_[0], model.coef_.ravel()


if len(job.strengths) == 1:
    report(single)
else:
    search = logistic if job.loss == "logistic" else elastic_net if job.ratio else ridge
    for cores in (-1, 1):
        report(partial(search, cores))
