"""The way through training: prepare the rows, choose a penalty, fit, and describe the result."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import orjson

from app.contract.families import FAMILIES
from app.contract.options import CvOptions, FitOptions, TrainOptions
from app.design.formula import Formula
from app.model.model import Model
from app.tables import RawTable, Source, open_json
from app.training.data.prepare import formula_dataset, plain_dataset
from app.training.data.table import training_table
from app.training.outcome import train_on
from app.training.parallel.cluster import runner
from app.training.progress import Progress
from app.training.results.summary import Provenance, build_model
from app.training.shaping.auto import with_best_shape


def train(
    load: Callable[[], RawTable | Source],
    options: FitOptions | CvOptions,
    progress: Callable[[float], None] = lambda _: None,
    scheduler: str | None = None,
) -> Model:
    """`load` is called once, and what it returns is let go as soon as it has been encoded."""
    options, stages = _with_default_search(options), Progress(progress)
    with runner(scheduler if options.source else None) as run:
        table = training_table(load, options, run, stages)
        if isinstance(options, CvOptions) and options.shape == "auto":
            return build_model(*with_best_shape(table, options, stages), options)
        provenance = Provenance.of(table)
        if (formula := table.formula) is None:
            data = plain_dataset(table, options)
        else:
            options = _with_intercept_of(formula, options)
            data = formula_dataset(table, formula, options)
            provenance = replace(provenance, formula=_as_it_can_be_sent(formula, options))
        in_memory = table.chunks.in_memory
        del table  # and with it the cells as they were read
        stages.stage(0.2 if in_memory else 0.55, one_pass=True)
        return build_model(train_on(data, options, stages), provenance, options)


def _with_intercept_of(formula: Formula, options: FitOptions | CvOptions) -> FitOptions | CvOptions:
    return options if formula.intercept else options.model_copy(update={"fit_intercept": False})


def _as_it_can_be_sent(formula: Formula, options: TrainOptions) -> str | None:
    """As it was sent, unless `exclude` took part in it."""
    return formula.text() if options.exclude else options.formula


def _with_default_search(options: FitOptions | CvOptions) -> FitOptions | CvOptions:
    """A model that has no safe default alpha gets the one that `/cv` would pick."""
    if isinstance(options, CvOptions) or options.by_lambdas:
        return options
    if options.alpha is not None or options.family.alpha is not None:
        return options
    shared = {name: getattr(options, name) for name in TrainOptions.model_fields}
    return CvOptions.model_validate(shared | {"model": options.model, "l1_ratio": options.l1_ratio})


def warm_up() -> None:
    """Fits each model once, so that no request pays for a first call."""
    x = np.sin(np.arange(24.0)).reshape(12, 2)
    body = orjson.dumps({"X": x.tolist(), "y": [1, 2, 2] * 4})
    for model in FAMILIES:
        raw, given = open_json(body, len(body))
        assert raw is not None
        penalty = {"alphas": [0.1]} if FAMILIES[model].penalised else {}
        options = CvOptions.model_validate({"model": model, "folds": 2, **given, **penalty})
        train(partial(_same, raw), options)


def _same(raw: RawTable) -> RawTable:
    return raw
