"""The training jobs that are measured."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.tables import generated, real, untidy

Table = tuple[str, Callable[[], pd.DataFrame | None]]


class Case(NamedTuple):
    job: str
    table: Table
    route: str
    options: dict[str, Any]
    depth: float | None = None  # 100 alphas, down to this share of the largest; else the default
    goal: float = 2

    @property
    def name(self) -> str:
        return f"{self.job}, {self.table[0]}"


def plain(rows: int, columns: int, kind: str = "chain", noise: str = "normal") -> Table:
    name = f"{rows:,} × {columns:,}{'' if kind == 'chain' else f' {kind}'}"
    return name, partial(generated, rows, columns, kind, noise)


def mixed(rows: int, columns: int, noise: str = "normal") -> Table:
    return f"{rows:,} × {columns + 3} untidy", partial(untidy, rows, columns, (4, 12, 50), noise)


def cv(job: str, table: Table, model: str, **options: Any) -> Case:
    return Case(f"{job} CV", table, "/cv", {"model": model, **options})


def fit(job: str, table: Table, model: str, **options: Any) -> Case:
    return Case(job, table, "/fit", {"model": model, **options})


WIDE = plain(500, 10_001)
HEADLINES = [
    cv("lasso", plain(100_000, 100), "lasso")._replace(depth=1e-3, goal=10),
    cv("lasso", plain(5000, 1000), "lasso")._replace(depth=1e-3, goal=4),
    cv("lasso", WIDE, "lasso")._replace(depth=1e-2, goal=4),
    cv("ridge", WIDE, "ridge")._replace(goal=10),
    cv("L1 logistic", plain(20_000, 100, noise="binary"), "logistic", l1_ratio=1)._replace(
        depth=1e-3, goal=4
    ),
    fit("LAD", plain(1_000_000, 10, noise="t"), "lad")._replace(goal=4),
]


def others() -> Iterator[Case]:
    """Every model, at its default grid, on shapes that the headlines leave out."""
    ames, california = (
        ("Ames", partial(real, "ames")),
        ("California", partial(real, "california_raw")),
    )
    riboflavin, spectra = ("riboflavin", partial(real, "riboflavin")), plain(300, 700, "spectra")
    small, factors = plain(500, 13), plain(10_000, 300, "factors")
    for table in (small, mixed(50_000, 20), factors, spectra, ames, california, riboflavin):
        for model in ("ridge", "lasso", "elastic_net", "auto"):
            yield cv(model.replace("_", " "), table, model)
    yield cv("elastic net", WIDE, "elastic_net")
    for table in (small, plain(200_000, 50), mixed(50_000, 20), factors):
        yield fit("OLS", table, "ols")
        yield fit("ridge", table, "ridge")
        yield fit("lasso", table, "lasso", alpha=0.01)
    shapes = [(500, 13), (200_000, 20), (5000, 300, "factors"), (200, 5000)]
    for table in (
        *(plain(*shape, noise="binary") for shape in shapes),
        mixed(20_000, 20, "binary"),
    ):
        yield fit("logistic", table, "logistic")
        yield cv("logistic", table, "logistic")
        yield cv("L1 logistic", table, "logistic", l1_ratio=1)
    shapes = [(500, 13), (20_000, 100), (5000, 300, "factors")]
    for table in (
        *(plain(*shape, noise="t") for shape in shapes),
        mixed(50_000, 20, "t"),
        california,
    ):
        yield fit("LAD", table, "lad")
        yield fit("quantile 0.9", table, "quantile", quantile=0.9)
    shapes = [(500, 13), (20_000, 20), (2000, 100, "factors"), (100, 500)]
    for shape in shapes:
        yield cv("quantile 0.9", plain(*shape, noise="t"), "quantile", quantile=0.9)
