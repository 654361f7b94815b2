"""Formulas, from text to terms. A formula is user text: it is parsed, and never evaluated.

text ──tokens──▶ parser ──▶ Formula: a target, and terms that are products of pieces
"""

from app.design.formula.parser import names_in, parse_formula
from app.design.formula.syntax import Formula, FormulaTerm, Piece

__all__ = ["Formula", "FormulaTerm", "Piece", "names_in", "parse_formula"]
