"""Training by Arrow upload, storing included, beside peers with the encoded table in memory."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import orjson
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

from app.contract.families import FAMILIES
from app.tables.writing import ARROW
from benchmarks import peers
from benchmarks.cases import Case
from benchmarks.floor import Floor
from benchmarks.measuring import Wanted, duration, fastest, header, post, row
from benchmarks.tables import body_of
from tests.servers import Server

Document = dict[str, Any]
type Known = dict[str, list[Standing]]  # by job: `auto` shares its peers' runs with other rows
_SCORE_GAP = 0.03  # the peers' folds share one scaling, and stop earlier


class Contest(NamedTuple):
    """One model's search or fit, as Ridgeline answered it and as the peers are to do it."""

    model: Document
    job: peers.Job
    alphas: list[float]
    means: np.ndarray
    scales: np.ndarray

    def excess(self, result: peers.Result, refit: Callable[..., Document]) -> float:
        """How far the peer's objective is above Ridgeline's, at the peer's choice of penalty."""
        ours = refit(self.model, self.alphas[result.best])
        slopes = np.array(
            [ours["coefficients"].get(term, 0) for term in self.model["coefficients"]]
        )
        theta = np.append(ours["intercept"] + slopes @ self.means, slopes * self.scales)
        strength = self.job.strengths[result.best]
        least, theirs = (self.job.objective(each, strength) for each in (theta, result.theta))
        floor = 1e-12 * self.job.objective(0 * theta, 0)
        if not ours["solver"]["converged"] or least > theirs * (1 + 1e-8) + floor:
            raise AssertionError(f"a peer reached {theirs}, and Ridgeline only {least}")
        return max(theirs - least, 0) / (least + floor)

    def agrees(self, result: peers.Result) -> bool:
        cv = self.model["cv"]
        return cv is None or abs(result.score / cv["best_score"] - 1) < _SCORE_GAP


def report(cases: Callable[[], Iterable[Case]], wanted: Wanted) -> Iterator[str]:
    yield header(
        "job", "Ridgeline", "fastest peer", "ratio", "goal", "÷ floor", "its excess", "other peers"
    )
    known: Known = {}
    with Server() as server, Floor() as floor:
        for case in cases():
            if wanted(case.name):
                frame = case.table[1]()
                yield (
                    row(case.name, "no table")
                    if frame is None
                    else _measure(server, floor, case, frame, known)
                )


def _measure(server: Server, floor: Floor, case: Case, frame: pd.DataFrame, known: Known) -> str:
    shared = {"target": "y"} | ({"weights": "w"} if "w" in frame else {})
    body, options = body_of(frame, ARROW), case.options

    def train(route: str, **options: Any) -> Document:
        return orjson.loads(post(server, route, body, ARROW, **shared, **options))

    def refit(model: Document, alpha: float) -> Document:
        given = {name: options[name] for name in ("l1_ratio", "quantile") if name in options}
        return train("/fit", model=model["model"], alpha=alpha, **given)

    if case.depth:
        top = train("/cv", **options, folds=2)["cv"]["alphas"][0]
        options = options | {"alphas": np.geomspace(top, top * case.depth, 100).tolist()}
    seconds, _ = fastest(partial(post, server, case.route, body, ARROW, **shared, **options))
    over_floor = ""
    if case.route == "/fit" and case.goal == 2:
        over_floor = f"{seconds / fastest(partial(post, floor, '/', body, ARROW), 1)[0]:.1f}x"
    auto = options["model"] == "auto"
    names = ["ols", "ridge", "lasso", "elastic_net"] if auto else [options["model"]]
    standings = []
    for own in (options | {"model": name} for name in names):
        if (job := f"{case.table[0]} {case.route} {own} {frame.y.sum()}") not in known:
            known[job] = _standings(_contest(frame, train(case.route, **own)), refit)
        standings.append(known[job])
    winners = [each[0] for each in standings]
    best = sum(winner.seconds for winner in winners)
    if best == np.inf:
        return row(
            case.name, duration(seconds), "", "", "", "", "", ", ".join(map(str, standings[0]))
        )
    return row(
        case.name,
        duration(seconds),
        f"the best for each, {duration(best)}" if auto else winners[0],
        f"{best / seconds:.1f}x",
        f"{case.goal}x",
        over_floor,
        f"{max(winner.excess for winner in winners):.0e}",
        "" if auto else ", ".join(map(str, standings[0][1:])),
    )


class Standing(NamedTuple):
    seconds: float
    peer: str
    excess: float = 0.0
    remark: str = ""

    def __str__(self) -> str:
        time = duration(self.seconds) if self.seconds < np.inf else ""
        return " ".join(filter(None, [self.peer, time, self.remark]))


def _standings(contest: Contest, refit: Callable[..., Document]) -> list[Standing]:
    """Fastest first. A peer is stopped once it is far behind another."""
    standings, patience = [], peers.PATIENCE
    for peer in peers.peers_for(contest.job.loss):
        result = peers.run(peer, contest.job, patience)
        if isinstance(result, str):
            standings.append(Standing(np.inf, peer, remark=result))
            continue
        remark = "" if contest.agrees(result) else "(another score)"
        standings.append(Standing(result.seconds, peer, contest.excess(result, refit), remark))
        patience = min(patience, 5 + 1.5 * result.seconds)
    return sorted(standings)


def _contest(frame: pd.DataFrame, model: Document) -> Contest:
    family, y = FAMILIES[model["model"]], frame["y"].to_numpy(float)
    weights = frame["w"].to_numpy() if "w" in frame else np.ones(len(y))
    x, means, scales = _encode(frame, list(model["coefficients"]), weights)
    alphas = model["cv"]["alphas"] if model["cv"] else [model["params"]["alpha"]]
    strengths = np.array(alphas) / (1 if family.per_row else weights.sum())
    folds = np.empty(len(y) if model["cv"] else 0)
    splitter = StratifiedKFold if family.loss == "logistic" else KFold
    for fold, (_, held) in enumerate(splitter(10, shuffle=True, random_state=0).split(y, y)):
        folds[held[: len(folds)]] = fold
    ratio, level = model["params"]["l1_ratio"], model["params"].get("quantile", 0.5)
    job = peers.Job(x, y, weights, folds, strengths, family.loss, ratio, level)
    return Contest(model, job, alphas, means, scales)


def _encode(frame: pd.DataFrame, terms: list[str], weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """The terms that Ridgeline made: filled and centred, and the numbers scaled."""
    x = np.array([_values(frame, term) for term in terms], float)
    means = np.nan_to_num(x) @ weights / (~np.isnan(x) @ weights)
    x = np.nan_to_num(x - means[:, None])
    scales = np.where([term in frame for term in terms], np.sqrt(x**2 @ weights / weights.sum()), 1)
    return (x / scales[:, None]).T, means, scales


def _values(frame: pd.DataFrame, term: str) -> pd.Series:
    column, _, level = term.partition("=")
    return frame[term] if term in frame else frame[column].fillna("(missing)").str.strip() == level
