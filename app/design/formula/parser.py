"""Reads a formula by recursive descent, and expands it to terms as R does.

formula     = variable "~" sum
sum         = ["-"] product {("+" | "-") product}      1 and 0 switch the intercept
product     = interaction {"*" interaction}            a*b is a + b + a:b
interaction = power {":" power}
power       = atom ["^" number]                        (a + b)^2 is (a + b)*(a + b)
atom        = "." | "(" sum ")" | kind "(" variable {"," number} ")" | variable
variable    = function "(" variable ")" | name
"""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

from app.design.formula.syntax import SIGNATURES, Formula, FormulaTerm, Piece
from app.design.formula.tokens import Token, fault, tokenize
from app.design.functions import FUNCTIONS, Variable
from app.design.transforms import TRANSFORMS
from app.errors import InvalidError, suggest
from app.tables.names import ColumnFinder

MAX_DEPTH = 20
MAX_PIECES_IN_A_TERM = 5
MAX_PRODUCTS = 5_000  # over the whole formula, so that no nesting can multiply the work
MAX_DOTS = 8  # each may stand for 100,000 columns

Terms = dict[frozenset[Piece], FormulaTerm]  # a:b and b:a are one term, which keeps its first form


def parse_formula(text: str, columns: Sequence[str], not_in_dot: Collection[str] = ()) -> Formula:
    """A dot stands for all `columns` but the target and those `not_in_dot`."""
    return _Parser(text, columns, not_in_dot).formula()


def names_in(text: str) -> list[str]:
    """Whatever in a formula may be a column's name."""
    tokens = tokenize(text)
    return [
        token.text
        for token, following in pairwise(tokens)
        if token.kind in ("name", "quoted") and (following.kind, following.text) != ("sign", "(")
    ]


class _Parser:
    def __init__(self, text: str, columns: Sequence[str], not_in_dot: Collection[str]) -> None:
        self._text, self._tokens, self._at = text, tokenize(text), 0
        self._columns, self._not_in_dot = dict.fromkeys(columns), set(not_in_dot)
        self._finder = ColumnFinder(self._columns)
        self._named: set[str] = set()
        self._intercept = True
        self._depth = self._products = self._dots = 0

    def formula(self) -> Formula:
        if self._take("~"):
            raise self._fault(
                "The target comes before ~, as in price ~ area + town.", self._tokens[0]
            )
        start, target = self._next, self._variable()
        if target.functions and target.functions not in [(name,) for name in TRANSFORMS]:
            raise self._fault(f"The target may be under one of {', '.join(TRANSFORMS)}.", start)
        self._not_in_dot.add(target.column)
        self._expect("~", "A formula is a target, then ~, then terms: price ~ area + town.")
        terms = sorted(self._sum().values(), key=len)
        if self._next.kind != "end":
            raise self._fault("Expected +, -, : or *. Put a name with spaces in backticks.")
        for piece in (piece for term in terms for piece in term):
            if piece.variable.column == target.column:
                complaint = f"{target.column!r} is the target, so it cannot be a term too."
                raise fault(self._text, piece.place, complaint, column=target.column)
        return Formula(target, tuple(terms), self._intercept, frozenset(self._named))

    def _sum(self) -> Terms:
        terms: Terms = {}
        adds = not self._take("-")
        while True:
            if self._next.kind == "number" and not self._depth and self._next.text in ("0", "1"):
                self._intercept = adds == (self._advance().text == "1")
            elif adds:
                for key, term in self._product().items():
                    terms.setdefault(key, term)
            else:
                named = set(self._named)
                for key in self._product():
                    terms.pop(key, None)
                self._named = named
            adds = self._take("+")
            if self._take("-"):  # also after a plus, as in a + -1
                adds = False
            elif not adds:
                return terms

    def _product(self) -> Terms:
        terms = self._interaction()
        while self._take("*"):
            others = self._interaction()
            terms = _union(terms, others, self._crossed(terms, others))
        return terms

    def _interaction(self) -> Terms:
        terms = self._power()
        while self._take(":"):
            terms = self._crossed(terms, self._power())
        return terms

    def _power(self) -> Terms:
        terms = base = self._atom()
        if self._take("^"):
            start, power = self._next, self._number()
            if power not in range(1, MAX_PIECES_IN_A_TERM + 1) or len(base) < 2:
                complaint = (
                    "^ crosses several terms, as in (a + b + c)^2. For powers, use poly(x, 2)."
                )
                raise self._fault(complaint, start)
            for _ in range(int(power) - 1):
                terms = _union(terms, self._crossed(terms, base))
        return terms

    def _crossed(self, left: Terms, right: Terms) -> Terms:
        # An empty side, as in (a - a), counts too: the other one is still copied.
        self._products += max(len(left), 1) * max(len(right), 1)
        if self._products > MAX_PRODUCTS:
            raise self._fault(f"Up to here, it expands to over {MAX_PRODUCTS:,} products.")
        terms: Terms = {}
        for first in left.values():
            for second in right.values():
                term = tuple(dict.fromkeys(first + second))
                if len(term) > MAX_PIECES_IN_A_TERM:
                    raise self._fault(f"A term may have up to {MAX_PIECES_IN_A_TERM} factors.")
                terms.setdefault(frozenset(term), term)
        return terms

    def _atom(self) -> Terms:
        start = self._next
        if self._take("("):
            with self._nested():
                terms = self._sum()
            self._expect(")", "Expected ).")
            return terms
        if not self._take("."):
            pieces = [self._piece()]
        elif (dots := self._dots + 1) > MAX_DOTS:
            raise self._fault(f"A formula may have up to {MAX_DOTS} dots.", start)
        else:
            self._dots = dots
            names = (name for name in self._columns if name not in self._not_in_dot)
            pieces = [Piece(Variable(name), place=start.place) for name in names]
        return {frozenset([piece]): (piece,) for piece in pieces}

    def _piece(self) -> Piece:
        start = self._next
        if not (self._calls and start.text in SIGNATURES):
            return Piece(self._variable(), place=start.place)
        self._at += 2
        variable, arguments = self._variable(), []
        while self._take(","):
            arguments.append(self._number())
        self._expect(")", "Expected a comma or ).")
        signature = SIGNATURES[start.text]
        if not signature.fewest <= len(arguments) <= signature.most:
            raise self._fault(f"Write it as in {signature.example}.", start)
        if signature.largest and any(a not in range(1, signature.largest + 1) for a in arguments):
            complaint = f"{start.text} takes a whole number from 1 to {signature.largest}."
            raise self._fault(complaint, start)
        if any(first >= second for first, second in pairwise(arguments)):
            raise self._fault("The edges must rise.", start)
        return Piece(variable, start.text, tuple(arguments), start.place)

    def _variable(self) -> Variable:
        start = self._next
        if start.kind not in ("name", "quoted"):
            raise self._fault(
                "Expected a column. Put a name that is not a plain word in backticks."
            )
        if not self._calls:
            return Variable(self._column(self._advance()))
        if start.text in SIGNATURES:
            raise self._fault(f"{start.text} makes terms, so it cannot be used here.")
        if start.text not in FUNCTIONS:
            known = [*FUNCTIONS, *SIGNATURES]
            complaint = f"There is no such function; they are {', '.join(known)}."
            raise self._fault(complaint + suggest(start.text, known))
        self._at += 2
        with self._nested():
            inner = self._variable()
        self._expect(")", f"{start.text} takes one column. Expected ).")
        return Variable(inner.column, (*inner.functions, start.text))

    def _column(self, token: Token) -> str:
        try:
            name = self._finder.find(token.text)
        except InvalidError as error:
            raise fault(self._text, token.place, error.detail, error.code, error.column) from None
        self._named.add(name)
        return name

    def _number(self) -> float:
        sign = -1.0 if self._take("-") else 1.0
        if self._next.kind != "number" or not math.isfinite(float(self._next.text)):
            raise self._fault("Expected a number.")
        return sign * float(self._advance().text)

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._fault(f"Brackets may be nested {MAX_DEPTH} deep.")
        yield
        self._depth -= 1

    @property
    def _next(self) -> Token:
        return self._tokens[self._at]

    @property
    def _calls(self) -> bool:
        """Whether the next token is a name with a bracket after it."""
        if self._next.kind != "name":
            return False
        after = self._tokens[self._at + 1]
        return (after.kind, after.text) == ("sign", "(")

    def _advance(self) -> Token:
        self._at += 1
        return self._tokens[self._at - 1]

    def _take(self, sign: str) -> bool:
        found = (self._next.kind, self._next.text) == ("sign", sign)
        if found:
            self._at += 1
        return found

    def _expect(self, sign: str, complaint: str) -> None:
        if not self._take(sign):
            raise self._fault(complaint)

    def _fault(self, complaint: str, token: Token | None = None) -> InvalidError:
        return fault(self._text, (token or self._next).place, complaint)


def _union(*parts: Terms) -> Terms:
    terms: Terms = {}
    for part in parts:
        for key, term in part.items():
            terms.setdefault(key, term)
    return terms
