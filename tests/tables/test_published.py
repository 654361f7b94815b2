"""Tables byte for byte as people published them."""

import numpy as np
import pandas as pd
import pytest

from tests.tables.sending import accepted, predicted

# The target, the rows that have one, and how pandas has to be told to read the file.
FILES = {
    "messy/winequality-red.csv": ("quality", 1599, {"sep": ";"}),
    "messy/B3.csv": ("BSP91JW", 157, {"sep": ";", "decimal": ","}),
    "messy/auto-mpg.csv": ("mpg", 398, {}),
    "messy/Hitters.csv": ("Salary", 263, {}),
    "messy/module_5_auto.csv": ("price", 201, {}),
    "messy/ENB2012_data.csv": ("Y1", 768, {}),
    "messy/SeoulBikeData.csv": ("Rented_Bike_Count", 8760, {"encoding": "cp1252"}),
    "messy/day.csv": ("cnt", 730, {}),
    "messy/supermarkt_sales.xlsx": ("Rating", 1000, {"skiprows": 3, "engine": "openpyxl"}),
    "california_raw.csv": ("median_house_value", 20640, {}),
    "ames.csv": ("SalePrice", 2930, {}),
}


@pytest.mark.parametrize("name", FILES)
def test_fits_with_only_a_target_and_predicts_from_the_same_bytes(client, shared_data, name):
    target, rows, hints = FILES[name]
    path = shared_data / name
    upload = {"file": (path.name, path.read_bytes())}
    model = accepted(client.post("/cv", files=upload, data={"target": target}))
    assert model["rows"]["train"] == rows

    frame = (pd.read_excel if name.endswith("xlsx") else pd.read_csv)(path, **hints)
    actual = frame.dropna(how="all")[target].to_numpy(float)
    predictions = predicted(client.post("/predict", files=upload, data={"model_id": model["id"]}))
    assert len(predictions) == len(actual)
    mse = np.nanmean((actual - predictions) ** 2)
    assert mse == pytest.approx(model["metrics"]["train"]["mse"], rel=1e-6, abs=1e-9)
