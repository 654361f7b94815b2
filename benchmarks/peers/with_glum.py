"""glum, on a DataFrame whose categories it holds as codes."""

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor, GeneralizedLinearRegressorCV, TweedieDistribution

from benchmarks.peers.inside import Answer, read_job, report, splits

job = read_job()
frame = pd.DataFrame(job.x).add_prefix("x")
for name in frame.columns[(frame == frame.round()).all()]:
    frame[name] = frame[name].astype(int).astype("category")
shared = {"family": TweedieDistribution(job.level), "link": "log", "l1_ratio": job.ratio}


def solve() -> Answer:
    if len(job.folds):
        model = GeneralizedLinearRegressorCV(
            alphas=job.strengths, cv=splits(job), n_jobs=-1, **shared
        )
    else:
        model = GeneralizedLinearRegressor(alpha=job.strengths[0], **shared)
    model.fit(frame, job.y, sample_weight=job.weights)
    best = np.abs(job.strengths - model.alpha_).argmin() if len(job.folds) else 0
    return 0.0, best, model.intercept_, model.coef_


report(solve)
