"""Any formula on an awkward table gives a clear refusal, or a model that all routes agree on."""

import numpy as np
import pytest
from pytest import approx

from tests.training.test_formulas import shops

PIECES = [
    *("a", "b", "k", "g", "h", "open", "d", "same", "log(a)", "sqrt(a)", "poly(b, 2)", "C(k)"),
    *("spline(a, 3)", "spline(b)", "spline(log(a), 2)", "bins(b, 0, 9)", "season(d, 1)"),
    *("weekday(d)", "year(d)", "C(year(d))", "C(open)"),
]
SETTINGS = [
    *({"model": name} for name in ("ols", "ridge", "lad", "poisson")),
    {"model": "lasso", "alpha": 0.01},
    {"model": "ridge", "weights": "w", "test_size": 0.3, "fit_intercept": False},
    {"model": "ols", "missing": "drop", "cluster": "g"},
    {"model": ["ols", "ridge"], "folds": 3, "test_size": 5},
    {"model": "ridge", "alphas": [1], "folds": "loo"},
]


def awkward_table(rng):
    table = shops(int(rng.choice([14, 60, 200])), int(rng.integers(100)))
    table = table.assign(same=2.5, w=rng.integers(0, 3, len(table)))
    for name in rng.choice(["a", "b", "g", "d", "y"], 2):
        table[name] = table[name].mask(rng.random(len(table)) < 0.15)
    return table


def random_formula(rng, transforms):
    terms = (":".join(rng.choice(PIECES, rng.integers(1, 4))) for _ in range(rng.integers(1, 5)))
    return f"{rng.choice(['y', *transforms])} ~ {rng.choice([' + ', ' + ', ' * ']).join(terms)}"


def by_open_inference(api, model, table):
    metadata = api.client.get(f"/v2/models/{model['id']}").json()
    cells = table.astype(object).where(table.notna(), None)
    inputs = [
        tensor | {"shape": [len(table)], "data": cells[tensor["name"]].tolist()}
        for tensor in metadata["inputs"]
    ]
    request = {"inputs": inputs, "parameters": {"unknown": "average", "explain": True}}
    answer = api.client.post(f"/v2/models/{model['id']}/infer", json=request)
    return {
        output["name"]: output["data"] for output in answer.raise_for_status().json()["outputs"]
    }


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in range(1, 8))]
)
def test_random_formulas(api, seed):
    rng, fitted = np.random.default_rng(seed), 0
    for _ in range(20):
        table, options = awkward_table(rng), SETTINGS[rng.integers(len(SETTINGS))]
        formula = random_formula(
            rng, [] if options["model"] == "poisson" else ["log(y)", "sqrt(y)"]
        )
        response = api.send(
            "/cv" if "folds" in options else "/fit", table, formula=formula, **options
        )
        assert response.status_code in (201, 413, 422), (formula, options)
        if response.status_code != 201:
            continue
        model, fitted = response.json(), fitted + 1
        tensors = by_open_inference(api, model, table)
        assert tensors["predictions"] == approx(api.predict(model, table, unknown="average"))
        if not {"test_size", "missing"} & set(options):
            scored = api.send(f"/models/{model['id']}/score", table).json()["metrics"]
            assert scored["mse"] == approx(model["metrics"]["train"]["mse"], abs=1e-9), formula
    assert fitted >= 10
