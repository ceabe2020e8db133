"""Locks between processes that last longer than one unit of work."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import func, select
from sqlalchemy.exc import PendingRollbackError
from sqlalchemy.ext.asyncio import AsyncEngine

from storage.engines import STALLED_SECONDS, transaction
from storage.records import StorageUnavailable

POLL_SECONDS = 0.1

Waiting = Callable[[], Awaitable[None]]
"""What to do between two tries."""


def by_file(path: Path, waiting: Waiting | None) -> AbstractAsyncContextManager[None]:
    return _once_ours(partial(_file_turn, path), waiting)


def by_advisory_lock(engine: AsyncEngine, name: str, waiting: Waiting | None) -> AbstractAsyncContextManager[None]:
    return _once_ours(partial(_advisory_turn, engine, name), waiting)


@asynccontextmanager
async def _once_ours(
    trying: Callable[[], AbstractAsyncContextManager[bool]], waiting: Waiting | None
) -> AsyncIterator[None]:
    async with AsyncExitStack() as held:
        while not await held.enter_async_context(trying()):
            await held.aclose()
            await (waiting() if waiting else asyncio.sleep(POLL_SECONDS))
        yield


@asynccontextmanager
async def _file_turn(path: Path) -> AsyncIterator[bool]:
    lock = FileLock(path, blocking=False)
    try:
        # filelock would make the folder, and so a new database at a mistyped path.
        path.parent.stat()
        with suppress(Timeout):
            lock.acquire()
    except OSError as error:
        raise StorageUnavailable(f"{path} cannot be made: {error.strerror}") from error
    try:
        yield lock.is_locked
    finally:
        lock.release()


@asynccontextmanager
async def _advisory_turn(engine: AsyncEngine, name: str) -> AsyncIterator[bool]:
    """The lock belongs to a transaction that is kept from idling, so a process that is paused loses it too."""
    import asyncpg

    async with AsyncExitStack() as stack:
        connection = await stack.enter_async_context(transaction(engine))
        is_ours = await connection.scalar(select(func.pg_try_advisory_xact_lock(zlib.crc32(name.encode()) >> 1, 0)))
        over = asyncio.Event()
        driver: Any = (await connection.get_raw_connection()).driver_connection

        async def stay_awake() -> None:
            with suppress(asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError):
                while not over.is_set():
                    # A prepared statement would keep its snapshot, and CREATE INDEX CONCURRENTLY would wait for that.
                    await driver.execute("SELECT 1")
                    with suppress(TimeoutError):
                        await asyncio.wait_for(over.wait(), STALLED_SECONDS / 4)

        awake = asyncio.create_task(stay_awake())
        try:
            yield bool(is_ours)
        finally:
            over.set()
            await awake
            # What was done in the turn stands, also if the lock's connection is gone.
            with suppress(StorageUnavailable, PendingRollbackError):
                await stack.aclose()
