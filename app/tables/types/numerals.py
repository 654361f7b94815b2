"""Numbers as people write them, and the words that they write for no number."""

import re
from typing import Literal, NamedTuple

Mark = Literal[".", ","]

GAPS = frozenset(
    {"na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none", "nil"}
    | {"missing", "\\n", "?", ".", "..", "-", "--", "–", "—"}
)
PLAIN = re.compile(r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?", re.ASCII)

_INFINITE = re.compile(r"[+-]?inf(inity)?", re.ASCII | re.IGNORECASE)
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿₫₱₴₦])"
# A number with its sign, currency, percent sign or the parentheses of a loss.
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])?(?:(?P<currency>{_CURRENCY}) *+(?P<inner>[+-])?)?"
    r"(?P<digits>(?:[\d.,']| (?=\d))++)(?P<exponent>[eE][+-]?\d++)?"
    rf"(?: ?(?P<symbol>%|{_CURRENCY}))?(?P<trailing>-)?(?(open)\))",
    re.ASCII,
)
# Its digits with a decimal point, then with a decimal comma. Groups are of three, or India's.
_DIGITS = [
    re.compile(
        rf"(?P<whole>\d*+|[1-9]\d{{0,2}}(?P<by>[{other}' ])(?:\d{{3}}(?P=by))*\d{{3}}{lakhs})"
        rf"(?:[{mark}](?P<fraction>\d*+))?"
    )
    for mark, other, lakhs in ((".", ",", r"|[1-9]\d?(?:,\d\d)+,\d{3}"), (",", ".", ""))
]
# Full-width digits, and the minus signs, apostrophes and spaces of typesetting.
_TYPED = str.maketrans("０１２３４５６７８９．，－−–’\u00a0\u202f\u2009", "0123456789.,---'   ")


class Numeral(NamedTuple):
    """A number's value if the decimal mark is a point, and if it is a comma."""

    point: float | None
    comma: float | None
    symbol: str = ""  # a currency or percent sign

    @property
    def mark(self) -> Mark | None:
        """The decimal mark that this spelling proves."""
        if self.point is None:
            return ","
        return "." if self.comma is None else None

    @property
    def is_ambiguous(self) -> bool:
        """Whether both marks give a number, and not the same one, as for 1,250."""
        return self.mark is None and self.point != self.comma

    def value(self, mark: Mark) -> float | None:
        """The number if this is the decimal mark, or None if it cannot be."""
        return self.point if mark == "." else self.comma

    def preferring(self, mark: Mark) -> float:
        """The number by the mark that its spelling proves, or else by this one."""
        return float(self.value(self.mark or mark) or 0)


def is_gap(value: str | float) -> bool:
    """Whether a number, date or true/false column takes this for a gap."""
    return isinstance(value, str) and value.lower() in GAPS


def parse_numeral(value: str | float) -> Numeral | None:
    """Both readings of a cell, or None if it is no number with either decimal mark."""
    if not isinstance(value, str):
        return Numeral(float(value), float(value))
    if PLAIN.fullmatch(value) and value[-4:-3] != ".":  # 1.234 may be a thousand and more
        number = float(value)
        return Numeral(number, None if "." in value else number)
    if _INFINITE.fullmatch(value):
        return Numeral(float(value), float(value))
    match = _DRESSED.fullmatch(value if value.isascii() else value.translate(_TYPED))
    return _undress(match) if match else None


def _undress(match: re.Match[str]) -> Numeral | None:
    signs = "".join(filter(None, match.group("open", "sign", "inner", "trailing")))
    percent = match["symbol"] == "%"
    if len(signs) > 1 or (match["currency"] and match["symbol"]) or (percent and match["exponent"]):
        return None
    sign = "-" if signs in ("-", "(") else ""
    exponent = "e-2" if percent else match["exponent"] or ""  # one rounding, where /100 has two
    point, comma = (_value(sign, digits.fullmatch(match["digits"]), exponent) for digits in _DIGITS)
    if point is None and comma is None:
        return None
    return Numeral(point, comma, match["currency"] or match["symbol"] or "")


def _value(sign: str, digits: re.Match[str] | None, exponent: str) -> float | None:
    if digits is None or not (digits["whole"] or digits["fraction"]):
        return None
    if exponent and digits["by"] == ".":  # nobody groups the digits of 1.234e5
        return None
    whole = "".join(filter(str.isdigit, digits["whole"]))
    return float(f"{sign}{whole}.{digits['fraction'] or ''}{exponent}")
