"""From a dataset to its final fit."""

from app.contract.options import CvOptions, FitOptions
from app.training.data.dataset import Dataset
from app.training.data.far_cells import find_far_cells, find_glaring_test_cells
from app.training.data.losses import loss_of
from app.training.data.prepare import check_finite
from app.training.fit.final import Fit, Request, final_fit
from app.training.fit.problem import Setting
from app.training.fit.problems import Problems
from app.training.progress import Progress
from app.training.results.summary import Outcome
from app.training.search.selection import Choice, cross_validate


def train_on(
    data: Dataset, options: FitOptions | CvOptions, stages: Progress, optimism: float = 0.0
) -> Outcome:
    """Searches if the options are those of `/cv`, and fits. For `optimism`, see `Scorer`."""
    data.measure_parts()
    check_finite(data)
    whole = Problems(data, Setting.of(data.layout, options), data.split.whole)
    far_cells = find_far_cells(data)
    to_name = far_cells + find_glaring_test_cells(data)
    if isinstance(options, CvOptions):
        search = cross_validate(whole, far_cells, options, stages, optimism)
        stages.stage(0.99, one_pass=True)
        return Outcome(whole, _refit(whole, search.winner), search, to_name)
    stages.stage(0.99, one_pass=options.family.loss == "squared")
    fit = final_fit(whole, _request(options, data), None)
    return Outcome(whole, fit, None, to_name)


def _request(options: FitOptions, data: Dataset) -> Request:
    family, weight = options.family, data.moments.weight
    loss = loss_of(options.model, options, data.layout.target)
    if options.by_lambdas:
        lambdas = options.lambda1 or 0.0, options.lambda2 or 0.0
        return Request(options.model, *family.alpha_and_ratio(*lambdas, weight), *lambdas, loss)
    alpha = family.alpha or 0.0 if options.alpha is None else options.alpha
    ratio = family.l1_ratio if options.l1_ratio is None else options.l1_ratio
    return Request(options.model, alpha, ratio, *family.lambdas(alpha, ratio, weight), loss)


def _refit(whole: Problems, choice: Choice) -> Fit:
    candidate = choice.trial.candidate
    problem = whole.get(candidate.penalised)
    lambdas = candidate.family.lambdas(choice.alpha, candidate.l1_ratio, problem.weight)
    request = Request(candidate.model, choice.alpha, candidate.l1_ratio, *lambdas, candidate.loss)
    same_terms = whole.get(request.penalised) is problem
    return final_fit(whole, request, choice.trial.thetas[choice.chosen] if same_terms else None)
