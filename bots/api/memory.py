"""The API's routes for memory, in DeerFlow's shapes."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from bots.api.scoping import Scope, Scoped, scope_of
from bots.api.shapes import Given, Number, moment
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from bots.memory import facts
from core.memory import keeping
from storage import memory
from storage.database import Work

routes = Routes("memory")

Content = Annotated[str, Field(min_length=1, max_length=8 * keeping.FACT_CHARACTERS)]
Category = Annotated[str, Field(max_length=100, description="Anything but `preference` is kept as `fact`.")]
Confidence = Annotated[float, Field(ge=0, le=1, description="Taken for the sake of DeerFlow's clients, and not kept.")]


class Fact(BaseModel):
    id: str = Field(description="Its number.")
    content: str
    category: memory.Kind = Field(description="A preference is recalled whatever is asked.")
    confidence: float = Field(description="Always 1.")
    created_at: datetime = Field(alias="createdAt", description="When it was said, or last changed.")
    source: memory.Source = Field(description="`operator` is the command line, the API or the console.")
    scope: str
    author: str = Field(description="Whose words it is, such as slack:U012, if it was said in a chat.")
    author_name: str = Field(alias="authorName")
    channel: str = Field(description="Where it was said.")


class Memory(BaseModel):
    version: str
    last_updated: datetime = Field(serialization_alias="lastUpdated", description="The newest `createdAt`, or now.")
    facts: list[Fact]
    next_offset: int | None = Field(description="The `offset` of the next page, if there is one.")


class Recall(Scoped):
    q: str = Field("", max_length=keeping.FACT_CHARACTERS, description="Only facts that have all these words.")
    order: Literal["oldest", "newest"] = Field("oldest", description="Which come first.")
    limit: int | None = Field(None, ge=1, le=keeping.MOST_FACTS, description="By default, all of them.")
    offset: int = Field(0, ge=0, le=10**9)


class NewFact(Given):
    content: Content = Field(description=f"One sentence, of up to {keeping.FACT_CHARACTERS} characters.")
    category: Category = "fact"
    confidence: Confidence | None = None
    scope: Scope | None = Field(None, description="Who may know it. By default the query's scope, or else me.")


class FactChanges(Given):
    content: Content | None = None
    category: Category | None = None
    confidence: Confidence | None = None
    scope: Scope | None = Field(None, description="Where it should move to.")


@routes.on("GET /api/memory")
async def recall(call: Call, query: Recall) -> Memory:
    """The facts of some scopes."""
    async with call.database.read() as work:
        known = await work.facts.known(query.scopes(call))
    return await asyncio.to_thread(_memory, known, query, work.now)


@routes.on("POST /api/memory/facts")
async def remember(call: Call, query: Scoped, body: NewFact) -> Memory:
    """Add a fact, unless its scope has it, and return the memory."""
    if not body.scope and len(query.scope) > 1:
        raise Refused(422, "A fact has one scope. Name it in the body.")
    scope = scope_of(call, body.scope or next(iter(query.scope), "me"))
    shown = _after(call, query, body.scope)
    fact = keeping.drafted(scope, body.content, facts.kind_of(body.category), "operator")
    async with call.database.write() as work:
        await keeping.keep(work, fact, call.caller.principal)
    return await recall(call, shown)


@routes.on("PATCH /api/memory/facts/{id}")
async def change(call: Call, id: Number, query: Scoped, body: FactChanges) -> Memory:
    """Change a fact of the query's scopes, and return the memory."""
    scope = None if body.scope is None else scope_of(call, body.scope)
    kind = None if body.category is None else facts.kind_of(body.category)
    async with call.database.write() as work:
        await work.facts.lock()
        old = await _found(work, id, query.scopes(call))
        if (body.content, scope, kind) != (None, None, None):
            await facts.change(work, old, call.caller.principal, text=body.content, scope=scope, kind=kind)
    return await recall(call, _after(call, query, body.scope))


@routes.on("DELETE /api/memory/facts/{id}")
async def forget(call: Call, id: Number, query: Scoped) -> Memory:
    """Forget a fact of the query's scopes for good, and return the memory."""
    async with call.database.write() as work:
        await keeping.forget(work, [await _found(work, id, query.scopes(call))], call.caller.principal)
    return await recall(call, _after(call, query, None))


async def _found(work: Work, number: int, scopes: list[str] | None) -> memory.Fact:
    found = await work.facts.numbered([number])
    if not found or (scopes is not None and found[0].scope not in scopes):
        where = f" in {' or '.join(scopes)}. If it has another scope, name that with ?scope=" if scopes else ""
        raise Refused(404, f"There is no fact {number}{where}.")
    return found[0]


def _after(call: Call, query: Scoped, written: str | None) -> Recall:
    """What a change returns: the scopes that were asked for, and the one that the fact is now in."""
    scopes = query.scopes(call)
    return Recall.model_construct(scope=[*scopes, *filter(None, [written])] if scopes else query.scope)


def _memory(known: Sequence[memory.Fact], query: Recall, now: float) -> Memory:
    found = keeping.matching(known, query.q) if query.q else known
    rest = (found if query.order == "oldest" else found[::-1])[query.offset :]
    page = rest[: query.limit]
    return Memory(
        version=facts.VERSION,
        last_updated=moment(int(known[-1].said_at if known else now)),
        facts=[Fact.model_validate(facts.described(each) | {"id": str(each.id), "confidence": 1}) for each in page],
        next_offset=query.offset + len(page) if len(page) < len(rest) else None,
    )
