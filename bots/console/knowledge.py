"""The console's pages for the knowledge bank: its documents, search and the graph."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from aiohttp import web
from pydantic import Field

from bots.api import graph, knowledge
from bots.api.scoping import Scoped
from bots.api.shapes import Number, Paging
from bots.console.rendering import page
from bots.console.scoping import Scoping
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from bots.problem import Problem
from core.knowledge.graph import names, walking
from core.knowledge.search.searcher import MOST_CHARACTERS

routes = Routes("console", "session")

MOST_RELATIONS = 200
MOST_SPOKES = 12


class Searching(knowledge.Search):
    q: str = Field("", max_length=MOST_CHARACTERS)
    limit: int = Field(10, ge=1, le=100)


class Browsing(graph.Busiest):
    name: str = Field("", max_length=graph.LONGEST_NAME)
    to: str = Field("", max_length=graph.LONGEST_NAME)


@dataclass(frozen=True)
class Spoke:
    """A neighbour, and its place on a circle of radius 1."""

    entity: graph.Entity
    predicate: str
    x: float
    y: float


@routes.on("GET /knowledge")
async def documents(call: Call, query: knowledge.Shelf) -> web.Response:
    found, figures = await knowledge.documents(call, query), await knowledge.statistics(call)
    return await _page(call, "knowledge.html", query, documents=found, figures=figures)


@routes.on("GET /knowledge/documents/{id}")
async def document(call: Call, id: Number, query: Paging) -> web.Response:
    found, passages = await knowledge.document(call, id), await knowledge.passages(call, id, query)
    scoping = Scoping(call, Scoped(scope=[found.scope]), {})
    return page(call, "document.html", query=query, scoping=scoping, document=found, passages=passages)


@routes.on("GET /knowledge/search")
async def search(call: Call, query: Searching) -> web.Response:
    try:
        results, fault = await knowledge.search(call, query), ""
    except Problem as problem:
        results, fault = None, str(problem)
    return await _page(call, "knowledge_search.html", query, results=results, fault=fault)


@routes.on("GET /knowledge/graph")
async def browse(call: Call, query: Browsing) -> web.Response:
    shown: dict[str, object]
    try:
        if not query.name:
            shown = {"entities": await graph.entities(call, query)}
        elif query.to:
            shown = {"found": await graph.paths(call, graph.Between(scope=query.scope, name=query.name, to=query.to))}
        else:
            near = await graph.neighbours(call, graph.Around(scope=query.scope, name=query.name, limit=MOST_RELATIONS))
            shown = {"near": near, "spokes": _spokes(query.name, near.relations)}
    except Refused as refused:
        if not isinstance(refused.__cause__, walking.UnknownName):
            raise
        shown = {"unknown": refused.__cause__}
    return await _page(call, "graph.html", query, **shown)


async def _page(call: Call, template: str, query: Scoped, **values: object) -> web.Response:
    counts = Counter[str]()
    async with call.database.read() as work:
        for each in await work.documents.tallies():
            counts[each.scope] += each.documents * (each.state == "ready")
    return page(call, template, query=query, scoping=Scoping(call, query, counts), **values)


def _spokes(name: str, relations: Sequence[graph.Relation]) -> list[Spoke]:
    """A document can be asked for by its address, so the centre is first of all whatever is in every relation."""
    ends = Counter(end.name for each in relations for end in (each.subject, each.object))
    centre = max(ends, key=lambda end: (ends[end], names.key_of(end) == names.key_of(name)), default="")
    others: dict[str, tuple[graph.Entity, str]] = {}
    for each in relations:
        other = each.object if each.subject.name == centre else each.subject
        others.setdefault(other.name, (other, each.predicate))
    drawn = list(others.values())[:MOST_SPOKES]
    angles = (math.tau * (at + 0.5 * (len(drawn) > 2)) / len(drawn) for at in range(len(drawn)))
    return [Spoke(*each, math.cos(angle), math.sin(angle)) for each, angle in zip(drawn, angles, strict=True)]
