"""Telling the entries of a document's reference list from the rest of its text."""

import re

from core.goals.contents import with_subsections
from core.inspection.report import Inspected
from core.sources.addresses import addresses_in

YEAR = r"(?:1[89]|20)[0-9]{2}"
SURNAME = r"(?![a-z])[^\W\d_][\w'’-]{1,30}"

_LIST = (
    r"(key |selected )?(references?|sources?)( list| cited| used| consulted)?|bibliograph\w+|citations"
    r"|(works|literature) cited|further reading|literatur(verzeichnis)?|quellen(verzeichnis)?|références"
    r"|refer[eê]ncias|fuentes|bibliograf\w+|参考文献|参考資料|参考资料"
)
_HEADING = re.compile(rf"[\W\d]*({_LIST})( (and|&) ({_LIST}|notes|links))?[\W\d]*(cont\w*)?\W*", re.IGNORECASE)
_ENTRY = re.compile(rf"(\(|[.,] ){YEAR}[a-z]?([.,;)]|$)|n\.d\.|^\W?[0-9]{{1,3}}[\].](?![0-9])|^{SURNAME}, [A-Z]\.")


def divided(found: Inspected) -> tuple[str, list[str]]:
    """The text without the entries of its list, and every line under the list's heading."""
    sections = found.sections
    listed = {
        id(each)
        for at, section in enumerate(sections)
        if _HEADING.fullmatch(section.heading[:100])
        for each in with_subsections(sections, at)
    }
    body, lines = [], []
    for section in sections:
        own = [line.strip() for line in section.text.splitlines()]
        if id(section) in listed:
            lines += own
            own = [line for line in own if not is_entry(line)]
        body += [section.heading, *own]
    return "\n".join(body), lines


def is_entry(line: str) -> bool:
    """Of a line under the list's heading, which may also be a remark: a year within a sentence makes no entry."""
    is_dated = not line.endswith((".", ":", "。")) and re.search(rf"\b{YEAR}\b", line)
    return bool(is_dated or _ENTRY.search(line) or addresses_in(line))
