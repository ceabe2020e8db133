"""The relations that a document's structure gives for free."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import islice

from core.knowledge.graph import links, names
from core.knowledge.readers.chunk import Chunk
from core.wording import one_line
from storage.database import Work
from storage.knowledge.graph_records import PART, Entity, Handle, Triple
from storage.knowledge.records import Document, Passage

MOST_OF_A_SORT = 100
"""Of one passage's authors, replies, tags, links or statements."""


async def add(work: Work, document: Document, passages: Sequence[Passage], chunks: Sequence[Chunk]) -> None:
    """In the transaction that stores the passages. One that a model has read before gets what it found then."""
    stated, handles = await asyncio.to_thread(_read, document, passages, chunks)
    await work.relating.add(stated)
    await work.relating.add_handles(handles)
    if found := await work.relating.mined(document.scope, {each.digest for each in passages}):
        await work.relating.add_mined(document.scope, found)


def _read(
    document: Document, passages: Sequence[Passage], chunks: Sequence[Chunk]
) -> tuple[list[tuple[Passage, Triple]], list[Handle]]:
    stated: list[tuple[Passage, Triple]] = []
    handles: dict[tuple[str, str], Handle] = {}
    before: list[Triple] = []
    for passage, chunk in zip(passages, chunks, strict=True):
        title = one_line(chunk.title or document.title or document.origin, names.LONGEST_NAME)
        whole = Entity(links.work_key(passage), title, "document")
        # Every passage of a book has its author and its tags. The first of such a run stands for the rest.
        labels = list(_labels(whole, chunk))
        triples = [*(each for each in labels if each not in before), *_own(whole, passage, chunk)]
        before = labels
        distinct = {(each.subject.key, each.predicate, each.object.key): each for each in triples}
        stated += [(passage, each) for each in distinct.values() if names.is_sound(each)]
        keys = sorted(links.handles_of(document), key=lambda each: each[1]) if passage.position == 0 else []
        keys += [(names.key_of(title), PART), (chunk.address and links.location_key(chunk.address), PART)]
        for key, rank in keys:
            if key:
                handles.setdefault((key, whole.key), Handle(key, rank, whole, passage))
    return stated, list(handles.values())


def _labels(whole: Entity, chunk: Chunk) -> Iterator[Triple]:
    for author in chunk.authors[:MOST_OF_A_SORT]:
        yield Triple(names.entity(author, "person"), "wrote in", whole, "label")
    for tag in chunk.tags[:MOST_OF_A_SORT]:
        yield Triple(whole, "is tagged", names.entity(tag, "tag"), "label")


def _own(whole: Entity, passage: Passage, chunk: Chunk) -> Iterator[Triple]:
    for one, other in chunk.replies[:MOST_OF_A_SORT]:
        yield Triple(names.entity(one, "person"), "replied to", names.entity(other, "person"), "label")
    yield from islice(filter(None, (links.link(whole, passage, each) for each in chunk.links)), MOST_OF_A_SORT)
    for each in chunk.statements[:MOST_OF_A_SORT]:
        yield names.statement(*each)
