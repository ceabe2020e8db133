"""The parts of the graph's queries. A link is resolved as it is read, among the documents that the audience may see."""

from functools import lru_cache
from typing import Any

from sqlalchemy import (
    JSON,
    ColumnElement,
    FromClause,
    Select,
    Subquery,
    Text,
    bindparam,
    case,
    cast,
    func,
    literal,
    or_,
    select,
    union_all,
)

from storage.knowledge.documents import visible
from storage.knowledge.graph_records import Basis
from storage.knowledge.graph_schema import handles, relations
from storage.knowledge.records import Scopes
from storage.knowledge.schema import documents

AnySelect = Select[*tuple[Any, ...]]
Audience = tuple[str, ...] | None

MOST_HANDLES = 8
"""Of one document, by which `around` looks for links to it. A chat has an address for every message."""
KEPT = 32
"""For so many audiences the statements are kept, since building one takes longer than running it."""


def seen(table: FromClause, scopes: Scopes) -> ColumnElement[bool]:
    """A subquery that no planner turns into a join, which could start from the documents and read every row."""
    its = documents.c.id == table.c.document_id
    return select(visible(scopes)).where(its).correlate(table).scalar_subquery()


def _meant(column: str, key: ColumnElement[str], scopes: Scopes) -> ColumnElement[Any]:
    """That column of the handle that a key means."""
    each = handles.alias()
    query = select(each.c[column]).where(each.c.key == key, seen(each, scopes)).correlate_except(each)
    return query.order_by(each.c.rank, each.c.id).limit(1).scalar_subquery()


@lru_cache(KEPT)
def resolved(scopes: Audience) -> AnySelect:
    """The relations that may be seen. The object of a link is the document that it leads to."""
    c, target = relations.c, handles.alias("target")
    meant = case(
        (c.basis == "link", func.coalesce(*(_meant("id", key, scopes) for key in (c.nearby_key, c.object_key))))
    )
    return (
        select(
            *(c.id, c.passage_id, c.basis, c.is_mined, c.subject_key, c.subject_name, c.subject_kind, c.predicate),
            func.coalesce(target.c.entity_key, c.object_key).label("object_key"),
            func.coalesce(target.c.entity_name, c.object_name).label("object_name"),
            case((target.c.id.is_(None), c.object_kind), else_="document").label("object_kind"),
            target.c.passage_id.label("target_id"),
            target.c.rank,
        )
        # With an equals sign, PostgreSQL hashes every handle for the sake of a few links.
        .select_from(relations.outerjoin(target, target.c.id.between(meant, meant)))
        .where(seen(relations, scopes))
    )


def ends(scopes: Audience) -> Subquery:
    """The subject and the object of every relation."""
    c, e = relations.c, resolved(scopes).subquery().c
    subjects = select(c.subject_key.label("key"), c.subject_name.label("name"), c.subject_kind.label("kind"))
    objects = select(e.object_key, e.object_name, e.object_kind)
    return union_all(subjects.where(seen(relations, scopes)), objects).subquery()


def _wanted(dialect: str) -> FromClause:
    """A table with a `value` for each of the parameter `keys`, a JSON list."""
    listed = bindparam("keys", type_=Text)
    if dialect == "sqlite":
        return func.json_each(listed).table_valued("value")
    return func.json_array_elements_text(cast(listed, JSON)).table_valued("value")


@lru_cache(KEPT)
def known(dialect: str, scopes: Audience) -> AnySelect:
    """Each wanted key, whether a relation has it, and the entity of its handle."""
    wanted, c = _wanted(dialect).c.value, relations.c
    as_subject, as_object = (
        select(c.id).where(end == wanted, seen(relations, scopes)).limit(1).scalar_subquery().is_not(None)
        for end in (c.subject_key, c.object_key)
    )
    return select(wanted, or_(as_subject, as_object), _meant("entity_key", wanted, scopes))


@lru_cache(KEPT)
def around(dialect: str, scopes: Audience, limits: tuple[tuple[Basis, int], ...]) -> AnySelect:
    """Each wanted key, and lists of ids as text. SQLite has no lateral join, which would give them as rows."""
    wanted, c, h, most = _wanted(dialect), relations.c, handles.c, dict(limits)

    def newest(basis: Basis, condition: ColumnElement[bool]) -> ColumnElement[str]:
        query = select(c.id).where(condition, c.basis == basis, seen(relations, scopes)).correlate(wanted)
        # Told the limit, PostgreSQL expects fewer rows than that, and sorts all of a hub's instead of using the index.
        some = query.order_by(c.id.desc()).limit(select(literal(most[basis])).scalar_subquery()).subquery()
        return select(func.aggregate_strings(cast(some.c.id, Text), " ")).scalar_subquery()

    theirs = select(h.key).where(h.entity_key == wanted.c.value, seen(handles, scopes)).correlate(wanted)
    lists = [newest(basis, end == wanted.c.value) for basis in most for end in (c.subject_key, c.object_key)]
    lists.append(newest("link", c.object_key.in_(theirs.order_by(h.rank, h.id).limit(MOST_HANDLES))))
    return select(wanted.c.value, *lists)
