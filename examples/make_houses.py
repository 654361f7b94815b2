"""Writes houses.csv: made-up house prices, in thousands. Run `python examples/make_houses.py`."""

import csv
from pathlib import Path

import numpy as np

ROWS = 200
TOWN_PREMIUMS = {"Beverly": 25, "Lynn": -40, "Marblehead": 85, "Peabody": 0, "Salem": 20}

random = np.random.default_rng(1626)
rooms = random.integers(2, 9, ROWS)
area = np.round(22 * rooms + random.normal(20, 16, ROWS))
age = random.integers(0, 100, ROWS)
town = random.choice(list(TOWN_PREMIUMS), ROWS)
garden = random.random(ROWS) < 0.55
premium = np.array([TOWN_PREMIUMS[name] for name in town])
price = 150 + 12 * rooms + 1.7 * area - 0.8 * age + premium + 30 * garden
price += random.normal(0, 32, ROWS)

columns = {
    "rooms": rooms,
    "area": area.astype(int),
    "age": age,
    "town": town,
    "garden": np.where(garden, "true", "false"),
    "price": price.round(1),
}
root = Path(__file__).parents[1]
for folder in ("examples", "app/api/static"):  # the second is the page's example
    with (root / folder / "houses.csv").open("w", newline="") as file:
        rows = zip(*columns.values(), strict=True)
        csv.writer(file, lineterminator="\n").writerows([columns, *rows])
