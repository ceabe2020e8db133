"""Adding files and pages to the bank, for the operator or from a chat. What has not changed is not read again."""

import asyncio
import hashlib
import json
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter
from yarl import URL

from core.knowledge import loading
from core.knowledge.finding import Item, Unreadable, explained
from core.knowledge.loading import Label, Overtaken
from core.knowledge.readers.chunk import Chunk
from core.knowledge.reading import Reader
from core.knowledge.search import indexing
from core.policy import secrets
from core.web import guard
from core.web.download import download
from core.web.errors import WebError
from core.web.settings import WebSettings
from core.wording import one_line
from storage.database import Database
from storage.knowledge.records import Document

MOST_TAGS = 20
_CHUNK = TypeAdapter(Chunk)
Status = Literal["added", "replaced", "unchanged", "failed"]


@dataclass(frozen=True)
class Outcome:
    origin: str
    status: Status
    passages: int = 0
    remarks: Sequence[str] = ()
    """Sentences on what was left out, or on why it failed."""


def tags_of(given: Iterable[str]) -> tuple[str, ...]:
    tags = (one_line(each, 60).lstrip("#") for written in given for each in written.split(","))
    return tuple(dict.fromkeys(filter(None, tags)))[:MOST_TAGS]


def origin_of(url: URL) -> str:
    return secrets.scrubbed(str(url.with_user(None).with_fragment(None)))


@dataclass(frozen=True)
class Adder:
    """One that fails leaves the bank as it was, with any earlier version still in it."""

    database: Database
    scope: str
    by: str
    tags: tuple[str, ...] = ()
    may_replace: bool = True
    advance: Callable[[int, int], None] = lambda *_: None
    """Is told how many of a document's passages are stored, and how many it has."""

    async def file(self, reader: Reader, item: Item) -> Outcome:
        try:
            digest = self._digest(await asyncio.to_thread(item.digest))
            if outcome := await self._settled(earlier := await self._earlier(item.origin), digest):
                return outcome
            async with reader.read(item) as parsed:
                # The digest says where to resume, so it must be that of the bytes which were read.
                if digest != self._digest(await asyncio.to_thread(item.digest)):
                    raise Unreadable("it changed while it was being read")
                label = Label(self.scope, item.origin, digest, parsed.title, parsed.format, self.by)
                outcome = await self._load(label, parsed.chunks(), parsed.count, earlier)
            return replace(outcome, remarks=(*outcome.remarks, *parsed.remarks))
        except Unreadable as error:
            return failed(item.origin, str(error))
        except OSError as error:
            return failed(item.origin, explained(error))

    async def page(self, reader: Reader, address: str, settings: WebSettings) -> Outcome:
        try:
            origin = origin_of(url := guard.parse(address))
            got = await download(url, settings)
        except WebError as error:
            return Outcome(one_line(secrets.scrubbed(address), 300), "failed", remarks=[str(error)])
        with tempfile.TemporaryDirectory(prefix="hartline-") as folder:
            await asyncio.to_thread((path := Path(folder, "download")).write_bytes, got.body)
            name, base = got.filename or url.raw_host or "page", str(got.url.with_user(None))
            item = Item.of_file(path, name, origin=origin, url=base, media_type=got.media_type, charset=got.charset)
            return await self.file(reader, item)

    async def chunks(self, origin: str, title: str, format: str, chunks: Sequence[Chunk]) -> Outcome:
        digest = self._digest(repr(chunks))
        if outcome := await self._settled(earlier := await self._earlier(origin), digest):
            return outcome
        return await self._load(Label(self.scope, origin, digest, title, format, self.by), chunks, len(chunks), earlier)

    def _digest(self, content: str) -> str:
        return hashlib.sha256(json.dumps([content, sorted(self.tags)]).encode()).hexdigest()

    async def _earlier(self, origin: str) -> Document | None:
        async with self.database.read() as work:
            return await work.documents.at(self.scope, origin, "ready")

    async def _settled(self, earlier: Document | None, digest: str) -> Outcome | None:
        if earlier and earlier.digest == digest:
            async with self.database.read() as work:
                abandoned = await work.documents.at(self.scope, earlier.origin, "loading")
            # It was changed, and has been changed back.
            if abandoned:
                await remove(self.database, [abandoned], self.by)
            return Outcome(earlier.origin, "unchanged", earlier.passages)
        if earlier and not self.may_replace:
            return failed(earlier.origin, "the bank has another document of that name, which stays")
        return None

    async def _load(self, label: Label, chunks: Iterable[Chunk], total: int, earlier: Document | None) -> Outcome:
        tagged = (replace(chunk, tags=tuple(dict.fromkeys([*chunk.tags, *self.tags]))) for chunk in chunks)
        ready = (_CHUNK.validate_python(secrets.scrubbed(vars(chunk))) for chunk in tagged)
        label = replace(label, title=secrets.scrubbed(label.title))
        try:
            count = await loading.load(self.database, label, ready, lambda done: self.advance(done, total))
        except Overtaken:
            return failed(label.origin, "another process was adding or removing it at the same time")
        return Outcome(label.origin, "replaced" if earlier else "added", count)


def failed(origin: str, clause: str) -> Outcome:
    return Outcome(origin, "failed", remarks=[f"{clause[:1].upper()}{clause[1:].rstrip('.')}."])


async def remove(database: Database, documents: Sequence[Document], by: str) -> None:
    """They are out of sight after the first transaction."""
    for first in range(0, len(documents), loading.BATCH):
        async with database.write() as work:
            for document in documents[first : first + loading.BATCH]:
                await work.documents.drop(document.id)
                await work.audit.add(by, "removed", f"document {document.id}", scope=document.scope)
    await loading.clear(database)
    if documents:
        await indexing.compact(database)
