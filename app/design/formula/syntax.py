"""A formula as it was meant, and the way back to text."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from app.design.functions import Variable

BARE_NAME = re.compile(r"(?:[^\W\d]|\.++[^\W\d])[\w.]*+")


@dataclass(frozen=True)
class Signature:
    """What a piece takes after its variable."""

    fewest: int = 0
    most: int = 0
    largest: int | None = None  # if given, each argument is a whole number from 1 up to this
    example: str = ""


MAX_DEGREE, MAX_SPLINE_TERMS, MAX_HARMONICS, MAX_EDGES = 12, 24, 12, 200

SIGNATURES: dict[str, Signature] = {
    "C": Signature(example="C(x)"),
    "bins": Signature(1, MAX_EDGES, example="bins(x, 25, 40, 60)"),
    "poly": Signature(1, 1, MAX_DEGREE, "poly(x, 3)"),
    "spline": Signature(0, 1, MAX_SPLINE_TERMS, "spline(x) or spline(x, 6)"),
    "season": Signature(0, 1, MAX_HARMONICS, "season(d) or season(d, 2)"),
}


@dataclass(frozen=True)
class Piece:
    """A variable as it is, or under one of `SIGNATURES`: `x`, `log(x)`, `poly(log(x), 2)`."""

    variable: Variable
    kind: str | None = None
    arguments: tuple[float, ...] = ()
    place: int = field(default=0, compare=False)  # its first character in the formula

    @property
    def is_column(self) -> bool:
        return self.kind is None and not self.variable.functions

    @property
    def text(self) -> str:
        inner = self.variable.written(quoted(self.variable.column))
        if self.kind is None:
            return inner
        return f"{self.kind}({', '.join([inner, *map(number_text, self.arguments)])})"


FormulaTerm = tuple[Piece, ...]  # a product


@dataclass(frozen=True)
class Formula:
    target: Variable
    terms: tuple[FormulaTerm, ...]  # as R orders them: single pieces, then pairs, and so on
    intercept: bool = True
    named: frozenset[str] = frozenset()  # the columns that were written out, not reached by a dot

    @property
    def columns(self) -> list[str]:
        """Those that the terms read, once each."""
        return list(dict.fromkeys(piece.variable.column for term in self.terms for piece in term))

    def within(self, columns: Collection[str]) -> Formula:
        """Without the terms that read any other column."""
        terms = (term for term in self.terms if all(p.variable.column in columns for p in term))
        return replace(self, terms=tuple(terms))

    def text(self, dot: Collection[str] = ()) -> str:
        """With `dot`, the columns that a dot stands for, they are written as one."""
        terms = [":".join(piece.text for piece in term) for term in self.terms]
        right = " + ".join(terms) or "1"
        if dot:
            present, covered = set(terms), set(map(quoted, dot))
            removed = [f" - {name}" for name in map(quoted, dot) if name not in present]
            added = [f" + {term}" for term in terms if term not in covered]
            right = "".join([".", *removed, *added])
        return f"{Piece(self.target).text} ~ {right}" + ("" if self.intercept else " - 1")


def quoted(name: str) -> str:
    """A column's name as a formula spells it."""
    if BARE_NAME.fullmatch(name):
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
