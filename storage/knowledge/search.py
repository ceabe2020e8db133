"""Finding passages: what the search by words and the search by vectors share."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import func, select

from storage.knowledge.documents import PASSAGES, passage_of, visible
from storage.knowledge.filters import Filters, Reach, among, facets_of, ids_of
from storage.knowledge.fulltext import Fts5, FullText, TsVectors
from storage.knowledge.pgvector import PgVector
from storage.knowledge.records import Document, Passage, Scopes
from storage.knowledge.schema import documents, passages
from storage.knowledge.search_schema import facets, vectors
from storage.knowledge.vectors import Vectors
from storage.queries import Queries, record


class Mark(NamedTuple):
    """It changes when a document becomes ready or a vector is stored."""

    newest_passage: int
    oldest_vector: int
    newest_vector: int
    loading: int


class Search(Queries):
    @property
    def text(self) -> FullText:
        return (Fts5 if self._db.dialect.name == "sqlite" else TsVectors)(self._db, self._now)

    @property
    def vectors(self) -> Vectors:
        return Vectors(self._db, self._now)

    @property
    def pgvector(self) -> PgVector:
        return PgVector(self._db, self._now)

    async def describe(self, some: Sequence[Passage]) -> None:
        """Store what filters ask about them, in place of what was stored."""
        owners = select(documents.c.id, documents.c.title).where(documents.c.id.in_({one.document_id for one in some}))
        titles = {row.id: row.title for row in await self._db.execute(owners)}
        query = self._insert(facets)
        query = query.on_conflict_do_update(index_elements=["passage_id"], set_=dict(query.excluded.items()))
        await self._db.execute(query, [facets_of(each, titles[each.document_id]) for each in some])

    async def following(self, passage_id: int, most: int) -> list[Passage]:
        """Of any document. They cannot be deleted until the transaction ends."""
        query = PASSAGES.where(passages.c.id > passage_id).order_by(passages.c.id).limit(most)
        rows = await self._db.execute(query.with_for_update(read=True, key_share=True, skip_locked=True, of=passages))
        return [passage_of(row) for row in rows]

    async def prepare(self) -> None:
        """For a transaction that searches. The best plan depends on the very words and scopes."""
        if self._db.dialect.name == "postgresql":
            chosen = {"plan_cache_mode": "force_custom_plan", "jit": "off", "max_parallel_workers_per_gather": "0"}
            # As for an SSD. Otherwise it reads every passage's facets in order to check a few thousand.
            chosen["random_page_cost"] = "1.1"
            await self._db.execute(select(*(func.set_config(name, value, True) for name, value in chosen.items())))

    async def within(self, reach: Reach, most: int | None = None) -> list[int]:
        return await ids_of(self._db, reach.query.limit(most))

    async def documents(self, scopes: Scopes, named: str, most: int, offset: int) -> list[Document]:
        """The newest first. `named` is part of a path, a URL or a title."""
        query = select(documents).where(visible(scopes)).order_by(documents.c.id.desc()).limit(most).offset(offset)
        if named:
            matching = Reach(scopes, Filters(origin=named)).query.with_only_columns(facets.c.document_id)
            query = query.where(documents.c.id.in_(matching.correlate(None)))
        return [record(Document, row) for row in await self._db.execute(query)]

    async def keep(self, ids: Sequence[int], reach: Reach) -> list[int]:
        """Those of them that are within reach, in their order."""
        each = facets.alias()
        query = select(each.c.passage_id).where(among(self._db, each.c.passage_id, ids), reach.has(each.c.passage_id))
        kept = set(await ids_of(self._db, query))
        return [each for each in ids if each in kept]

    async def mark(self) -> Mark:
        """It reads a few index entries."""
        loading = select(func.sum(documents.c.id)).where(documents.c.state == "loading")
        parts = (*map(select, (func.max(passages.c.id), func.min(vectors.c.id), func.max(vectors.c.id))), loading)
        row = (await self._db.execute(select(*(each.scalar_subquery() for each in parts)))).one()
        return Mark(*(int(each or 0) for each in row))
