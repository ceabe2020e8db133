"""From one release to the next, and back."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from storage import migrations, snapshots
from tests.bots.backup.pending import CONFIG, Pending
from tests.databases import DATABASES, migrated_file
from tests.emulators.base import until
from tests.installed import GUARD, Installation

NEWEST = max(migrations.known_revisions())
NEXT_MIGRATION = f"""
from alembic import op
revision, down_revision = "9000", "{NEWEST}"
def upgrade():
    op.execute("ALTER TABLE runs ADD COLUMN mood TEXT")
"""
EARLIER = os.environ.get("HARTLINE_TEST_EARLIER_RELEASE")
"""The folder of its source, which `make test-upgrade` supplies."""


@pytest.fixture
async def install_next_release(tmp_path, monkeypatch):
    """It is this one with a further migration."""
    await migrated_file()
    folder = shutil.copytree(migrations.FOLDER, tmp_path / "migrations")
    (folder / "versions" / "9000_next.py").write_text(NEXT_MIGRATION)
    return lambda: monkeypatch.setattr(migrations, "FOLDER", folder)


async def left_by_the_earlier_release(old, pending, folder):
    team = pending.team(old)
    installation = Installation(folder, team.env | {"PYTHONPATH": f"{EARLIER}{os.pathsep}{GUARD}"})
    try:
        await installation.serve(pending.emulator)
        await pending.begin(team)
    finally:
        await installation.close()
    await until(lambda: not pending.emulator.connections)


def dump(file):
    with closing(sqlite3.connect(file)) as database:
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: database.execute(f"SELECT * FROM {name}").fetchall() for name in names}


@pytest.mark.parametrize("kinds", [DATABASES, DATABASES[::-1]], ids=" to ".join)
async def test_pending_work_is_finished_after_an_upgrade_and_from_an_older_backup(
    place, telegram, model, kinds, tmp_path, install_next_release
):
    old, elsewhere, pending = await place(kinds[0]), await place(kinds[1]), Pending(telegram, model)
    old.write("config.yaml", CONFIG)
    if EARLIER:
        await left_by_the_earlier_release(old, pending, tmp_path)
    else:
        async with (team := pending.team(old)).serving():
            await pending.begin(team)
    team, revision = pending.team(old), "SELECT version_num FROM alembic_version"
    file, before = await old.backup(), await team.sql(revision)
    install_next_release()

    await pending.finish(team)
    assert await team.sql(revision) > before
    assert len(list(old.home.glob("hartline.db.schema-*"))) == (kinds[0] == "sqlite")
    await elsewhere.restore(file)
    await pending.finish(pending.team(elsewhere))


async def test_the_upgrade_says_how_to_go_back_and_that_works(place, tmp_path, install_next_release):
    old = await place()
    old.home = tmp_path / "it's mine"
    await old.use()
    before = dump(file := old.home / "hartline.db")
    install_next_release()
    next_command = (
        "import storage.migrations as m; m.FOLDER = m.Path('migrations').resolve(); import bots.cli as c; c.main()"
    )
    arguments = "-c", next_command, "access", "grant", "slack:U022"
    upgrading = await Installation(tmp_path, old.env).start(*arguments, program=sys.executable)
    assert (await upgrading.end(), len(dump(file)["grants"])) == (0, 2), upgrading.log
    (snapshot,) = snapshots.snapshots_of(file)
    assert snapshot.stat().st_mode & 0o777 == 0o600
    assert f"{snapshot} is a copy" in (await old.run("erase", "slack:U011", "--yes")).out

    subprocess.run(re.search("and run: (.*)", upgrading.log)[1], shell=True, check=True)  # noqa: ASYNC221
    assert dump(file) == before


async def test_only_the_newest_snapshots_are_kept_and_none_is_taken_without_a_migration(source, install_next_release):
    for revision in ("0001", "0002"):
        source.write(f"hartline.db.schema-{revision}", "")
    install_next_release()
    for _ in range(2):
        assert (await source.run("runs")).status == 0
    kept = [each.suffix for each in snapshots.snapshots_of(source.home / "hartline.db")]
    assert kept == [".schema-0002", f".schema-{NEWEST}"]


async def test_without_a_snapshot_there_is_no_migration(source, install_next_release):
    before = dump(source.home / "hartline.db")
    source.write(f"hartline.db.schema-{NEWEST}/in the way", "")
    install_next_release()
    assert "it was not upgraded" in (await source.run("runs")).error
    assert dump(source.home / "hartline.db") == before


async def test_a_database_from_before_the_first_release_is_named_as_such_and_left_alone(source):
    async with source.sql() as sql:
        await sql.exec_driver_sql("UPDATE alembic_version SET version_num = '0014'")
    before = dump(source.home / "hartline.db")
    assert "before the first release" in (await source.run("runs")).error
    assert dump(source.home / "hartline.db") == before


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
