"""Bringing a database up to this release's schema. Each file in `versions` is named after its revision."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, inspect, select, text

from storage.records import StorageUnavailable

if TYPE_CHECKING:
    from alembic.config import Config

_ADVISORY_LOCK = 0x48415254


def configuration(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def revisions(connection: Connection) -> tuple[str | None, str]:
    """The database's, and this release's."""
    known = {path.name.partition("_")[0] for path in Path(__file__).with_name("versions").glob("[0-9]*.py")}
    is_ours = inspect(connection).has_table("alembic_version")
    current = connection.scalar(text("SELECT version_num FROM alembic_version")) if is_ours else None
    if current is not None and current not in known:
        raise StorageUnavailable(f"it was written by a newer Hartline (schema {current}); upgrade to open it")
    return current, max(known)


def migrate(connection: Connection) -> None:
    """Apply what is missing in the caller's transaction, so that a kill leaves the old schema or the new."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    current, newest = revisions(connection)
    if current != newest:
        # Importing it takes longer than many a command.
        from alembic import command

        command.upgrade(configuration(connection), "head")
