"""Searching the catalogues of papers together, for one list in which each paper comes once."""

import asyncio
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta

from core.sources.addresses import identity
from core.sources.ledger import Reading
from core.web.catalogues import EXCHANGES, Paper, arxiv_by_id
from core.web.errors import WebError
from core.web.hits import Period
from core.web.services import ask
from core.web.settings import Catalogue, WebSettings

CATALOGUE_SECONDS = 30.0
"""The others' results wait for the slowest."""
LOOK_UP_SECONDS = 15.0
_DAYS: dict[Period, int] = {"day": 1, "week": 7, "month": 31, "year": 366}
_RANK_DAMPING = 5


async def search(query: str, recent: Period | None, settings: WebSettings) -> tuple[list[Paper], list[str]]:
    """The papers, best first, and a sentence on each catalogue that failed."""
    since = date.today() - timedelta(_DAYS[recent]) if recent else None

    async def one(name: Catalogue) -> list[Paper] | str:
        try:
            request, read = EXCHANGES[name](query, since, settings)
            return await ask(request, read, min(settings.web_timeout_seconds, CATALOGUE_SECONDS))
        except WebError as error:
            return str(error)

    replies = await asyncio.gather(*(one(name) for name in EXCHANGES if name in settings.scholar_catalogues))
    lists = [reply for reply in replies if isinstance(reply, list)]
    return _merged(lists), [reply for reply in replies if isinstance(reply, str)]


async def completed(reading: Reading, settings: WebSettings) -> Reading:
    """With arXiv's own details, if it is there. Its PDFs seldom state a title or authors, and are dated when remade."""
    name = identity(reading.address)
    if name.startswith("arxiv:") and "arxiv" in settings.scholar_catalogues:
        with suppress(WebError):
            for paper in await ask(*arxiv_by_id(name.removeprefix("arxiv:"), settings), LOOK_UP_SECONDS):
                if identity(paper.reading.address) == name:
                    return replace(paper.reading, aliases=(reading.address, *reading.aliases, *paper.reading.aliases))
    return reading


@dataclass
class _Group:
    """The records of one paper."""

    papers: list[Paper]
    keys: set[str]
    score: float


def _merged(lists: Sequence[Sequence[Paper]]) -> list[Paper]:
    """By reciprocal rank, so a paper that several catalogues find comes first. One that can be read counts double."""
    groups: list[_Group] = []
    for papers in lists:
        for rank, paper in enumerate(each for each in papers if each.reading.title and each.reading.address):
            new = _Group([paper], _keys(paper.reading), 1 / (rank + _RANK_DAMPING))
            # A record with both a DOI and an arXiv id can join two that had nothing in common.
            same = [group for group in groups if group.keys & new.keys] + [new]
            groups = [group for group in groups if not group.keys & new.keys]
            records = [each for group in same for each in group.papers]
            keys = {key for group in same for key in group.keys}
            groups.append(_Group(records, keys, sum(group.score for group in same)))
    groups.sort(key=lambda group: -group.score * (1 + any(paper.abstract for paper in group.papers)))
    return [_combined(group.papers) for group in groups]


def _keys(reading: Reading) -> set[str]:
    """Different papers share a title, so it counts only together with the first author."""
    if not reading.authors:
        return reading.identities
    words = unicodedata.normalize("NFKD", reading.title + reading.authors[0].partition(",")[0]).casefold()
    return reading.identities | {"".join(filter(str.isalnum, words))}


def _combined(papers: list[Paper]) -> Paper:
    """The published version is the one to cite, and its details are not mixed with a preprint's."""
    papers = sorted(papers, key=lambda paper: paper.reading.kind == "article")
    readings = [paper.reading for paper in papers]
    best = readings[0]
    addresses = dict.fromkeys(address for each in readings for address in (each.address, *each.aliases))
    reading = replace(
        best,
        authors=next((each.authors for each in readings if each.authors), ()),
        published=next((each.published for each in readings if each.published), ""),
        aliases=tuple(address for address in addresses if address != best.address),
    )
    return Paper(
        reading,
        next((paper.abstract for paper in papers if paper.abstract), ""),
        next((paper.pdf for paper in papers if paper.pdf), ""),
        max(paper.citations for paper in papers),
    )
