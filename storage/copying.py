"""Reading out every row of a database, and loading them into an empty one of either kind."""

import struct
from collections.abc import AsyncIterator, Mapping, Sequence

from sqlalchemy import (
    ColumnElement,
    TableClause,
    Text,
    and_,
    cast,
    column,
    delete,
    false,
    func,
    insert,
    literal,
    select,
    table,
    text,
    true,
    update,
)
from sqlalchemy.exc import DBAPIError, ProgrammingError

from storage import portable
from storage.layout import Shape, layout
from storage.migrations import OF_ITS_OWN, lock, revisions, upgrade
from storage.outbox import Outbox
from storage.portable import Row
from storage.queries import Queries
from storage.records import StorageUnavailable
from storage.runs import Runs
from storage.schema import outbox, runs

PAGE = 200
OF_PROCESSES = ("placements", "seats", "servers")
"""Their rows say only what running processes hold, so a backup has none."""
_OF_A_START: dict[str, ColumnElement[bool]] = {
    **dict.fromkeys((*OF_PROCESSES, "notes", "sign_ins"), true()),
    "audit": and_(column("action") == "changed", column("actor") == ""),
}
"""The rows that a server writes before anyone has used it."""
_SEQUENCES = table("sqlite_sequence", column("name"), column("seq"))


class Copying(Queries):
    @property
    def engine(self) -> str:
        return self._db.dialect.name

    async def begin(self) -> str | None:
        """Returns the database's revision. From here on, the transaction may wait for files as long as it must."""
        if self.engine == "postgresql":
            await self._db.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
        current, _ = await self._db.run_sync(revisions)
        return current

    async def rows(self, shape: Shape) -> AsyncIterator[Row]:
        # JSON goes as its text, which keeps a stored null apart from a missing value.
        chosen = [cast(column(name), Text) if kind == "json" else column(name) for name, kind in shape.columns.items()]
        query = select(*chosen).select_from(table(shape.name)).order_by(*map(column, shape.key))
        async with self._db.stream(query.execution_options(yield_per=PAGE)) as result:
            async for page in result.partitions():
                for row in page:
                    yield portable.converted(row, shape, portable.READING[self.engine])

    async def last_ids(self, revision: str) -> dict[str, int]:
        """The highest id that each table has given out, even if that row has gone."""
        found = {}
        for shape in (each for each in layout(revision).values() if each.never_reuses_ids):
            if self.engine == "sqlite":
                last = await self._db.scalar(select(_SEQUENCES.c.seq).where(_SEQUENCES.c.name == shape.name))
            else:
                sequence = func.to_regclass(func.pg_get_serial_sequence(shape.name, shape.key[0]))
                last = await self._db.scalar(select(func.pg_sequence_last_value(sequence)))
            found[shape.name] = last or 0
        return found

    async def occupied(self, revision: str | None) -> list[str]:
        """The tables that show it to have been used."""
        queries = {
            name: select(literal(1)).select_from(table(name)).where(~_OF_A_START.get(name, false())).limit(1)
            for name in (layout(revision) if revision else ())
        }
        return [name for name, query in queries.items() if await self._db.scalar(query)]

    async def has_other_clients(self) -> bool:
        """Such as a server on another machine. Only PostgreSQL can tell."""
        query = (
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user"
            " AND backend_type = 'client backend' AND pid != pg_backend_pid()"
        )
        return self.engine == "postgresql" and bool(await self._db.scalar(text(query)))

    async def start_at(self, revision: str) -> None:
        """Make empty tables as that revision had them. Those of a database that was never used give way."""
        await self._db.run_sync(lock)
        if await self.occupied(current := await self.begin()):
            raise StorageUnavailable("something else has begun to use it")
        indexes = ["fulltext_terms"] * (self.engine == "sqlite") + ["fulltext"]
        try:
            for name in (*indexes, *reversed(layout(current)), "alembic_version") if current else ():
                await self._db.execute(text(f'DROP TABLE IF EXISTS "{name}"'))
            await self._db.run_sync(upgrade, revision)
        except ProgrammingError as error:
            raise StorageUnavailable(f"{error.orig}. {OF_ITS_OWN}") from error
        # A migration may put rows in, which the backup has too.
        for name in reversed(layout(revision)):
            await self._db.execute(delete(table(name)))

    async def load(self, shape: Shape, rows: Sequence[Row]) -> int:
        """Returns how many had to be changed to fit."""
        try:
            fit = [portable.converted(row, shape, portable.MENDING[self.engine]) for row in rows]
            values = (portable.converted(row, shape, portable.WRITING[self.engine]) for row in fit)
            await self._db.execute(
                insert(_table(shape)), [dict(zip(shape.columns, row, strict=True)) for row in values]
            )
        except (DBAPIError, ValueError, OverflowError, struct.error) as error:
            # PostgreSQL's further lines quote the row.
            reason = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
            raise StorageUnavailable(f"it does not take a row of `{shape.name}`: {reason}") from error
        return sum(before != after for before, after in zip(rows, fit, strict=True))

    async def count_on(self, revision: str, last_ids: Mapping[str, int]) -> None:
        """Have new rows numbered after all that there have been."""
        for shape in layout(revision).values():
            if [shape.columns[name] for name in shape.key] != ["integer"]:
                continue
            highest = await self._db.scalar(select(func.max(_table(shape).c[shape.key[0]])))
            if not (last := max(highest or 0, last_ids.get(shape.name, 0))):
                continue
            if self.engine == "postgresql":
                # This does nothing for a key without a sequence.
                await self._db.execute(select(func.setval(func.pg_get_serial_sequence(shape.name, shape.key[0]), last)))
            elif shape.never_reuses_ids:
                await self._db.execute(delete(_SEQUENCES).where(_SEQUENCES.c.name == shape.name))
                await self._db.execute(insert(_SEQUENCES).values(name=shape.name, seq=last))

    async def take_over(self) -> None:
        """Bring what was loaded up to this release, and free it from the processes that were at work on it."""
        await self._db.run_sync(upgrade, "head")
        owners = select(runs.c.owner).union(select(outbox.c.owner))
        gone = [owner for owner in await self._db.scalars(owners) if owner]
        for owner in gone:
            await Runs(self._db, self._now).hand_over(owner)
        await Outbox(self._db, self._now).recover(gone)
        # Those processes went on, so even a post that was only waiting may have been made. Adapters look for a post by
        # notes of its attempt, which may be later than the backup, so one that they do not find is marked as well.
        c = outbox.c
        unposted = update(outbox).where(c.state == "pending", c.message_id.is_(None))
        await self._db.execute(unposted.values(unsure=True, repeat=c.kind.not_in(["preview", "discarded"])))
        if self.engine == "postgresql":
            await self._db.execute(text("ANALYZE"))


def _table(shape: Shape) -> TableClause:
    return table(shape.name, *map(column, shape.columns))
