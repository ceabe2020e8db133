"""The API's routes for the knowledge bank's graph."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Annotated

from pydantic import BaseModel, Field

from bots.api.scoping import Scoped
from bots.api.shapes import Page, Paging
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from bots.knowledge import findings
from core.knowledge.graph import walking
from storage.database import Work
from storage.knowledge import graph_records
from storage.knowledge.records import Scopes

routes = Routes("knowledge")

LONGEST_NAME = 2000
Name = Annotated[
    str,
    Field(min_length=1, max_length=LONGEST_NAME, description="A person, a thing, a tag, or a document's title or URL."),
]


class Entity(BaseModel):
    name: str
    kind: graph_records.Kind = Field(description="A link is an address at which those scopes have no document.")


class CountedEntity(Entity):
    relations: int = Field(description="How often it is in one.")


class Relation(BaseModel):
    subject: Entity
    predicate: str
    object: Entity
    times: int = Field(description="How many passages state it. The other fields are of the first.")
    passage: int
    document: int
    position: int = Field(description="The passage's `offset` in that document.")
    scope: str
    origin: str
    page: int | None
    heading: str


class Neighbours(BaseModel):
    relations: list[Relation] = Field(description="The nearest first.")
    cut: bool = Field(description="There are more than the limit.")


class Paths(BaseModel):
    paths: list[list[Relation]] = Field(description="The shortest. A relation may point either way along its path.")
    cut: bool = Field(description="An entity on the way has too many relations to follow all.")


class Busiest(Scoped, Paging):
    pass


class Around(Scoped):
    name: Name
    depth: int = Field(1, ge=1, le=walking.MOST_DEPTH, description="How many steps to go.")
    limit: int = Field(50, ge=1, le=walking.MOST_RELATIONS, description="The most relations to give.")


class Between(Scoped):
    name: Name
    to: Name
    hops: int = Field(4, ge=1, le=walking.MOST_HOPS, description="The most relations in a path.")
    limit: int = Field(5, ge=1, le=100, description="The most paths to give.")


@routes.on("GET /api/knowledge/graph/entities")
async def entities(call: Call, query: Busiest) -> Page[CountedEntity]:
    """The graph's entities, those with the most relations first."""
    async with call.database.read() as work:
        found = await work.graph.busiest(query.scopes(call), query.asked, query.offset)
    counted = [CountedEntity(name=each.name, kind=each.kind, relations=count) for each, count in found]
    return Page[CountedEntity].of(counted, query)


@routes.on("GET /api/knowledge/graph/neighbours")
async def neighbours(call: Call, query: Around) -> Neighbours:
    """An entity's relations, each with its source."""
    scopes = query.scopes(call)
    async with _walking(call) as work:
        found = await walking.neighbours(work, scopes, query.name, depth=query.depth, limit=query.limit)
        return Neighbours(relations=await _sourced(work, scopes, found.relations), cut=found.is_cut)


@routes.on("GET /api/knowledge/graph/paths")
async def paths(call: Call, query: Between) -> Paths:
    """The shortest paths between two entities."""
    scopes = query.scopes(call)
    async with _walking(call) as work:
        found = await walking.paths(work, scopes, query.name, query.to, hops=query.hops, limit=query.limit)
        return Paths(paths=[await _sourced(work, scopes, each) for each in found.paths], cut=found.is_cut)


@asynccontextmanager
async def _walking(call: Call) -> AsyncIterator[Work]:
    try:
        async with call.database.read(snapshot=True) as work:
            yield work
    except walking.UnknownName as unknown:
        raise Refused(404, str(unknown)) from unknown


async def _sourced(work: Work, scopes: Scopes, relations: Sequence[graph_records.Relation]) -> list[Relation]:
    sourced = await findings.with_sources(work, scopes, relations)
    return [
        Relation(**findings.described_relation(each, source), document=source.document_id, position=source.position)
        for each, source in sourced
    ]
