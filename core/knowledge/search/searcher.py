"""Hybrid search: the best passages by their words and by their meaning, fused by rank."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Literal

from core.knowledge.search import catching_up, indexing
from core.knowledge.search.by_meaning import MemoryIndex
from core.knowledge.search.by_words import WordSearch
from core.knowledge.search.embedding import REMEMBER_SECONDS, Embedder, Embedders
from core.knowledge.search.errors import NoEmbeddings, Resized
from core.policy.purse import Paying
from storage.database import Database, Work
from storage.knowledge.filters import BadFilter, Filters, Reach
from storage.knowledge.records import Passage, Scopes
from storage.knowledge.search import Mark

__all__ = ["BadFilter", "Filters", "Found", "Searcher", "Statistics", "Way"]

Way = Literal["hybrid", "text", "vectors"]

DEPTH = 100
"""How many passages each part puts forward."""
RRF_K = 60
FEW = 3000
"""With no more passages than this within reach, each one is scored."""
MOST_CHARACTERS = 4000
"""Of a query. The rest is ignored."""
UNFINISHED = "Some passages have no vector yet, so only their words can find them."


@dataclass(frozen=True)
class Found:
    passages: list[Passage]
    """The best first."""
    notice: str = ""
    """What held the search back, if anything did."""


@dataclass(frozen=True)
class Statistics:
    model: str
    vectors: int
    missing: int
    index: str
    """What finds the nearest vectors, in words."""
    text_index: str


@dataclass(frozen=True)
class _Survey:
    """What takes a scan to learn, and holds for as long as the mark does."""

    mark: Mark
    model: str
    passages: int
    is_embedded: bool


class Searcher:
    """One for each process."""

    def __init__(self, database: Database, embedders: Embedders, *, few: int = FEW) -> None:
        self._database, self._embedders, self._few = database, embedders, few
        self._surveyed: _Survey | None = None
        self._settled: _Survey | None = None
        self._memory: MemoryIndex | None = None
        self._words = WordSearch(database)
        self._resting_until = 0.0

    async def search(
        self,
        query: str,
        scopes: Scopes,
        paying: Paying,
        *,
        filters: Filters = Filters(),  # noqa: B008 - It is frozen.
        limit: int = 10,
        way: Way = "hybrid",
    ) -> Found:
        """Any text is a query. With nothing within reach, no model is loaded or called."""
        if not (query := query.strip()[:MOST_CHARACTERS]) or limit < 1:
            return Found([])
        embedder = self._embedders.current
        async with self._database.read() as work:
            await work.search.prepare()
            if not (some := await work.search.within(Reach(scopes, filters), self._few + 1)):
                return Found([])
            survey = await self._survey(work, embedder)
        reach, depth = Reach(scopes, filters, some if len(some) <= self._few else None), max(DEPTH, limit)

        def by_words() -> asyncio.Task[list[int]]:
            return asyncio.create_task(self._words.best(query, survey.passages, reach, depth))

        rankings, notice = [], ""
        # Both parts run at once.
        worded = by_words() if way != "vectors" else None
        try:
            if way != "text":
                try:
                    rankings.append(await self._nearest(query, embedder, paying, survey, reach, depth))
                    notice = "" if await self._is_embedded(survey, scopes) else UNFINISHED
                except NoEmbeddings as failure:
                    worded = worded or by_words()
                    notice = f"Only full text was searched. {failure}"
            if worded:
                rankings.insert(0, await worded)
        finally:
            if worded:
                worded.cancel()
                await asyncio.gather(worded, return_exceptions=True)
        best = fuse(rankings)[:limit]
        async with self._database.read() as work:
            found = await work.documents.passages(best, scopes)
        return Found([found[each] for each in best if each in found], notice)

    async def _nearest(
        self, query: str, embedder: Embedder, paying: Paying, survey: _Survey, reach: Reach, most: int
    ) -> list[int]:
        (vector,) = await embedder.embed([query], paying, is_query=True)
        async with self._database.read() as work:
            if not (dimensions := await work.search.vectors.dimensions(embedder.name)):
                return []
            if dimensions != len(vector):
                raise Resized(dimensions, len(vector))
            if await work.search.pgvector.is_usable():
                self._memory = None
                await work.search.prepare()
                return await work.search.pgvector.nearest(embedder.name, vector.tolist(), reach, most)
        if not self._memory or (self._memory.model, self._memory.dimensions) != (embedder.name, dimensions):
            self._memory = MemoryIndex(self._database, embedder.name, dimensions)
        return await self._memory.nearest(vector, survey.mark, reach, most)

    async def _survey(self, work: Work, embedder: Embedder) -> _Survey:
        mark, known = await work.search.mark(), self._surveyed
        if not known or (known.mark, known.model) != (mark, embedder.name):
            is_embedded = not await work.search.vectors.count_lacking(embedder.name, most=1)
            known = self._surveyed = _Survey(mark, embedder.name, await work.documents.count(None), is_embedded)
        return known

    async def _is_embedded(self, survey: _Survey, scopes: Scopes) -> bool:
        if survey.is_embedded:
            return True
        async with self._database.read() as work:
            return not await work.search.vectors.count_lacking(survey.model, scopes, most=1)

    async def is_behind(self) -> bool:
        """Whether `catch_up` has work that it could do now. While nothing changes, this is one tiny query."""
        if (embedder := self._embedders.current).trouble or self._embedders.clock() < self._resting_until:
            return False
        async with self._database.read() as work:
            if (survey := await self._survey(work, embedder)) is self._settled:
                return False
        if await self.missing() or await catching_up.wants_index(self._database, embedder.name, self._few):
            return True
        self._settled = survey
        return False

    async def missing(self) -> int:
        """How many passages of ready documents have no vector of the current model. None do if there is no model."""
        if (embedder := self._embedders.current).is_off:
            return 0
        async with self._database.read() as work:
            return await work.search.vectors.count_lacking(embedder.name)

    async def catch_up(self, paying: Paying, advance: Callable[[int, int], None] = lambda *_: None) -> int:
        """Embed what is missing, and return how many passages that was. Raises NoEmbeddings, keeping what is done.

        `advance` is told how many are done, and of how many. It ends early if the settings name another model.
        """
        if (embedder := self._embedders.current).is_off:
            return 0
        try:
            return await self._catch_up(embedder, paying, advance)
        except NoEmbeddings:
            self._resting_until = self._embedders.clock() + REMEMBER_SECONDS
            raise

    async def _catch_up(self, embedder: Embedder, paying: Paying, advance: Callable[[int, int], None]) -> int:
        database, total, done = self._database, await self.missing(), 0

        async def waiting() -> None:
            advance(max(total - await self.missing(), 0), total)

        async with catching_up.turn(database, waiting):
            by_others = max(total - await self.missing(), 0)
            async with aclosing(catching_up.fill(database, embedder, paying)) as batches:
                async for count in batches:
                    done += count
                    advance(by_others + done, max(total, by_others + done))
                    if self._embedders.name != embedder.name:
                        return done
            async with database.write() as work:
                if not await work.search.vectors.dimensions(embedder.name):
                    return done
                await work.search.pgvector.enable()
            # Only now, so that going back to the earlier model half way costs nothing.
            await catching_up.discard(database, but=embedder.name)
            await catching_up.build_index(database, embedder.name, self._few)
        return done

    async def rebuild(self, *, vectors: bool = False) -> None:
        """Make the indexes afresh from the database. With `vectors`, those are deleted for `catch_up` to redo."""
        database = self._database
        await indexing.redo(database)
        async with catching_up.turn(database, lambda: asyncio.sleep(0)):
            async with database.write() as work:
                await work.search.pgvector.enable()
            await (catching_up.discard if vectors else catching_up.drop_indexes)(database)
            await catching_up.build_index(database, self._embedders.name, self._few)
        self._memory, self._surveyed, self._words = None, None, WordSearch(database)

    async def statistics(self) -> Statistics:
        """Of every scope, so only for the operator."""
        embedder, missing = self._embedders.current, await self.missing()
        async with self._database.read() as work:
            search = work.search
            if embedder.is_off:
                index = "none"
            elif await search.pgvector.is_usable():
                index = "pgvector, HNSW" if await search.pgvector.is_indexed(embedder.name) else "pgvector, exact"
            elif self._database.file:
                index = "Faiss, exact, in memory"
            else:
                index = "Faiss, exact, in memory, since the database does not have pgvector 0.8 or later enabled"
            return Statistics(
                embedder.name, await search.vectors.count(embedder.name), missing, index, search.text.name
            )


def fuse(rankings: Sequence[Sequence[int]]) -> list[int]:
    """Reciprocal rank fusion. A tie goes to the earlier ranking."""
    scores: dict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, each in enumerate(ranking, 1):
            scores[each] += 1 / (RRF_K + rank)
    return sorted(scores, key=lambda each: -scores[each])
