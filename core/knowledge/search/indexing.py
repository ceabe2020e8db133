"""Keeping the full-text index, and what filters ask about, in step with the passages."""

import asyncio
from collections.abc import Sequence

from core.knowledge.search import terms
from storage.database import Database, Work
from storage.knowledge.records import Passage

BATCH = 200


async def add(work: Work, passages: Sequence[Passage]) -> None:
    """In the transaction that stores them. A text that has been embedded before gets its vector at once."""
    if passages:
        await index(work, passages)
        await work.search.vectors.inherit(passages)


async def index(work: Work, passages: Sequence[Passage]) -> None:
    found = await asyncio.to_thread(lambda: {each.id: terms.of_passage(each.content.searchable) for each in passages})
    await work.search.text.add(found)
    await work.search.describe(passages)


async def redo(database: Database) -> None:
    """Index every passage afresh. Each stays findable throughout."""
    last = 0
    while True:
        async with database.write() as work:
            if not (passages := await work.search.following(last, BATCH)):
                break
            await work.search.text.remove([each.id for each in passages])
            await index(work, passages)
        last = passages[-1].id
    await compact(database)


async def compact(database: Database) -> None:
    """FTS5 only marks a deleted passage's terms. This rewrites its index without them, in short transactions."""
    is_first = is_more = True
    while is_more:
        async with database.write() as work:
            is_more, is_first = await work.search.text.compact(is_first=is_first), False
