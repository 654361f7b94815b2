"""The tables that are measured: generated from a seed, or public. The target is always `y`."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from app.tables.writing import ARROW, CSV, PARQUET
from benchmarks.measuring import JSON, to_json

PUBLIC_FILES = Path(os.environ.get("BENCHMARK_DATA", "data"))
REAL = {"ames": "SalePrice", "california_raw": "median_house_value", "riboflavin": "y"}
SIGNAL_TO_NOISE = 3


def generated(rows: int, columns: int, kind: str = "chain", noise: str = "normal") -> pd.DataFrame:
    """Up to 100 columns matter. `noise` is normal, t (2 degrees of freedom) or binary."""
    rng = np.random.default_rng([rows, columns])
    x = _KINDS[kind](rng, rows, columns)
    beta = np.zeros(columns)
    used = rng.choice(columns, min(max(columns // 3, 5), 100, rows // 20, columns), replace=False)
    beta[used] = rng.normal(size=len(used))
    signal = x @ beta
    signal *= np.sqrt(SIGNAL_TO_NOISE) / signal.std()
    frame = pd.DataFrame(x, columns=[f"x{at}" for at in range(columns)], copy=False)
    if noise == "binary":
        return frame.assign(y=(signal + rng.logistic(size=rows) > 0) * 1.0)
    return frame.assign(
        y=signal + (rng.standard_t(2, rows) if noise == "t" else rng.normal(size=rows))
    )


def untidy(rows: int, columns: int, levels: tuple[int, ...], noise: str = "normal") -> pd.DataFrame:
    """With categories, 5% gaps in every third number column, and the weights `w`."""
    rng = np.random.default_rng(rows)
    frame = generated(rows, columns, noise=noise)
    for name in frame.columns[:columns:3]:
        frame[name] = frame[name].mask(rng.random(rows) < 0.05)
    for at, count in enumerate(levels):
        codes = rng.integers(count, size=rows)
        frame[f"c{at}"] = np.array([f"level {code}" for code in range(count)])[codes]
        frame["y"] += 0 if noise == "binary" else rng.normal(0, 0.3, count)[codes]
    return frame.assign(w=rng.uniform(0.2, 3, rows))


def policies(rows: int, amounts: bool = False) -> pd.DataFrame:
    """8 numbers, 6 categories with 192 levels, and `exposure`. y counts claims, or adds them up."""
    rng = np.random.default_rng(rows)
    frame = pd.DataFrame(rng.normal(size=(rows, 8))).add_prefix("x")
    log_rates = frame.to_numpy() @ rng.normal(0, 0.15, 8) - 2
    for at, count in enumerate((3, 7, 12, 20, 50, 100)):
        codes = rng.integers(count, size=rows)
        frame[f"c{at}"] = np.array([f"level {code}" for code in range(count)])[codes]
        log_rates += rng.normal(0, 0.2, count)[codes]
    exposure = rng.uniform(0.05, 1, rows)
    claims = rng.poisson(exposure * np.exp(log_rates))
    return frame.assign(exposure=exposure, y=rng.gamma(2 * claims, 5) if amounts else claims)


def stores(rows: int, *levels: int) -> pd.DataFrame:
    """10 numbers, and a category for each count of `levels`, which are drawn evenly."""
    rng, frame = np.random.default_rng(levels), generated(rows, 10)
    y = frame.pop("y")
    for at, count in enumerate(levels):
        codes = rng.integers(count, size=rows)
        frame[f"c{at}"] = np.array([f"level {code}" for code in range(count)])[codes]
        y += rng.normal(0, 0.5, count)[codes]
    return frame.assign(y=y)


def labelled(rows: int, columns: int, classes: int) -> pd.DataFrame:
    """y is 0, 1, 2, … Each class depends on a third of the columns."""
    rng = np.random.default_rng([rows, columns, classes])
    x = _chain(rng, rows, columns)
    scores = x @ (rng.normal(size=(columns, classes)) * (rng.random((columns, classes)) < 1 / 3))
    scores *= np.sqrt(SIGNAL_TO_NOISE) / scores.std()
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def rentals(rows: int) -> pd.DataFrame:
    """Numbers, a date and categories, one with a level for each ten rows; a target of each kind."""
    rng = np.random.default_rng(rows)
    area, age = rng.lognormal(4.3, 0.4, rows).round(1), rng.integers(120, size=rows)
    distance, weeks = rng.gamma(2, 3, rows).round(2), rng.integers(1, 12, rows)
    towns, streets = rng.integers(30, size=rows), rng.integers(rows // 10, size=rows)
    appeal = np.cos(age / 25) / 8 - distance / 40 + rng.normal(0, 0.2, 30)[towns]
    appeal += rng.normal(0, 0.1, rows // 10)[streets]
    days = np.datetime64("2021-01-01") + rng.integers(1500, size=rows)
    return pd.DataFrame(
        {
            "area": area,
            "age": age,
            "floor": rng.integers(12, size=rows),
            "distance": distance,
            "town": np.strings.add("town ", towns.astype(str)),
            "kind": rng.choice(["flat", "loft", "house", "studio"], rows),
            "street": np.strings.add("street ", streets.astype(str)),
            "day": days.astype(str),
            "weeks": weeks,
            "visits": rng.poisson(weeks * np.exp(appeal)),
            "grade": np.array(list("ABCD"))[
                np.digitize(appeal + rng.logistic(0, 0.2, rows), [-0.5, -0.15, 0.2])
            ],
            "rent": (12 * area * np.exp(appeal + rng.normal(0, 0.15, rows))).round(2),
        }
    )


def real(name: str) -> pd.DataFrame | None:
    """From the folder `BENCHMARK_DATA`, if it has the file."""
    path = PUBLIC_FILES / f"{name}.csv"
    if not path.exists():
        return None
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return frame.rename(columns={REAL[name]: "y"})


def body_of(frame: pd.DataFrame, media_type: str) -> bytes:
    if media_type == ARROW:
        table, sink = pa.Table.from_pandas(frame, preserve_index=False), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return sink.getvalue().to_pybytes()
    writers = {
        PARQUET: lambda: frame.to_parquet(index=False),
        CSV: lambda: frame.to_csv(index=False, float_format="%.9g").encode(),
        JSON: lambda: to_json({"data": frame.to_dict("list")}),
    }
    return writers[media_type]()


def _chain(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Neighbouring columns are correlated 0.5 to 0.8."""
    x = rng.normal(size=(columns, rows))
    for at, link in enumerate(rng.uniform(0.5, 0.8, columns - 1), 1):
        x[at] = link * x[at - 1] + np.sqrt(1 - link**2) * x[at]
    return x.T


def _factors(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Five shared factors make 95% of each column's variance."""
    shared = rng.normal(size=(rows, 5)) @ rng.normal(size=(5, columns))
    return shared / shared.std(axis=0) + 0.23 * rng.normal(size=(rows, columns))


def _spectra(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Mixtures of twenty broad peaks, with a little noise."""
    distances = (np.linspace(0, 1, columns) - rng.random((20, 1))) / rng.uniform(0.03, 0.1, (20, 1))
    return rng.gamma(2, size=(rows, 20)) @ np.exp(-(distances**2)) + rng.normal(
        0, 0.01, (rows, columns)
    )


_KINDS = {"chain": _chain, "factors": _factors, "spectra": _spectra}
