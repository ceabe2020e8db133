"""What each table's queries share.

Building a statement takes longer than running it. So those of every turn are constants, given their values by name.
On SQLite, constants are prepared too.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import ColumnElement, Double, Executable, Row, Table, and_, bindparam, select, true
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection

from storage.records import Scope
from storage.schema import conversations

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Record = TypeVar("Record", bound="DataclassInstance")

ADDRESS = (conversations.c.platform, conversations.c.account, conversations.c.channel, conversations.c.thread)
NOW = bindparam("now", type_=Double)


class Queries:
    """Queries within one transaction, which began at `now`."""

    def __init__(self, connection: AsyncConnection, now: float) -> None:
        self._db = connection
        self._now = now

    @property
    def _dialect(self) -> str:
        return self._db.dialect.name

    def _insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that takes ON CONFLICT, which both databases spell alike."""
        return sqlite.insert(table) if self._dialect == "sqlite" else postgresql.insert(table)


def upsert(table: Table, finish: Callable[[postgresql.Insert | sqlite.Insert], Executable]) -> dict[str, Executable]:
    """A constant INSERT with ON CONFLICT, by the name of each dialect."""
    return {"sqlite": finish(sqlite.insert(table)), "postgresql": finish(postgresql.insert(table))}


def within(scope: Scope) -> ColumnElement[bool]:
    account = true() if scope.account is None else conversations.c.account == scope.account
    return and_(conversations.c.platform.in_(scope.platforms), account)


def unlocked(table: Table, which: ColumnElement[bool]) -> ColumnElement[bool]:
    """Those rows, but for any that another transaction has in hand. Its process may be paused."""
    return table.c.id.in_(select(table.c.id).where(which).with_for_update(skip_locked=True, key_share=True))


def record(kind: type[Record], row: Row[*tuple[Any, ...]], **others: object) -> Record:
    values = dict(zip(row._fields, row, strict=True), **others)
    return kind(**{name: values[name] for name in kind.__dataclass_fields__})
