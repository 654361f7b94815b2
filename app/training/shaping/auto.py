"""Trains the plain model and that of the formula which a search finds, and keeps the better."""

from dataclasses import replace

import numpy as np

from app.contract.families import AUTO_FOR_CLASSES, FAMILIES
from app.contract.options import CvOptions
from app.contract.options.training import MAX_FORMULA_CHARACTERS
from app.design.formula import Formula, Piece
from app.design.functions import Variable
from app.errors import TooLargeError
from app.solvers.losses import Logistic, SmoothLoss, Squared
from app.tables.names import ColumnFinder
from app.training.data.plain_sample import PlainSample, look_at_rows
from app.training.data.prepare import formula_dataset, plain_dataset
from app.training.data.table import TrainingTable
from app.training.outcome import train_on
from app.training.progress import Progress
from app.training.results.comparison import comparison_row
from app.training.results.summary import Outcome, Provenance
from app.training.search.curves import Estimates
from app.training.shaping.ground import Ground
from app.training.shaping.search import Brief, Found, find_formula, joined

_FEWEST_ROWS = 30
_MOST_CLASSES = 5
_ALPHAS = np.logspace(2, -1.5, 15)  # times the working model's
# A formula must lower the error by this share, and by so many standard errors of the folds' gains.
_LEAST_GAIN, _SURE = 0.002, 0.5


def with_best_shape(
    table: TrainingTable, options: CvOptions, stages: Progress
) -> tuple[Outcome, Provenance]:
    """Both are scored on the same folds, and the other stays in the comparison."""
    plain = train_on(plain_dataset(table, options), options, stages.part(0.35))
    columns = tuple((Piece(Variable(name)),) for name in table.inputs.schema.names)
    plain_text = _text(table, Formula(table.target.variable, columns))
    provenance = replace(Provenance.of(table), formula=plain_text)
    stages.stage(0.6)
    if (found := _search(table, plain, options)) is None:
        return plain, provenance
    try:
        data = formula_dataset(table, found.formula, options)
    except TooLargeError:  # the plain columns had left no room for more terms
        return plain, provenance
    shaped, text = (
        train_on(data, _for_curves(options, plain, found), stages.part(1.0), found.optimism),
        _text(table, found.formula),
    )
    winner, loser, rival_text = plain, shaped, text
    if _is_better(shaped, plain):
        winner, loser, rival_text = shaped, plain, plain_text
        provenance = replace(provenance, formula=text)
    assert loser.search is not None
    rival = comparison_row(loser.whole, loser.search.winner)
    rival["formula"] = rival_text
    return winner, replace(provenance, rivals=[rival])


def _search(table: TrainingTable, plain: Outcome, options: CvOptions) -> Found | None:
    if table.split.train_rows < _FEWEST_ROWS:
        return None
    sample, target = look_at_rows(table, [], []).sample, table.target
    # A coefficient with bounds or a penalty of its own must stay the one that the user knows.
    finder = ColumnFinder(table.inputs.schema.names)
    fixed = finder.find_all([*(options.bounds or {}), *(options.penalty_factors or {})], "bounds")
    ground = Ground.of(table.inputs, sample, fixed)
    request, related = plain.fit.request, bool(table.roles.groups or table.roles.time)
    brief = Brief(
        target=target.field.name,
        loss=request.loss if isinstance(request.loss, SmoothLoss) else Squared(),
        ends_lines=request.family.link == "log",
        related_rows=related,
        ordered=table.split.ordered,
    )
    if target.classes:
        brief = replace(brief, loss=Logistic(), dispersion=1.0)
        return _for_each_class(ground, sample, brief, len(target.classes))
    # exp would magnify a straight line that never ends, and only a spline's does.
    may_transform = target.transformable and ground.all_may_bend and options.fit_intercept
    if may_transform and not fixed and target.lowest >= 0:
        brief = replace(brief, transforms=("sqrt", "log" if target.lowest > 0 else "log1p"))
    return find_formula(ground, sample, brief)


def _for_each_class(
    ground: Ground, sample: PlainSample, brief: Brief, classes: int
) -> Found | None:
    """Of more than two classes, the commonest are each searched against the rest."""
    commonest = np.argsort(-np.bincount(sample.y.astype(int), minlength=classes))[:_MOST_CLASSES]
    searched = [1] if classes == 2 else commonest.tolist()
    against_rest = (replace(sample, y=(sample.y == each).astype(float)) for each in searched)
    return joined([find_formula(ground, each, brief) for each in against_rest], ground)


def _for_curves(options: CvOptions, plain: Outcome, found: Found) -> CvOptions:
    """Curves are sized for a ridge, and the search has shown about how strong it should be."""
    models = options.named_models or [
        AUTO_FOR_CLASSES if plain.whole.data.layout.target.classes else "ridge"
    ]
    family = FAMILIES[models[0]]
    is_ridge = len(models) == 1 and family.l2 and not family.l1_ratio
    if not is_ridge or options.l1_ratio or options.alphas:
        return options
    alpha, _ = family.alpha_and_ratio(0.0, found.l2, plain.fit.problem.weight)
    return options.model_copy(update={"model": models, "alphas": (alpha * _ALPHAS).tolist()})


def _is_better(shaped: Outcome, plain: Outcome) -> bool:
    """By the folds' paired errors, each at its best alpha."""
    assert shaped.search is not None and plain.search is not None
    theirs, ours = plain.search.winner.curve, shaped.search.winner.curve
    gains = theirs.fold_errors[theirs.best] - ours.fold_errors[ours.best]
    gain = Estimates.of(gains[None], plain.search.scorer.fold_weights)
    return bool(gain.mean[0] > max(_LEAST_GAIN * theirs.errors[theirs.best], _SURE * gain.se[0]))


def _text(table: TrainingTable, formula: Formula) -> str:
    """Such that it can be sent back with no other option about the columns."""

    def marked(piece: Piece) -> Piece:
        return (
            replace(piece, kind="C") if piece.variable.column in table.roles.categorical else piece
        )

    formula = replace(formula, terms=tuple(tuple(map(marked, term)) for term in formula.terms))
    text = formula.text()
    if len(text) <= MAX_FORMULA_CHARACTERS // 10:
        return text
    return min(text, formula.text(dot=table.other_columns), key=len)
