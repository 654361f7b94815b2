"""Sends a CSV file to an H2O server, and prints the seconds and the score of a lasso search."""

import sys
import time

import h2o
from h2o.estimators import H2OGeneralizedLinearEstimator

port, path, depth = sys.argv[1:]
h2o.connect(url=f"http://127.0.0.1:{port}", verbose=False, telemetry=False)
h2o.no_progress()
for _ in range(2):  # the first warms the Java machine
    started = time.perf_counter()
    model = H2OGeneralizedLinearEstimator(
        alpha=1, lambda_search=True, nlambdas=100, lambda_min_ratio=float(depth), nfolds=10, seed=0
    )
    model.train(y="y", training_frame=h2o.upload_file(path))
    print("run", time.perf_counter() - started, model.mse(xval=True), flush=True)
