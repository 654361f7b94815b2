"""Writes flats.csv: made-up monthly rents. Run `python examples/make_flats.py`.

Rent is no straight line in the columns. New and very old buildings cost more than those between,
and a high floor costs more only by the harbour, where it has a view.
"""

import csv
from pathlib import Path

import numpy as np

ROWS = 1000
DISTRICT_PREMIUMS = {"Centre": 260, "Harbour": 60, "Hills": 120, "Station": 0}

random = np.random.default_rng(1626)
area = random.integers(25, 130, ROWS)
age = random.integers(0, 120, ROWS)
floor = random.integers(0, 13, ROWS)
district = random.choice(list(DISTRICT_PREMIUMS), ROWS)
balcony = random.random(ROWS) < 0.5
rent = 250 + 9 * area + np.array([DISTRICT_PREMIUMS[name] for name in district]) + 45 * balcony
rent = rent + 330 * np.exp(-age / 12) + 240 / (1 + np.exp((95 - age) / 7))
rent += 38 * floor * (district == "Harbour") + random.normal(0, 55, ROWS)

columns = {
    "area": area,
    "age": age,
    "floor": floor,
    "district": district,
    "balcony": np.where(balcony, "true", "false"),
    "rent": rent.round().astype(int),
}
with Path(__file__).with_name("flats.csv").open("w", newline="") as file:
    rows = zip(*columns.values(), strict=True)
    csv.writer(file, lineterminator="\n").writerows([columns, *rows])
