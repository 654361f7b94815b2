"""What a model's document says of the search that chose it."""

from functools import partial

from app.contract.documents import Comparison, CrossValidation, Metrics
from app.model.metrics import HIGHER_IS_BETTER, defined
from app.training.fit.problems import Problems
from app.training.fit.units import in_own_units, model_meter, smears
from app.training.search.selection import Choice, Search
from app.training.search.validation import tally


def cross_validation(
    whole: Problems, search: Search, test: Metrics | None, rivals: list[Comparison]
) -> CrossValidation:
    """`test` is of the final model, and `rivals` are the rows of other searches."""
    winner, scores = search.winner, search.winner.curve.scores
    assert winner.one_se is not None
    alphas = winner.trial.candidate.alphas.tolist()
    first, *others = (comparison_row(whole, choice) for choice in search.choices)
    first["test"] = test
    sign = -1 if search.scorer.scoring in HIGHER_IS_BETTER else 1
    others = sorted(
        [*others, *rivals], key=lambda row: (row["score"] is None, sign * (row["score"] or 0))
    )
    return {
        "scoring": search.scorer.scoring,
        "folds": winner.trial.scores.shape[1],
        "select": search.select,
        "best_score": defined(scores.mean[winner.chosen]),
        "best_alpha": alphas[winner.curve.best],
        "one_se_alpha": alphas[winner.one_se],
        "alphas": alphas,
        "mean": list(map(defined, scores.mean.tolist())),
        "se": list(map(defined, scores.se.tolist())),
        "comparison": [first, *others],
    }


def comparison_row(whole: Problems, choice: Choice) -> Comparison:
    """One model at its chosen alpha, with its metrics on the test rows if there are any."""
    candidate, data, test = choice.trial.candidate, whole.data, None
    if data.split.test_rows:
        problem = whole.get(candidate.penalised)
        coefficients = problem.terms.slot_coefficients(choice.trial.thetas[None, choice.chosen])
        meter = model_meter(data, candidate.family, candidate.loss)
        meter = in_own_units(
            meter, data, candidate.family, smears(problem, candidate.family, coefficients, False)
        )
        test = meter.report(data.sum(partial(tally, meter, coefficients), problem.fold.validation))
    return {
        "model": candidate.model,
        "alpha": choice.alpha,
        "l1_ratio": candidate.l1_ratio,
        "score": defined(choice.curve.scores.mean[choice.chosen]),
        "se": defined(choice.curve.scores.se[choice.chosen]),
        "test": test,
    }
