"""Writes a small store with the checked-out Ridgeline, and records what it answers.

Run it once at each release that changes the model format or the catalogue, and commit the folder:

    python -m tests.releases.write_store 0.1.0
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tests.servers import Server

TRAININGS = {
    "ols": ("/fit", {"model": "ols"}),
    "weighted ols": ("/fit", {"model": "ols", "weights": "visits", "fit_intercept": False}),
    "ridge": ("/fit", {"model": "ridge", "test_size": 0.4, "bounds": '{"age": [null, 0]}'}),
    "lasso": ("/cv", {"model": "lasso", "alphas": [30, 3, 0.3], "folds": 3}),
    "elastic net": ("/cv", {"model": "elastic_net", "alphas": [1, 0.1], "folds": 3}),
    "lad": ("/fit", {"model": "lad", "features": ["area"]}),
    "quantile": ("/cv", {"model": "quantile", "quantile": 0.8, "alphas": [0.1, 0.01], "folds": 3}),
    "logistic": ("/cv", {"target": "sold", "model": "logistic", "alphas": [9, 1], "folds": 3}),
    "plain logistic": (
        "/fit",
        {"target": "garden", "model": "logistic", "alpha": 0, "features": ["area", "price"]},
    ),
}
NEW_ROWS = 12


def houses(rows=60):
    """Numbers with gaps, a day-first date, a truth value, and levels that differ only in case."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "area": rng.uniform(40, 200, rows).round(1),
            "age": np.where(np.arange(rows) % 7 == 3, np.nan, rng.integers(0, 90, rows)),
            "town": np.resize(["Salem", "SALEM", "Lynn", None, "Beverly"], rows),
            "garden": rng.random(rows) < 0.5,
            "listed": pd.date_range("2020-01-05", periods=rows, freq="11D").strftime("%d/%m/%Y"),
            "visits": rng.integers(1, 5, rows),
            "sold": rng.choice(["no", "yes"], rows),
        }
    )
    price = 2 * table.area - table.age.fillna(40) + 40 * (table.town == "SALEM") + 9 * table.garden
    return table.assign(price=(price + rng.normal(0, 15, rows)).round(1))


def questions(document, new_rows, table):
    """The requests whose answers are recorded, as arguments of httpx's `request`."""
    model = f"/models/{document['id']}"
    csv = {"Content-Type": "text/csv"}
    predict = {"method": "POST", "url": "/predict", "headers": csv, "content": new_rows}
    options = {"model_id": document["id"]}
    weights = {"weights": "visits"} if "weights" in document["params"] else {}
    return [
        {"method": "GET", "url": model},
        {"method": "GET", "url": f"{model}/path"},
        predict | {"params": options | {"explain": True}},
        predict | {"params": options | {"interval": 0.8}},
        predict | {"url": f"{model}/score", "content": table, "params": weights},
    ]


def write(folder):
    table = houses()
    files = {"table": table.to_csv(index=False), "new_rows": table[:NEW_ROWS].to_csv(index=False)}
    answers = {}
    with Server() as server:
        for name, (route, options) in TRAININGS.items():
            options = {"name": name, "target": "price"} | options
            created = server.client.post(route, files={"file": files["table"]}, data=options)
            document = created.raise_for_status().json()
            responses = [server.client.request(**each) for each in questions(document, **files)]
            answers[name] = [each.json() if each.is_success else None for each in responses]
        alias = {"model_id": answers["lasso"][0]["id"]}
        server.client.put("/aliases/production", json=alias).raise_for_status()
        listings = {route: server.client.get(route).json() for route in ("/models", "/aliases")}
        server.stop()
        shutil.copytree(server.models_dir, folder / "models")
    record = {"files": files, "listings": listings, "answers": answers}
    (folder / "answers.json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    write(Path(__file__).parent / sys.argv[1])
