"""What one cell's text may mean."""

import functools
import re
import unicodedata
from typing import NamedTuple

from skills.kit.tables.records import UNCALCULATED, Cell, Percent

_NO_VALUE = re.compile(
    rf"(?i)n\.?/?a\.?|nan|nat|null|none|\\N|[-–—.?]{{1,3}}|#(n/a|div/0!|value!|ref!|name\?|num!|null!)|{UNCALCULATED}"
)
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪₫฿]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|Rs\.?)"
# Any other letters need a space before them, or seat 12A would be a number.
_UNIT = rf"{_CURRENCY}|%|°[CF]?|[kcm]?m|[km]?g|m?[ls]|[hkKM]|bn|[円元원]|(?<= )[^\W\d_][^\s,]{{0,7}}"
_NUMBER = re.compile(
    rf"(?P<lead>[-+(]?) ?(?P<currency>{_CURRENCY})? ?(?P<sign>[-+(]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<power>[eE][-+]?\d{{1,3}})?"
    rf"(?P<trail>[-)]?) ?(?P<unit>{_UNIT})?(?P<end>\)?)"
)
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY}) *-|- *({_CURRENCY})")
# India groups by two above the first thousand.
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?")
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"(?:,?[ T]\d\d?:\d\d.*)?"
YEAR_FIRST = re.compile(rf"\d{{4}}(?:([-/.])\d\d?\1\d\d?{_CLOCK}|[-/]\d\d|年\d\d?月\d\d?日)")
YEAR_LAST = re.compile(rf"(?:\d\d?([-/.])\d\d?\1\d{{4}}|\d\d?/\d\d?/\d\d|\d\d([-.])\d\d\2\d\d){_CLOCK}")
MONTH_NAMED = re.compile(
    rf"(?i)(?:\d\d?[- ]{_MONTH}[- ]\d\d(?:\d\d)?|{_MONTH}(?: \d\d?,?)?[- ]\d{{4}}){_CLOCK}",
)


class Number(NamedTuple):
    with_point: float | None
    """Its value if the decimal mark is a point, and None if that cannot be."""
    with_comma: float | None
    unit: str = ""

    def value(self, mark: str) -> float | None:
        return self.with_point if mark == "." else self.with_comma


def is_gap(cell: Cell) -> bool:
    """Among numbers or dates, that is. Among text, NA may be Namibia."""
    return isinstance(cell, str) and bool(_NO_VALUE.fullmatch(cell))


def is_year(cell: Cell) -> bool:
    return bool(re.fullmatch(r"(19|20)\d\d", str(cell)))


def is_date(cell: Cell) -> bool:
    if not isinstance(cell, str):
        return not isinstance(cell, int | float)
    return any(pattern.fullmatch(cell) for pattern in (YEAR_FIRST, YEAR_LAST, MONTH_NAMED))


def number(cell: Cell) -> Number | None:
    if isinstance(cell, str):
        return _written_number(cell)
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        return None
    return Number(cell, cell, "%" if isinstance(cell, Percent) else "")


@functools.lru_cache(2**12)
def _written_number(text: str) -> Number | None:
    if len(text) > 50:
        return None
    if not text.isascii():
        # Normalising would turn 10² into 102.
        if re.search(r"\d[²³¹¼½¾⁰-⁹]", text):
            return None
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-").replace("’", "'")
    if zero := _ACCOUNTING_ZERO.fullmatch(text):
        return Number(0, 0, zero[1] or zero[2])
    if not (parts := _NUMBER.fullmatch(text)):
        return None
    signs = "".join(parts.group("lead", "sign", "trail", "end"))
    if signs not in ("", "+", "-", "()"):
        return None

    def value(pattern: re.Pattern[str], mark: str) -> float | None:
        if not pattern.fullmatch(parts["digits"]):
            return None
        plain = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(",", ".") + (parts["power"] or "")
        return (int(plain) if plain.isdigit() else float(plain)) * (-1 if signs in ("-", "()") else 1)

    found = Number(
        value(_WITH_POINT, "."), value(_WITH_COMMA, ","), " ".join(filter(None, parts.group("currency", "unit")))
    )
    return None if found.with_point is None and found.with_comma is None else found
