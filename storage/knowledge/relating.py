"""Writing the graph, and keeping track of the passages that a model has read for it."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import ColumnElement, exists, func, insert, select, true

from storage.knowledge.documents import visible
from storage.knowledge.graph_records import Entity, Handle, Triple
from storage.knowledge.graph_schema import handles, mined_passages, relations
from storage.knowledge.records import Passage, Scopes
from storage.knowledge.schema import documents, passages
from storage.queries import Queries


class Relating(Queries):
    async def add(self, stated: Iterable[tuple[Passage, Triple]]) -> None:
        if rows := [_row(passage.id, passage.document_id, triple, is_mined=False) for passage, triple in stated]:
            await self._db.execute(insert(relations), rows)

    async def add_handles(self, given: Iterable[Handle]) -> None:
        rows = [
            {"passage_id": each.passage.id, "document_id": each.passage.document_id, "key": each.key, "rank": each.rank}
            | {"entity_key": each.entity.key, "entity_name": each.entity.name}
            for each in given
        ]
        if rows:
            await self._db.execute(insert(handles), rows)

    async def unmined(self, scopes: Scopes, origins: Collection[str] | None) -> dict[str, list[int]]:
        """For each scope, the ids of the passages that no model has read. Of equal passages, only the first."""
        first = func.min(passages.c.id)
        query = (
            select(documents.c.scope, first).select_from(passages.join(documents)).where(visible(scopes), ~_IS_MINED)
        )
        query = query.where(true() if origins is None else documents.c.origin.in_(origins))
        found: dict[str, list[int]] = {}
        for scope, each in await self._db.execute(query.group_by(documents.c.scope, passages.c.digest).order_by(first)):
            found.setdefault(scope, []).append(each)
        return found

    async def mined(self, scope: str, digests: Collection[str]) -> dict[str, list[Triple]]:
        """What a model has found in that scope's passages with those digests. One that it has not read is left out."""
        p, c = passages.c, relations.c
        firsts = select(p.digest, func.min(p.id).label("id")).where(p.digest.in_(digests), _IS_MINED, _is_in(scope))
        read = firsts.group_by(p.digest).subquery()
        theirs = read.outerjoin(relations, (c.passage_id == read.c.id) & c.is_mined)
        found: dict[str, list[Triple]] = {}
        for row in await self._db.execute(select(read.c.digest, relations).select_from(theirs).order_by(c.id)):
            triples = found.setdefault(row.digest, [])
            if row.id:
                subject = Entity(row.subject_key, row.subject_name, row.subject_kind)
                other = Entity(row.object_key, row.object_name, row.object_kind)
                triples.append(Triple(subject, row.predicate, other, row.basis))
        return found

    async def add_mined(self, scope: str, found: Mapping[str, Sequence[Triple]]) -> None:
        """By digest, to each such passage of the scope that has not been read, also in a document that is loading."""
        p = passages.c
        query = select(p.id, p.document_id, p.digest).where(p.digest.in_(found), ~_IS_MINED, _is_in(scope))
        unread = (await self._db.execute(query.order_by(p.id).with_for_update(read=True, key_share=True))).all()
        if not unread:
            return
        mark = self._insert(mined_passages).on_conflict_do_nothing().returning(mined_passages.c.passage_id)
        marked = set(await self._db.scalars(mark, [{"passage_id": each.id} for each in unread]))
        rows = [
            _row(each.id, each.document_id, triple, is_mined=True)
            for each in unread
            if each.id in marked
            for triple in found[each.digest]
        ]
        if rows:
            await self._db.execute(insert(relations), rows)


_IS_MINED = exists().where(mined_passages.c.passage_id == passages.c.id)


def _is_in(scope: str) -> ColumnElement[bool]:
    """Whatever its document's state. It is no join, so that the search starts from the digests."""
    return select(documents.c.scope).where(documents.c.id == passages.c.document_id).scalar_subquery() == scope


def _row(passage_id: int, document_id: int, triple: Triple, *, is_mined: bool) -> dict[str, object]:
    return {
        "passage_id": passage_id,
        "document_id": document_id,
        "basis": triple.basis,
        "is_mined": is_mined,
        "subject_key": triple.subject.key,
        "subject_name": triple.subject.name,
        "subject_kind": triple.subject.kind,
        "predicate": triple.predicate,
        "object_key": triple.object.key,
        "object_name": triple.object.name,
        "object_kind": triple.object.kind,
        "nearby_key": triple.nearby_key,
    }
