"""Storing one document's chunks, in batches that survive a kill."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import islice

from core.knowledge.graph import structure
from core.knowledge.readers.chunk import Chunk
from core.knowledge.search import indexing
from storage.database import Database
from storage.knowledge.records import Content, Document

BATCH = 200
"""Passages in one transaction."""


class Overtaken(Exception):
    """Another process has loaded, replaced or removed the same document meanwhile."""


@dataclass(frozen=True)
class Label:
    """What a document is filed under."""

    scope: str
    origin: str
    digest: str
    title: str
    format: str
    by: str


async def load(
    database: Database, label: Label, chunks: Iterable[Chunk], advance: Callable[[int], None] = lambda _: None
) -> int:
    """Returns how many passages it has. The same digest must give the same chunks, since stored ones are skipped."""
    async with database.write() as work:
        document = await work.documents.begin(
            label.scope, label.origin, label.digest, title=label.title, format=label.format, by=label.by
        )
    count = document.passages
    rest = islice(chunks, count, None)
    while batch := await asyncio.to_thread(lambda: list(islice(rest, BATCH))):
        await _store(database, document, count, batch)
        advance(count := count + len(batch))
    async with database.write() as work:
        if not await work.documents.publish(document, count):
            raise Overtaken
        await work.audit.add(label.by, "added", f"document {document.id}", scope=label.scope, passages=count)
    await clear(database)
    return count


async def _store(database: Database, document: Document, start: int, chunks: Sequence[Chunk]) -> None:
    contents = [Content(**{each.name: getattr(chunk, each.name) for each in fields(Content)}) for chunk in chunks]
    async with database.write() as work:
        if (passages := await work.documents.append(document, start, contents)) is None:
            raise Overtaken
        await indexing.add(work, passages)
        await structure.add(work, document, passages, chunks)


async def clear(database: Database) -> None:
    """Delete the documents that were replaced or removed."""
    is_more = True
    while is_more:
        async with database.write() as work:
            is_more = await work.documents.clear(BATCH)
