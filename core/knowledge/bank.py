"""One process's knowledge bank: search with the graph behind it, and the upkeep of its indexes."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import structlog

from core.current import Current
from core.knowledge import loading
from core.knowledge.graph import expansion
from core.knowledge.graph.expansion import Reached
from core.knowledge.search.embedding import Embedders, NoEmbeddings
from core.knowledge.search.searcher import Filters, Searcher, Way
from core.policy.errands import NO_RUN, Errand
from core.policy.purse import Paying
from storage.database import Database
from storage.knowledge.records import Passage, Scopes
from storage.records import StorageUnavailable
from storage.spending import Payer

log = structlog.get_logger()

POLL_SECONDS = 30.0
STARTING_SECONDS = 5.0
"""A server that has just started has messages to catch up on first."""
TROUBLE_SECONDS = 600.0
MOST_REACHED = 4


@dataclass(frozen=True)
class Results:
    passages: Sequence[Passage]
    reached: Sequence[Reached]
    """Through the graph, from those passages and from what the query names."""
    notice: str


class Bank:
    def __init__(self, database: Database, current: Current, cache: Path) -> None:
        self.database = database
        self.embedders = Embedders(cache, current.settings)
        self.searcher = Searcher(database, self.embedders)
        self._current = current
        self._wanted = asyncio.Event()
        self._tended = asyncio.Event()

    def paying(self, payer: Payer | None = None) -> Paying:
        """With no payer, it is the operator's upkeep."""
        payer = payer or Payer(NO_RUN, self._current.access().operator, "", None)
        return Errand(self.database, self._current, payer).paying

    async def search(
        self,
        query: str,
        scopes: Scopes,
        paying: Paying,
        filters: Filters,
        limit: int,
        *,
        way: Way = "hybrid",
        graph: bool = True,
    ) -> Results:
        """The graph knows no filters, so a search that has any does without it."""
        found = await self.searcher.search(query, scopes, paying, filters=filters, limit=limit, way=way)
        if not (graph and found.passages and filters == Filters()):
            return Results(found.passages, (), found.notice)
        async with self.database.read() as work:
            reached = await expansion.expand(work, scopes, query, found.passages, MOST_REACHED)
        return Results(found.passages, reached, found.notice)

    async def keep(self, *, unasked: bool = True) -> None:
        """Finish what a kill or a change of model has left undone, until it is cancelled."""
        wait = min(POLL_SECONDS, STARTING_SECONDS)
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), wait if unasked else None)
            self._wanted.clear()
            tended, self._tended, wait = self._tended, asyncio.Event(), TROUBLE_SECONDS
            try:
                await self._tend()
                wait = POLL_SECONDS
            except (NoEmbeddings, StorageUnavailable) as error:
                log.warning("The knowledge bank's upkeep is put off", reason=str(error))
            except Exception:
                log.exception("The knowledge bank's upkeep failed")
            tended.set()

    async def _tend(self) -> None:
        async with self.database.read() as work:
            has_dropped = bool(await work.documents.in_state("dropped"))
        if has_dropped:
            await loading.clear(self.database)
        if await self.searcher.is_behind() and (count := await self.searcher.catch_up(self.paying())):
            log.info("Passages were embedded", count=count, model=self.embedders.name)

    async def tended(self, seconds: float) -> None:
        """Have `keep` see to what was just added, and wait a while for it."""
        self._wanted.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._tended.wait(), seconds)
