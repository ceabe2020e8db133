"""`hartline audit`."""

import csv
import json
import sys
from collections.abc import Callable
from datetime import datetime

from adapters.markdown.spreadsheet import inert
from bots.current import Setup
from bots.policy.office import at_the_database, table, when
from core.policy import secrets
from core.wording import one_line
from storage.audit import AuditEntry, Search
from storage.database import Database
from storage.records import Json

PAGE = 1000
FIELDS = ("id", "at", "actor", "action", "subject", "channel", "run", "detail")


def show(
    search: Search, since: datetime | None, until: datetime | None, limit: int, export: str | None, *, as_json: bool
) -> None:
    async def read(database: Database, setup: Setup) -> None:
        wanted = search.between(since, until, setup.settings().timezone)
        if export:
            await _export(
                database, setup, wanted, _as_csv() if export == "csv" else lambda each: print(json.dumps(each))
            )
            return
        async with database.read() as work:
            found = [_described(each, setup) for each in reversed(await work.audit.page(wanted, limit, oldest=False))]
        print(json.dumps(found, indent=2) if as_json else _table(found))

    at_the_database(read)


async def _export(database: Database, setup: Setup, search: Search, write: Callable[[Json], None]) -> None:
    """A page at a time, so that neither memory nor a transaction grows with the log."""
    beyond = 0
    while True:
        async with database.read() as work:
            page = await work.audit.page(search, PAGE, beyond=beyond, oldest=True)
        if not page:
            return
        for entry in page:
            write(_described(entry, setup))
        beyond = page[-1].id


def _as_csv() -> Callable[[Json], None]:
    (writer := csv.writer(sys.stdout)).writerow(FIELDS)

    def write(entry: Json) -> None:
        cells = entry | {"detail": json.dumps(entry["detail"], ensure_ascii=False)}
        writer.writerow(inert(cell) if isinstance(cell, str) else cell for cell in cells.values())

    return write


def _described(entry: AuditEntry, setup: Setup) -> Json:
    values = entry.id, when(entry.at, setup), entry.actor, entry.action, entry.subject, entry.place, entry.run_id
    return secrets.scrubbed(dict(zip(FIELDS, (*values, entry.detail), strict=True)))


def _table(entries: list[Json]) -> str:
    rows = [("WHEN", "WHO", "DID", "WHERE", "RUN", "WHAT")]
    for each in entries:
        detail = " ".join(f"{name}={value}" for name, value in each["detail"].items())
        what = one_line(f"{each['subject']} {detail}", 300)
        head = each["at"][:19].replace("T", " "), each["actor"] or "-", each["action"], each["channel"] or "-"
        rows.append((*head, str(each["run"] or "-"), what))
    return table(rows, "<<<<><") if entries else "No entry matches."
