"""The API's calls on DataFrames."""

import io

import numpy as np
import pandas as pd


class Calls:
    def __init__(self, client):
        self.client = client

    def send(self, route, table, **options):
        frame = pd.DataFrame(table)
        if frame.size < 50_000:
            columns = frame.astype(object).where(frame.notna(), None).to_dict("list")
            return self.client.post(route, json={"data": columns, **options})
        parquet = io.BytesIO()
        frame.to_parquet(parquet, index=False)
        return self.client.post(route, files={"file": parquet}, data=options)

    def fit(self, table, route="/fit", target="y", **options):
        response = self.send(route, table, target=target, **options)
        assert response.status_code == 201, response.text
        return response.json()

    def cv(self, table, **options):
        return self.fit(table, "/cv", **options)

    def refusal(self, route, table, status=422, **options):
        given = {"target": "y"} if route in ("/fit", "/cv") else {}
        response = self.send(route, table, **given | options)
        assert response.status_code == status, response.text
        return response.json()

    def answer(self, model, table, **options):
        response = self.send("/predict", table, model_id=model["id"], **options)
        assert response.status_code == 200, response.text
        return response.json()

    def predict(self, model, table, **options):
        """The predictions, or for a logistic model the probabilities."""
        answer = self.answer(model, table, **options)
        return np.array(answer.get("probabilities", answer["predictions"]))


def slopes(model):
    return np.array(list(model["coefficients"].values()))


def warning(model, code):
    return next((each for each in model["warnings"] if each["code"] == code), None)


def sums_of_contributions(answer):
    """(outputs, rows), of a model that has several."""
    return [
        answer["baselines"][name] + pd.DataFrame(rows).sum(axis=1)
        for name, rows in answer["output_contributions"].items()
    ]
