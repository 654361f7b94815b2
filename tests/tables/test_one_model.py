"""One table gives one model, in every format and by every way of sending it."""

import datetime as dt
import gzip

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from tests.tables.sending import (
    FILES,
    FORMATS,
    accepted,
    assert_same_model,
    fitted,
    predicted,
    send,
)

ROWS = 12
NUMBERS = st.integers(-(10**7), 10**7).map(lambda whole: whole / 1000)
KINDS = [
    NUMBERS,
    st.integers(-50, 50),
    st.booleans(),
    st.dates(dt.date(1950, 1, 1), dt.date(2050, 1, 1)),
    st.sampled_from(["NA", "EU", "a, b", "x;y", 'say "hi"', "Zürich", "東京", "two\nlines"]),
]


@st.composite
def tables(draw):
    def column(cells):
        return draw(st.lists(cells, min_size=ROWS, max_size=ROWS))

    columns = {"x": list(range(ROWS)), "y": column(NUMBERS)}
    for at, cells in enumerate(draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=5))):
        columns[f"größe {at}"] = column(st.one_of(cells, cells, st.none()))
    return {name: columns[name] for name in draw(st.permutations(list(columns)))}


@pytest.mark.slow
@settings(
    max_examples=8,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(columns=tables())
def test_a_random_table(client, columns):
    expected = fitted(client, columns)
    predictions = predicted(send(client, "/predict", columns, model_id=expected["id"]))
    for form in FORMATS:
        assert_same_model(fitted(client, columns, form), expected)
        answer = send(client, "/predict", columns, form, model_id=expected["id"])
        assert predicted(answer) == pytest.approx(predictions, rel=1e-12, abs=1e-9)
    for name, (_, write) in FILES.items():
        upload = {"file": (f"{name}.gz", gzip.compress(write(columns)))}
        answer = client.post("/fit", files=upload, data={"target": "y"})
        assert_same_model(accepted(answer), expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "rows"),
    [("t.csv", 220_000), ("t.parquet", 220_000), ("t.arrows", 60_000), ("records", 5000)],
)
def test_a_table_that_is_copied_in_pieces(client, form, rows):
    random = np.random.default_rng(0)
    numbers, flags = random.integers(0, 10, (rows, 20)), random.random(rows) < 0.5
    terms = np.column_stack([flags, numbers])
    y = terms @ random.integers(-3, 4, 21) + random.integers(0, 5, rows)
    columns = {"id": [f"r{row}" for row in range(rows)], "on": flags.tolist(), "y": y.tolist()}
    columns |= {f"x{at}": column for at, column in enumerate(numbers.T.tolist())}
    model = fitted(client, columns, form, scale="none")
    assert list(model["coefficients"].values()) == pytest.approx(
        Ridge().fit(terms, y).coef_, abs=1e-9
    )
