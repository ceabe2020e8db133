"""aiosqlite, with at most one trip to its thread for a statement. A trip costs several times what most queries do.

So a query that was quick the last time runs on the event loop, and leaves it if it now takes long. A write cannot be
stopped half way, so only the constant ones of a turn do likewise. Whatever may wait never does: a commit, which syncs
the disk, and a lock that another process holds.
"""

import asyncio
import math
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import aiosqlite

AHEAD = 256
"""How many rows come back with the statement. The rest stay with SQLite until they are asked for."""
QUICK_SECONDS = 0.002
LONGEST_SECONDS = 0.01
"""A query that proves longer on the loop is begun again in the thread."""
MOST_AT_ONCE = 20
"""Sets of values for one statement."""
IN_A_ROW = 50
"""Then other tasks get a turn."""
_KNOWN_STATEMENTS = 2000
_STEPS = 2000

Returned = TypeVar("Returned")


class _Cursor(aiosqlite.Cursor):
    def __init__(self, connection: "Connection", cursor: sqlite3.Cursor) -> None:
        super().__init__(connection, cursor)
        self._owner = connection
        self._ahead: deque[Any] = deque()
        self._is_unfinished = False
        """It may hold a lock, which only closing it frees."""

    async def execute(self, sql: str, parameters: Iterable[Any] | None = None) -> "_Cursor":
        await self._run(sql, partial(self._cursor.execute, sql, cast(Any, parameters or ())))
        return self

    async def executemany(self, sql: str, parameters: Iterable[Iterable[Any]]) -> "_Cursor":
        await self._run(sql, partial(self._cursor.executemany, sql, cast(Any, parameters)))
        return self

    async def _run(self, sql: str, statement: Callable[[], sqlite3.Cursor]) -> None:
        self._is_unfinished = True
        self._ahead = deque(await self._owner.run(sql, lambda: statement().fetchmany(AHEAD)))
        self._is_unfinished = len(self._ahead) == AHEAD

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


class Connection(aiosqlite.Connection):
    def __init__(self, file: str, options: dict[str, Any]) -> None:
        super().__init__(lambda: sqlite3.connect(file, **options), AHEAD)
        self._timeout: float = options["timeout"]
        self._waits = True
        self._quick: set[str] = set()
        self._on_the_loop = 0
        self._has_lock = False
        self._changes_at_begin = 0

    def cursor(self) -> _Cursor:  # type: ignore[override]
        """SQLAlchemy enters it, and never awaits it. Making one asks nothing of SQLite, so any thread may."""
        return _Cursor(self, self._conn.cursor())

    async def begin(self, *, writes: bool) -> None:
        self._has_lock, self._changes_at_begin = writes, self.total_changes
        if writes and self._waits:
            self._wait_for_locks(0)
        try:
            self._conn.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
        except sqlite3.OperationalError:
            self._wait_for_locks(self._timeout)
            await self._in_the_thread(partial(self._conn.execute, "BEGIN IMMEDIATE"))

    def _wait_for_locks(self, seconds: float) -> None:
        self._conn.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")
        self._waits = bool(seconds)

    async def commit(self) -> None:
        if self._has_lock or self._changes_at_begin != self.total_changes:
            await super().commit()
        else:
            self._conn.commit()

    async def fetch(self, sql: str, each: Sequence[Sequence[Any]]) -> tuple[list[Any], int]:
        """All its rows, and how many it has changed. It is run once for each set of values."""

        def run() -> tuple[list[Any], int]:
            cursor = self._conn.execute(sql, *each) if len(each) == 1 else self._conn.executemany(sql, each)
            return cursor.fetchall(), cursor.rowcount

        return await self.run(sql, run, len(each) <= MOST_AT_ONCE and self._has_lock)

    async def run(self, sql: str, statement: Callable[[], Returned], may_write_here: bool = False) -> Returned:
        def timed() -> Returned:
            self._quick.discard(sql)
            began, result = time.perf_counter(), statement()
            if time.perf_counter() - began < QUICK_SECONDS and sql.startswith(("SELECT", "INSERT", "UPDATE")):
                self._quick.add(sql)
            return result

        if len(self._quick) > _KNOWN_STATEMENTS:
            self._quick.clear()
        is_query = sql.startswith("SELECT")
        if sql in self._quick and (is_query or may_write_here):
            self._on_the_loop += 1
            if self._on_the_loop % IN_A_ROW == 0:
                await asyncio.sleep(0)
            # Interrupting a write would undo its whole transaction.
            deadline = time.perf_counter() + LONGEST_SECONDS if is_query else math.inf
            self._conn.set_progress_handler(lambda: time.perf_counter() > deadline, _STEPS)
            try:
                return timed()
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_INTERRUPT:
                    raise
            finally:
                self._conn.set_progress_handler(None, 0)
        return await self._in_the_thread(timed)

    async def _in_the_thread(self, call: Callable[[], Returned]) -> Returned:
        return cast(Returned, await self._execute(call))  # type: ignore[no-untyped-call]


def connect(file: str, **options: Any) -> aiosqlite.Connection:
    connection = Connection(file, options | {"check_same_thread": False})
    # As SQLAlchemy has it, so that a connection that is left open does not keep the process from ending.
    connection._thread.daemon = True
    return connection
