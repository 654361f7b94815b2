"""Opens a table for a formula, which stands in for the options `target` and `features`."""

from app.contract.options import CvOptions, TrainOptions
from app.design.formula import Formula, names_in, parse_formula
from app.errors import InvalidError
from app.tables import RawTable, Source
from app.tables.names import ColumnFinder
from app.tables.table import Map
from app.training.data.opening import OpenTable, open_table
from app.training.progress import Progress


def open_by_formula(
    raw: RawTable | Source, options: TrainOptions, run: Map, progress: Progress
) -> tuple[OpenTable, Formula]:
    """Also the formula, without the terms of any row labels that its dot reached."""
    assert options.formula is not None
    raw = raw.having(names_in(options.formula))
    formula = parse_formula(options.formula, raw.names, _not_in_dot(raw, options))
    if not formula.terms:
        detail = "The formula has no term to predict from."
        raise InvalidError("no_features", detail, "formula")
    # A column that occurs only as C(x) is read as text, so that 007 stays apart from 7.
    pieces = {piece for term in formula.terms for piece in term}
    as_text = {piece for piece in pieces if piece.kind == "C" and not piece.variable.functions}
    categorical = {piece.variable.column for piece in as_text}
    categorical -= {piece.variable.column for piece in pieces - as_text}
    in_use = set(formula.columns)
    in_header_order = [name for name in raw.names if name in in_use]
    implied = {
        "target": formula.target.column,
        "features": in_header_order,
        "exclude": None,
        "categorical": [*(options.categorical or []), *categorical],
    }
    by_the_dot = in_use - formula.named
    opened = open_table(raw, options.model_copy(update=implied), run, progress, by_the_dot)
    return opened, formula.within(set(opened.roles.features))


def _not_in_dot(raw: RawTable | Source, options: TrainOptions) -> list[str]:
    named = {
        "weights": [options.weights],
        "exposure": [options.exposure],
        "cluster": [options.cluster],
    }
    if isinstance(options, CvOptions):
        named |= {"groups": [options.groups], "time": [options.time]}
    named["exclude"] = list(options.exclude or [])
    finder = ColumnFinder(raw.names)
    return [
        finder.find(name, option)
        for option, names in named.items()
        for name in names
        if name is not None
    ]
