"""Searching the web, or the catalogues of papers."""

import asyncio
from collections.abc import Sequence

from pydantic import Field

from core.models import tokens
from core.policy import leaks
from core.tools.talk import Words
from core.tools.tool import Tool, ToolError, ToolResult, Workbench
from core.web import listing, providers, scholar
from core.web.errors import WebError
from core.web.hits import Period
from core.web.marking import NOTICE
from core.wording import one_line

_SPARE_TOKENS = 60


class WebSearch(Tool):
    """Search the web. Fetch a result before you cite it."""

    name = "web_search"
    repeatable = True
    concurrent = True

    query: Words = Field(max_length=400)
    scholar: bool | None = Field(None, description="Search papers.")
    recent: Period | None = None

    def describe(self) -> str:
        return f"Searching {'papers' if self.scholar else 'the web'} for “{one_line(self.query, 60)}”"

    async def run(self, bench: Workbench) -> ToolResult:
        query = one_line(self.query, 400)
        try:
            text = await (self._papers(query, bench) if self.scholar else self._pages(query, bench))
        except WebError as error:
            raise _failure([str(error)]) from None
        return ToolResult(text, effects=leaks.linked(text, unless_in=query))

    async def _pages(self, query: str, bench: Workbench) -> str:
        results = await providers.search(query, self.recent, bench.settings)
        if not results.hits:
            return _nothing(results.problems)
        top = _top("These are snippets. Read a page with web_fetch before you cite it.", results.problems)
        entries = await asyncio.to_thread(lambda: listing.hits(results.hits, _room(bench, top)))
        return "\n".join([top, *(f"{number}.\n{entry}" for number, entry in enumerate(entries, 1))])

    async def _papers(self, query: str, bench: Workbench) -> str:
        papers, problems = await scholar.search(query, self.recent, bench.settings)
        if not papers:
            return _nothing(problems)
        top = _top("These are abstracts. For more than they say, read the paper with web_fetch.", problems)
        entries = await asyncio.to_thread(lambda: listing.papers(papers, _room(bench, top)))
        shown = papers[: len(entries)]
        ids = iter(await bench.ledger.record(*(paper.reading for paper in shown if paper.abstract)))
        labels = [f"Cite as [@{next(ids)}]" if paper.abstract else "Fetch it before you cite it" for paper in shown]
        numbered = enumerate(zip(labels, entries, strict=True), 1)
        return "\n".join([top, *(f"{number}. {label}\n{entry}" for number, (label, entry) in numbered)])


def _top(advice: str, problems: Sequence[str]) -> str:
    return "\n".join([*([f"The results are incomplete. {' '.join(problems)}"] if problems else []), advice, NOTICE])


def _room(bench: Workbench, top: str) -> int:
    return bench.result_tokens - tokens.count(top) - _SPARE_TOKENS


def _nothing(problems: Sequence[str]) -> str:
    if problems:
        raise _failure(problems)
    return "The search found nothing. Try fewer or other words."


def _failure(problems: Sequence[str]) -> ToolError:
    return ToolError(f"The search failed, so it does not show what exists. {' '.join(problems)}")
