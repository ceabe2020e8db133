"""What a line's wording says about where a paragraph starts, in formats that do not mark it."""

import re

MARKER = re.compile(r"[•◦▪‣●○■·\uf0a7\uf0b7]|[*–-](?=\s|$)|(\[\d{1,3}\]|\(?\d{1,3}[.)]|\([a-z]{1,3}\))(?=\s|$)")
CAPTION = re.compile(r"(fig(ure|\.)?|table|chart|exhibit)\s*\d", re.IGNORECASE)
_NUMBERED = re.compile(r"\[\d{1,3}\]:?\s+\S")
_AUTHOR_AND_DATE = re.compile(r"[^()]{2,300}\. \((\d{4}[a-z]?|n\.d\.)[^()]{0,20}\)\.")
_CLOSED = re.compile(r"([^\W\d_]{2}|[\d)\]”\"])[.?!]$|(https?://|doi:)\S+$")


def starts_reference(previous: str, line: str) -> bool:
    """Whether the line begins an entry of a reference list, rather than going on with the line before."""
    if _NUMBERED.match(line) and (_NUMBERED.match(previous) or _CLOSED.search(previous[-300:])):
        return True
    return bool(_AUTHOR_AND_DATE.match(line) and _CLOSED.search(previous[-300:]))


def could_be_heading(text: str) -> bool:
    """For a line that stands out, as by being bold."""
    short = len(text) <= 100 and len(text.split()) <= 14
    sentence = text.endswith((".", ",", ";", "。")) and not re.match(r"\d+\.", text)
    return short and not sentence and bool(re.search(r"[^\W\d_]{2}", text)) and not CAPTION.match(text)
