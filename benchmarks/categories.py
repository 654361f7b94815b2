"""Categories of many levels by Arrow upload, beside sparse glmnet and pyfixest in memory."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import orjson

from app.tables.writing import ARROW
from benchmarks import families, peers
from benchmarks.cases import cv
from benchmarks.measuring import Wanted, duration, fastest, header, peak_memory, post, row
from benchmarks.tables import body_of, stores
from tests.servers import Server

_SMALL = "60,000 × 10, 4,000 levels", partial(stores, 60_000, 4000)
_LARGE = "1,000,000 × 10, 100,000 and 1,000 levels", partial(stores, 1_000_000, 100_000, 1000)
_AGREEMENT = 1e-5  # of coefficients and errors; pyfixest demeans to 1e-6


def report(wanted: Wanted) -> Iterator[str]:
    yield header("job", "Ridgeline", "fastest peer", "ratio", "goal", "its excess", "other peers")
    with Server(fit_workers=1) as server:
        if wanted("lasso"):
            yield families.measure(server, cv("lasso", _SMALL, "lasso"), _SMALL[1]())
        if wanted("OLS"):
            yield _fixed_effects(server)
    budgets = []
    if wanted("default"):
        line, largest = _default_search()
        yield line
        budgets.append(
            row("largest process in that default `/cv`", f"{largest / 1e9:.2f} GB", "2 GB")
        )
    yield "\n" + header("what", "measured", "budget")
    yield from budgets
    if wanted("growth"):
        yield from _growth()


def _fixed_effects(server: Server) -> str:
    frame = _LARGE[1]()
    options = {"target": "y", "model": "ols", "cluster": "c0", "features": list(frame.columns[:-1])}
    seconds, answer = fastest(
        partial(post, server, "/fit", body_of(frame, ARROW), ARROW, **options), 6
    )
    model, name = orjson.loads(answer), f"OLS with clustered errors, {_LARGE[0]}"
    result = peers.run("pyfixest", families.job_of(frame, model)[0], 120)
    if isinstance(result, str):
        return row(name, duration(seconds), f"pyfixest {result}")
    numbers = frame.filter(regex="^x")
    slopes = [model["coefficients"][term] for term in numbers]
    errors = [model["inference"]["coefficients"][term]["se"] for term in numbers]
    ours = np.ravel(np.array([slopes, errors]) * numbers.std(ddof=0).to_numpy())
    np.testing.assert_allclose(ours, result.theta[1:], rtol=_AGREEMENT)
    peer = f"pyfixest {duration(result.seconds)}"
    return row(name, duration(seconds), peer, f"{result.seconds / seconds:.1f}x", "2x", "", "")


def _default_search() -> tuple[str, int]:
    """The row, and the most memory of any process. glmnet searches for one of its four models."""
    frame = _LARGE[1]()
    case = cv("default", _LARGE, "lasso")
    with Server(fit_workers=1) as server:
        send = partial(post, server, "/cv", body_of(frame, ARROW), ARROW, target="y")
        with peak_memory(server.family(), interval=0.05) as sizes:
            seconds, _ = fastest(send)
        line = families.compared(server, case, frame, seconds, orjson.loads(send(model="lasso")))
    return line, max(peak for _, peak in sizes.values())


def _growth() -> Iterator[str]:
    def seconds(route: str, model: str, *shape: int) -> float:
        body = body_of(stores(*shape), ARROW)
        return fastest(partial(post, server, route, body, ARROW, target="y", model=model))[0]

    with Server() as server:
        for route, model in (("/fit", "ols"), ("/cv", "lasso")):
            base = seconds(route, model, 200_000, 5000, 300)
            for what, shape in (
                ("levels", (200_000, 50_000, 3000)),
                ("rows", (2_000_000, 5000, 300)),
            ):
                name = (
                    f"`{route}` {model}, 200,000 rows, 5,000 and 300 levels: ten times the {what}"
                )
                yield row(name, f"{seconds(route, model, *shape) / base:.1f}x the time", "12x")
