"""Documents and their passages. A document is loaded in batches out of sight, and then takes its forerunner's place."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, and_, delete, func, insert, select, true, update

from storage.knowledge.records import Content, Document, DocumentState, Passage, Scopes, Tally
from storage.knowledge.schema import documents, passages
from storage.queries import Queries, record

PASSAGES: Select[*tuple[Any, ...]] = select(passages, documents.c.scope, documents.c.origin).join(documents)


def visible(scopes: Scopes) -> ColumnElement[bool]:
    """The condition on `documents` that every query for an audience has."""
    return and_(documents.c.state == "ready", true() if scopes is None else documents.c.scope.in_(scopes))


def passage_of(row: Row[*tuple[Any, ...]]) -> Passage:
    """From a row of PASSAGES."""
    return record(Passage, row, content=record(Content, row, authors=tuple(row.authors), tags=tuple(row.tags)))


class Documents(Queries):
    async def at(self, scope: str, origin: str, state: DocumentState) -> Document | None:
        c = documents.c
        found = await self._all(select(documents).where(c.scope == scope, c.origin == origin, c.state == state))
        return found[0] if found else None

    async def numbered(self, document_id: int) -> Document | None:
        """If it is ready."""
        found = await self._all(select(documents).where(documents.c.id == document_id, visible(None)))
        return found[0] if found else None

    async def tallies(self) -> list[Tally]:
        c = documents.c
        query = select(c.scope, c.format, c.state, func.count(), func.sum(c.passages)).where(c.state != "dropped")
        query = query.group_by(c.scope, c.format, c.state).order_by(c.scope, c.format)
        return [Tally(*row) for row in await self._db.execute(query)]

    async def ready(self, scopes: Scopes) -> list[Document]:
        return await self._all(select(documents).where(visible(scopes)).order_by(documents.c.scope, documents.c.origin))

    async def in_state(self, state: DocumentState) -> list[Document]:
        return await self._all(select(documents).where(documents.c.state == state).order_by(documents.c.id))

    async def _all(self, query: Select[*tuple[Any, ...]]) -> list[Document]:
        return [record(Document, row) for row in await self._db.execute(query)]

    async def begin(self, scope: str, origin: str, digest: str, *, title: str, format: str, by: str) -> Document:
        """Start loading it, or return the one with that digest whose loading was cut short."""
        c = documents.c
        same = and_(c.scope == scope, c.origin == origin, c.state == "loading")
        await self._db.execute(update(documents).where(same, c.digest != digest).values(state="dropped"))
        values = {"scope": scope, "origin": origin, "digest": digest, "title": title, "format": format, "passages": 0}
        query = self._insert(documents).values(**values, state="loading", added_by=by, added_at=self._now)
        await self._db.execute(query.on_conflict_do_nothing())
        return (await self._all(select(documents).where(same)))[0]

    async def append(self, document: Document, start: int, contents: Sequence[Content]) -> list[Passage] | None:
        """None, with nothing stored, if another process has moved it on from `start` or has dropped it."""
        query = update(documents).where(_loading(document, start)).values(passages=start + len(contents))
        if not (await self._db.execute(query)).rowcount:
            return None
        digests = [hashlib.sha256(each.searchable.encode()).hexdigest()[:32] for each in contents]
        rows = [
            {**asdict(content), "document_id": document.id, "position": start + at, "digest": digests[at]}
            for at, content in enumerate(contents)
        ]
        await self._db.execute(insert(passages), rows)
        new = select(passages.c.id).where(passages.c.document_id == document.id, passages.c.position >= start)
        return [
            Passage(passage_id, document.id, document.scope, document.origin, start + at, digests[at], contents[at])
            for at, passage_id in enumerate(await self._db.scalars(new.order_by(passages.c.position)))
        ]

    async def publish(self, document: Document, count: int) -> bool:
        """It replaces the one that was ready. False if it is no longer loading, with that many passages."""
        c = documents.c
        if not await self._db.scalar(select(c.id).where(_loading(document, count)).with_for_update()):
            return False
        earlier = and_(c.scope == document.scope, c.origin == document.origin, c.state == "ready")
        await self._db.execute(update(documents).where(earlier).values(state="dropped"))
        await self._db.execute(update(documents).where(c.id == document.id).values(state="ready", added_at=self._now))
        return True

    async def drop(self, document_id: int) -> None:
        """It is out of sight at once. `clear` deletes it."""
        await self._db.execute(update(documents).where(documents.c.id == document_id).values(state="dropped"))

    async def clear(self, most: int) -> bool:
        """Delete up to that many passages of dropped documents. False once none is left."""
        dropped = select(documents.c.id).where(documents.c.state == "dropped")
        some = select(passages.c.id).where(passages.c.document_id.in_(dropped)).limit(most)
        if (await self._db.execute(delete(passages).where(passages.c.id.in_(some)))).rowcount == most:
            return True
        await self._db.execute(delete(documents).where(documents.c.state == "dropped"))
        return False

    async def passages(self, ids: Collection[int], scopes: Scopes) -> dict[int, Passage]:
        rows = await self._db.execute(PASSAGES.where(passages.c.id.in_(ids), visible(scopes)))
        return {row.id: passage_of(row) for row in rows}

    async def passages_of(self, document_id: int, start: int, most: int) -> list[Passage]:
        query = PASSAGES.where(passages.c.document_id == document_id, passages.c.position >= start)
        return [passage_of(row) for row in await self._db.execute(query.order_by(passages.c.position).limit(most))]

    async def count(self, scopes: Scopes) -> int:
        """Of passages."""
        return int(await self._db.scalar(select(func.sum(documents.c.passages)).where(visible(scopes))) or 0)


def _loading(document: Document, count: int) -> ColumnElement[bool]:
    return and_(documents.c.id == document.id, documents.c.state == "loading", documents.c.passages == count)
