"""Counts, amounts and several classes by Arrow upload, beside peers with the table in memory.

The peers get each category as one column of codes, which they hold in a sparse form of their own.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import orjson
import pandas as pd
from scipy.special import logsumexp
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import KFold, StratifiedKFold

from app.contract.families import FAMILIES
from app.tables.writing import ARROW
from benchmarks import peers
from benchmarks.cases import Case, cv, fit
from benchmarks.measuring import Wanted, duration, fastest, header, post, row
from benchmarks.tables import body_of, labelled, policies
from benchmarks.training import Document, Standing
from tests.servers import Server

_PATIENCE = 240  # seconds
_CLAIMS = "300,000 × 14, 192 levels", partial(policies, 300_000)
_COSTS = _CLAIMS[0], partial(policies, 300_000, amounts=True)
_CLASSES = "20,000 × 50", partial(labelled, 20_000, 50, 5)
_RIDGE = {"alpha": 1e-4, "exposure": "exposure"}
CASES = [
    cv("L1 Poisson", _CLAIMS, "poisson", l1_ratio=1, exposure="exposure")._replace(goal=6),
    fit("ridge Poisson", _CLAIMS, "poisson", **_RIDGE)._replace(goal=3),
    fit("ridge Tweedie", _COSTS, "tweedie", **_RIDGE)._replace(goal=3),
    cv("L1 five-class logistic", _CLASSES, "logistic", l1_ratio=1)._replace(goal=3),
]


def report(wanted: Wanted) -> Iterator[str]:
    yield header("job", "Ridgeline", "fastest peer", "ratio", "goal", "its excess", "other peers")
    with Server() as server:
        for case in CASES:
            if wanted(case.name):
                yield measure(server, case, case.table[1]())


def measure(server: Server, case: Case, frame: pd.DataFrame) -> str:
    send = partial(post, server, case.route, body_of(frame, ARROW), ARROW, target="y")
    seconds, _ = fastest(partial(send, **case.options))
    return compared(server, case, frame, seconds, orjson.loads(send(**case.options)))


def compared(
    server: Server, case: Case, frame: pd.DataFrame, seconds: float, model: Document
) -> str:
    """The row for Ridgeline's `seconds`, beside the peers' time for the `model`."""
    job, categories = job_of(frame, model)
    standings, patience = [], _PATIENCE
    for peer in ["glmnet (sparse)", "glum"] if job.loss == "tweedie" else ["glmnet (sparse)"]:
        result = peers.run(peer, job, patience)
        if isinstance(result, str):
            standings.append(Standing(np.inf, peer, remark=result))
            continue
        ours = model
        if model["cv"]:  # at the peer's choice of penalty
            options = case.options | {"alpha": model["cv"]["alphas"][result.best]}
            body = body_of(frame, ARROW)
            ours = orjson.loads(post(server, "/fit", body, ARROW, target="y", **options))
        least = ours["solver"]["objective"] / job.weights.sum()
        if job.loss == "squared":  # a peer minimises half the squares
            least /= 2
        theirs = _objective(job, categories, result)
        if not ours["solver"]["converged"] or least > theirs * (1 + 1e-8):
            raise AssertionError(f"{peer} reached {theirs}, and Ridgeline only {least}")
        standings.append(Standing(result.seconds, peer, max(theirs / least - 1, 0)))
        patience = min(patience, 10 + 1.5 * result.seconds)
    best, *others = sorted(standings)
    ratio = f"{best.seconds / seconds:.1f}x" if best.seconds < np.inf else ""
    excess, rest = f"{best.excess:.0e}", ", ".join(map(str, others))
    return row(case.name, duration(seconds), best, ratio, f"{case.goal}x", excess, rest)


def job_of(frame: pd.DataFrame, model: Document) -> tuple[peers.Job, int]:
    """And how many of its columns, the last ones, are categories."""
    weights = frame["exposure"].to_numpy() if "exposure" in frame else np.ones(len(frame))
    y, numbers = frame["y"].to_numpy() / weights, frame.filter(regex="^x").to_numpy()
    numbers = numbers - np.average(numbers, 0, weights)
    numbers /= np.sqrt(np.average(numbers**2, 0, weights))
    codes = [pd.factorize(column)[0] for _, column in frame.filter(regex="^c").items()]
    params, folds = model["params"], np.empty(len(y) if model["cv"] else 0)
    alphas = np.array(model["cv"]["alphas"] if model["cv"] else [params["alpha"]])
    strengths = alphas / (1 if FAMILIES[model["model"]].per_row else weights.sum())
    splitter = StratifiedKFold if "classes" in model else KFold
    for fold, (_, held) in enumerate(splitter(10, shuffle=True, random_state=0).split(y, y)):
        folds[held[: len(folds)]] = fold
    loss = "multinomial" if "classes" in model else FAMILIES[model["model"]].loss
    x, ratio, power = np.column_stack([numbers, *codes]), params["l1_ratio"], params.get("power", 0)
    return peers.Job(x, y, weights, folds, strengths, loss, ratio, power), len(codes)


def _objective(job: peers.Job, categories: int, result: peers.Result) -> float:
    """A peer's theta has, for each class, the intercept, the numbers, and then the levels."""
    thetas = result.theta.reshape(int(job.y.max()) + 1 if job.loss == "multinomial" else 1, -1)
    numbers = job.x.shape[1] - categories
    linear, first = thetas[:, :1] + thetas[:, 1 : 1 + numbers] @ job.x[:, :numbers].T, 1 + numbers
    for codes in job.x[:, numbers:].T.astype(int):
        linear += thetas[:, first + codes]
        first += codes.max() + 1
    if job.loss == "multinomial":
        loss = np.mean(logsumexp(linear, 0) - linear[job.y.astype(int), np.arange(len(job.y))])
    elif job.loss == "squared":
        loss = np.mean(np.square(job.y - linear[0])) / 2
    else:
        means = np.exp(linear[0])
        loss = mean_tweedie_deviance(job.y, means, sample_weight=job.weights, power=job.level) / 2
    beta = thetas[:, 1:]
    penalty = job.ratio * np.abs(beta).sum() + (1 - job.ratio) / 2 * np.square(beta).sum()
    return loss + job.strengths[result.best] * penalty
