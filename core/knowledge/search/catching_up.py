"""Giving every passage a vector of the current model."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager

from core.knowledge.search.embedding import Embedder
from core.knowledge.search.errors import Resized
from core.policy.purse import Paying
from storage.database import Database
from storage.knowledge.pgvector import MOST_DIMENSIONS
from storage.knowledge.records import Passage

BATCH = 64
"""Passages in one transaction, and so the most work that a kill loses."""
DISCARDED = 1000
WAIT_SECONDS = 2


def turn(database: Database, waiting: Callable[[], Awaitable[None]]) -> AbstractAsyncContextManager[None]:
    """Keeps two processes from paying for the same vectors."""

    async def wait() -> None:
        await asyncio.sleep(WAIT_SECONDS)
        await waiting()

    return database.turn("embedding", wait)


async def fill(database: Database, embedder: Embedder, paying: Paying) -> AsyncGenerator[int]:
    """Yields how many passages each committed batch had."""
    async with database.read() as work:
        dimensions = await work.search.vectors.dimensions(embedder.name)
    last = 0
    while True:
        async with database.read() as work:
            await work.search.prepare()
            if not (batch := await work.search.vectors.lacking(embedder.name, last, BATCH)):
                return
        async with database.write() as work:
            served = await work.search.vectors.inherit(batch)
        if rest := [each for each in batch if (each.id, embedder.name) not in served]:
            dimensions = await _embed(database, embedder, paying, rest, dimensions)
        last = batch[-1].id
        yield len(batch)


async def _embed(
    database: Database, embedder: Embedder, paying: Paying, batch: list[Passage], dimensions: int | None
) -> int:
    texts = {each.digest: each.content.searchable for each in batch}
    matrix = await embedder.embed(list(texts.values()), paying)
    if dimensions and dimensions != matrix.shape[1]:
        raise Resized(dimensions, matrix.shape[1])
    rows = [list(texts).index(each.digest) for each in batch]
    async with database.write() as work:
        await work.search.vectors.add(embedder.name, [each.id for each in batch], matrix[rows])
    return int(matrix.shape[1])


async def discard(database: Database, *, but: str = "") -> None:
    """Delete the vectors of all other models, with their indexes."""
    await drop_indexes(database, but=but)
    is_more = True
    while is_more:
        async with database.write() as work:
            is_more = await work.search.vectors.discard(DISCARDED, but=but)


async def drop_indexes(database: Database, *, but: str = "") -> None:
    async with database.read() as work:
        stale = await work.search.pgvector.stale(but=but) if await work.search.pgvector.is_usable() else []
    for index in stale:
        async with database.write() as work:
            await work.search.pgvector.drop(index)


async def wants_index(database: Database, model: str, fewest: int) -> bool:
    async with database.read() as work:
        pgvector, vectors = work.search.pgvector, work.search.vectors
        if not await pgvector.is_usable() or await pgvector.is_indexed(model):
            return False
        return await vectors.count(model) > fewest and (await vectors.dimensions(model) or 0) <= MOST_DIMENSIONS


async def build_index(database: Database, model: str, fewest: int) -> None:
    """In one go, which is several times quicker than a vector at a time. PostgreSQL keeps it up from then on."""
    if await wants_index(database, model, fewest):
        async with database.read() as work:
            dimensions = await work.search.vectors.dimensions(model)
        if dimensions:
            async with database.write() as work:
                await work.search.pgvector.build(model, dimensions)
