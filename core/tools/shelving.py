"""The lead's tools for adding to the knowledge bank, and for taking a document out of it."""

import asyncio
import posixpath
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from core.knowledge import adding, citing
from core.knowledge.adding import Adder, Outcome
from core.knowledge.finding import Item
from core.knowledge.readers.chunk import Chunk
from core.knowledge.reading import Reader, open_reader
from core.memory.keeping import NotKept
from core.memory.recollection import NOT_THEIR_WORDS, WIDER
from core.policy.audience import readers_of
from core.tools.talk import Words
from core.tools.tool import Concern, Intent, Tool, ToolError, ToolResult, Workbench
from core.web import guard
from core.web.errors import WebError
from core.wording import cleaned, one_line, size
from sandbox.folders import FolderError, ThreadFolders
from storage.knowledge.records import Document

FILE_BYTES = 200 * 2**20
EMBEDDING_SECONDS = 20.0
_REPLACES = Concern("to replace any document", "it would replace a document in the knowledge bank")


class AddKnowledge(Tool):
    """Add to the knowledge bank, when a person asks: files, a web page, a text, or the findings that this thread has
    noted. search_knowledge then finds it wherever it was added.
    """

    name = "add_knowledge"
    repeatable = True

    paths: list[Words] | None = Field(None, max_length=100, description="Files of this thread.")
    url: Words | None = None
    text: Words | None = Field(None, max_length=100_000, description="Markdown. It needs a title.")
    findings: bool | None = Field(None, description="Keep the noted findings, in the graph too. It needs a title.")
    title: Words | None = Field(None, max_length=150)
    tags: list[str] | None = Field(None, max_length=adding.MOST_TAGS)
    scope: Literal["person", "channel", "team"] | None = Field(None, description="Only if they ask.")
    replace: bool | None = Field(None, description="It is a new version of the document of the same name.")

    @model_validator(mode="after")
    def _has_one_thing(self) -> Self:
        if sum(map(bool, (self.paths, self.url, self.text, self.findings))) != 1:
            raise ValueError("give one of paths, url, text and findings")
        if (self.text or self.findings) and not self.title:
            raise ValueError("give a title")
        return self

    def describe(self) -> str:
        return "Adding to the knowledge bank"

    async def intent(self) -> Intent:
        try:
            address = str(guard.parse(self.url)) if self.url else ""
        except WebError as error:
            raise ToolError(str(error)) from None
        return replace(await super().intent(), address=address, is_audited=not self.text)

    async def concerns(self, bench: Workbench) -> list[Concern]:
        is_foreign = bool(self.text) and await bench.consulting.memory.has_read()
        return [*[WIDER] * (self.scope == "team"), *[NOT_THEIR_WORDS] * is_foreign, *[_REPLACES] * bool(self.replace)]

    async def run(self, bench: Workbench) -> ToolResult:
        knowledge = bench.consulting
        if self.url and not (bench.settings.web and knowledge.may("web_fetch")):
            raise ToolError("Nothing was added, since pages may not be fetched freely here.")
        if self.paths and not knowledge.may("read_file"):
            raise ToolError("Nothing was added, since files may not be read freely here.")
        try:
            scope, by = await knowledge.destination(self.scope)
        except NotKept as refusal:
            raise ToolError(f"Nothing was added. {refusal}") from None
        tags, may_replace = adding.tags_of(self.tags or ()), bool(self.replace or self.url)
        async with open_reader(bench.sandboxes) as reader:
            outcomes = await self._add(Adder(knowledge.bank.database, scope, by, tags, may_replace), reader, bench)
        if any(each.status in ("added", "replaced") for each in outcomes):
            await knowledge.bank.tended(EMBEDDING_SECONDS)
        return ToolResult("\n".join(_report(outcomes, scope)))

    async def _add(self, adder: Adder, reader: Reader, bench: Workbench) -> list[Outcome]:
        title = one_line(cleaned(self.title or ""), 150).replace("/", "-")
        if self.url:
            return [await adder.page(reader, self.url, bench.settings)]
        if self.findings:
            return [await adder.chunks(f"chat:{title}", title, "findings", await _findings(bench, title))]
        outcomes = []
        with tempfile.TemporaryDirectory(prefix="hartline-") as folder:
            copy = Path(folder, "copy")
            if self.text:
                await asyncio.to_thread(copy.write_bytes, self.text.encode(errors="replace"))
                return [await adder.file(reader, Item.of_file(copy, f"{title}.md", origin=f"chat:{title}"))]
            for path in self.paths or ():
                name = one_line(posixpath.basename(path), 255)
                origin = f"chat:{title if title and len(self.paths or ()) == 1 else name}"
                try:
                    await asyncio.to_thread(_copy, bench.folders, path, copy)
                except FolderError as error:
                    outcomes.append(adding.failed(origin, str(error)))
                else:
                    outcomes.append(await adder.file(reader, Item.of_file(copy, name, origin=origin)))
        return outcomes


class RemoveKnowledge(Tool):
    """Take a document that was added from a chat out of the knowledge bank, when a person asks."""

    name = "remove_knowledge"
    repeatable = True

    document: Words = Field(max_length=2000, description="Its name or URL.")

    def describe(self) -> str:
        return "Removing a document from the knowledge bank"

    async def concerns(self, bench: Workbench) -> list[Concern]:
        readers = [readers_of(each.scope) for each in await self._meant(bench)]
        return [
            Concern(f"for {each}", f"it would remove, for good, a document that is kept for {each}") for each in readers
        ]

    async def run(self, bench: Workbench) -> ToolResult:
        knowledge = bench.consulting
        if not (documents := await self._meant(bench)):
            raise ToolError("No document of that name was added from a chat, of those that can be found here.")
        try:
            _, by = await knowledge.destination(None)
        except NotKept as refusal:
            raise ToolError(f"Nothing was removed. {refusal}") from None
        await adding.remove(knowledge.bank.database, documents, by)
        return ToolResult("It is removed.")

    async def _meant(self, bench: Workbench) -> list[Document]:
        """That of the narrowest scope. What the operator has added is theirs to remove."""
        knowledge = bench.consulting
        scopes, operator = (await knowledge.audience()).scopes, knowledge.memory.authority.current.access().operator
        async with knowledge.bank.database.read() as work:
            origins = (f"chat:{self.document}", self.document)
            found = [
                await work.documents.at(scope, one_line(each, 2100), "ready") for scope in scopes for each in origins
            ]
        return [each for each in found if each and (each.origin.startswith("chat:") or each.added_by != operator)][:1]


def _copy(folders: ThreadFolders, path: str, target: Path) -> None:
    """A command could change the thread's own file while it is read."""
    with folders.open(path) as source, target.open("wb") as copy:
        while piece := source.read(2**20):
            if copy.tell() + copy.write(piece) > FILE_BYTES:
                raise FolderError(f"it is larger than the limit of {size(FILE_BYTES)}")


async def _findings(bench: Workbench, title: str) -> list[Chunk]:
    readings = {source.id: source.reading for source in await bench.ledger.sources()}
    chunks = []
    for each in await bench.ledger.findings():
        reading = readings.get(each.source)
        source = one_line(reading.title if reading else posixpath.basename(each.source), 150)
        address = reading.address if reading and reading.address.startswith("http") else ""
        text = f"{each.subject} {each.predicate} {each.object} (noted from {source} {address}".strip() + ")"
        chunks.append(Chunk(text, title, statements=((each.subject, each.predicate, each.object),)))
    if not chunks:
        raise ToolError("This thread has no findings. Note them first: tool_search finds note_findings.")
    return chunks


def _report(outcomes: Sequence[Outcome], scope: str) -> Iterator[str]:
    for each in outcomes:
        state = "NOT added." if each.status == "failed" else f"{each.status}, {each.passages:,} passages."
        yield one_line(cleaned(" ".join([f"{citing.name_of(each.origin)}: {state}", *each.remarks])), 1000)
    if any(each.status != "failed" for each in outcomes):
        yield f"It is kept for {readers_of(scope)}. Say so."
