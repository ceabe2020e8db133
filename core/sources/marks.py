"""The marks, such as [@S3], with which a model cites the ledger, and how a chat is shown them."""

import re
from collections.abc import Sequence

from core.markdown import literal
from core.sources.ledger import Source
from core.wording import one_line

_ONE = r"S[0-9]{1,6}(?:, pp?\. ?[0-9][0-9–-]{0,12})?"
_MARK = re.compile(rf"\[@{_ONE}(?:[,;] ?@?{_ONE})*\]")
_ITEM = re.compile(r"(S[0-9]+)(, p[^,;\]]+)?")


def ids_in(text: str) -> list[str]:
    return [each for mark in _MARK.findall(text) for each, _ in _ITEM.findall(mark)]


def resolved(markdown: str, sources: Sequence[Source]) -> str:
    """With numbers for the marks, and a list of their sources at the end. A mark of nothing that was read stays."""
    by_id, numbers = {source.id: source for source in sources}, dict[str, int]()

    def numbered(mark: re.Match[str]) -> str:
        if not by_id.keys() >= set(ids_in(mark[0])):
            return mark[0]
        items = (f"{numbers.setdefault(each, len(numbers) + 1)}{page}" for each, page in _ITEM.findall(mark[0]))
        return f"[{', '.join(items)}]"

    text = _MARK.sub(numbered, markdown)
    return _with_list(text, [f"{number}. {_entry(by_id[each])}" for each, number in numbers.items()])


def listed(markdown: str, sources: Sequence[Source]) -> str:
    """With that list, but the marks kept, so that a check need not guess what a number stands for."""
    cited = set(ids_in(markdown))
    return _with_list(markdown, [f"1. [@{each.id}] {_entry(each)}" for each in sources if each.id in cited])


def _with_list(text: str, entries: Sequence[str]) -> str:
    return "\n".join([text, "", "### Sources", "", *entries]) if entries else text


def _entry(source: Source) -> str:
    reading = source.reading
    title = literal(one_line(reading.title or reading.address, 150))
    if not re.fullmatch(r"https?://[^\s<>\\]+", reading.address):
        return title
    return f"[{title}](<{reading.address}>)"
