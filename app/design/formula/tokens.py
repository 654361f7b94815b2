"""Splits a formula into names, numbers and signs, and words the errors that point into it."""

import re
from dataclasses import dataclass
from typing import Literal, cast

from app.design.formula.syntax import BARE_NAME
from app.errors import InvalidError

Kind = Literal["name", "quoted", "number", "sign", "end"]

_TOKEN = re.compile(
    rf"(?P<name>{BARE_NAME.pattern})"
    r"|`(?P<quoted>(?:[^`\\]|\\.)*+)`"
    r"|(?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)"
    r"|(?P<sign>[~+\-:*^(),.])"
    r"|\s++",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\([`\\])")
_CONTEXT = 30  # characters


@dataclass(frozen=True)
class Token:
    kind: Kind
    text: str
    place: int


def tokenize(formula: str) -> list[Token]:
    """The last token is of the kind `end`."""
    tokens, place = [], 0
    while place < len(formula):
        match = _TOKEN.match(formula, place)
        if match is None:
            complaint = f"{formula[place]!r} has no meaning. Put a name that holds it in backticks."
            if formula[place] == "`":
                complaint = "This backtick is never closed."
            raise fault(formula, place, complaint)
        if kind := match.lastgroup:
            tokens.append(Token(cast(Kind, kind), _ESCAPE.sub(r"\1", match[kind]), place))
        place = match.end()
    return [*tokens, Token("end", "", place)]


def fault(
    formula: str,
    place: int,
    complaint: str,
    code: str = "invalid_formula",
    column: str | None = None,
) -> InvalidError:
    """An error at a character of the formula, which it counts from 1."""
    rest = formula[place : place + _CONTEXT]
    where = f"At character {place + 1} of the formula, {rest!r}" if rest else "At the formula's end"
    return InvalidError(code, f"{where}: {complaint}", "formula", column)
