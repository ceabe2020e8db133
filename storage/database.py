"""Opening the database, and the unit of work."""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from pathlib import Path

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
from storage.engines import Serializer, parse_url, postgresql_engine, sqlite_engine, transaction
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
from storage.records import StorageUnavailable
from storage.retention import Retention
from storage.runs import Runs
from storage.schedules import Firings, Schedules
from storage.servers import Servers
from storage.sign_ins import SignIns
from storage.sources import Sources
from storage.spending import Spending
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


class Work:
    """One transaction. None may span a call to a model, a tool or a platform."""

    def __init__(self, connection: AsyncConnection, now: float) -> None:
        self.now = now
        self.activity = Activity(connection, now)
        self.alerts = Alerts(connection, now)
        self.allowances = Allowances(connection, now)
        self.approvals = Approvals(connection, now)
        self.arrivals = Arrivals(connection, now)
        self.audit = Audit(connection, now)
        self.backlog = Backlog(connection, now)
        self.children = Children(connection, now)
        self.conversations = Conversations(connection, now)
        self.copying = Copying(connection, now)
        self.documents = Documents(connection, now)
        self.erasure = Erasure(connection, now)
        self.exchange = Exchange(connection, now)
        self.facts = Facts(connection, now)
        self.firings = Firings(connection, now)
        self.grants = Grants(connection, now)
        self.graph = Graph(connection, now)
        self.identity = Identity(connection, now)
        self.inbox = Inbox(connection, now)
        self.leftovers = Leftovers(connection, now)
        self.lessons = Lessons(connection, now)
        self.notes = Notes(connection, now)
        self.outbox = Outbox(connection, now)
        self.pairings = Pairings(connection, now)
        self.placements = Placements(connection, now)
        self.relating = Relating(connection, now)
        self.retention = Retention(connection, now)
        self.runs = Runs(connection, now)
        self.schedules = Schedules(connection, now)
        self.search = Search(connection, now)
        self.seats = Seats(connection, now)
        self.servers = Servers(connection, now)
        self.sign_ins = SignIns(connection, now)
        self.sources = Sources(connection, now)
        self.spending = Spending(connection, now)
        self.thread_list = ThreadList(connection, now)
        self.traces = Traces(connection, now)
        self.transcript = Transcript(connection, now)
        self.waitlist = Waitlist(connection, now)
        self.web_runs = WebRuns(connection, now)
        self.undelivered = Undelivered(connection, now)
        self.web_threads = WebThreads(connection, now)


class Database:
    def __init__(self, url: URL, clock: Clock, as_json: Serializer) -> None:
        """On PostgreSQL, the server's clock takes the place of `time.time`. Any other `clock` is a test's."""
        self.clock = clock
        self.owner = secrets.token_hex(8)
        """This process, as its leases and its connections name it."""
        self.name = url.database or ""
        self.file = url.database if url.get_backend_name() == "sqlite" else None
        self._write_turn: AbstractAsyncContextManager[object]
        self._queue: AbstractAsyncContextManager[object]
        if url.get_backend_name() == "sqlite":
            # A read that turns into a write fails despite the busy timeout, so writers lock from the start.
            self._writer = sqlite_engine(url, as_json, "BEGIN IMMEDIATE", connections=1)
            self._reader = sqlite_engine(url, as_json, "BEGIN", connections=4)
            self._write_turn, self._queue = asyncio.Lock(), asyncio.Lock()
        else:
            self._writer = self._reader = postgresql_engine(url, as_json, self.owner, kept=10, more=5)
            # Apart, since runs that wait for one lock can have all the others.
            self._urgent = postgresql_engine(url, as_json, self.owner, kept=4, more=2)
            # Apart, or those who have a turn could take every connection and then wait for one.
            self._turns = postgresql_engine(url, as_json, self.owner, kept=1, more=3)
            self._write_turn = self._queue = nullcontext()
            self.clock = ServerClock() if clock is time.time else clock

    @asynccontextmanager
    async def write(self, *, urgent: bool = False) -> AsyncIterator[Work]:
        """Commit what the block does, or nothing if it raises. An `urgent` write skips the queue."""
        engine = self._urgent if urgent and not self.file else self._writer
        async with nullcontext() if urgent else self._queue, self._write_turn, transaction(engine) as connection:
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
        return sum(each.pool.checkedout() for each in self._engines if isinstance(each.pool, QueuePool))

    async def close(self) -> None:
        for engine in self._engines:
            await engine.dispose()

    @property
    def _engines(self) -> tuple[AsyncEngine, ...]:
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
