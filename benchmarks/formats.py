"""Each route in each format, beside pandas and a scikit-learn pipeline on the same bytes."""

import io
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import orjson
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from app.tables.writing import CSV, PARQUET
from benchmarks.measuring import JSON, Wanted, duration, fastest, header, post, row
from benchmarks.tables import body_of, untidy
from tests.servers import Server

_FORMATS: dict[str, tuple[str, Callable[[bytes], pd.DataFrame]]] = {
    "JSON": (JSON, lambda body: pd.DataFrame(orjson.loads(body)["data"])),
    "CSV": (CSV, lambda body: pd.read_csv(io.BytesIO(body), engine="pyarrow")),
    "Parquet": (PARQUET, lambda body: pd.read_parquet(io.BytesIO(body))),
}


def report(wanted: Wanted) -> Iterator[str]:
    yield header("table", "`/fit` ridge", "`/cv` lasso", "`/predict`", "`/score`")
    with Server() as server:
        for rows in (500, 200_000):
            table = untidy(rows, 20, (4, 12, 30)).drop(columns="w")
            for name, (media_type, read) in _FORMATS.items():
                if wanted(label := f"{rows:,} × 23, {name}"):
                    yield row(label, *_cells(server, body_of(table, media_type), media_type, read))


def _cells(
    server: Server, body: bytes, media_type: str, read: Callable[[bytes], pd.DataFrame]
) -> Iterator[str]:
    def ours(route: str, **options: str) -> Callable[[], bytes]:
        return partial(post, server, route, body, media_type, **options)

    def theirs(method: Callable[..., object]) -> Callable[[], object]:
        return lambda: method(frame := read(body), frame.pop("y"))

    model_id = orjson.loads(ours("/fit", target="y")())["id"]
    ridge = theirs(_pipeline(Ridge()).fit)()
    lasso = _pipeline(LassoCV(cv=KFold(10, shuffle=True, random_state=0), eps=1e-4, n_jobs=-1))
    predictions = orjson.loads(ours("/predict", model_id=model_id)())["predictions"]
    np.testing.assert_allclose(predictions, ridge.predict(read(body)), atol=1e-6)
    for pair in (
        (ours("/fit", target="y"), theirs(_pipeline(Ridge()).fit)),
        (ours("/cv", target="y", model="lasso"), theirs(lasso.fit)),
        (ours("/predict", model_id=model_id), theirs(lambda x, _: ridge.predict(x))),
        (ours(f"/models/{model_id}/score"), theirs(ridge.score)),
    ):
        seconds, peer = (fastest(call, 1.5)[0] for call in pair)
        yield f"{duration(seconds)}, {peer / seconds:.1f}x"


def _pipeline(model: object) -> Pipeline:
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    steps = [
        ("numbers", numbers, make_column_selector(dtype_include="number")),
        (
            "levels",
            OneHotEncoder(sparse_output=False),
            make_column_selector(dtype_exclude="number"),
        ),
    ]
    return make_pipeline(ColumnTransformer(steps), model)
