"""Logistic regression with three classes or more, against scikit-learn and statsmodels."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.special import softmax
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold, cross_val_score

from tests.training.calls import sums_of_contributions, warning
from tests.training.oracles import mixed, numbers, pipeline

NAMES = np.array(["ash", "beech", "cedar", "elm", "fir"])


def trees(rows=150, columns=4, classes=3, seed=0, table=None):
    table = numbers(seed, rows, columns) if table is None else table
    rng, x = np.random.default_rng(seed), table[["x0", "x2", "x3"]]
    scores = ((x - x.mean()) / x.std()).to_numpy() @ rng.normal(size=(3, classes))
    return table.assign(y=NAMES[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)])


def probabilities(api, model, table):
    return pd.DataFrame(api.answer(model, table)["class_probabilities"]).to_numpy()


def thetas(model):
    return np.array([[it["intercept"], *it["coefficients"].values()] for it in model["outputs"]])


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize(("alpha", "l1_ratio"), [(2.0, 0.0), (1.5, 1.0), (1.5, 0.5)])
def test_it_agrees_with_scikit_learn(api, classes, alpha, l1_ratio):
    table = trees(classes=classes, table=mixed(1, 120))
    options = {"model": "logistic", "alpha": alpha, "l1_ratio": l1_ratio}
    model = api.fit(table, **options)
    oracle = pipeline(table, **options).fit(table.drop(columns="y"), table.y)
    answer = api.answer(model, table)
    assert model["solver"]["converged"]
    assert model["classes"] == answer["classes"] == list(answer["class_probabilities"])
    assert [output["name"] for output in model["outputs"]] == list(oracle.classes_)
    assert probabilities(api, model, table) == approx(oracle.predict_proba(table), abs=1e-8)
    assert answer["predictions"] == list(oracle.predict(table))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(150, 4), (40, 130)], ids=["tall", "wide"])
def test_ridge_coefficients_are_scikit_learns(api, shape, intercept):
    table, weights = trees(*shape), np.linspace(0.5, 2, shape[0])
    options = {"model": "logistic", "alpha": 3.0, "fit_intercept": intercept}
    model = api.fit(table.assign(w=weights), weights="w", scale="none", **options)
    oracle = pipeline(table, **options)[-1].fit(table.drop(columns="y"), table.y, weights)
    assert model["solver"]["converged"]
    assert thetas(model) == approx(np.c_[oracle.intercept_, oracle.coef_], abs=1e-8)
    last = model["outputs"][-1]
    assert (model["shown_output"], model["coefficients"]) == ("cedar", last["coefficients"])
    assert list(last["multipliers"].values()) == approx(np.exp(thetas(model)[-1, 1:]))


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize("shape", [(150, 8), (40, 130)], ids=["tall", "wide"])
def test_l1_fits_with_bounds_and_free_terms_are_optimal(api, shape, l1_ratio):
    table = trees(*shape, classes=4)
    limits = {"bounds": {"x2": [0, None]}, "penalty_factors": {"x1": 0}}
    model = api.fit(table, model="logistic", alpha=2.0, l1_ratio=l1_ratio, **limits)
    x, betas = table.drop(columns="y"), thetas(model)[:, 1:]
    residuals = pd.get_dummies(table.y).to_numpy() - probabilities(api, model, table)
    scale = x.std(ddof=0).to_numpy()
    pull = residuals.T @ x.to_numpy() / scale
    assert model["solver"]["converged"]
    assert np.c_[pull[:, 1], residuals.sum(axis=0)] == approx(0, abs=1e-8)
    pull = np.delete(pull / 2 - (1 - l1_ratio) * betas * scale, 1, axis=1) / l1_ratio
    betas = np.delete(betas, 1, axis=1)
    assert betas[:, 1].min() >= 0
    assert pull[betas != 0] == approx(np.sign(betas[betas != 0]), abs=1e-7)
    assert max(pull.max(), -np.delete(pull, 1, axis=1).min()) <= 1 + 1e-7


@pytest.mark.parametrize("kind", ["classical", "robust", "clustered"])
def test_unpenalised_errors_are_statsmodels_about_the_classes_mean(api, kind):
    table, plots = trees(300), np.arange(300) % 41
    options = {"cluster": "plot"} if kind == "clustered" else {"se": kind, "exclude": ["plot"]}
    model = api.fit(table.assign(plot=plots), model="logistic", alpha=0, **options)
    logit = sm.MNLogit(table.y, sm.add_constant(table.drop(columns="y")))
    oracle = logit.fit(tol=1e-14, disp=0)
    covariance = oracle.cov_params().to_numpy()
    if kind != "classical":
        scores = pd.DataFrame(logit.score_obs(oracle.params.to_numpy()))
        if kind == "clustered":
            scores = scores.groupby(plots).sum() * np.sqrt(41 / 40 * 299 / 290)
        covariance = covariance @ (scores.T @ scores).to_numpy() @ covariance
    centring = (np.eye(3) - 1 / 3)[:, 1:]  # statsmodels measures each class from the first
    assert thetas(model) == approx(centring @ oracle.params.to_numpy().T, abs=1e-8)
    both = np.kron(centring, np.eye(5))
    inferences = [output["inference"] for output in model["outputs"]]
    errors = [
        it["se"]
        for each in inferences
        for it in (each["intercept"], *each["coefficients"].values())
    ]
    assert errors == approx(np.sqrt(np.diag(both @ covariance @ both.T)), rel=1e-7)
    assert inferences[0]["se"] == kind


def test_a_collinear_term_is_omitted_from_every_class(api):
    table = trees(300)
    plain = api.fit(table, model="logistic", alpha=0)
    model = api.fit(table.assign(twice=2 * table.x0), model="logistic", alpha=0)
    assert thetas(model) == approx(np.c_[thetas(plain), np.zeros(3)], abs=1e-8)
    for output, expected in zip(model["outputs"], plain["outputs"], strict=True):
        assert output["inference"]["omitted"] == ["twice"]
        errors = [each["inference"]["coefficients"]["x0"]["se"] for each in (output, expected)]
        assert errors[0] == approx(errors[1], rel=1e-7)


@pytest.mark.parametrize(
    ("scoring", "theirs"),
    [("log_loss", "neg_log_loss"), ("accuracy", "accuracy"), ("auc", "roc_auc_ovr")],
)
def test_cross_validation_is_scikit_learns(api, scoring, theirs):
    table, alphas = trees(), [100.0, 1.0]
    model = api.cv(table, model="logistic", alphas=alphas, folds=3, scoring=scoring)
    given = {"X": table.drop(columns="y"), "y": table.y, "scoring": theirs}
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    oracles = [pipeline(table, model="logistic", alpha=alpha) for alpha in alphas]
    scores = [abs(cross_val_score(each, cv=folds, **given).mean()) for each in oracles]
    assert model["cv"]["mean"] == approx(scores, rel=1e-6)


def test_auto_on_text_compares_the_penalties_and_keeps_each_classes_path(api):
    model = api.cv(trees(), folds=3, test_size=0.2)
    assert {row["l1_ratio"] for row in model["cv"]["comparison"]} == {0, 0.5, 1}
    assert model["model"] == "logistic" and not model["warnings"]
    path = api.client.get(f"/models/{model['id']}/path").json()
    chosen = path["alphas"].index(model["params"]["alpha"])
    for along, output in zip(path["outputs"], model["outputs"], strict=True):
        assert along["coefficients"]["x0"][chosen] == output["coefficients"]["x0"]


@pytest.mark.parametrize("labels", [NAMES[:3], np.array([2, 7, 10])], ids=["text", "numbers"])
def test_metrics_scores_and_explanations(api, labels):
    table = trees(table=mixed(4, 90)).assign(w=np.linspace(0.5, 3, 90))
    table["y"] = labels[NAMES.searchsorted(table.y)]
    model = api.fit(table, model="logistic", weights="w")
    answer, chances = api.answer(model, table, explain=True), probabilities(api, model, table)
    weighted = {"sample_weight": table.w}
    oracle = {
        "log_loss": metrics.log_loss(table.y, chances, **weighted),
        "auc": metrics.roc_auc_score(table.y, chances, multi_class="ovr", **weighted),
        "accuracy": metrics.accuracy_score(table.y, answer["predictions"], **weighted),
    }
    assert model["metrics"]["train"] == approx(oracle, rel=1e-10)
    assert api.send(f"/models/{model['id']}/score", table).json()["metrics"] == approx(oracle)
    assert list(answer["baselines"]) == list(map(str, labels))
    scores = sums_of_contributions(answer)
    assert approx(chances, rel=1e-10) == softmax(scores, axis=0).T


def test_an_answer_as_a_table_has_a_column_for_each_class(api):
    table = trees()
    model = api.fit(table, model="logistic")
    request = {"model_id": model["id"], "data": table.head().to_dict("list"), "explain": True}
    text = api.client.post("/predict", json=request, headers={"Accept": "text/csv"}).text
    columns = pd.read_csv(io.StringIO(text))
    assert columns.filter(like="class_probabilities.").to_numpy() == approx(
        probabilities(api, model, table.head())
    )
    assert "outputs.beech.contributions.x0" in columns


def test_separated_classes_need_a_penalty_and_a_search_stays_modest(api):
    table = trees()
    table["x1"] += 100 * (table.y == "beech")
    refusal = api.refusal("/fit", table, model="logistic", alpha=0)
    assert refusal["code"] == "separation" and "'x1'" in refusal["detail"]
    table["x0"] += 100 * (table.y == "ash")
    model = api.cv(table, model="logistic", folds=3)
    assert model["solver"]["converged"] and warning(model, "target_leak")
    assert np.median(probabilities(api, model, table).max(axis=1)) < 1 - 1e-4


def test_rare_and_too_many_classes(api):
    table = trees()
    table.loc[5, "y"] = "cedra"
    assert "'cedra'" in warning(api.fit(table, model="logistic"), "rare_classes")["message"]
    assert "'cedra'" in api.refusal("/cv", table)["detail"]
    assert api.refusal("/fit", table, model="logistic", positive="ash")["option"] == "positive"
    many = table.assign(y=[f"tree {row % 120}" for row in range(150)])
    assert api.refusal("/cv", many)["code"] == "too_many_classes"
    by_plot = trees().assign(plot=lambda rows: rows.y)
    assert api.refusal("/cv", by_plot, groups="plot")["code"] == "rare_class"


def test_a_class_that_comes_late_in_the_table_is_found(api):
    table = trees(600, classes=4).sort_values("y")
    table["y"] = NAMES.searchsorted(table.y)
    table.iloc[:3, -1] = [0, 1, 2]
    assert api.fit(table, model="logistic")["classes"] == [0, 1, 2, 3]


@pytest.mark.slow
def test_a_search_of_shapes_finds_a_bend(api):
    table = trees(600)[["x0", "x1", "y"]]
    table["y"] = np.where((table.x0 - table.x0.mean()).abs() > table.x0.std(), "oak", table.y)
    model = api.cv(table, shape="auto", folds=3, model="logistic")
    plain = api.cv(table, folds=3, model="logistic")["cv"]
    assert model["cv"]["best_score"] < 0.8 * plain["best_score"]
