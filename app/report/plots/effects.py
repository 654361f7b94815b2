"""What a column or a pair adds to the linear predictor, over the values that training saw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from app.arrays import Floats, Ints
from app.design.features import GAP_LEVEL, CategoryFactor, Factor, NumberFactor
from app.design.partitions import Distinct
from app.design.splines import Splines
from app.design.transforms import TRANSFORMS
from app.errors import InvalidError, suggest
from app.model.model import Model
from app.model.predictor import Predictor
from app.report.plots.documents import EffectAxis, EffectPlot
from app.tables.table import Category, Table

_POINTS = 101  # enough for a curve to look smooth
_MOST_LEVELS, _MOST_LINES = 30, 8  # more cannot be told apart
_MOST_STEPS, _MOST_STEPS_IN_A_PAIR = 730, 168  # days or hours, where each one differs
_STEPS_IN_A_DAY = {"hour": 24, "weekday": 1}  # the finer first
_DRAWS = 1000  # from which the size of a curve is estimated
_EXACT_DIGITS = 12  # of a number that went through a function and its inverse

Values = Sequence[Any]  # of a column: numbers, or else levels with None for a gap


def effect_plot(model: Model, columns: Sequence[str]) -> EffectPlot:
    """Of one column, or of two: their own effects and their products', added."""
    names = _named(model, columns)
    predictor = _part(model, _features_within(model, names))
    fields = [model.design.schema.by_name[name] for name in names]
    fields.sort(key=lambda field: field.type in ("category", "boolean"))  # a number goes across
    has_lines = len(fields) == 2 and fields[0].type in ("number", "date")
    most_steps = _MOST_STEPS_IN_A_PAIR if len(fields) == 2 else _MOST_STEPS
    grids, axes = [], []
    for field in fields:
        values = every = _values(model, predictor, field.name, most_steps)
        shown = list(values)
        if field.type == "category":
            values = every[: _MOST_LINES if has_lines else _MOST_LEVELS]
            shown = [GAP_LEVEL if level is None else level for level in values]
        elif field.type == "boolean":
            shown = ["false", "true"]
        grids.append(values)
        axes.append(EffectAxis(name=field.name, type=field.type, values=shown, total=len(every)))
    places = np.meshgrid(*(np.arange(len(values)) for values in grids))
    cells = {f.name: (v, at.ravel()) for f, v, at in zip(fields, grids, places, strict=True)}
    return {
        "kind": "effect",
        "outcome": model.response.linear_name,
        "x": axes[0],
        "by": axes[1] if len(axes) == 2 else None,
        "effects": _evaluate(predictor, cells).reshape(-1, len(grids[0])).tolist(),
    }


def spread_of(model: Model, feature: int) -> float:
    """About the standard deviation of a feature's effect, if its columns were independent."""
    predictor, random = _part(model, [feature]), np.random.default_rng(0)
    cells = {}
    for name in predictor.design.schema.names:
        values = _knots(predictor, name) or _values(model, predictor, name, _MOST_STEPS)
        cells[name] = values, random.integers(len(values), size=_DRAWS)
    return float(_evaluate(predictor, cells).std())


def _named(model: Model, columns: Sequence[str]) -> list[str]:
    """A column's own name may hold a colon, so that reading comes first."""
    known = model.design.schema.by_name
    names = list(dict.fromkeys(columns))
    if len(names) == 1 and names[0] not in known:
        text = names[0]
        pairs = ([text[:at], text[at + 1 :]] for at, letter in enumerate(text) if letter == ":")
        pair = next((pair for pair in pairs if all(name in known for name in pair)), names)
        names = list(dict.fromkeys(pair))
    if len(names) not in (1, 2):
        detail = "Set column to the feature to draw, or to a pair, as in column=area:town."
        raise InvalidError("invalid_option", detail, "column")
    for name in names:
        if name not in known:
            detail = f"The model has no feature {name[:200]!r}.{suggest(name, known)}"
            raise InvalidError("unknown_column", detail, "column", name[:200])
    return names


def _features_within(model: Model, names: list[str]) -> list[int]:
    """Those that read no other column."""
    reads = model.design.expansion.feature_columns
    features = [at for at, columns in enumerate(reads) if set(columns) <= set(names)]
    for name in names:
        if not any(name in reads[at] for at in features):
            others = next((":".join(columns) for columns in reads if name in columns), name)
            detail = f"{name!r} has an effect only together with other columns, as in {others}."
            raise InvalidError("no_effect_alone", detail, "column", name)
    return features


def _part(model: Model, features: list[int]) -> Predictor:
    """These features alone, without the baseline."""
    design, slots = model.design.select(np.isin(model.design.expansion.owners, features))
    return Predictor(design, model.coefficients[slots], 0.0)


def _evaluate(predictor: Predictor, cells: Mapping[str, tuple[Values, Ints]]) -> Floats:
    """`cells` has each column's values, and each row's place among them."""
    schema = predictor.design.schema
    rows = len(next(iter(cells.values()))[1])
    numbers, categories = np.empty((rows, len(schema.numbers))), []
    for at, field in enumerate(schema.numbers):
        values, places = cells[field.name]
        numbers[:, at] = np.array(values)[places]
    for field in schema.categories:
        values, places = cells[field.name]
        levels = [level for level in values if level is not None]
        codes = {None: -1} | {level: code for code, level in enumerate(levels)}
        categories.append(Category(np.array([codes[level] for level in values])[places], levels))
    blocks = predictor.design.encode(Table(schema, numbers, tuple(categories)), strict=False)
    return np.concatenate([predictor.values(block) for block in blocks])


def _factors(predictor: Predictor, name: str) -> list[Factor]:
    features = predictor.design.expansion.features
    return [
        each for feature in features for each in feature.factors if each.variable.column == name
    ]


def _values(model: Model, predictor: Predictor, name: str, most_steps: int) -> Values:
    """Those at which to draw a column's effect."""
    column_type = predictor.design.schema.by_name[name].type
    if column_type == "category":
        return _commonest_first(predictor, name)
    if column_type == "boolean":
        return [0.0, 1.0]
    factors = _factors(predictor, name)
    for factor in factors:
        is_counted = isinstance(factor, CategoryFactor) and isinstance(factor.partition, Distinct)
        if is_counted and column_type == "number":
            return _counted_values(factor, most_steps)
    lowest, highest = _training_range(model, name)
    functions = {function for factor in factors for function in factor.variable.functions}
    for function, steps in _STEPS_IN_A_DAY.items():
        if function in functions:  # so many cycles would be a blur, so only the latest are drawn
            first, last = np.floor(lowest * steps), np.floor(highest * steps)
            return list(map(float, np.arange(max(first, last - most_steps), last + 1) / steps))
    points = most_steps if column_type == "date" else _POINTS
    return list(
        map(float, np.union1d(np.linspace(lowest, highest, points), _knots(predictor, name)))
    )


def _commonest_first(predictor: Predictor, name: str) -> Values:
    """The levels that training saw. A column that is only in products keeps its own order."""
    expansion = predictor.design.expansion
    for at, feature in enumerate(expansion.features):
        if feature.columns == (name,) and len(feature.factors) == 1:
            shares = predictor.design.means[expansion.owners == at]
            order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
            return list(map(list(expansion.inputs.levels_of(name)).__getitem__, order.tolist()))
    return expansion.inputs.levels_of(name)


def _counted_values(factor: Factor, most: int) -> Values:
    """The cells that are the levels of `C(x)`. Of many, an even choice."""
    assert isinstance(factor, CategoryFactor)
    assert isinstance(factor.partition, Distinct)
    values = factor.partition.values[:: len(factor.partition.values) // most + 1]
    if not factor.variable.functions:
        return list(map(float, values))
    for function in reversed(factor.variable.functions):
        values = TRANSFORMS[function].inverse(values)
    return [float(f"{value:.{_EXACT_DIGITS}g}") for value in values]


def _knots(predictor: Predictor, name: str) -> Values:
    """Midway between those of a spline of the column itself, which lie mostly where the rows do."""
    for factor in _factors(predictor, name):
        basis = factor.basis if isinstance(factor, NumberFactor) else None
        if isinstance(basis, Splines) and not factor.variable.functions:
            return list(map(float, (basis.knots[:-1] + basis.knots[1:]) / 2))
    return []


def _training_range(model: Model, name: str) -> tuple[float, float]:
    """A model of format 1 has none, so there it is two standard deviations around the mean."""
    at = model.design.schema.positions[name]
    if model.profile is not None:
        lowest, highest = np.nan_to_num(
            [model.profile.lowest[at], model.profile.highest[at]]
        ).tolist()
        return lowest, highest
    effects = {entry["term"]: entry["effect"] for entry in model.document["importance"]}
    mean, slope = float(model.design.number_means[at]), float(model.slopes[at])
    deviation = effects[name] / slope if slope else 0.5  # a flat line looks alike anywhere
    return mean - 2 * deviation, mean + 2 * deviation
