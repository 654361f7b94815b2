"""Makes a formula's features, from the types of its columns and a sample of the training rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from app.arrays import Floats
from app.design.bases import Basis, Harmonics, Polynomials
from app.design.features import CategoryFactor, Factor, Feature, NumberFactor
from app.design.formula import Formula, FormulaTerm, Piece
from app.design.formula.syntax import number_text
from app.design.formula.tokens import fault
from app.design.functions import FUNCTIONS, Variable
from app.design.inputs import Cells, Inputs
from app.design.partitions import Bins, Distinct, Partition
from app.design.products import Products
from app.design.splines import Splines
from app.errors import InvalidError
from app.tables.names import level_text

SPLINE_TERMS, SPLINE_TERMS_IN_A_PRODUCT, SEASON_HARMONICS = 12, 4, 4
PRODUCT_SIZE = 0.4  # of a product of curves, beside a curve alone: pairs tend to matter less

_FEW_COMBINATIONS = 5_000  # of levels: up to so many all get slots, which saves finding them
_MOST_COMBINATIONS = 2**50  # so that a float holds a quarter beside each one's place

_DATE_LEVELS = {
    "month": dict(enumerate("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(), 1)),  # noqa: SIM905
    "weekday": dict(enumerate("Mon Tue Wed Thu Fri Sat Sun".split())),  # noqa: SIM905
    "hour": {hour: str(hour) for hour in range(24)},
}


def check_types(formula: Formula, inputs: Inputs, text: str) -> None:
    """Refuses a function of a column that it cannot take."""
    for piece in dict.fromkeys(piece for term in formula.terms for piece in term):
        variable = piece.variable
        given = inputs.schema.by_name[variable.column].type
        for name in filter(None, [*variable.functions, piece.kind]):
            wants_date = name == "season" or (name in FUNCTIONS and FUNCTIONS[name].takes_date)
            if (wants_date and given != "date") or (given == "category" and name != "C"):
                wanted = "a date; set date_format if it is one" if wants_date else "numbers"
                complaint = f"It is given a {given}, and {name} takes {wanted}."
                raise fault(text, piece.place, complaint, column=variable.column)
            given = "number"


@dataclass(frozen=True)
class Crossing:
    """A product of categories with so many combinations that only those in the table get slots."""

    term: FormulaTerm
    of_all: Products = field(compare=False)  # of the term alone, with every combination

    def combinations(self, cells: Cells) -> Floats:
        """Each row's place among them all."""
        return self.of_all.expand(cells).levels[0].astype(np.float64)


Counted = Variable | Crossing


def counted_variables(formula: Formula, inputs: Inputs) -> list[Counted]:
    """The numbers of which `C` makes a category, and the crossings. All values must be known."""
    pieces = (piece for term in formula.terms for piece in term if piece.kind == "C")
    numbers = [
        variable
        for variable in dict.fromkeys(piece.variable for piece in pieces)
        if inputs.schema.by_name[variable.column].type != "category"
    ]
    return [*numbers, *_crossings(formula, inputs)]


def _crossings(formula: Formula, inputs: Inputs) -> Iterator[Crossing]:
    """Of the products whose factors' levels are known before any row is."""
    learner = Learner(inputs, np.empty((0, len(inputs.schema.numbers))), {})
    for at, term in enumerate(formula.terms):
        are_known = (
            piece.kind in (None, "bins")
            or inputs.schema.by_name[piece.variable.column].type == "category"
            for piece in term
        )
        if len(term) > 1 and all(are_known):
            feature = learner.feature(term, formula.terms[:at])
            if feature.is_category and _FEW_COMBINATIONS < feature.size <= _MOST_COMBINATIONS:
                yield Crossing(term, Products(inputs, [feature]))


class Learner:
    """A basis is learnt once, and shared by all the features that use it.

    `sample` is (rows, `inputs.schema.numbers`), and `distinct` holds the values of the
    `counted_variables`. Errors point into `text`.
    """

    def __init__(
        self, inputs: Inputs, sample: Floats, distinct: Mapping[Counted, Floats], text: str = ""
    ) -> None:
        self._inputs, self._sample, self._distinct, self._text = inputs, sample, distinct, text
        self._met = {
            each.term: Distinct(places)
            for each, places in distinct.items()
            if isinstance(each, Crossing)
        }
        self._splines: dict[Variable, Splines] = {}
        self._factors: dict[tuple[Piece, bool], Factor] = {}

    def expansion(self, formula: Formula) -> Products:
        """A spline has a straight line of its own, which takes the place of the plain column."""
        curved = {t[0].variable for t in formula.terms if len(t) == 1 and t[0].kind == "spline"}
        features = []
        for at, term in enumerate(formula.terms):
            if len(term) > 1:
                features.append(self.feature(term, formula.terms[:at]))
            elif term[0].kind is not None or term[0].variable not in curved:
                features.append(self.feature(term))
        return Products(self._inputs, _with_trimmed_splines(features))

    def feature(self, term: FormulaTerm, earlier: tuple[FormulaTerm, ...] = ()) -> Feature:
        """The feature of a term that comes after the `earlier` ones."""
        factors = []
        for piece in term:
            factor = self.factor(piece, alone=len(term) == 1)
            rest = frozenset(term) - {piece}
            contrasted = not rest or any(self._covers(other, rest) for other in earlier)
            if self._is_truth(piece) and not contrasted:  # as in R, it is then a category
                factor = self._sorted(piece, Distinct(np.arange(2.0)), ["false", "true"])
            if isinstance(factor, CategoryFactor):
                factor = replace(factor, contrasted=contrasted)
            factors.append(factor)
        feature = Feature(tuple(factors), met=self._met.get(term))
        if len(term) == 1 or not feature.sizes_itself:
            return feature
        multiplier = PRODUCT_SIZE
        for piece, factor in zip(term, factors, strict=True):
            if isinstance(factor, NumberFactor) and not Feature((factor,)).sizes_itself:
                x = self._values(piece.variable)
                values = x if factor.basis is None else factor.basis.values(x)
                multiplier /= float(np.sqrt(np.square(values).mean())) if values.any() else 1.0
        return replace(feature, multiplier=multiplier)

    def _covers(self, term: FormulaTerm, pieces: frozenset[Piece]) -> bool:
        """Whether the term's slots add up to those of the pieces' product: it only adds levels."""
        return pieces <= set(term) and all(self._is_category(piece) for piece in set(term) - pieces)

    def _is_category(self, piece: Piece) -> bool:
        if piece.kind is None:
            return isinstance(self.factor(piece, alone=False), CategoryFactor)
        return piece.kind in ("C", "bins")

    def _is_truth(self, piece: Piece) -> bool:
        return piece.is_column and self._type(piece) == "boolean"

    def _type(self, piece: Piece) -> str:
        return self._inputs.schema.by_name[piece.variable.column].type

    def factor(self, piece: Piece, alone: bool) -> Factor:
        """What a piece makes, `alone` in its term or else in a product."""
        key = piece, alone and piece.kind == "spline"
        if key not in self._factors:
            makers: dict[str | None, Callable[[Piece], Factor]] = {
                None: self._as_it_is,
                "C": self._category,
                "bins": self._bins,
                "poly": self._polynomials,
                "season": self._season,
                "spline": self._curve if alone else self._waves,
            }
            self._factors[key] = makers[piece.kind](piece)
        return self._factors[key]

    def _as_it_is(self, piece: Piece) -> Factor:
        variable = piece.variable
        if self._type(piece) == "category":
            return CategoryFactor(variable.name, variable, self._inputs.levels_of(variable.column))
        if variable.functions and (levels := _DATE_LEVELS.get(variable.functions[-1])):
            return self._sorted(piece, Distinct(np.array(list(levels), float)), [*levels.values()])
        return NumberFactor(variable.name, variable)

    def _category(self, piece: Piece) -> Factor:
        if self._type(piece) == "category":
            return self._as_it_is(piece)
        values = self._distinct[piece.variable]
        if not len(values):
            raise self._too_few(piece, 0, 1)
        return self._sorted(piece, Distinct(values), list(map(level_text, values.tolist())))

    def _bins(self, piece: Piece) -> Factor:
        edges = list(map(number_text, piece.arguments))
        inner = [f"[{low}, {high})" for low, high in pairwise(edges)]
        levels = [f"(-inf, {edges[0]})", *inner, f"[{edges[-1]}, inf)"]
        return self._sorted(piece, Bins(np.array(piece.arguments)), levels, "bins")

    def _sorted(
        self, piece: Piece, partition: Partition, levels: list[str], kind: str | None = None
    ) -> CategoryFactor:
        variable = piece.variable
        of_gaps = [None] if self._inputs.has_gaps(variable.column) else []
        name = f"{kind}({variable.name})" if kind else variable.name
        return CategoryFactor(name, variable, (*levels, *of_gaps), partition)

    def _polynomials(self, piece: Piece) -> Factor:
        x, degree = self._values(piece.variable), int(piece.arguments[0])
        if (distinct := len(np.unique(x))) <= degree:
            raise self._too_few(piece, distinct, degree + 1)
        return _of_basis(piece, Polynomials.learn(x, degree), range(degree))

    def _season(self, piece: Piece) -> Factor:
        basis = Harmonics(_argument(piece, SEASON_HARMONICS))
        return _of_basis(piece, basis, range(basis.size))

    def _curve(self, piece: Piece) -> Factor:
        basis = self._spline_basis(piece)
        return _of_basis(piece, basis, [0, *basis.beside_line][: _argument(piece, SPLINE_TERMS)])

    def _waves(self, piece: Piece) -> Factor:
        """Products take no straight line, whose far ends would multiply."""
        basis = self._spline_basis(piece)
        count = _argument(piece, SPLINE_TERMS_IN_A_PRODUCT)
        return _of_basis(piece, basis, range(1, basis.size)[:count])

    def _spline_basis(self, piece: Piece) -> Splines:
        if piece.variable not in self._splines:
            x = self._values(piece.variable)
            if not len(x) or x.min() == x.max():
                raise self._too_few(piece, min(len(x), 1), 2)
            self._splines[piece.variable] = Splines.learn(x)
        return self._splines[piece.variable]

    def _values(self, variable: Variable) -> Floats:
        """On the sample, without gaps."""
        x = variable.values(self._sample[:, self._inputs.schema.positions[variable.column]])
        filled: Floats = x[~np.isnan(x)]
        return filled

    def _too_few(self, piece: Piece, distinct: int, needed: int) -> InvalidError:
        complaint = f"It needs {needed} distinct values, and the training rows have {distinct}."
        return fault(self._text, piece.place, complaint, column=piece.variable.column)


def _argument(piece: Piece, default: int) -> int:
    return int(piece.arguments[0]) if piece.arguments else default


def _of_basis(piece: Piece, basis: Basis, functions: range | list[int]) -> NumberFactor:
    name = f"{piece.kind}({piece.variable.name})"
    return NumberFactor(name, piece.variable, basis, tuple(functions))


def _with_trimmed_splines(features: list[Feature]) -> list[Feature]:
    """The waves that no feature uses would cost room in the file, and time in each prediction."""
    sizes: dict[Splines, int] = {}
    for factor in (factor for feature in features for factor in feature.factors):
        if isinstance(factor, NumberFactor) and isinstance(factor.basis, Splines):
            sizes[factor.basis] = max(sizes.get(factor.basis, 0), max(factor.functions) + 1)
    trimmed = {basis: basis.first(size) for basis, size in sizes.items()}

    def trim(factor: Factor) -> Factor:
        if isinstance(factor, NumberFactor) and isinstance(factor.basis, Splines):
            return replace(factor, basis=trimmed[factor.basis])
        return factor

    return [replace(each, factors=tuple(map(trim, each.factors))) for each in features]
