"""Tables with what makes exports and plots go wrong, as CSV files."""

import io
from typing import NamedTuple

import numpy as np
import pandas as pd

ROWS = 120
AWKWARD_NAMES = ['say "hi"', "it's; --", "<b>&amp;</b>", "$x_1$", "面積", "_hidden", "predictions"]
AWKWARD_LEVELS = ["O'Hare", 'the "hub"', "東京", "a\\b", "%", "'); DROP TABLE t; --"]


class Trained(NamedTuple):
    csv: bytes
    model: dict
    answer: dict  # of /predict, for the same file

    def frame(self, **options):
        return pd.read_csv(io.BytesIO(self.csv), **options)

    @property
    def numbers(self):
        return self.answer.get("probabilities", self.answer["predictions"])


def train(client, frame, route="/fit", **options):
    csv = frame.to_csv(index=False).encode()
    data = options if "formula" in options else {"target": "y", **options}
    fitted = client.post(route, files={"file": ("t.csv", csv)}, data=data)
    assert fitted.status_code == 201, fitted.text
    model = fitted.json()
    answer = client.post("/predict", files={"file": ("t.csv", csv)}, data={"model_id": model["id"]})
    assert answer.status_code == 200, answer.text
    return Trained(csv, model, answer.json())


def export(client, trained, export_format):
    answer = client.get(f"/models/{trained.model['id']}/export", params={"format": export_format})
    assert answer.status_code == 200, answer.text
    return answer.content


def sql(client, trained):
    return export(client, trained, "sql").decode()


def predicted(client, trained, **columns):
    """The numbers that /predict gives for these columns, or None if it refuses them."""
    answer = client.post("/predict", json={"model_id": trained.model["id"], "data": columns})
    if answer.status_code == 422:
        return None
    return answer.json().get("probabilities", answer.json()["predictions"])


def with_levels(levels):
    random = np.random.default_rng(0)
    return pd.DataFrame({"code": random.choice(levels, ROWS), "y": random.normal(size=ROWS)})


def mixed(gaps=False):
    random = np.random.default_rng(0)
    days = pd.Timestamp("1899-12-01") + pd.to_timedelta(random.integers(0, 75_000, ROWS), "D")
    seconds = pd.to_timedelta(random.integers(0, 10**8, ROWS), "s")
    frame = pd.DataFrame(
        {
            "size": random.normal(50, 10, ROWS),
            "town": random.choice(["Lynn", "Salem", "Beverly"], ROWS),
            "garden": random.choice(["true", "false"], ROWS),
            "zone": random.choice(["7", "12", "300"], ROWS),
            "built": days.strftime("%Y-%m-%d"),
            "seen": (pd.Timestamp("2020-02-28") + seconds).strftime("%Y-%m-%d %H:%M:%S"),
        }
    )
    y = frame["size"] + 9 * (frame.town == "Salem") + random.normal(0, 8, ROWS)
    if gaps:
        frame = frame.mask(random.random(frame.shape) < 0.1)
    return frame.assign(y=y)


def labelled(frame, low, high):
    return frame.assign(y=np.where(frame.y > frame.y.median(), high, low))


def awkward():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(ROWS, len(AWKWARD_NAMES))), columns=AWKWARD_NAMES)
    y = frame.sum(axis=1) + random.normal(size=ROWS)
    return frame.assign(**{"a=b": random.choice(AWKWARD_LEVELS, ROWS)}, y=y)


def offset():
    """In single precision, or without centring, the predictions lose most of their digits."""
    random = np.random.default_rng(2)
    steps = random.integers(0, 100, ROWS)
    return pd.DataFrame({"x": 10**14 + steps, "y": steps / 3 + random.normal(size=ROWS)})


def wide(columns):
    cells = np.random.default_rng(3).integers(0, 10, (12, columns + 1))
    return pd.DataFrame(cells, columns=[*(f"x{at}" for at in range(columns)), "y"])


_ZONES = {"categorical": "zone"}
_LOGISTIC = {"model": "logistic", **_ZONES}
CASES = {
    "mixed": (mixed(), {"model": "ols", **_ZONES}),
    "gaps": (mixed(gaps=True), _ZONES),
    "no intercept": (mixed(gaps=True), {"fit_intercept": "false", **_ZONES}),
    "only a category": (mixed()[["town", "y"]], {}),
    "all shrunk away": (mixed(), {"model": "lasso", "alpha": 1e6}),
    "logistic": (labelled(mixed(gaps=True), "no", "yes"), _LOGISTIC),
    "logistic, first class": (labelled(mixed(), 3, 5), {"positive": 3, **_LOGISTIC}),
    "logistic, true or false": (labelled(mixed(), False, True), _LOGISTIC),
    "awkward names": (awkward(), {}),
    "large offset": (offset(), {"model": "ols"}),
    "1,500 columns": (wide(1500), {}),  # past the depth, but not the width, that SQLite allows
}


def assert_same(numbers, trained):
    np.testing.assert_allclose(np.asarray(numbers, float), trained.numbers, rtol=1e-11, atol=1e-11)
