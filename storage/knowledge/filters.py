"""Which passages a search may find."""

import datetime
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ARRAY, BigInteger, ColumnElement, Select, any_, func, literal, select
from sqlalchemy.ext.asyncio import AsyncConnection

from storage.knowledge.documents import visible
from storage.knowledge.records import Passage, Scopes
from storage.knowledge.schema import documents
from storage.knowledge.search_schema import facets

MOST_TAGS = 20
LONGEST_VALUE = 1000
_DATE = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?")


class BadFilter(ValueError):
    """Its message says what is wrong."""


@dataclass(frozen=True)
class Filters:
    """All that are given must hold, whatever their case and accents. Raises BadFilter."""

    tags: Sequence[str] = ()
    author: str = ""
    """Part of a name."""
    since: str = ""
    """As 2024, 2024-03 or 2024-03-09. A passage counts if any day of its date does, and never if it has no date."""
    until: str = ""
    origin: str = ""
    """Part of a path, a URL or a title."""
    format: str = ""

    def __post_init__(self) -> None:
        if len(self.tags) > MOST_TAGS:
            raise BadFilter(f"A search takes at most {MOST_TAGS} tags.")
        if any(len(each) > LONGEST_VALUE for each in (*self.tags, self.author, self.origin, self.format)):
            raise BadFilter(f"A filter takes at most {LONGEST_VALUE:,} characters.")
        for name, date in (("since", self.since), ("until", self.until)):
            if date and not _days(date):
                raise BadFilter(f"`{name}` must be a date like 2024, 2024-03 or 2024-03-09, not {date[:40]!r}.")


@dataclass(frozen=True)
class Reach:
    scopes: Scopes
    filters: Filters
    few: Sequence[int] | None = None
    """The ids of all such passages, if they are few enough to be compared one by one."""
    is_narrow: bool = False
    """Most passages have turned out to be beyond it, so it pays to check each before it is scored."""

    @property
    def query(self) -> Select[int]:
        """Of their ids."""
        given, c = self.filters, facets.c
        wanted = [c.tags.contains(_tags([tag]), autoescape=True) for tag in given.tags]
        if given.author:
            wanted.append(c.authors.contains(_plain(given.author), autoescape=True))
        if given.origin:
            wanted.append(c.names.contains(_plain(given.origin), autoescape=True))
        if given.format:
            wanted.append(func.lower(documents.c.format) == _plain(given.format))
        if since := _days(given.since):
            wanted.append(c.last_day >= since[0])
        if until := _days(given.until):
            wanted.append(c.first_day <= until[1])
        return (
            select(c.passage_id).join(documents, documents.c.id == c.document_id).where(visible(self.scopes), *wanted)
        )

    def has(self, passage_id: ColumnElement[int]) -> ColumnElement[bool]:
        return self.query.where(facets.c.passage_id == passage_id).exists()


def facets_of(passage: Passage, document_title: str) -> dict[str, object]:
    content = passage.content
    first_day, last_day = _days(content.date) or (None, None)
    names = dict.fromkeys([passage.origin, document_title, content.title, content.address])
    return {
        "passage_id": passage.id,
        "document_id": passage.document_id,
        "first_day": first_day,
        "last_day": last_day,
        "tags": _tags(content.tags),
        "authors": "\n".join(map(_plain, content.authors)),
        "names": "\n".join(map(_plain, names)),
    }


def among(db: AsyncConnection, column: ColumnElement[Any], ids: Sequence[int]) -> ColumnElement[bool]:
    """IN, with one parameter however many there are."""
    if db.dialect.name == "sqlite":
        return column.in_(select(func.json_each(json.dumps(ids)).table_valued("value").c.value))
    return column == any_(literal(ids, ARRAY(BigInteger)))


async def ids_of(db: AsyncConnection, query: Select[int]) -> list[int]:
    """In no order. They come as one value, since making a row of each takes longer than finding it."""
    (column,) = query.subquery().c
    if db.dialect.name == "sqlite":
        return list(json.loads(await db.scalar(select(func.json_group_array(column))) or "[]"))
    return list(await db.scalar(select(func.array_agg(column))) or ())


def _plain(text: str) -> str:
    """The databases do not agree on the case of anything but ASCII."""
    kept = re.sub("[\0\u0300-\u036f\ud800-\udfff]", "", unicodedata.normalize("NFKD", text))
    return " ".join(kept.casefold().split())


def _tags(tags: Iterable[str]) -> str:
    return "".join(f"\n{_plain(tag).removeprefix('#')}\n" for tag in tags)


def _days(date: str) -> tuple[int, int] | None:
    """Bounds on its first and last day, as numbers like 20240309."""
    if not (match := _DATE.fullmatch(date)):
        return None
    try:
        datetime.date(*map(int, match.groups("01")))
    except ValueError:
        return None
    return int("".join(match.groups("00"))), int("".join(match.groups("99")))
