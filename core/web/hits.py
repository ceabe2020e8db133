"""What every search provider's results become."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from core.sources.addresses import identity

Period = Literal["day", "week", "month", "year"]
MOST_HITS = 8
_LINK = re.compile(r"https?://\S{1,1000}", re.I)


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str = ""
    date: str = ""


@dataclass(frozen=True)
class Results:
    hits: Sequence[Hit]
    problems: Sequence[str] = ()
    """Sentences on what did not answer, so that few hits are not taken for all that there is."""


def usable(hits: Iterable[Hit]) -> list[Hit]:
    distinct: dict[str, Hit] = {}
    for hit in hits:
        if _LINK.fullmatch(hit.url):
            distinct.setdefault(identity(hit.url), hit)
    return list(distinct.values())[:MOST_HITS]
