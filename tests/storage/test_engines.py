import asyncio
import json
import sqlite3
import threading
from contextlib import asynccontextmanager, closing

import pytest
from sqlalchemy import make_url, text

from storage import engines
from storage.engines import parse_url, postgresql_engine, sqlite_engine, transaction
from storage.sqlite_driver import AHEAD
from tests.databases import empty_database
from tests.emulators.base import until

COUNT_TO = text("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n LIMIT :last")


@pytest.fixture
async def sqlite(tmp_path):
    engine = sqlite_engine(parse_url(f"sqlite:///{tmp_path}/a.db"), json.dumps, "BEGIN IMMEDIATE", connections=1)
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
