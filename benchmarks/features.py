"""Formulas, models, large categories and reports, through each way of sending a table."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import orjson
import pandas as pd

from app.tables.writing import ARROW, CSV, PARQUET
from benchmarks.measuring import JSON, Wanted, duration, fastest, get, header, post, row, to_json
from benchmarks.tables import body_of, rentals
from tests.servers import Server

_ROWS = (1000, 200_000)
_SECONDS = 0.5  # of repeats, for each cell
_PLAIN = {"target": "rent", "features": ["area", "age", "floor", "distance", "town", "kind"]}
_FORMULA = "log(rent) ~ log(area) + spline(age) + spline(distance) + floor*kind + town + month(day)"
_MODELS: dict[str, dict[str, Any]] = {
    "plain ridge": _PLAIN,
    "formula": {"formula": _FORMULA},
    "Poisson": _PLAIN | {"target": "visits", "model": "poisson", "exposure": "weeks"},
    "gamma": _PLAIN | {"model": "gamma"},
    "four classes": _PLAIN | {"target": "grade", "model": "logistic"},
    "three quantiles": _PLAIN | {"model": "quantile", "quantile": [0.1, 0.5, 0.9]},
    "many streets": _PLAIN | {"features": [*_PLAIN["features"], "street"]},
}
_REPORTED = ("plain ridge", "formula", "four classes", "many streets")
_REPORTS = (
    "export?format=sklearn",
    "export?format=sql",
    "export?format=onnx",
    "export?format=csv",
    "plots/coefficients.svg",
    "plots/effect.png?column=age",
    "plots/residuals.svg",
)


class _Request(NamedTuple):
    name: str
    route: str
    options: dict[str, Any]


def report(wanted: Wanted) -> Iterator[str]:
    yield header("request", "rows", "JSON records", "JSON columns", "CSV", "Parquet", "Arrow")
    with Server() as server:
        for rows in _ROWS:
            table = rentals(rows)
            bodies = [(to_json({"data": table.to_dict("records")}), JSON)]
            bodies += [(body_of(table, kind), kind) for kind in (JSON, CSV, PARQUET, ARROW)]
            ids = _fitted(server, table)
            for name, route, options in _requests(ids):
                if wanted(f"{name}, {rows}"):
                    calls = (partial(post, server, route, *body, **options) for body in bodies)
                    times = (duration(fastest(call, _SECONDS)[0]) for call in calls)
                    yield row(name, f"{rows:,}", *times)
        yield "\n" + header("`GET /models/{id}/`", *_REPORTED)
        for route in filter(wanted, _REPORTS):
            yield row(f"`{route}`", *(_report_time(server, ids[name], route) for name in _REPORTED))


def _fitted(server: Server, table: pd.DataFrame) -> dict[str, str]:
    fit = partial(post, server, "/fit", body_of(table, ARROW), ARROW)
    return {name: orjson.loads(fit(**options))["id"] for name, options in _MODELS.items()}


def _requests(ids: dict[str, str]) -> Iterator[_Request]:
    for name, options in _MODELS.items():
        yield _Request(f"`/fit` {name}", "/fit", options)
    for name in _REPORTED:
        yield _Request(f"`/predict` {name}", "/predict", {"model_id": ids[name]})
    plain = ids["plain ridge"]
    yield _Request("`/predict`, `keep=*`", "/predict", {"model_id": plain, "keep": "*"})
    yield _Request("`/drift`", f"/models/{plain}/drift", {})
    yield _Request("`/score`, `by=town`", f"/models/{plain}/score", {"by": "town"})
    yield _Request("`/score`, `against`", f"/models/{plain}/score", {"against": ids["formula"]})


def _report_time(server: Server, model_id: str, route: str) -> str:
    try:
        return duration(fastest(partial(get, server, f"/models/{model_id}/{route}"), _SECONDS)[0])
    except RuntimeError as error:
        if "not_exportable" not in str(error):
            raise
        return "refused"
