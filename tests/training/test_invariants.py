"""What every model must satisfy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics

from app.contract.families import FAMILIES
from tests.training.calls import Calls, slopes, warning
from tests.training.oracles import MODELS, POWERS, expected, mixed, numbers, pipeline

every_model = pytest.mark.parametrize("options", MODELS.values(), ids=MODELS)
seeded = settings(max_examples=4, deadline=None, derandomize=True, database=None)
# A mix of penalties depends on the target's units, since only its L1 part grows with them.
SCALE_FREE = [name for name, family in FAMILIES.items() if not family.mixes_penalties]
seeds = st.integers(0, 10_000)


def close(values):
    return approx(values, rel=1e-7, abs=1e-8)


@every_model
@seeded
@given(seed=seeds, intercept=st.booleans())
def test_it_agrees_with_scikit_learn(api, options, seed, intercept):
    table = numbers(seed, 61, 6, options["model"])
    oracle = pipeline(table, fit_intercept=intercept, **options)
    oracle.set_params(columntransformer__pipeline__standardscaler__with_mean=intercept)
    oracle.fit(table.drop(columns="y"), table.y)
    model = api.fit(table, fit_intercept=intercept, **options)
    assert model["solver"]["converged"]
    assert api.predict(model, table) == close(expected(oracle, table))


@every_model
def test_it_encodes_as_a_pipeline_does(api, options):
    table = mixed(1, 200, options["model"])
    # The median of an even number of rows is not unique, so each level gets an odd number.
    towns = table.groupby("town", dropna=False).y
    table = table[(towns.transform("size") % 2 == 1) | (towns.cumcount() > 0)]
    oracle = pipeline(table, **options).fit(table.drop(columns="y"), table.y)
    assert api.predict(api.fit(table, **options), table) == close(expected(oracle, table))


@every_model
@seeded
@given(seed=seeds)
def test_the_order_of_rows_and_columns_does_not_matter(api, options, seed):
    table = numbers(seed, 61, 5, options["model"])
    shuffled = table.sample(frac=1, random_state=seed).iloc[:, ::-1]
    assert api.fit(shuffled, **options)["coefficients"] == close(
        api.fit(table, **options)["coefficients"]
    )


@every_model
@seeded
@given(seed=seeds, power=st.integers(-40, 40), offset=st.sampled_from([0, 1e3, 1.7e9]))
def test_a_columns_units_and_offset_do_not_matter(api, options, seed, power, offset):
    table = numbers(seed, 61, 4, options["model"])
    table["x1"] = (table.x1 * 1024).round() / 1024  # so that adding the offset rounds nothing
    moved = table.assign(x0=table.x0 * 10.0**power, x1=table.x1 + offset)
    before, after = api.fit(table, **options), api.fit(moved, **options)
    assert slopes(after) * [10.0**power, 1, 1, 1] == close(slopes(before))
    assert api.predict(after, moved) == close(api.predict(before, table))


@pytest.mark.parametrize("name", SCALE_FREE)
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_targets_units_do_not_matter(api, name, unit):
    table = numbers(3, 61, 5)
    before, after = api.cv(table, model=name), api.cv(table.assign(y=table.y * unit), model=name)
    assert after["solver"]["converged"]
    assert slopes(after) / unit == close(slopes(before))


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "logistic"])
@pytest.mark.parametrize("route", ["/fit", "/cv"])
def test_a_target_in_billions_converges(api, name, route):
    table = numbers(3, 61, 5, name)
    options = MODELS[name] if route == "/fit" else {"model": name, "folds": 3}
    for y in (table.y * 1e9, table.y + 1e9):
        model = api.fit(table.assign(y=y), route, **options)
        assert model["solver"]["converged"]
        assert not warning(model, "not_converged")


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize("columns", [4, 110], ids=["tall", "wide"])
def test_columns_of_extreme_sizes_with_gaps_converge(api, name, scale, columns):
    table = numbers(3, 31, columns, name)
    table = table.assign(x0=table.x0 * 1e98, x1=table.x1 * 1e-100)
    table.loc[::7, ["x0", "x1"]] = np.nan
    assert api.fit(table, scale=scale, **MODELS[name])["solver"]["converged"]


@every_model
@seeded
@given(seed=seeds)
def test_a_weight_is_a_repeat(api, options, seed):
    table, weights = numbers(seed, 81, 4, options["model"]), np.arange(81) % 4
    table.loc[::7, "x2"] = np.nan
    weighted = api.fit(table.assign(w=weights), weights="w", **options)
    repeated = api.fit(table.loc[table.index.repeat(weights)], **options)
    assert slopes(weighted) == close(slopes(repeated))
    assert weighted["metrics"]["train"] == close(repeated["metrics"]["train"])
    assert weighted["solver"]["objective"] == close(repeated["solver"]["objective"])


@every_model
def test_contributions_add_up(api, options):
    table = mixed(2, 90, options["model"])
    answer = api.answer(api.fit(table, **options), table, explain=True)
    parts = np.array([list(row.values()) for row in answer["contributions"]])
    chances = np.array(answer.get("probabilities", []))
    values = np.log(chances / (1 - chances)) if len(chances) else answer["predictions"]
    if options["model"] in POWERS:
        values = np.log(values)
    assert answer["baseline"] + parts.sum(axis=1) == close(values)
    assert parts.mean(axis=0) == close(np.zeros(7))


@every_model
def test_metrics_are_scikit_learns(api, options):
    table = mixed(4, 90, options["model"]).assign(w=np.linspace(0.5, 3, 90))
    model = api.fit(table, weights="w", **options)
    given = {"y_true": table.y, "sample_weight": table.w}
    fitted = api.predict(model, table)
    if options["model"] == "logistic":
        oracle = {
            "log_loss": metrics.log_loss(table.y, fitted, sample_weight=table.w),
            "auc": metrics.roc_auc_score(y_score=fitted, **given),
            "accuracy": metrics.accuracy_score(y_pred=fitted > 0.5, **given),
        }
    else:
        oracle = {
            "mse": metrics.mean_squared_error(y_pred=fitted, **given),
            "rmse": metrics.root_mean_squared_error(y_pred=fitted, **given),
            "mae": metrics.mean_absolute_error(y_pred=fitted, **given),
            "r2": metrics.r2_score(y_pred=fitted, **given),
        }
    if level := options.get("quantile"):
        oracle["pinball"] = metrics.mean_pinball_loss(y_pred=fitted, alpha=level, **given)
    if options["model"] in POWERS:
        power = options.get("power", POWERS[options["model"]])
        oracle["deviance"] = metrics.mean_tweedie_deviance(y_pred=fitted, power=power, **given)
    assert model["metrics"]["train"] == close(oracle)
    scored = api.send(f"/models/{model['id']}/score", table, weights="w").json()
    assert scored["metrics"] == close(oracle)


SEVERAL = {
    "classes": {"model": "logistic", "alpha": 2.0},
    "l1 classes": {"model": "logistic", "alpha": 1.5, "l1_ratio": 1.0},
    "band": {"model": "quantile", "quantile": [0.231, 0.731], "alpha": 0.0137},
}


@pytest.mark.parametrize("options", SEVERAL.values(), ids=SEVERAL)
def test_several_outputs_keep_the_invariants(api, options):
    table, weights = numbers(5, 81, 4), np.arange(81) % 4
    table.loc[::7, "x2"] = np.nan
    if options["model"] == "logistic":
        table["y"] = (table.y.rank() // 21).astype(int)

    def by_output(rows, **more):
        model = api.fit(rows, **options, **more)
        assert model["solver"]["converged"]
        return np.array(list(map(slopes, model["outputs"])))

    expected = by_output(table)
    assert by_output(table.iloc[::-1, ::-1])[:, ::-1] == close(expected)
    moved = table.assign(x0=table.x0 * 1e40, x1=table.x1 + 1e3)
    assert by_output(moved) * [1e40, 1, 1, 1] == close(expected)
    repeated = by_output(table.loc[table.index.repeat(weights)])
    assert by_output(table.assign(w=weights), weights="w") == close(repeated)


@pytest.mark.slow
def test_every_model_is_the_same_after_a_restart(serve):
    server = serve()
    api, stored = Calls(server.client), []
    for options in MODELS.values():
        table = mixed(5, 90, options["model"])
        model = api.fit(table, test_size=0.3, **options)
        extras = {"explain": True} | ({} if "classes" in model else {"interval": 0.8})
        stored.append((model, table, extras, api.answer(model, table, **extras)))
    server.kill()
    server.start()
    for model, table, extras, answer in stored:
        assert server.client.get(f"/models/{model['id']}").json() == model
        assert api.answer(model, table, **extras) == answer
