"""Opening the database, and the unit of work."""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Generic, TypeVar, cast

from sqlalchemy import URL, QueuePool
from sqlalchemy.exc import ProgrammingError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from storage import turns
from storage.access import Grants, Pairings
from storage.activity import Activity
from storage.alerts import Alerts
from storage.anonymising import Identity
from storage.approvals import Allowances, Approvals
from storage.audit import Audit
from storage.backlog import Backlog
from storage.children import Children
from storage.clock import ServerClock
from storage.condition import Condition, condition_of
from storage.conversations import Conversations, Notes
from storage.copying import Copying
from storage.engines import Serializer, parse_url, postgresql_engine, transaction
from storage.erasure import Erasure
from storage.exchange import Exchange
from storage.inbox import Inbox
from storage.ingress import Arrivals, Seats
from storage.knowledge.documents import Documents
from storage.knowledge.graph import Graph
from storage.knowledge.relating import Relating
from storage.knowledge.search import Search
from storage.leftovers import Leftovers
from storage.memory import Facts, Lessons
from storage.migrations import OF_ITS_OWN, migrate, refuse_newer
from storage.outbox import Outbox
from storage.placements import Placements
from storage.queries import Queries
from storage.records import StorageUnavailable
from storage.retention import Retention
from storage.runs import Runs
from storage.schedules import Firings, Schedules
from storage.servers import Servers
from storage.sign_ins import SignIns
from storage.sources import Sources
from storage.spending import Spending
from storage.sqlite.connections import Connections
from storage.thread_list import ThreadList
from storage.traces import Traces
from storage.transcript import Transcript
from storage.undelivered import Undelivered
from storage.waitlist import Waitlist
from storage.web_runs import WebRuns
from storage.web_threads import WebThreads

Clock = Callable[[], float]

LEASE_SECONDS = 15.0
"""With the heartbeat that finds it ended and the claim that follows, a dead worker's runs move within 20 seconds."""


_Kind = TypeVar("_Kind", bound=Queries)


class _Part(Generic[_Kind]):
    """Made when it is used, since a transaction uses few of them."""

    def __init__(self, kind: type[_Kind]) -> None:
        self._kind = kind

    def __get__(self, work: "Work", _: type) -> _Kind:
        return self._kind(work._connection, work.now)


class Work:
    """One transaction. None may span a call to a model, a tool or a platform."""

    activity = _Part(Activity)
    alerts = _Part(Alerts)
    allowances = _Part(Allowances)
    approvals = _Part(Approvals)
    arrivals = _Part(Arrivals)
    audit = _Part(Audit)
    backlog = _Part(Backlog)
    children = _Part(Children)
    conversations = _Part(Conversations)
    copying = _Part(Copying)
    documents = _Part(Documents)
    erasure = _Part(Erasure)
    exchange = _Part(Exchange)
    facts = _Part(Facts)
    firings = _Part(Firings)
    grants = _Part(Grants)
    graph = _Part(Graph)
    identity = _Part(Identity)
    inbox = _Part(Inbox)
    leftovers = _Part(Leftovers)
    lessons = _Part(Lessons)
    notes = _Part(Notes)
    outbox = _Part(Outbox)
    pairings = _Part(Pairings)
    placements = _Part(Placements)
    relating = _Part(Relating)
    retention = _Part(Retention)
    runs = _Part(Runs)
    schedules = _Part(Schedules)
    search = _Part(Search)
    seats = _Part(Seats)
    servers = _Part(Servers)
    sign_ins = _Part(SignIns)
    sources = _Part(Sources)
    spending = _Part(Spending)
    thread_list = _Part(ThreadList)
    traces = _Part(Traces)
    transcript = _Part(Transcript)
    undelivered = _Part(Undelivered)
    waitlist = _Part(Waitlist)
    web_runs = _Part(WebRuns)
    web_threads = _Part(WebThreads)

    def __init__(self, connection: AsyncConnection, now: float) -> None:
        self._connection = connection
        self.now = now


class Database:
    def __init__(self, url: URL, clock: Clock, as_json: Serializer) -> None:
        """On PostgreSQL, the server's clock takes the place of `time.time`. Any other `clock` is a test's."""
        self.clock = clock
        self.owner = secrets.token_hex(8)
        """This process, as its leases and its connections name it."""
        self.name = url.database or ""
        self.file = url.database if url.get_backend_name() == "sqlite" else None
        self._writer: AsyncEngine | Connections
        self._urgent: AsyncEngine | Connections
        self._reader: AsyncEngine | Connections
        self._queue: AbstractAsyncContextManager[object]
        if url.get_backend_name() == "sqlite":
            self._writer = self._urgent = Connections(url, as_json, writes=True)
            self._reader = Connections(url, as_json, writes=False)
            self._queue = asyncio.Lock()
        else:
            self._writer = self._reader = postgresql_engine(url, as_json, self.owner, kept=10, more=5)
            # Apart, since runs that wait for one lock can have all the others.
            self._urgent = postgresql_engine(url, as_json, self.owner, kept=4, more=2)
            # Apart, or those who have a turn could take every connection and then wait for one.
            self._turns = postgresql_engine(url, as_json, self.owner, kept=1, more=3)
            self._queue = nullcontext()
            self.clock = ServerClock() if clock is time.time else clock

    @asynccontextmanager
    async def write(self, *, urgent: bool = False) -> AsyncIterator[Work]:
        """Commit what the block does, or nothing if it raises. An `urgent` write skips the queue."""
        engine = self._urgent if urgent else self._writer
        async with nullcontext() if urgent else self._queue, transaction(engine) as connection:
            yield await self._work(connection)

    @asynccontextmanager
    async def read(self, *, snapshot: bool = False) -> AsyncIterator[Work]:
        """With `snapshot`, every query sees the same moment on PostgreSQL too, as it always does on SQLite."""
        async with transaction(self._reader) as connection:
            if snapshot and connection.dialect.name == "postgresql":
                await connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield await self._work(connection)

    async def _work(self, connection: AsyncConnection) -> Work:
        if isinstance(self.clock, ServerClock):
            await self.clock.check(connection)
        return Work(connection, self.clock())

    def turn(self, name: str, waiting: turns.Waiting | None = None) -> AbstractAsyncContextManager[None]:
        """One process at a time, on any machine, has the turn of that name. One that dies loses it."""
        if self.file:
            return turns.by_file(self.lock_file(name), waiting)
        return turns.by_advisory_lock(self._turns, name, waiting)

    def lock_file(self, name: str) -> Path:
        """Beside the SQLite file, by whichever path and from whichever data folder that is reached."""
        return Path(f"{Path(self.file or '').resolve()}.{name}.lock")

    async def migrate(self) -> None:
        await refuse_newer(self.file)
        try:
            async with transaction(self._writer) as connection:
                if not self.file:
                    # Importing and planning a migration may keep a busy machine silent for a while.
                    await connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '2min'")
                await connection.run_sync(migrate)
        except ProgrammingError as error:
            raise StorageUnavailable(f"{error.orig}. {OF_ITS_OWN}") from error

    async def condition(self) -> Condition:
        try:
            async with transaction(self._reader) as connection:
                return await connection.run_sync(condition_of)
        except ProgrammingError as error:
            raise StorageUnavailable(str(error.orig)) from error

    @property
    def connections_in_use(self) -> int:
        return sum(
            each.in_use if isinstance(each, Connections) else cast(QueuePool, each.pool).checkedout()
            for each in self._engines
        )

    async def close(self) -> None:
        for engine in self._engines:
            await engine.dispose()

    @property
    def _engines(self) -> tuple[AsyncEngine | Connections, ...]:
        return (self._reader, self._writer) if self.file else (self._writer, self._urgent, self._turns)


def database_at(url: str | None, home: Path, clock: Clock = time.time, as_json: Serializer = json.dumps) -> Database:
    """Nothing is opened yet, and nothing is migrated."""
    where = parse_url(url) if url else URL.create("sqlite+aiosqlite", database=str(home / "hartline.db"))
    return Database(where, clock, as_json)


@asynccontextmanager
async def open_database(
    url: str | None, home: Path, clock: Clock = time.time, as_json: Serializer = json.dumps
) -> AsyncIterator[Database]:
    """Open and migrate the database at `url`, or SQLite in the data folder. Raises StorageUnavailable."""
    database = database_at(url, home, clock, as_json)
    try:
        # Switching a new SQLite file to WAL does not wait for another process that is doing the same.
        async with database.turn("migration"):
            await database.migrate()
        # So that its clock is right from the start.
        async with database.read():
            pass
        yield database
    finally:
        await database.close()
