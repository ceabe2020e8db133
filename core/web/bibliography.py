"""Names, dates and titles as pages and catalogues write them, in the forms that the ledger keeps."""

import html
import re
from collections.abc import Iterable

from core.wording import one_line

MOST_AUTHORS = 100
_ORGANISATION = re.compile(
    r"\b(?:agency|association|bank|board|bureau|cent(?:er|re)|collaboration|collective|college|commission|committee|company|"
    r"consortium|contributors|corporation|council|department|desk|editors?|for|foundation|fund|gmbh|group|inc|"
    r"institute?|labs?|laborator(?:y|ies)|llc|ltd|ministry|network|news|of|office|organi[sz]ation|press|project|"
    r"research|school|services?|society|staff|statistics|survey|team|the|union|university)\b|[&\d]",
    re.I,
)
_SUFFIX = re.compile(r",? (?:[JS]r\.?|II|III|IV)$")
_TAG = re.compile(r"</?([A-Za-z][\w:.-]*+)[^<>]*+>")
_DATE = re.compile(r"((?:1[5-9]|20)\d\d)(?:[-/](0?[1-9]|1[0-2])(?!\d)(?:[-/](0?[1-9]|[12]\d|3[01])(?!\d))?)?")


def authors(names: Iterable[str], site: str = "") -> tuple[str, ...]:
    written = [line for name in names if (line := one_line(name, 120))][:MOST_AUTHORS]
    return tuple(_author(name, site) for name in written)


def _author(name: str, site: str) -> str:
    if _ORGANISATION.search(name) or name.casefold() == site.casefold():
        return organisation(name)
    name = _SUFFIX.sub("", name)
    words = name.split()
    if "," in name or not 2 <= len(words) <= 5:
        return name
    # A family name starts at its particle, as in "van der Berg".
    at = next((at for at, word in enumerate(words) if at and word.islower()), len(words) - 1)
    return f"{' '.join(words[at:])}, {' '.join(words[:at])}"


def organisation(name: str) -> str:
    """To the ledger, a comma means a person."""
    return one_line(name.replace(",", " "), 120)


def date(text: str) -> str:
    """Only the year, unless it is written year first: 03/04/2024 could be in March or April."""
    found = _DATE.search(text[:100])
    return "-".join(part.zfill(2) for part in found.groups() if part) if found else ""


def doi(text: str) -> str:
    found = re.search(r"10\.\d{4,9}/[!-~]+", text[:300])
    return found[0] if found else ""


def without_tags(text: str) -> str:
    """For the HTML in a snippet and the JATS in an abstract."""
    blocks = ("p", "br", "title", "sec")
    return html.unescape(_TAG.sub(lambda tag: " " * (tag[1].rpartition(":")[2] in blocks), text[:20_000]))
