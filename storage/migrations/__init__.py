"""Bringing a database up to this release's schema. Each file in `versions` is named after its revision."""

import asyncio
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, create_engine, func, inspect, select, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.util import await_

from storage import snapshots
from storage.records import StorageUnavailable

if TYPE_CHECKING:
    from alembic.config import Config

FOLDER = Path(__file__).parent
OF_ITS_OWN = "Hartline needs a database of its own, in which its user may create tables"
UNRELEASED = "from a Hartline before the first release, for whose tables there is no migration"
_ADVISORY_LOCK = 0x48415254


def configuration(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    return config


def known_revisions() -> set[str]:
    return {path.name.partition("_")[0] for path in FOLDER.glob("versions/[0-9]*.py")}


def is_unreleased(revision: str) -> bool:
    return revision < min(known_revisions())


def revisions(connection: Connection) -> tuple[str | None, str]:
    """The database's, and this release's."""
    known = known_revisions()
    is_ours = inspect(connection).has_table("alembic_version")
    current = connection.scalar(text("SELECT version_num FROM alembic_version")) if is_ours else None
    if current is not None and is_unreleased(current):
        raise StorageUnavailable(f"it is {UNRELEASED} (schema {current}). Move it aside, and start with a new one")
    if current is not None and current not in known:
        raise StorageUnavailable(f"it was written by a newer Hartline (schema {current}); upgrade to open it")
    return current, max(known)


async def refuse_newer(file: str | None) -> None:
    """For a SQLite file whose server was killed. Any connection that may write would fold the log into it."""

    def look(path: Path) -> None:
        engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True))
        # Whatever else is wrong with it shows when it is opened for use.
        with suppress(DBAPIError), engine.connect() as connection:
            connection.detach()
            revisions(connection)

    if file and Path(f"{file}-wal").exists():
        await asyncio.to_thread(look, Path(file).absolute())


def lock(connection: Connection) -> None:
    """Nobody else changes the schema until the transaction ends. A writer of SQLite is alone anyway."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))


def migrate(connection: Connection) -> None:
    """Apply what is missing in the caller's transaction, so that a kill leaves the old schema or the new."""
    lock(connection)
    current, newest = revisions(connection)
    if current != newest:
        if current and connection.dialect.name == "sqlite":
            await_(asyncio.to_thread(snapshots.take, Path(str(connection.engine.url.database)).absolute(), current))
        upgrade(connection, newest)


def upgrade(connection: Connection, revision: str) -> None:
    # Importing it takes longer than many a command.
    from alembic import command

    command.upgrade(configuration(connection), revision)
