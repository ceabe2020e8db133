import asyncio
import json
import sqlite3
import threading
from contextlib import asynccontextmanager, closing

import pytest
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Integer,
    MetaData,
    Table,
    bindparam,
    insert,
    make_url,
    select,
    text,
    update,
)
from sqlalchemy.exc import IntegrityError

from storage import engines
from storage.engines import parse_url, postgresql_engine, transaction
from storage.records import StorageUnavailable
from storage.sqlite.connections import Connections
from storage.sqlite.driver import AHEAD
from tests.databases import empty_database
from tests.emulators.base import until

COUNT_TO = text("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n LIMIT :last")


@pytest.fixture
async def sqlite(tmp_path):
    engine = Connections(parse_url(f"sqlite:///{tmp_path}/a.db"), json.dumps, writes=True)
    yield engine
    await engine.dispose()


@pytest.mark.parametrize("last", [0, AHEAD - 1, AHEAD, AHEAD + 1, 3 * AHEAD])
async def test_sqlite_gives_every_row_whether_fetched_whole_or_streamed(sqlite, last):
    expected = list(range(1, last + 1))
    async with transaction(sqlite) as sql:
        assert list(await sql.scalars(COUNT_TO, {"last": last})) == expected
        async with sql.stream(COUNT_TO.execution_options(yield_per=100), {"last": last}) as rows:
            assert [row.i async for row in rows] == expected


async def test_a_write_that_is_cancelled_with_rows_unread_leaves_sqlite_unlocked(sqlite, tmp_path):
    entered, released = threading.Event(), threading.Event()

    def held(value):
        entered.set()
        released.wait(30)
        return value

    async def write():
        async with transaction(sqlite) as sql:
            await (await sql.get_raw_connection()).driver_connection.create_function("held", 1, held)
            await sql.execute(text("CREATE TABLE numbers (i)"))
            await sql.execute(text(f"INSERT INTO numbers {COUNT_TO} RETURNING held(i)"), {"last": 2 * AHEAD})

    task = asyncio.create_task(write())
    await until(entered.is_set)
    task.cancel()
    released.set()
    await asyncio.wait([task])
    assert task.cancelled()
    with closing(sqlite3.connect(tmp_path / "a.db", timeout=0)) as other:
        other.execute("CREATE TABLE numbers (i)")


THINGS = Table(
    "things",
    MetaData(),
    Column("id", Integer, primary_key=True),
    Column("detail", JSON(none_as_null=True)),
    Column("is_so", Boolean, nullable=False, default=False),
)


async def test_a_prepared_statement_does_what_it_did_through_sqlalchemy(sqlite):
    add, mark = insert(THINGS), update(THINGS).where(THINGS.c.id.in_(bindparam("ids")))
    some = select(THINGS).where(THINGS.c.id.in_(bindparam("ids")), THINGS.c.id.not_in([98, 99])).order_by("id")
    details = [{"a": ["é", None]}, None, [1, 2], (), "text"]
    async with transaction(sqlite) as sql:
        await sql.run_sync(THINGS.create)
        for number, detail in enumerate(details):
            await sql.execute(add, {"id": number, "detail": detail})
        await sql.execute(add, [{"id": number, "is_so": True} for number in (5, 6)])
        for ids in ([0], {5, 6}, [], (1, 2), [2, 77, 3], [4], list(range(40))):
            assert (await sql.execute(mark, {"ids": ids, "is_so": len(ids) < 3})).rowcount == len({*ids} & {*range(7)})
            # A copy is another object, and so goes through SQLAlchemy.
            rows, expected = [(await sql.execute(each, {"ids": ids})).all() for each in (some, some.where())]
            assert [repr(row._asdict()) for row in rows] == [repr(row._asdict()) for row in expected]
        assert [row.detail for row in rows] == [*details[:3], [], "text", None, None]


async def test_a_prepared_statement_fails_as_any_other_does_and_its_transaction_is_undone(sqlite):
    add = insert(THINGS)
    async with transaction(sqlite) as sql:
        await sql.run_sync(THINGS.create)
        await sql.execute(add, {"id": 1})

    async def write(*ids, before="SELECT 1"):
        async with transaction(sqlite) as sql:
            await sql.execute(text(before))
            for number in ids:
                await sql.execute(add, {"id": number})

    with pytest.raises(IntegrityError):
        await write(2, 3, 1)
    with pytest.raises(StorageUnavailable, match="no such table"):
        await write(2, before="DROP TABLE things")
    async with transaction(sqlite) as sql:
        assert list(await sql.scalars(select(THINGS.c.id))) == [1]


async def test_a_query_that_was_quick_and_is_now_long_leaves_the_event_loop(sqlite, monkeypatch):
    monkeypatch.setattr("storage.sqlite.driver.QUICK_SECONDS", 60)
    threads, query = set(), text(f"SELECT count(noted(i)) FROM ({COUNT_TO})")
    async with transaction(sqlite) as sql:
        await sql.driver.create_function("noted", 1, lambda value: threads.add(threading.current_thread()) or value)
        await sql.execute(query, {"last": 1})
        threads.clear()
        await sql.execute(query, {"last": 1})
        assert threads == {threading.main_thread()}
        assert await sql.scalar(query, {"last": 200_000}) == 200_000
        assert len(threads) == 2


async def test_waiting_for_another_process_holds_up_no_other_task_and_can_be_cancelled(sqlite, tmp_path):
    async def write():
        async with transaction(sqlite) as sql:
            await sql.execute(text("CREATE TABLE IF NOT EXISTS numbers (i)"))

    await write()
    with closing(sqlite3.connect(tmp_path / "a.db", timeout=30, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        first, second = asyncio.create_task(write()), asyncio.create_task(write())
        await until(lambda: sqlite.in_use)
        first.cancel()
        other.execute("COMMIT")
        await second
        assert first.cancelled()
        other.execute("BEGIN IMMEDIATE")


@asynccontextmanager
async def forgetful_relay(url):
    """Yields a URL and a set. Emptying that is a fail-over: old connections hear of it only when they next speak."""
    known = set()

    async def relay(reader, writer):
        theirs, onward = await asyncio.open_connection(url.host, url.port or 5432)
        known.add(writer)

        async def copy(source, target):
            with closing(target):
                while (data := await source.read(65536)) and writer in known:
                    target.write(data)

        await asyncio.gather(copy(reader, onward), copy(theirs, writer), return_exceptions=True)

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        yield url.set(host="127.0.0.1", port=server.sockets[0].getsockname()[1]), known


@pytest.mark.parametrize("loss", ["closed", "silent"])
async def test_a_lost_connection_to_postgresql_is_replaced_before_it_is_used(loss, monkeypatch):
    monkeypatch.setattr(engines, "TRUSTED_SECONDS", 3600 if loss == "closed" else 0)
    async with empty_database("postgresql") as url, forgetful_relay(make_url(url)) as (relayed, known):
        engine = postgresql_engine(relayed, json.dumps, "test", kept=1, more=0)
        async with transaction(engine) as sql:
            first = (await sql.get_raw_connection()).driver_connection
        if loss == "closed":
            known.pop().close()
            await until(first.is_closed)
        known.clear()
        async with transaction(engine) as sql:
            assert await sql.scalar(text("SELECT pg_backend_pid()")) != first.get_server_pid()
        await engine.dispose()
