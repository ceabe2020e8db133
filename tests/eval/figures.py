"""Finding a figure in text, however it is rounded and punctuated."""

import re

_NUMBER = re.compile(r"(?<![\w.,])(\d+(?:(?:[.,]|[\u00a0\u202f](?=\d{3}))\d+)*)\s?(thousand\b|million\b|[kKM]\b)?")
_SCALES = {"": 1, "thousand": 1e3, "k": 1e3, "million": 1e6, "m": 1e6}
NEAR = 200
"""How many characters may lie between a name and its figure."""


def _readings(digits):
    """The value and its number of decimals, read in the English way and in the German."""
    for group, point in (",.", ".,"):
        if found := re.fullmatch(rf"(\d+|\d{{1,3}}(?:[{group}\s]\d{{3}})+)(?:[{point}](\d+))?", digits):
            whole, fraction = re.sub(r"\D", "", found[1]), found[2] or ""
            yield float(f"{whole}.{fraction}"), len(fraction)


def states(text, expected, within=0.05, beside=""):
    """Whether the text holds `expected`, rounded correctly and by no more than `within`, near the name `beside`.

    The sign is ignored, since words often carry it.
    """
    for found in _NUMBER.finditer(text):
        scale = _SCALES[(found[2] or "").lower()]
        if beside.casefold() in text[max(0, found.start() - NEAR) : found.end() + NEAR].casefold():
            for value, decimals in _readings(found[1]):
                if abs(value * scale - abs(expected)) <= min(within, scale * 0.5 / 10**decimals) + 1e-9:
                    return True
    return False
