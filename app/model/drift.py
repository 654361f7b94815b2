"""Whether a new table's columns, and the predictions for it, are spread as in training.

Each bin's share is tested between the model's sample and the new rows. So `drifted` allows for the
size of both, and for the number of bins and columns, while `psi` says how large a change is.
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints
from app.contract.checks import BinShares, ColumnDrift, Drift
from app.contract.documents import ColumnType
from app.contract.options import PredictOptions, ReadOptions
from app.errors import ConflictError, InvalidError
from app.model.bin_names import GAP, bin_names
from app.model.listing import MANY_LEVELS
from app.model.model import Model
from app.model.profile import Profile, count_in_bins, cuts_of
from app.model.shifts import is_significant, ordered_scores, population_stability, share_scores
from app.model.sound_rows import predict_sound_rows
from app.tables import RawTable
from app.tables.conforming import conform, layout_of
from app.tables.framing.parts import frame_whole, located
from app.tables.levels import UNKNOWN, KnownLevels, Levels, has_gap
from app.tables.names import ColumnFinder
from app.tables.row_faults import RowFaults
from app.tables.table import Category, Field, Schema, Table

# That a table like the training table raises any flag. It is well under 5%, because a model keeps
# its one sample: whatever is odd in that is odd in every comparison.
_FALSE_ALARMS = 0.01
_MOST_LEVELS = 20  # that are named; the others share a bin
_ROWS_FOR_A_BIN = 20  # of the sample; among very many levels, a rarer one leads by chance
_MOST_COLUMNS_WITH_BINS = 100
_ROWS_FOR_A_TERM = 10  # with fewer, the fitted values spread more than new predictions do


class _Compared(NamedTuple):
    """One column then and now."""

    name: str
    psi: float
    drifted: bool
    then: Ints
    now: Ints  # the last bin holds the gaps
    kind: ColumnType = "number"
    cuts: Floats | None = None
    levels: tuple[str, ...] = ()  # the bins' names, if there are no cuts
    new_levels: tuple[str, ...] = ()


def drift(model: Model, raw: RawTable, options: ReadOptions) -> Drift:
    """Of the model's columns that the table has. It must have those that have an effect."""
    if model.profile is None:
        detail = (
            "This model was trained before Ridgeline kept a profile of the training columns, so "
            "there is nothing to compare with. Train it again."
        )
        raise ConflictError("no_profile", detail)
    raw = raw.having(model.required.names)
    schema = _present_columns(model, raw)
    raw.expect_layout(layout_of(raw, schema))
    frame_whole(raw, options, finds_notes=raw.is_laid_out)
    try:
        table = conform(raw, schema, options)
    except InvalidError as error:
        raise located(raw, error) from None
    return table_drift(model, model.profile, table)


def table_drift(model: Model, profile: Profile, table: Table) -> Drift:
    """The table has the `required` columns, and perhaps others of the model's."""
    if not table.rows:
        raise InvalidError("no_rows", "The table has no rows.")
    chance = _FALSE_ALARMS / (len(table.schema.fields) + 1)
    columns = [
        *_numbers(model.design.schema, profile, table, chance),
        *_categories(model, profile, table, chance),
    ]
    columns.sort(key=lambda column: -column.psi)
    any_column = any(column.drifted for column in columns)
    predictions = _predictions(model, table, chance)
    terms = np.count_nonzero(model.coefficients)
    if terms * _ROWS_FOR_A_TERM > model.document["rows"]["train"] and not any_column:
        predictions = predictions._replace(drifted=False)
    return {
        "model_id": model.id,
        "rows": table.rows,
        "drifted": any_column or predictions.drifted,
        "columns": [
            _document(column, with_bins=at < _MOST_COLUMNS_WITH_BINS)
            for at, column in enumerate(columns)
        ],
        "predictions": _document(predictions, with_bins=True),
    }


def _present_columns(model: Model, raw: RawTable) -> Schema:
    if raw.is_positional:
        return model.columns
    finder, required = ColumnFinder(raw.keys), model.required.by_name
    fields = (f for f in model.columns.fields if f.name in required or finder.candidates(f.name))
    return Schema(tuple(fields), model.columns.names)


def _numbers(own: Schema, profile: Profile, table: Table, chance: float) -> Iterator[_Compared]:
    fields = [field for field in table.schema.numbers if field.name in own.by_name]
    places = [own.positions[field.name] for field in fields]
    cuts, then = profile.cuts[places], profile.counts[places].astype(np.int64)
    # An exposure that is no feature comes last.
    now = count_in_bins(np.ascontiguousarray(table.numbers.T[: len(fields)]), cuts)
    psis = population_stability(then, now).tolist()
    flags = is_significant(ordered_scores(then, now), chance).tolist()
    for at, field in enumerate(fields):
        yield _Compared(field.name, psis[at], flags[at], then[at], now[at], field.type, cuts[at])


def _categories(model: Model, profile: Profile, table: Table, chance: float) -> Iterator[_Compared]:
    inputs, start = model.design.expansion.inputs, 0
    trained = model.document["rows"]["train"]
    for field, levels in zip(inputs.schema.categories, inputs.levels, strict=True):
        then = profile.level_counts[start : start + len(levels) + 1].astype(np.int64)
        start += len(then)
        if field.name in table.schema.by_name:
            yield _category(field, levels, then, trained, table.category(field.name), chance)


def _category(
    field: Field, levels: Levels, then: Ints, trained: int, column: Category, chance: float
) -> _Compared:
    """`then` counts each level, and last the levels that only held-out rows had."""
    if not has_gap(levels):
        then = np.insert(then, -1, 0)
    positions = KnownLevels(field, levels).positions(column)
    is_new = positions == UNKNOWN
    places = np.where(is_new, len(then) - 1, positions)
    places[column.codes < 0] = len(then) - 2
    is_new &= column.codes >= 0
    now: Ints = np.bincount(places, minlength=len(then))
    # Levels are expected to be new as often as one was seen just once (Good 1953). Of those that
    # the sample has once, the `trained` rows may have more: they have no more than all the levels.
    lone = min(np.count_nonzero(then[:-1] == 1), math.ceil(then.sum() * len(levels) / trained))
    expected = np.append(then[:-1], then[-1] + lone)
    scores = share_scores(np.minimum(expected, then.sum()), int(then.sum()), now, int(now.sum()))
    scores[-1] = max(scores[-1], 0)
    named = np.sort(np.argsort(-then[:-2], kind="stable")[:_MOST_LEVELS])
    are_many = len(levels) > MANY_LEVELS
    if are_many:
        named = named[then[named] >= _ROWS_FOR_A_BIN]
    then, now = _pooled(then, named), _pooled(now, named)
    psi = population_stability(then, now)
    if are_many:  # a long tail always brings new levels, which are then as any other
        usual = expected[-1] / then.sum()
        psi = population_stability(_as_others(then, usual), _as_others(now, usual))
    new_codes = Counter(column.codes[is_new].tolist()).most_common(_MOST_LEVELS)
    return _Compared(
        name=field.name,
        psi=float(psi),
        drifted=bool(is_significant(scores, chance)),
        then=then,
        now=now,
        levels=(*(str(levels[at]) for at in named), "(other)", "(new)", GAP),
        new_levels=tuple(column.levels[code] for code, _ in new_codes),
    )


def _pooled(counts: Ints, named: Ints) -> Ints:
    """From each level, gaps and new levels, to those named, the others, new levels and gaps."""
    others = counts[:-2].sum() - counts[named].sum()
    return np.append(counts[named], [others, counts[-1], counts[-2]])


def _as_others(pooled: Ints, share: float) -> Ints:
    """With new levels, up to this share of the rows, counted among the others."""
    *named, others, new, gaps = pooled.tolist()
    moved = min(new, math.ceil(share * pooled.sum()))
    return np.array([*named, others + moved, new - moved, gaps])


def _predictions(model: Model, table: Table, chance: float) -> _Compared:
    """A row that has no prediction is a gap, which its columns have shown, and is not tested."""
    schema = model.required
    numbers = table.numbers[:, [table.schema.positions[field.name] for field in schema.numbers]]
    rows = Table(schema, numbers, tuple(table.category(f.name) for f in schema.categories))
    # The fitted values are those of complete rows, if training dropped the others.
    were_dropped = model.document.get("request", {}).get("missing") == "drop"
    options = PredictOptions.model_validate(
        {"model_id": model.id, "unknown": "error" if were_dropped else "average"}
    )
    answer = predict_sound_rows(model, rows, options, RowFaults())
    by_output = answer.get("class_probabilities") or answer.get("quantiles")
    values = (
        by_output.values() if by_output else [answer.get("probabilities", answer["predictions"])]
    )
    fitted = np.atleast_2d(model.sample.fitted)
    cuts = cuts_of(fitted)
    then, now = count_in_bins(fitted, cuts), count_in_bins(np.array(list(values)), cuts)
    filled = now.copy()
    filled[:, -1] = 0
    psis = population_stability(then, filled) if filled.any() else np.zeros(len(then))
    drifted = bool(is_significant(ordered_scores(then, filled).ravel(), chance))
    at = int(psis.argmax())  # of several classes or quantiles, the one that moved most
    return _Compared("predictions", float(psis[at]), drifted, then[at], now[at], cuts=cuts[at])


def _document(column: _Compared, with_bins: bool) -> ColumnDrift:
    bins: list[BinShares] = []
    if with_bins:
        names = column.levels if column.cuts is None else bin_names(column.cuts, column.kind)
        shares = ((counts / counts.sum()).tolist() for counts in (column.then, column.now))
        bins = [
            {"name": name, "then": then, "now": now}
            for name, then, now in zip(names, *shares, strict=True)
            if then or now
        ]
    return {
        "name": column.name,
        "psi": column.psi,
        "drifted": column.drifted,
        "gaps": int(column.now[-1]),
        "new_levels": list(column.new_levels),
        "bins": bins,
    }
