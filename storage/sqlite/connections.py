"""Connections that stay checked out of SQLAlchemy's pool, and whose transactions the driver begins and ends."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from typing import Any, cast

from sqlalchemy import URL, event
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from storage.sqlite import driver
from storage.sqlite.prepared import Preparing

WAIT_SECONDS = 30
_PRAGMAS = ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON")


class Connections:
    def __init__(self, url: URL, as_json: Callable[[object], str], *, writes: bool) -> None:
        """A read that turns into a write fails despite the busy timeout, so the one writer locks from the start."""
        self._as_json, self._writes, count = as_json, writes, 1 if writes else 4
        self._engine = create_async_engine(
            url,
            pool_size=count,
            max_overflow=0,
            hide_parameters=True,
            connect_args={"timeout": WAIT_SECONDS, "async_creator_fn": driver.connect},
            json_serializer=as_json,
        )
        event.listen(self._engine.sync_engine, "connect", _configure)
        self._places = asyncio.Semaphore(count)
        self._idle: list[Preparing] = []
        self.in_use = 0

    @asynccontextmanager
    async def begin(self) -> AsyncIterator[AsyncConnection]:
        # Writers take turns for as long as it takes. A reader that waits so long may be waiting for itself.
        async with asyncio.timeout(WAIT_SECONDS) if self._places.locked() and not self._writes else nullcontext():
            await self._places.acquire()
        self.in_use += 1
        connection = None
        try:
            connection = self._idle.pop() if self._idle else await self._open()
            await connection.driver.begin(writes=self._writes)
            yield connection
            await connection.driver.commit()
            self._idle.append(connection)
        except BaseException:
            if connection:
                await asyncio.shield(_roll_back(connection))
            raise
        finally:
            self.in_use -= 1
            self._places.release()

    async def _open(self) -> Preparing:
        connection = Preparing(self._engine)
        await connection.start()
        assert connection.sync_connection
        connection.driver = cast(driver.Connection, connection.sync_connection.connection.driver_connection)
        connection.serializer = self._as_json
        return connection

    async def dispose(self) -> None:
        while self._idle:
            await self._idle.pop().close()
        await self._engine.dispose()


async def _roll_back(connection: Preparing) -> None:
    """SQLAlchemy has already closed one whose statement was cancelled in its hands."""
    try:
        if not connection.invalidated:
            await connection.driver.rollback()
    finally:
        await connection.close()


def _configure(connection: Any, _: object) -> None:
    connection.isolation_level = None
    cursor = connection.cursor()
    for pragma in _PRAGMAS:
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()
