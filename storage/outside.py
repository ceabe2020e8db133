"""A program that reads one of the team's own databases: `python -m storage.outside FOLDER`, with an Order as its input.

In a process of its own, any driver can be held to a limit of time and of memory. Nothing here reads the SQL: the
database itself refuses to write, and no transaction is ever committed.
"""

import asyncio
import csv
import io
import json
import math
import resource
import signal
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, NullPool, create_engine, inspect, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from storage.outside_orders import MOST_BYTES, REPORT, ROWS, SPARE_SECONDS, Order, Report

MOST_MEMORY = 2**31
DETAILED_TABLES = 20
LISTED_TABLES = 2000
_CATALOGUES = ("information_schema", "pg_catalog", "performance_schema", "mysql", "sys")
_POWERS = """
    SELECT rolname FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER') AND (rolsuper OR rolreplication OR
    rolname IN ('pg_execute_server_program', 'pg_read_server_files', 'pg_write_server_files', 'pg_signal_backend'))
"""
"""A read-only transaction would still let these run programs, touch files or end others' sessions."""


@dataclass
class _Refused(Exception):
    words: str


def main(folder: Path) -> None:
    order = Order(**json.load(sys.stdin))
    # Hartline may be dead by then.
    signal.alarm(math.ceil(order.seconds + 2 * SPARE_SECONDS))
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    try:
        report = _connected(order, lambda connection: _carry_out(connection, order, folder))
    except _Refused as refused:
        report = Report(error=refused.words)
    except (NoSuchModuleError, ImportError) as error:
        report = Report(error=f"Its driver is not installed in Hartline's environment ({error}).")
    except Exception as error:  # noqa: BLE001
        # These words may hold a host, a user or a key.
        report = Report(error="Hartline could not connect to it. The operator's log says why.", cause=_words(error))
    (folder / REPORT).write_text(json.dumps(asdict(report)))


def _connected(order: Order, use: Callable[[Connection], Report]) -> Report:
    try:
        url = make_url(order.url)
    except (ArgumentError, ValueError):
        raise _Refused("Its url is not one that SQLAlchemy can read.") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return asyncio.run(_through(_postgresql(url), use))
    if url.get_backend_name() == "sqlite":
        engine = create_engine("sqlite://", creator=lambda: _sqlite(Path(url.database or "")))
    elif url.get_dialect().is_async:
        return asyncio.run(_through(create_async_engine(url, poolclass=NullPool), use))
    else:
        engine = create_engine(url, poolclass=NullPool)
    with engine.connect() as connection:
        return use(connection)


async def _through(engine: AsyncEngine, use: Callable[[Connection], Report]) -> Report:
    async with engine.connect() as connection:
        return await connection.run_sync(use)


def _postgresql(url: URL) -> AsyncEngine:
    """Whatever driver is named: asyncpg sends one statement, so none can end the transaction and begin another."""
    import asyncpg

    dsn = url.set(drivername="postgresql").render_as_string(hide_password=False)
    settings = {"application_name": "hartline query"}
    return create_async_engine(
        "postgresql+asyncpg://",
        async_creator=lambda: asyncpg.connect(dsn, timeout=SPARE_SECONDS, server_settings=settings),
        poolclass=NullPool,
        execution_options={"postgresql_readonly": True},
    )


def _sqlite(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
    # ATTACH and VACUUM INTO would reach other files.
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.execute("PRAGMA query_only = ON")
    return connection


def _carry_out(connection: Connection, order: Order, folder: Path) -> Report:
    if connection.dialect.name == "postgresql":
        if connection.exec_driver_sql(_POWERS).first():
            raise _Refused(
                "Its account is a superuser or the like, which no transaction can hold to reading. "
                "Whoever runs Hartline should give it one that can only read."
            )
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {math.ceil(order.seconds * 1000)}")
    # From here on, the time is the query's.
    signal.setitimer(signal.ITIMER_REAL, order.seconds + 1)
    try:
        return _query(connection, order, folder) if order.sql else Report(schema="\n".join(_schema(connection, order)))
    except MemoryError:
        return Report(error="The result needs too much memory. Select fewer or shorter values.")
    except Exception as error:  # noqa: BLE001
        return Report(error=f"The database said: {_words(error)}")


def _query(connection: Connection, order: Order, folder: Path) -> Report:
    result = connection.exec_driver_sql(order.sql, execution_options={"yield_per": 100, "no_parameters": True})
    if not result.returns_rows:
        return Report(error="That is no query. The database is open only for reading.")
    rows, is_cut = 0, False
    with (folder / ROWS).open("wb") as file:
        file.write(_line(result.keys()))
        for row in result:
            if is_cut := rows == order.rows or file.tell() + len(line := _line(row)) > MOST_BYTES:
                break
            file.write(line)
            rows += 1
    return Report(rows=rows, is_cut=is_cut)


def _line(values: Any) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\r\n").writerow(map(_cell, values))
    return f"{text.getvalue()[:-2]}\n".encode(errors="replace")


def _cell(value: object) -> object:
    match value:
        case Decimal():
            return f"{value:f}"
        case bytes() | memoryview():
            return value.hex()
        case dict() | list():
            return json.dumps(value, ensure_ascii=False, default=str)
        case _:
            return value


def _schema(connection: Connection, order: Order) -> Iterator[str]:
    """The columns of the tables that are asked for, or of all if they are few. Otherwise, only the names."""
    inspector, tables = inspect(connection), dict[str, tuple[str, str]]()
    for schema in (each for each in inspector.get_schema_names() if each.lower() not in _CATALOGUES):
        names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
        with suppress(NotImplementedError):
            names += inspector.get_materialized_view_names(schema)
        prefix = "" if schema == inspector.default_schema_name else f"{schema}."
        tables |= {prefix + name: (name, schema) for name in sorted(names)}
    yield f"Its SQL is that of {connection.dialect.name}. Tables and views: {len(tables):,}."
    if not order.tables and len(tables) > DETAILED_TABLES:
        yield f"For their columns, name some of them in `tables`: {', '.join(list(tables)[:LISTED_TABLES])}"
        return
    folded = {each.lower(): where for label, where in tables.items() for each in (".".join(where[::-1]), label)}
    for label in order.tables or tables:
        if not (where := tables.get(label) or folded.get(label.lower())):
            yield f"\nThere is no table {label}."
            continue
        about = None
        with suppress(NotImplementedError):
            about = inspector.get_table_comment(*where)["text"]
        yield f"\n{label}{f' -- {about}' if about else ''}"
        for column in inspector.get_columns(*where):
            comment = f" -- {column['comment']}" if column.get("comment") else ""
            yield f"  {column['name']} {column['type']}{' NOT NULL' * (not column['nullable'])}{comment}"
        with suppress(NotImplementedError):
            if key := inspector.get_pk_constraint(*where)["constrained_columns"]:
                yield f"  PRIMARY KEY ({', '.join(key)})"
            for link in inspector.get_foreign_keys(*where):
                ours, theirs = ", ".join(link["constrained_columns"]), ", ".join(link["referred_columns"])
                yield f"  FOREIGN KEY ({ours}) REFERENCES {link['referred_table']} ({theirs})"


def _words(error: BaseException) -> str:
    """The driver's own, without SQLAlchemy's copy of the statement."""
    inner = getattr(error, "orig", None) or error
    return (str(inner.__cause__ or inner) or type(inner).__name__)[:2000]


if __name__ == "__main__":
    main(Path(sys.argv[1]))
