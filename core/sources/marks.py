"""The marks, such as [@S3], with which a model cites the ledger, and how a chat is shown them."""

import re
from collections.abc import Sequence

from core.messages import literal
from core.sources.ledger import Source
from core.wording import one_line

_MARK = re.compile(r"\[@S[0-9]{1,6}(?:[,;] ?@?S[0-9]{1,6})*\]")
_ID = re.compile(r"S[0-9]+")


def ids_in(text: str) -> list[str]:
    return [each for mark in _MARK.findall(text) for each in _ID.findall(mark)]


def resolved(markdown: str, sources: Sequence[Source]) -> str:
    """With numbers for the marks, and a list of their sources at the end. A mark of nothing that was read stays."""
    by_id, numbers = {source.id: source for source in sources}, dict[str, int]()

    def numbered(mark: re.Match[str]) -> str:
        if not by_id.keys() >= set(ids := _ID.findall(mark[0])):
            return mark[0]
        return f"[{', '.join(str(numbers.setdefault(each, len(numbers) + 1)) for each in ids)}]"

    text = _MARK.sub(numbered, markdown)
    entries = [f"{number}. {_entry(by_id[each])}" for each, number in numbers.items()]
    return "\n".join([text, "", "### Sources", "", *entries]) if entries else text


def _entry(source: Source) -> str:
    reading = source.reading
    title = literal(one_line(reading.title or reading.address, 150))
    if not re.fullmatch(r"https?://[^\s<>\\]+", reading.address):
        return title
    return f"[{title}](<{reading.address}>)"
