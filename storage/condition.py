"""Looking a database over without changing it."""

from dataclasses import dataclass

from sqlalchemy import Connection, text

from storage.migrations import revisions
from storage.records import StorageUnavailable

MOST_CHECKED_BYTES = 512 * 2**20
"""SQLite's check reads the whole file, and cannot be cut short."""


@dataclass(frozen=True)
class Condition:
    engine: str
    schema: str | None
    """None before the first start."""
    is_current: bool


def condition_of(connection: Connection) -> Condition:
    """Raises StorageUnavailable if Hartline could not work with it."""
    current, newest = revisions(connection)
    if connection.dialect.name == "sqlite":
        _check_pages(connection)
    elif connection.scalar(text("SHOW transaction_read_only")) == "on":
        raise StorageUnavailable("it is read-only")
    elif current != newest and not connection.scalar(text("SELECT has_schema_privilege(current_schema(), 'CREATE')")):
        raise StorageUnavailable("its user may not create tables")
    name = "SQLite" if connection.dialect.name == "sqlite" else "PostgreSQL"
    version = ".".join(map(str, connection.dialect.server_version_info or ()))
    return Condition(f"{name} {version}", current, current == newest)


def _check_pages(connection: Connection) -> None:
    size = connection.scalar(text("SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"))
    if size <= MOST_CHECKED_BYTES and connection.scalar(text("PRAGMA quick_check(1)")) != "ok":
        raise StorageUnavailable("its file is damaged")
