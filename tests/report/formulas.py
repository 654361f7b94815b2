"""A table with every type of column, and random formulas for it."""

import numpy as np
import pandas as pd

ROWS = 300

NUMBERS = ["a", "b", "log(a)", "sqrt(a)", "log1p(b)", "sqrt(log1p(a))", "year(d)", "t"]
CURVES = ["poly(a, 3)", "poly(log(a), 2)", "spline(a, 5)", "spline(b, 3)", "spline(b, 1)"]
CURVES += ["spline(log(a))", "spline(d, 3)", "season(d, 2)", "spline(k)"]
CATEGORIES = ["g", "h", "C(k)", "C(log1p(k))", "bins(b, 0, 0.5)", "bins(sqrt(a), 1)"]
CATEGORIES += ["month(d)", "weekday(d)", "hour(d)", "C(year(d))"]
TARGETS = ["y", "log(y)", "log1p(y)", "sqrt(y)"]


def table(seed, rows=ROWS, gaps=()):
    """The columns in `gaps` have some. No date is in June, and g = w never meets h = q."""
    random = np.random.default_rng(seed)
    moments = pd.Timestamp("1999-01-01") + pd.to_timedelta(random.integers(0, 26_000, rows), "h")
    moments = moments.where(moments.month != 6, moments + pd.Timedelta(days=31))
    frame = pd.DataFrame(
        {
            "a": random.lognormal(size=rows).round(4) + 0.5,
            "b": random.uniform(-0.9, 2, rows).round(2),
            "k": random.choice([0, 1, 2.5, 7], rows),
            "t": random.choice(["true", "false"], rows),
            "g": random.choice(["u", "v", "w"], rows),
            "h": random.choice(["p", "q"], rows),
            "d": moments.strftime("%Y-%m-%d %H:%M:%S"),
        }
    )
    frame.loc[frame.g == "w", "h"] = "p"
    y = np.exp(np.sin(frame.b) + 0.3 * (frame.g == "u") + random.normal(0, 0.3, rows))
    for name in gaps:
        frame[name] = frame[name].mask(random.random(rows) < 0.1)
    return frame.assign(y=y)


def random_terms(random):
    pieces = NUMBERS + CURVES + CATEGORIES
    orders = random.choice([1, 1, 2, 2, 3], random.integers(1, 5))
    return " + ".join(":".join(random.choice(pieces, order, replace=False)) for order in orders)


def odd_rows(frame):
    """Each has one cell that is new, far out, on an edge, or a gap."""
    cells = {
        "a": [None, 0.0, -1.0, 1.0, 1e-3, 400.0],
        "b": [None, -1.0, -7.0, 0.0, 0.5, 1e-12, 90.0],
        "k": [None, 3.0, -4.0],
        "t": [None],
        "g": [None, "new"],
        "h": [None, "q"],
        "d": [None, "2000-06-15 00:00:00", "2000-02-29 23:59:59", "1900-03-01 01:00:00"],
    }
    whole = frame.dropna().sort_values("g").iloc[-1].drop("y").to_dict()
    rows = [whole | {name: cell} for name in cells for cell in cells[name]]
    rows += [whole | {"a": None, "g": "new"}, whole | {"b": None, "a": -1.0}]
    return pd.DataFrame(rows)
