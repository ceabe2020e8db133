"""An empty database of either kind for one test."""

import os
import secrets
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import asyncpg
from sqlalchemy import make_url

from storage.database import Database, database_at, open_database
from tests.needs import missing

DATABASES = ["sqlite", "postgresql"]
_TEMPLATES = {}
_FILE = []
_MIGRATE = Database.migrate


@asynccontextmanager
async def empty_database(kind, *, migrated=False):
    """Yields a value for HARTLINE_DATABASE_URL, which is empty for the default SQLite file."""
    if kind == "sqlite":
        yield ""
        return
    if not (server := os.environ.get("HARTLINE_TEST_POSTGRESQL")):
        missing("PostgreSQL: set HARTLINE_TEST_POSTGRESQL to the URL of a server where databases may be created")
    name = f"hartline_test_{secrets.token_hex(6)}"
    template = await _template(server) if migrated else "template1"
    await _administer(server, f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield _url(server, name)
    finally:
        await _administer(server, f"DROP DATABASE {name} WITH (FORCE)")


async def _template(server):
    """Migrating each one would be a third of a short test."""
    if not _TEMPLATES:
        await _administer(server, f"CREATE DATABASE {(name := f'hartline_template_{secrets.token_hex(6)}')}")
        _TEMPLATES[name] = server
        with tempfile.TemporaryDirectory() as home:
            async with open_database(_url(server, name), Path(home)):
                pass
    return next(iter(_TEMPLATES))


async def migrated_file():
    """The bytes of an empty SQLite database. Migrating a new one would be a quarter of a short test."""
    if not _FILE:
        with tempfile.TemporaryDirectory() as folder:
            database = database_at(None, Path(folder))
            await _MIGRATE(database)
            await database.close()
            _FILE.append(Path(database.file).read_bytes())
    return _FILE[0]


async def migrate_by_copy(database):
    """In place of `Database.migrate`. Only a SQLite file that is not there yet is spared its migrations."""
    if database.file and not (file := Path(database.file)).exists() and file.parent.is_dir():
        file.write_bytes(await migrated_file())
    await _MIGRATE(database)


async def drop_templates():
    for name, server in _TEMPLATES.items():
        await _administer(server, f"DROP DATABASE {name} WITH (FORCE)")


async def _administer(server, statement):
    admin = await asyncpg.connect(server)
    try:
        await admin.execute(statement)
    finally:
        await admin.close()


def _url(server, name):
    return make_url(server).set(database=name).render_as_string(hide_password=False)
