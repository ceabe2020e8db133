"""Pools of connections to PostgreSQL, and a transaction on either database."""

import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from sqlalchemy import URL, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, InvalidatePoolError, ProgrammingError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine
from sqlalchemy.pool import ConnectionPoolEntry

from storage.records import StorageUnavailable
from storage.servers import APPLICATION
from storage.sqlite.connections import Connections

Serializer = Callable[[object], str]

STALLED_SECONDS = 11
"""A transaction that says nothing for this long is ended, so a paused process loses its locks before its leases."""
TRUSTED_SECONDS = 1.0
"""A connection that worked this lately, and has not been closed, is used without a ping, which is three round trips."""


def parse_url(text: str) -> URL:
    drivers = {"sqlite": "sqlite+aiosqlite", "postgresql": "postgresql+asyncpg", "postgres": "postgresql+asyncpg"}
    try:
        url = make_url(text)
        url = url.set(drivername=drivers[url.get_backend_name()])
    except (ArgumentError, ValueError, KeyError):
        raise StorageUnavailable(
            "its URL must look like postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH"
        ) from None
    if url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:"):
        raise StorageUnavailable("a SQLite URL must name a file")
    return url


@asynccontextmanager
async def transaction(engine: AsyncEngine | Connections) -> AsyncIterator[AsyncConnection]:
    try:
        async with engine.begin() as connection:
            yield connection
    except (IntegrityError, ProgrammingError):
        raise
    except DBAPIError as error:
        raise StorageUnavailable(str(error.orig)) from error
    except (OSError, PoolTimeout, sqlite3.Error) as error:
        raise StorageUnavailable(str(error) or type(error).__name__) from error


def postgresql_engine(url: URL, as_json: Serializer, owner: str, kept: int, more: int) -> AsyncEngine:
    import asyncpg

    async def connect() -> Any:
        # Given the URL whole, asyncpg understands libpq's options, such as sslmode.
        dsn = url.set(drivername="postgresql").render_as_string(hide_password=False)
        idle = {"idle_in_transaction_session_timeout": f"{STALLED_SECONDS}s"}
        # Compiling a query takes longer than running any of ours, and the graph's look dear enough to set it off.
        settings = idle | {"jit": "off", "application_name": APPLICATION + owner}
        try:
            return await asyncpg.connect(dsn, timeout=10, command_timeout=60, server_settings=settings)
        except (asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise StorageUnavailable(str(error)) from error

    engine = create_async_engine(
        "postgresql+asyncpg://",
        async_creator=connect,
        pool_size=kept,
        max_overflow=more,
        hide_parameters=True,
        json_serializer=as_json,
    )

    @event.listens_for(engine.sync_engine, "checkin")
    def note(_: object, entry: ConnectionPoolEntry) -> None:
        entry.info["used_at"] = time.time()

    @event.listens_for(engine.sync_engine, "checkout")
    def check(connection: Any, entry: ConnectionPoolEntry, _: object) -> None:
        """The pool answers this error with new connections. The time is the wall's, which goes on during a sleep."""
        now = time.time()
        if connection.driver_connection.is_closed():
            raise InvalidatePoolError
        if abs(now - entry.info.get("used_at", now)) > TRUSTED_SECONDS:
            try:
                engine.dialect.do_ping(connection)
            except (engine.dialect.loaded_dbapi.Error, asyncpg.InternalClientError, OSError) as error:
                raise InvalidatePoolError from error

    return engine
