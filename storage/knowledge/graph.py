"""Reading the graph, as one audience sees it."""

import json
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import (
    Row,
    Select,
    case,
    func,
    literal,
    or_,
    select,
    union,
    union_all,
)

from storage.knowledge import graph_sql as sql
from storage.knowledge.documents import PASSAGES, passage_of
from storage.knowledge.graph_records import PART, Basis, Entity, Place, Relation, Sourced
from storage.knowledge.graph_schema import handles, relations
from storage.knowledge.records import Passage, Scopes
from storage.knowledge.schema import documents, passages
from storage.queries import Queries

STREAMED = 1000


class Graph(Queries):
    async def known(self, keys: Collection[str], scopes: Scopes) -> dict[str, list[str]]:
        """For each of those keys that means anything, the entities: its own, and the document with that handle."""
        rows = await self._db.execute(
            sql.known(self._db.dialect.name, _frozen(scopes)), {"keys": json.dumps(list(keys))}
        )
        return {key: [key] * bool(is_end) + [work] * bool(work) for key, is_end, work in rows if is_end or work}

    async def resembling(self, key: str, pieces: Collection[str], scopes: Scopes, most: int) -> dict[str, str]:
        """Names by their keys, which hold one of the pieces. First come those that hold the key, or have its length."""
        r, h = relations.c, handles.c
        sides = (relations, r.subject_key, r.subject_name), (relations, r.object_key, r.object_name)
        found = union_all(
            *(
                select(its.label("key"), name.label("name")).where(
                    or_(*(its.contains(each, autoescape=True) for each in pieces)),
                    ~its.contains(":"),
                    sql.seen(table, scopes),
                )
                for table, its, name in (*sides, (handles, h.key, h.entity_name))
            )
        ).subquery()
        c = found.c
        order = c.key.contains(key, autoescape=True).desc(), func.abs(func.length(c.key) - len(key)), c.key
        query = select(c.key, func.min(c.name)).group_by(c.key).order_by(*order).limit(most)
        return {row[0]: row[1] for row in await self._db.execute(query)}

    async def touching(self, keys: Collection[str], scopes: Scopes, most: int) -> list[Relation]:
        """The relations of those entities, each once however often it is stated. Labels come last."""
        c = relations.c
        theirs = select(handles.c.key).where(handles.c.entity_key.in_(keys), sql.seen(handles, scopes))
        ids = union(
            select(c.id).where(c.subject_key.in_(keys)),
            select(c.id).where(c.object_key.in_(keys)),
            select(c.id).where(c.object_key.in_(theirs), c.basis == "link"),
        )
        e = sql.resolved(_frozen(scopes)).where(c.id.in_(ids)).subquery().c
        firsts = (
            select(func.min(e.id), func.count(e.passage_id.distinct()))
            .where(or_(e.subject_key.in_(keys), e.object_key.in_(keys)))
            .group_by(e.subject_key, e.predicate, e.object_key, e.basis)
            .order_by(e.basis.desc(), func.count().desc(), func.min(e.id))
        )
        times = {row[0]: row[1] for row in await self._db.execute(firsts.limit(most))}
        found = await self._with_ids(times, scopes)
        return [replace(found[each], times=count) for each, count in times.items() if each in found]

    async def stated_in(self, passage_ids: Collection[int], scopes: Scopes) -> list[Relation]:
        query = sql.resolved(_frozen(scopes)).where(relations.c.passage_id.in_(passage_ids))
        rows = await self._db.execute(query.order_by(relations.c.passage_id, relations.c.id))
        return [_relation(row) for row in rows]

    async def around(
        self, keys: Collection[str], scopes: Scopes, most: Mapping[Basis, int]
    ) -> dict[str, list[Relation]]:
        """Each entity's newest relations, up to the `most` of each basis in each direction, so a hub costs no more."""
        query = sql.around(self._db.dialect.name, _frozen(scopes), tuple(most.items()))
        ids = {
            key: sorted({int(each) for text in texts if text for each in text.split()})
            for key, *texts in await self._db.execute(query, {"keys": json.dumps(list(keys))})
        }
        found = await self._with_ids({each for some in ids.values() for each in some}, scopes)
        return {
            key: [its for each in some if (its := found.get(each)) and key in (its.subject.key, its.object.key)]
            for key, some in ids.items()
        }

    async def at(self, place: Place, terms: Sequence[str], scopes: Scopes, *, span: int, most: int) -> list[Passage]:
        """Of the first `span` passages there, those that hold the most of the terms."""
        first, c = passages.alias(), passages.c
        there = select(c.id).join(first, first.c.document_id == c.document_id).where(first.c.id == place.passage_id)
        there = there.where(c.position >= first.c.position, c.position < first.c.position + span)
        if not place.is_whole:
            there = there.where(c.title == first.c.title, c.address == first.c.address)
        # SQLite's LIKE ignores the case of ASCII already, and its lower() knows no more than that.
        text = c.heading + " " + c.text
        holds = text.contains if self._db.dialect.name == "sqlite" else text.icontains
        held = [sum((case((holds(term, autoescape=True), 1), else_=0) for term in terms), literal(0)).desc()]
        best = there.order_by(*held * bool(terms), c.position).limit(most).correlate(None)
        rows = await self._db.execute(PASSAGES.where(c.id.in_(best), sql.seen(passages, scopes)).order_by(c.position))
        return [passage_of(row) for row in rows]

    async def count(self, scopes: Scopes) -> tuple[int, int]:
        """Of entities and of relations."""
        ends = sql.ends(_frozen(scopes))
        entities, twice = (await self._db.execute(select(func.count(ends.c.key.distinct()), func.count()))).one()
        return entities, twice // 2

    async def busiest(self, scopes: Scopes, most: int, offset: int) -> list[tuple[Entity, int]]:
        """The entities that are in the most relations, each with that number."""
        query = _entities(scopes).add_columns(func.count()).order_by(func.count().desc(), "key")
        rows = await self._db.execute(query.limit(most).offset(offset))
        return [(Entity(key, name, kind), count) for key, name, kind, count in rows]

    async def entities(self, scopes: Scopes) -> AsyncIterator[list[Entity]]:
        """All of them, some at a time."""
        async with self._db.stream(_entities(scopes).order_by("key")) as result:
            async for rows in result.partitions(STREAMED):
                yield [Entity(*row) for row in rows]

    async def relations(self, scopes: Scopes) -> AsyncIterator[list[Sourced]]:
        """All of them, some at a time."""
        e = sql.resolved(_frozen(scopes)).subquery()
        source = documents.c.scope, documents.c.origin, passages.c.page, passages.c.heading
        query = select(e, *source).join(passages, passages.c.id == e.c.passage_id).join(documents).order_by(e.c.id)
        async with self._db.stream(query) as result:
            async for rows in result.partitions(STREAMED):
                yield [Sourced(_relation(row), row.is_mined, *row[-len(source) :]) for row in rows]

    async def _with_ids(self, ids: Collection[int], scopes: Scopes) -> dict[int, Relation]:
        rows = await self._db.execute(sql.resolved(_frozen(scopes)).where(relations.c.id.in_(ids))) if ids else ()
        return {row[0]: _relation(row) for row in rows}


def _frozen(scopes: Scopes) -> sql.Audience:
    return None if scopes is None else tuple(sorted(scopes))


def _entities(scopes: Scopes) -> Select[*tuple[Any, ...]]:
    """Where an entity's relations disagree on its kind, `thing` is the last resort."""
    c = sql.ends(_frozen(scopes)).c
    return select(c.key, func.min(c.name), func.min(c.kind)).group_by(c.key)


def _relation(row: Row[*tuple[Any, ...]]) -> Relation:
    """From a row that starts with the columns of `resolved`. By their names it takes several times as long."""
    _, passage_id, basis, _, key, name, kind, predicate, its_key, its_name, its_kind, target_id, rank, *_ = row
    target = Place(target_id, rank < PART) if target_id else None
    return Relation(Entity(key, name, kind), predicate, Entity(its_key, its_name, its_kind), basis, passage_id, target)
