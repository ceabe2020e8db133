"""aiosqlite, with one trip to its thread for a statement. It would make four, and each costs more than most queries."""

import sqlite3
from collections import deque
from collections.abc import Iterable
from typing import Any

import aiosqlite

AHEAD = 256
"""How many rows come back with the statement. The rest stay with SQLite until they are asked for."""


class _Cursor(aiosqlite.Cursor):
    def __init__(self, connection: "_Connection", cursor: sqlite3.Cursor) -> None:
        super().__init__(connection, cursor)
        self._owner = connection
        self._ahead: deque[Any] = deque()
        self._is_unfinished = False
        """It may hold a lock, which only closing it frees."""

    async def execute(self, sql: str, parameters: Iterable[Any] | None = None) -> "_Cursor":
        def run(given: Any) -> list[Any]:
            return self._cursor.execute(sql, given).fetchmany(AHEAD)

        if sql == "BEGIN":
            # It takes no lock and touches no file, so it is not worth a trip.
            self._cursor.execute(sql)
            self._owner.changes_at_begin = self._owner.total_changes
            return self
        self._is_unfinished = True
        self._ahead = deque(await self._execute(run, parameters or ()))  # type: ignore[no-untyped-call]
        self._is_unfinished = len(self._ahead) == AHEAD
        return self

    async def executemany(self, sql: str, parameters: Iterable[Iterable[Any]]) -> "_Cursor":
        self._is_unfinished = True
        await super().executemany(sql, parameters)
        self._ahead, self._is_unfinished = deque(), False
        return self

    async def fetchone(self) -> Any:
        return next(iter(await self.fetchmany(1)), None)

    async def fetchmany(self, size: int | None = None) -> list[Any]:
        size = size or self.arraysize
        rows = [self._ahead.popleft() for _ in range(min(size, len(self._ahead)))]
        return [*rows, *await super().fetchmany(size - len(rows))] if self._is_unfinished and len(rows) < size else rows

    async def fetchall(self) -> list[Any]:
        rows = [*self._ahead, *(await super().fetchall() if self._is_unfinished else ())]
        self._ahead, self._is_unfinished = deque(), False
        return rows

    async def close(self) -> None:
        if self._is_unfinished:
            await super().close()


class _Connection(aiosqlite.Connection):
    changes_at_begin: int | None = None
    """Of a transaction that began as a read."""

    def cursor(self) -> _Cursor:  # type: ignore[override]
        """SQLAlchemy enters it, and never awaits it. Making one asks nothing of SQLite, so any thread may."""
        return _Cursor(self, self._conn.cursor())

    async def commit(self) -> None:
        changes, self.changes_at_begin = self.changes_at_begin, None
        if changes == self.total_changes:
            self._conn.commit()  # There is nothing to write or to wait for.
        else:
            await super().commit()

    async def rollback(self) -> None:
        self.changes_at_begin = None
        # The pool asks for one after every commit.
        if self.in_transaction:
            await super().rollback()


def connect(file: str, **options: Any) -> aiosqlite.Connection:
    options["check_same_thread"] = False
    connection = _Connection(lambda: sqlite3.connect(file, **options), AHEAD)
    # As SQLAlchemy has it, so that a connection that is left open does not keep the process from ending.
    connection._thread.daemon = True
    return connection
