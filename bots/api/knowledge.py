"""The API's routes for reading and searching the knowledge bank."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from bots.api.scoping import Scoped
from bots.api.shapes import Number, Page, Paging, moment
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from bots.knowledge import findings
from core.knowledge.search import searcher
from storage.knowledge import records
from storage.knowledge.filters import LONGEST_VALUE, MOST_TAGS

routes = Routes("knowledge")

Part = Annotated[str, Field(max_length=LONGEST_VALUE)]


class Document(BaseModel):
    id: int = Field(description="A new version of a document gets a new one.")
    scope: str
    origin: str = Field(description="A path, a URL, uploaded/NAME, or chat:NAME. A scope has one document for each.")
    title: str
    format: str = Field(description="Such as pdf, markdown or slack.")
    passages: int = Field(description="How many it has.")
    added_by: str
    added_at: datetime


class Passage(BaseModel):
    id: int
    document: int = Field(description="Its document's id.")
    position: int = Field(description="Its `offset` among that document's passages.")
    scope: str
    origin: str
    text: str
    title: str
    heading: str
    page: int | None
    authors: list[str]
    date: str = Field(description="A year, a month or a day, such as 2031-03, if it has one.")
    tags: list[str]
    address: str = Field(description="Its own link, as a message in an export has.")
    via: list[str] = Field(description="In a search, the relations that led to it, if the graph found it.")


class Results(BaseModel):
    passages: list[Passage] = Field(description="The best first, and then those that the graph adds.")
    notice: str = Field(description="What held the search back, if anything did.")


class Indexes(BaseModel):
    model: str = Field(description="The embedding model.")
    vectors: int
    missing: int = Field(description="Passages that are still to be embedded.")
    index: str = Field(description="What finds the nearest vectors, or none.")
    text_index: str


class Statistics(BaseModel):
    documents: int
    unfinished: int = Field(description="Documents that are being added, or whose adding a kill cut short.")
    passages: int
    scopes: dict[str, int] = Field(description="How many passages each has.")
    formats: dict[str, int] = Field(description="How many documents each has.")
    entities: int
    relations: int
    search: Indexes


class Shelf(Scoped, Paging):
    q: Part = Field("", description="Part of a path, URL or title.")


class Search(Scoped):
    q: str = Field(min_length=1, max_length=searcher.MOST_CHARACTERS, description="A question, or some words.")
    tag: list[Part] = Field([], max_length=MOST_TAGS, description="Only passages with this. Repeat it for more.")
    author: Part = Field("", description="Part of an author's name.")
    since: Part = Field("", description="A date, such as 2031-03-09 or 2031-03.")
    until: Part = Field("", description="The last date.")
    document: Part = Field("", description="Part of a path, URL or title.")
    format: Part = Field("", description="Such as pdf or slack.")
    way: searcher.Way = Field("hybrid", description="By words, by meaning, or both.")
    graph: bool = Field(True, description="Add the passages that the graph leads to. With a filter, it adds none.")
    limit: int = Field(5, ge=1, le=100, description="How many passages, besides the graph's.")


@routes.on("GET /api/knowledge/statistics")
async def statistics(call: Call) -> Statistics:
    """What the bank holds in every scope, and how it is searched."""
    return Statistics.model_validate(await findings.figures(call.gateway.bank))


@routes.on("GET /api/knowledge/search")
async def search(call: Call, query: Search) -> Results:
    """Find passages, as the agent does."""
    bank, given = call.gateway.bank, query.model_dump(include={"author", "since", "until", "format"})
    filters = findings.filters(query.tag, origin=query.document, **given)
    found = await bank.search(
        query.q, query.scopes(call), bank.paying(), filters, query.limit, way=query.way, graph=query.graph
    )
    return Results(passages=[_passage(*each) for each in findings.ranked(found)], notice=found.notice)


@routes.on("GET /api/knowledge/documents")
async def documents(call: Call, query: Shelf) -> Page[Document]:
    """The documents of some scopes, the newest first."""
    async with call.database.read() as work:
        found = await work.search.documents(query.scopes(call), query.q, query.asked, query.offset)
    return Page[Document].of(list(map(_document, found)), query)


@routes.on("GET /api/knowledge/documents/{id}")
async def document(call: Call, id: Number) -> Document:
    """One document."""
    return _document(await stored(call, id))


@routes.on("GET /api/knowledge/documents/{id}/passages")
async def passages(call: Call, id: Number, query: Paging) -> Page[Passage]:
    """A document's text, as the passages that were made of it."""
    await stored(call, id)
    async with call.database.read() as work:
        found = await work.documents.passages_of(id, query.offset, query.asked)
    return Page[Passage].of([_passage(each, []) for each in found], query)


async def stored(call: Call, number: int) -> records.Document:
    async with call.database.read() as work:
        if found := await work.documents.numbered(number):
            return found
    raise Refused(404, f"There is no document {number}. It may have been removed, or replaced by a newer version.")


def _document(found: records.Document) -> Document:
    return Document.model_validate(asdict(found) | {"added_at": moment(found.added_at)})


def _passage(found: records.Passage, via: list[str]) -> Passage:
    return Passage(**findings.described_passage(found, via), position=found.position)
