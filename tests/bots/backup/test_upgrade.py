"""From the last release to this one, and back."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import MetaData, insert, select

from storage import snapshots
from storage.knowledge.search_schema import UNDECLARED
from storage.migrations import upgrade
from tests.bots.backup.pending import CONFIG, Pending
from tests.databases import DATABASES
from tests.emulators.base import until
from tests.installed import GUARD, Installation

LAST_RELEASE = "0010"
EARLIER = os.environ.get("HARTLINE_TEST_EARLIER_RELEASE")
"""The folder of its source, which `make test-upgrade` supplies."""


async def at_schema(place, revision):
    place.home.mkdir(exist_ok=True)
    async with place.sql() as sql:
        await sql.run_sync(upgrade, revision)
    return place


async def left_by_the_earlier_release(old, pending, folder):
    team = pending.team(old)
    installation = Installation(folder, team.env | {"PYTHONPATH": f"{EARLIER}{os.pathsep}{GUARD}"})
    try:
        await installation.serve(pending.emulator)
        await pending.begin(team)
    finally:
        await installation.close()
    await until(lambda: not pending.emulator.connections)


async def left_in_the_earlier_schema(old, pending, scratch):
    """This release does the work, and its rows go into those tables and columns that the last one had."""
    scratch.write("config.yaml", CONFIG)
    async with (team := pending.team(scratch)).serving():
        await pending.begin(team)
    shutil.copytree(scratch.home / "threads", old.home / "threads")
    async with scratch.sql() as new, (await at_schema(old, LAST_RELEASE)).sql() as sql:
        tables = MetaData()
        await sql.run_sync(tables.reflect, only=lambda name, _: not name.startswith((*UNDECLARED, "alembic_")))
        for table in tables.sorted_tables:
            for row in (await new.execute(select(table))).mappings():
                await sql.execute(insert(table).values({name: v for name, v in row.items() if v is not None}))
            if old.url and "id" in table.c:
                sequence = f"pg_get_serial_sequence('{table.name}', 'id')"
                await sql.exec_driver_sql(f"SELECT setval({sequence}, (SELECT count(*) + 100 FROM {table.name}))")


def dump(file):
    with closing(sqlite3.connect(file)) as database:
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: database.execute(f"SELECT * FROM {name}").fetchall() for name in names}


@pytest.mark.parametrize("kinds", [DATABASES, DATABASES[::-1]], ids=" to ".join)
async def test_pending_work_is_finished_after_an_upgrade_and_from_an_older_backup(
    place, telegram, model, kinds, tmp_path
):
    old, elsewhere, pending = await place(kinds[0]), await place(kinds[1]), Pending(telegram, model)
    old.write("config.yaml", CONFIG)
    if EARLIER:
        await left_by_the_earlier_release(old, pending, tmp_path)
    else:
        await left_in_the_earlier_schema(old, pending, await place())
    team, revision = pending.team(old), "SELECT version_num FROM alembic_version"
    file, before = await old.backup(), await team.sql(revision)

    await pending.finish(team)
    assert await team.sql(revision) > before
    assert len(list(old.home.glob("hartline.db.schema-*"))) == (kinds[0] == "sqlite")
    await elsewhere.restore(file)
    await pending.finish(pending.team(elsewhere))


async def test_the_upgrade_says_how_to_go_back_and_that_works(place, tmp_path):
    old = await place()
    old.home = tmp_path / "it's mine"
    async with (await at_schema(old, LAST_RELEASE)).sql() as sql:
        await sql.exec_driver_sql("INSERT INTO grants VALUES ('slack:U011', 'admin', '', 1)")
    before = dump(file := old.home / "hartline.db")
    upgrading = await Installation(tmp_path, old.env, warm=True).run("access", "grant", "slack:U022")
    assert (upgrading.process.returncode, len(dump(file)["grants"])) == (0, 2), upgrading.log
    (snapshot,) = snapshots.snapshots_of(file)
    assert snapshot.stat().st_mode & 0o777 == 0o600
    assert f"{snapshot} is a copy" in (await old.run("erase", "slack:U011", "--yes")).out

    subprocess.run(re.search("and run: (.*)", upgrading.log)[1], shell=True, check=True)  # noqa: ASYNC221
    assert dump(file) == before


async def test_only_the_newest_snapshots_are_kept_and_none_is_taken_without_a_migration(place):
    old = await at_schema(await place(), "0003")
    for revision in ("0001", "0002"):
        old.write(f"hartline.db.schema-{revision}", "")
    for _ in range(2):
        assert (await old.run("runs")).status == 0
    assert [each.suffix for each in snapshots.snapshots_of(old.home / "hartline.db")] == [
        ".schema-0002",
        ".schema-0003",
    ]


async def test_without_a_snapshot_there_is_no_migration(place):
    old = await at_schema(await place(), LAST_RELEASE)
    before = dump(old.home / "hartline.db")
    old.write(f"hartline.db.schema-{LAST_RELEASE}/in the way", "")
    assert "it was not upgraded" in (await old.run("runs")).error
    assert dump(old.home / "hartline.db") == before


NEWER_AND_KILLED = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.execute("UPDATE alembic_version SET version_num = '9999'")
os._exit(0)
"""


async def test_a_newer_releases_file_and_its_log_stay_byte_for_byte(source):
    backup = await source.backup()
    subprocess.run([sys.executable, "-c", NEWER_AND_KILLED, source.home / "hartline.db"], check=True)  # noqa: ASYNC221
    files = [source.home / name for name in ("hartline.db", "hartline.db-wal")]
    before = [file.read_bytes() for file in files]
    for command in (["runs"], ["backup"], ["restore", backup], ["erase", "slack:U011", "--yes"]):
        assert "written by a newer Hartline" in (await source.run(*command)).error
    assert [file.read_bytes() for file in files] == before


async def test_a_newer_releases_postgresql_database_stays_as_it_is(source, place):
    newer = await place("postgresql", migrated=True)
    newer.home.mkdir()
    async with newer.sql() as sql:
        await sql.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    before = await newer.rows()
    for command in (["runs"], ["backup"], ["restore", await source.backup()]):
        assert "written by a newer Hartline" in (await newer.run(*command)).error
    assert await newer.rows() == before
