"""Reading the figures in prose, and telling whether a known value bears one out."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from core.sources.addresses import without_addresses
from core.wording import one_line

SMALLEST = 13
"""A bare whole number below this is a count that anyone can make."""

_GROUPED = r"[0-9]{1,3}(?:(?:,[0-9]{2,3}){0,8},[0-9]{3}|(?:[.'’\u00a0\u202f\u2009][0-9]{3}){1,9})(?![0-9])"
_NUMBER = rf"(?:{_GROUPED}|[0-9]{{1,30}})(?:[.,][0-9]{{1,30}})?|\.[0-9]{{1,30}}"
_SCALES = {
    **dict.fromkeys(["k", "thousand", "千"], 1e3),
    **dict.fromkeys(["m", "mn", "mio", "million", "millions", "millionen", "millones"], 1e6),
    **dict.fromkeys(["b", "bn", "billion", "billions", "mrd", "milliard", "milliards", "milliarden"], 1e9),
    **dict.fromkeys(["t", "tn", "trillion"], 1e12),
    "万": 1e4,
    "億": 1e8,
    "亿": 1e8,
    "lakh": 1e5,
    "crore": 1e7,
}
_PERCENT = re.compile(r"%|％|per ?cent.*|pp|pts?|points?|prozent|pour|por")
_CONVERSIONS = {
    r"min(ute)?s?": (1 / 60, 60),
    r"h|hrs?|hours?": (1 / 3600, 1 / 60, 24),
    r"days?": (1 / 86400, 1 / 24, 7),
    r"cm": (0.1, 100, 2.54),
    r"mm": (10, 25.4),
    r"inch(es)?": (1 / 25.4, 1 / 2.54),
    r"mi|miles?|mph": (1 / 1.609344,),
    r"km": (1.609344,),
    r"lbs?|pounds?": (2.20462,),
    r"kg": (1 / 2.20462,),
    r"[kmgt]i?b": (2.0**-10, 2.0**-20, 2.0**-30, 2.0**-40),
}
_METRIC = re.compile(r"[kmgtµ]?(wh?|m|g|l|b|s|hz)|seconds?|secs?|tonnes?|(kilo|milli)?(met|lit)(er|re)s?")
_THOUSANDS = (1e-9, 1e-6, 1e-3, 1e3, 1e6)

_FIGURE = re.compile(
    rf"(?<![0-9A-Za-z_.])(?P<currency>[$€£¥₹]\s?)?(?P<number>{_NUMBER})(?![0-9]|\.[0-9])"
    r"(?=(?P<gap>[ \u00a0\u202f]?)(?P<unit>[%％×千万億亿]|per cent|[A-Za-zµ]+|))"
)
_RANGE = re.compile(r" ?(?:[–-]|to) ?")
_PLAIN = re.compile(r"[0-9]{0,30}\.?[0-9]{1,30}(?:[eE][-+]?[0-9]{1,2}(?![0-9]))?")
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t(?:ember)?)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_LABELS = (
    "section|clause|article|chapter|part|step|figure|fig|table|slide|page|p|pp|question|item|appendix|exhibit"
    "|paragraph|rule|line|week|no|vol|version|python|flask|openapi|swagger|http|status|port|iso|rfc|apa|suite"
)
_NO_FIGURES = re.compile(
    "|".join(
        [
            r"`[^`\n]{1,300}`",
            r"\[[@S0-9,;–\- ]{1,80}\]",
            r"\b[0-9]{4}-[0-9]{2}(?:-[0-9]{2})?(?![0-9])|\b[0-9]{1,4}([./])[0-9]{1,2}\1[0-9]{1,4}\b",
            r"(?<=[ (])(?:19|20)[0-9]{2}[a-z](?=[,;)])",
            r"\b(?:[12]?[0-9]|3[01])\.? (?:de )?[^\W\d_]{3,10} (?:de )?(?:19|20)[0-9]{2}\b",
            r"\b(?:19|20)[0-9]{2}[–/][0-9]{2}\b|\b[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?|\b24/7\b",
            r"[0-9]{1,2}月[0-9]{1,2}日|第[0-9]{1,4}",
            rf"\b[0-9]{{1,2}}\.? {_MONTH}|\b{_MONTH} [0-9]{{1,2}}(?![0-9%]|[.,][0-9])",
            rf"(?:(?i:\b(?:{_LABELS})s?\.? )|[§#№]{{1,2}} ?)[0-9][0-9.]{{0,12}}+(?:[–-][0-9.]{{1,12}}+)?+(?!%|,[0-9])",
            r"^\W{0,3}[0-9]{1,3}(?:[.)]|(?:\.[0-9]{1,2})+\.?)\s+(?=[A-Z“\"])",
            r"\b[A-Za-z]{0,20}[A-Z][A-Za-z]{0,20}[-/][0-9][0-9A-Za-z./-]{0,20}",
            r"\b(?:9[059]|100) ?%(?= (?:CI|confidence|interval))|\b100 ?%",
        ]
    ),
    re.MULTILINE,
)


@dataclass(frozen=True)
class Figure:
    written: str
    """With its currency, percent sign or scale."""
    number: str
    unit: str
    context: str

    @property
    def values(self) -> set[float]:
        return {value for value, _ in _readings(self.number)}


def figures_in(text: str) -> Iterator[Figure]:
    """Years, dates, small counts, the numbers of sections and those in names are no figures."""
    for whole_line in without_addresses(text).splitlines():
        line = _NO_FIGURES.sub(lambda match: " " * len(match[0]), whole_line)
        for match in _FIGURE.finditer(line):
            number, unit = match["number"], match["unit"].casefold()
            marked = unit in _SCALES or unit in ("x", "×") or bool(_PERCENT.fullmatch(unit))
            if unit and not (match["gap"] or marked or _factors(unit)):
                continue
            is_bare = number.isdecimal() and not (marked or match["currency"])
            if not number.strip("0.,") or (is_bare and (int(number) < SMALLEST or 1800 <= int(number) <= 2100)):
                continue
            written = match[0] + (match["gap"] + match["unit"] if marked else "")
            context = whole_line[max(0, match.start() - 40) : match.end() + 30]
            # In "4.2 to 4.8 million", the unit is that of both.
            upper = (dash := _RANGE.match(line, match.end())) and _FIGURE.match(line, dash.end())
            yield Figure(written, number, upper["unit"].casefold() if upper else unit, one_line(context))


def values_in(text: str) -> Iterator[tuple[float, int, int]]:
    """Each value that a number in any text may stand for, with where it starts and ends."""
    for match in _PLAIN.finditer(text):
        yield float(match[0]), match.start(), match.end()
    for match in _FIGURE.finditer(text):
        scale = _SCALES.get(match["unit"].casefold())
        if scale or not match["number"].isdecimal():
            for value, _ in _readings(match["number"]):
                for each in {value, value * (scale or 1)}:
                    yield each, *match.span("number")


def _readings(number: str) -> list[tuple[float, float]]:
    """With a decimal point and with a decimal comma, where each is possible, and how far rounding may have moved it."""
    readings = []
    for point, separator in (".,", ",."):
        whole, _, decimals = re.sub(r"[^0-9.,]", "", number).partition(point)
        is_grouped = re.fullmatch(r"[1-9][0-9]{0,2}([.,][0-9]{2,3})*[.,][0-9]{3}", whole)
        if (separator in whole and not is_grouped) or (decimals and not decimals.isdecimal()):
            continue
        digits = whole.replace(separator, "") or "0"
        value = float(f"{digits}.{decimals or 0}")
        zeros = 0 if decimals else len(digits) - len(digits.rstrip("0"))
        # "1,200" may be 1,232 rounded, but "1,000" does not stand for 1,400.
        readings.append((value, max(0.5 * 10.0 ** -len(decimals), min(0.5 * 10.0**zeros, value / 20) * bool(zeros))))
    return readings


def _factors(unit: str) -> tuple[float, ...]:
    """By which a known value may have been multiplied, to give a figure with this unit."""
    converted = next((factors for units, factors in _CONVERSIONS.items() if re.fullmatch(units, unit)), ())
    if scale := _SCALES.get(unit):
        return 1 / scale, *_THOUSANDS
    return (100,) if _PERCENT.fullmatch(unit) else (*converted, *(_THOUSANDS if _METRIC.fullmatch(unit) else ()))


class Known:
    def __init__(self, values: Iterable[float]) -> None:
        self._values = sorted(set(values))

    def bears_out(self, figure: Figure) -> bool:
        for value, slack in _readings(figure.number):
            # A table may be in thousands or millions. With fewer digits, that would match by chance.
            scaled = (1e3, 1e6) if value >= 1e4 and len(str(int(value)).rstrip("0")) >= 3 else ()
            for factor in (1, *scaled, *_factors(figure.unit)):
                low, high = ((value + side * slack * 1.000001) / factor for side in (-1, 1))
                at = bisect_left(self._values, low)
                if at < len(self._values) and self._values[at] <= high:
                    return True
        return False
