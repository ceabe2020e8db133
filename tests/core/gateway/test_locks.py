"""On PostgreSQL, transactions overlap. Each test holds one open until another waits for it."""

import asyncio

import pytest
from sqlalchemy import text

from core.gateway import amending, said
from core.gateway.said import Said
from core.gateway.stopping import stop
from core.messages import Conversation, Incoming, Sender
from storage.database import open_database
from storage.records import Address, Waiting
from tests.databases import empty_database
from tests.sql import connection

ADDRESS = Address("chat", "bot", "general", "1")
WAITING = Waiting(1, "chat:7")
MESSAGE = Incoming("m1", Conversation(*ADDRESS), "m1", Sender("7", "Analyst"), "work", 1.0, addressed=True)


@pytest.fixture
async def url():
    async with empty_database("postgresql") as url:
        yield url


@pytest.fixture
async def database(url, tmp_path):
    async with open_database(url, tmp_path) as database:
        async with database.write() as work:
            conversation = await work.conversations.add(ADDRESS)
            await said.store(work, MESSAGE, conversation.id, "pending", Said.of(MESSAGE))
        yield database


async def blocked(database, url, act):
    """Start `act` in a transaction of its own, and return its task once it waits for a lock."""

    async def transaction():
        async with database.write() as work:
            return await act(work)

    task = asyncio.create_task(transaction())
    waits = text("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()")
    while not task.done():
        async with connection(url, None) as sql:
            if await sql.scalar(waits):
                break
    return task


def withdraw(work):
    return amending.withdraw(work, "chat", "bot", "m1", 1)


async def test_a_stop_that_meets_the_start_of_a_run_stops_it(database, url):
    async with database.write() as work:
        await work.runs.claim(WAITING, "worker", 20)
        stopping = await blocked(database, url, lambda work: stop(work, 1))
    assert await stopping
    async with database.read() as work:
        assert await work.runs.last_ending(1) == "stopped"


@pytest.mark.parametrize("cancel", [withdraw, lambda work: stop(work, 1)], ids=["deleted", "stopped"])
async def test_no_run_starts_for_a_message_that_is_being_cancelled(database, url, cancel):
    async with database.write() as work:
        await cancel(work)
        claiming = await blocked(database, url, lambda work: work.runs.claim(WAITING, "worker", 20))
    assert await claiming is None


async def test_a_deletion_waits_for_a_run_that_is_reading_and_then_stops_it(database, url):
    async with database.write() as work:
        run = await work.runs.claim(WAITING, "worker", 20)
    async with database.write() as work:
        await work.runs.hold(run)
        deleting = await blocked(database, url, withdraw)
        await work.inbox.mark_read(run, await work.inbox.unread(run, lock=True))
    await deleting
    async with database.read() as work:
        assert await work.runs.last_ending(1) == "stopped"
