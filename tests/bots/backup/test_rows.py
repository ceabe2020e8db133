"""Every row comes back, in either database, and what is built on the rows works."""

import asyncio
import json

import pytest
from sqlalchemy import delete, func, insert, select

from storage.copying import OF_PROCESSES
from storage.knowledge.search_schema import UNDECLARED
from storage.layout import layout
from storage.migrations import known_revisions
from storage.policy_schema import audit
from storage.schema import metadata, notes, prompts, threads
from tests.core.knowledge.search.bank import Bank
from tests.databases import DATABASES
from tests.emulators.embeddings import EmbeddingServer

ODD = "é 世界 🙂 \"quoted\" 'too' \\N\ttab\r\nline "


async def add_row(sql, table, number):
    """Made up from the columns' types, so that a new table gets rows too. The second has every null that it may."""
    values = {}
    for column in (each for each in table.c if each is not table.autoincrement_column):
        if column.nullable and number == 2:
            continue
        if column.foreign_keys:
            (key,) = column.foreign_keys
            values[column.name] = await sql.scalar(select(key.column).order_by(key.column).offset(number - 1).limit(1))
            continue
        values[column.name] = {
            "TEXT": f"{column.name} {number} {ODD}",
            "INTEGER": number,
            "BIGINT": 2**40 + number,
            "DOUBLE": 1_700_000_000 + number / 3,
            "BOOLEAN": number == 1,
            "JSON": None if number == 3 else {"z": [ODD, "\0", 2**70, 0.1], "a": None},
        }[str(column.type)]
    return (await sql.execute(insert(table).values(values))).inserted_primary_key


async def fill(place, embeddings):
    """Returns the tables whose rows are made up. The last of four rows that each got is gone."""
    async with place.open() as database:
        bank = Bank(database, place.home.parent, embeddings.settings)
        await bank.add("cars", "The automobile is red.", "Bicycles are green.")
        await bank.add("health", "A physician visits on Mondays.", "The canteen closes at two.")
        await bank.catch_up()
    async with place.sql() as sql:
        empty = [t for t in metadata.sorted_tables if not await sql.scalar(select(func.count()).select_from(t))]
        for table in empty:
            for number in (1, 2, 3, 4):
                await add_row(sql, table, number)
        for table in (each for each in empty if each.kwargs.get("sqlite_autoincrement")):
            if not any(key.references(table) for other in empty for key in other.foreign_keys):
                await sql.execute(delete(table).where(table.c.id == 4))
    return empty


@pytest.mark.parametrize("kinds", [DATABASES, DATABASES[::-1]], ids=" to ".join)
async def test_every_table_moves_whole_and_numbering_and_search_go_on(place, kinds):
    source, target = await place(kinds[0], migrated=True), await place(kinds[1])
    async with EmbeddingServer({"automobile": "car", "physician": "doctor"}) as embeddings:
        made_up = await fill(source, embeddings)
        before = await source.rows()
        assert all(before.values())
        await target.restore(await source.backup())
        assert await target.rows() == {name: [] if name in OF_PROCESSES else rows for name, rows in before.items()}

        embeddings.texts.clear()
        async with target.open() as database:
            bank = Bank(database, target.home.parent, embeddings.settings, few=2)
            await bank.catch_up()
            assert embeddings.texts == []
            assert await bank.texts("canteen", way="text") == ["The canteen closes at two."]
            assert await bank.texts("doctor", way="vectors", limit=1) == ["A physician visits on Mondays."]
            async with database.read() as work:
                if await work.search.pgvector.is_usable():
                    assert await work.search.pgvector.is_indexed(bank.embedders.name)
            await bank.add("boats", "The ferry is blue.")
            await bank.catch_up()
            assert await bank.texts("ferry", limit=1) == ["The ferry is blue."]
    async with target.sql() as sql:
        for table in made_up:
            key = await add_row(sql, table, 5)
            assert table.autoincrement_column is None or key == (5,), table.name


@pytest.mark.parametrize("kind", DATABASES)
async def test_no_table_is_forgotten(place, kind):
    async with (here := await place(kind, migrated=True)).open():
        names = {name for name in await here.tables() if not name.startswith((*UNDECLARED, "alembic_version"))}
    assert names == set(layout(max(known_revisions()))) == set(metadata.tables)
    leased = {name for name, table in metadata.tables.items() if "lease_until" in table.c}
    assert leased - set(OF_PROCESSES) == {"runs", "outbox"}, "Free its leases in `take_over`, or add it to OF_PROCESSES"


@pytest.mark.parametrize("kind", DATABASES)
async def test_all_tables_are_from_one_moment(place, kind):
    source, target = await (await place(kind, migrated=True)).use(), await place()
    taking, number = asyncio.create_task(source.backup()), 0
    async with source.sql() as outer:
        while not taking.done() and (number := number + 1) < 100_000:
            async with outer.engine.begin() as sql:
                await sql.execute(insert(audit).values(at=1, actor="", action="", subject="", place="", detail={}))
                await sql.execute(insert(notes).values(platform="", key=str(number), value=""))
                await sql.execute(insert(threads).values(id=str(number), created_at=1))
    await target.restore(await taking)
    rows = await target.rows()
    assert len(rows["audit"]) == len(rows["notes"]) == len(rows["threads"]) < number


async def test_what_postgresql_cannot_hold_is_mended_and_named(source, place):
    async with source.sql() as sql:
        await sql.execute(insert(notes).values(platform="slack", key="k", value="a\0b"))
        await sql.execute(insert(prompts).values(digest="d", system={"score": float("nan"), "word": "NaN"}, tools=[]))
    said = await (target := await place("postgresql")).restore(await source.backup())
    rows = await target.rows()
    assert (rows["notes"][0]["value"], "1 row of `notes`" in said) == ("a\ufffdb", True)
    assert json.loads(rows["prompts"][0]["system"]) == {"score": None, "word": "NaN"}


async def test_a_row_that_postgresql_refuses_leaves_nothing_behind(source, place):
    source.write("threads/t/workspace/notes.txt", "mine")
    async with source.sql() as sql:
        await sql.execute(insert(threads).values(id="t", created_at=1))
        await sql.exec_driver_sql(f"INSERT INTO sources VALUES ('t', {2**40}, '{{}}', 1)")
    refused = await (target := await place("postgresql")).run("restore", await source.backup())
    assert "does not take a row of `sources`" in refused.error
    assert (await target.tables(), target.files()) == ([], {})
