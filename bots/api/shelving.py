"""The API's routes for adding documents to the knowledge bank, and for removing them. None takes a path."""

import asyncio
import posixpath
import tempfile
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from bots.api import knowledge
from bots.api.scoping import Scope, scope_of
from bots.api.shapes import Given, Number
from bots.http import uploads
from bots.http.calls import Call
from bots.http.errors import Refused, invalid
from bots.http.routing import MOST_JSON_BYTES, Routes
from core.knowledge import adding, citing
from core.knowledge.adding import Adder, Outcome
from core.knowledge.finding import Item
from core.knowledge.reading import Reader, open_reader
from core.policy import secrets
from core.policy.audience import TEAM
from core.web import guard
from core.web.errors import WebError
from core.wording import counted, one_line

routes = Routes("knowledge")

STARTING_SECONDS = 30.0
EMBEDDING_SECONDS = 5.0
"""How long a reply waits for the vectors. Words find a passage without them."""
_UPLOADED = "uploaded/"


class Filing(Given):
    scope: Scope = Field("", description=f"Who may find it. By default, {TEAM}.")
    replace: bool = Field(False, description="It is a new version of the document of the same name in that scope.")


class NewDocument(Filing):
    text: str = Field("", max_length=MOST_JSON_BYTES, description="Markdown. It needs a title.")
    title: str = Field("", max_length=150, description="For a text.")
    url: str = Field("", max_length=2000, description="One page or file. Adding it again refreshes it.")
    tags: list[Annotated[str, Field(max_length=60)]] = Field([], max_length=adding.MOST_TAGS)

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if bool(self.text) == bool(self.url) or bool(self.text) != bool(one_line(self.title)):
            raise ValueError("Give either a text with its title, or a url")
        return self


class FileFiling(Filing):
    tags: str = Field("", description="With commas between them.")
    include_private: bool = Field(False, description="Also an export's private parts. It needs a scope.")


class NewFiles(FileFiling):
    files: list[uploads.FileField]


class Addition(BaseModel):
    id: int | None = Field(description="The document's, unless it failed.")
    origin: str
    status: adding.Status
    passages: int
    remarks: list[str] = Field(description="What was left out, or why it failed.")


class Added(BaseModel):
    scope: str
    documents: list[Addition]
    message: str = Field(description="All of that, for a person to read.")


@routes.on("POST /api/knowledge/documents")
async def add(call: Call, body: NewDocument) -> Added:
    """Add a text, or the page at a URL."""
    adder = _adder(call, body, body.tags, may_replace=body.replace or bool(body.url))
    if body.text:
        with tempfile.TemporaryDirectory(prefix="hartline-") as folder:
            await asyncio.to_thread((path := Path(folder, "text")).write_bytes, body.text.encode())
            return await _add_files(call, adder, [_item(path, f"{body.title.strip().replace('/', '-')}.md")])
    try:
        origin = adding.origin_of(guard.parse(body.url))
    except WebError as error:
        raise Refused(400, str(error)) from None
    async with _reading(call, adder, [origin]) as reader:
        outcome = await adder.page(reader, body.url, call.settings)
    return await _report(call, adder, [outcome])


@routes.on("POST /api/knowledge/uploads", form=NewFiles)
async def upload(call: Call) -> Added:
    """Add files. It is an error only if none of them can be added."""
    async with uploads.received(call) as form:
        try:
            filing = FileFiling.model_validate({name: value for name, value in form.fields.items() if value})
        except ValidationError as error:
            raise invalid(error) from None
        if filing.include_private and not filing.scope:
            raise Refused(422, "With include_private, name a scope, to say who may find those messages.")
        items = [_item(each.path, each.name, include_private=filing.include_private) for each in form.files]
        if len({item.origin for item in items}) < len(items):
            raise Refused(422, "Two of the files have the same name, so nothing was added.")
        return await _add_files(call, _adder(call, filing, [filing.tags], may_replace=filing.replace), items)


@routes.on("DELETE /api/knowledge/documents/{id}")
async def remove(call: Call, id: Number) -> None:
    """Remove a document, with its passages, vectors and relations."""
    await adding.remove(call.database, [await knowledge.stored(call, id)], call.caller.principal)


def _adder(call: Call, filing: Filing, tags: Sequence[str], *, may_replace: bool) -> Adder:
    scope = scope_of(call, filing.scope or TEAM)
    return Adder(call.database, scope, call.caller.principal, adding.tags_of(tags), may_replace)


def _item(path: Path, given: str, *, include_private: bool = False) -> Item:
    name = one_line(secrets.scrubbed(posixpath.basename(given)), 255) or "file"
    return Item.of_file(path, name, origin=_UPLOADED + name, include_private=include_private)


async def _add_files(call: Call, adder: Adder, items: Sequence[Item]) -> Added:
    async with _reading(call, adder, [item.origin for item in items]) as reader:
        outcomes = [await adder.file(reader, item) for item in items]
    return await _report(call, adder, outcomes)


@asynccontextmanager
async def _reading(call: Call, adder: Adder, origins: Collection[str]) -> AsyncIterator[Reader]:
    try:
        await asyncio.wait_for(call.setup.has_sandboxes.wait(), STARTING_SECONDS)
    except TimeoutError:
        raise Refused(503, "The sandbox that reads documents is still being prepared. Try again shortly.") from None
    try:
        async with open_reader(call.setup.sandboxes) as reader:
            yield reader
    except asyncio.CancelledError:
        # The client has gone, and unlike a command it will not come back to go on.
        async with call.database.write() as work:
            for origin in origins:
                if half := await work.documents.at(adder.scope, origin, "loading"):
                    await work.documents.drop(half.id)
        raise


async def _report(call: Call, adder: Adder, outcomes: Sequence[Outcome]) -> Added:
    message = " ".join(map(_told, outcomes))
    if all(each.status == "failed" for each in outcomes):
        raise Refused(400, message)
    async with call.database.read() as work:
        found = [
            None if each.status == "failed" else await work.documents.at(adder.scope, each.origin, "ready")
            for each in outcomes
        ]
    await call.gateway.bank.tended(EMBEDDING_SECONDS)
    documents = [Addition(id=its.id if its else None, **vars(each)) for each, its in zip(outcomes, found, strict=True)]
    return Added(scope=adder.scope, documents=documents, message=message)


def _told(outcome: Outcome) -> str:
    state = "not added" if outcome.status == "failed" else f"{outcome.status}, {counted(outcome.passages, 'passage')}"
    return " ".join([f"{one_line(citing.name_of(outcome.origin))}: {state}.", *outcome.remarks])
