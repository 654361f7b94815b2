"""A generated table of houses, and short ways to send one."""

import numpy as np
import pandas as pd


def houses(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.normal(50, 10, rows).round(3),
            "rooms": rng.integers(1, 7, rows),
            "town": rng.choice(["Lynn", "Salem", "Acton"], rows, p=[0.5, 0.4, 0.1]),
        }
    )
    noise = rng.normal(0, 10, rows)
    price = 3 * frame.income + 20 * frame.rooms + 30 * (frame.town == "Salem") + noise
    return frame.assign(price=price.round(2))


def send(client, path, frame, accept="*/*", name="houses.csv", **options):
    """As a form. A frame goes as CSV, and text or bytes as they are."""
    content = frame.to_csv(index=False) if isinstance(frame, pd.DataFrame) else frame
    files = {"file": (name, content)}
    return client.post(path, files=files, data=options, headers={"Accept": accept})


def ok(response):
    assert response.is_success, response.text
    return response.json()


def fit(client, frame, route="/fit", **options):
    return ok(send(client, route, frame, **options))


def refusal(response):
    return response.status_code, response.json()["code"]
