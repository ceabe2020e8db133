"""Exploring and querying the team's databases."""

import asyncio
import hashlib

import structlog
from pydantic import Field

from core.policy import secrets
from core.systems.databases import NamedDatabase
from core.tools.effects import Private, Queried
from core.tools.talk import Words
from core.tools.tool import Concern, Tool, ToolResult, Workbench
from core.wording import cleaned, counted, one_line, size
from sandbox.folders import WORKSPACE
from storage import outside_orders
from storage.outside_orders import MOST_BYTES, Order, Report

log = structlog.get_logger()

SHOWN_CHARACTERS = 4000


class _OnDatabase(Tool):
    repeatable = True
    concurrent = True

    database: str

    async def concerns(self, bench: Workbench) -> list[Concern]:
        self._declared(bench)
        return []

    def _declared(self, bench: Workbench) -> NamedDatabase:
        return bench.declared(lambda settings: settings.databases, "database", self.database)

    async def _ask(self, bench: Workbench, sql: str = "", tables: tuple[str, ...] = ()) -> tuple[Report, bytes]:
        declared = self._declared(bench)
        order = Order(declared.url.get_secret_value(), declared.max_seconds, declared.max_rows, sql, tables)
        report, rows = await outside_orders.ask(order)
        if report.cause:
            log.warning("A database could not be asked", database=self.database, cause=report.cause)
        return report, rows

    def _failure(self, report: Report) -> ToolResult:
        """An error can quote a value, so it is as private as a result."""
        return ToolResult(f"Error from the database {self.database}. {cleaned(report.error)}", effects=(Private(),))


class DescribeDatabase(_OnDatabase):
    """A database's tables and columns, with the team's notes and its definitions of metrics. Call it before a query."""

    name = "describe_database"

    tables: list[str] | None = Field(None, max_length=30, description="Only these.")

    def describe(self) -> str:
        return f"Looking at the database {one_line(self.database, 64)}"

    async def run(self, bench: Workbench) -> ToolResult:
        report, _ = await self._ask(bench, tables=tuple(self.tables or ()))
        if report.error:
            return self._failure(report)
        notes = "" if self.tables else self._declared(bench).definitions
        lead = f"The team's notes. Keep to their definitions.\n{notes}\n\n" if notes else ""
        return ToolResult(lead + cleaned(report.schema), effects=(Private(),))


class QueryDatabase(_OnDatabase):
    """Run one read-only SQL query. You see its first rows, and all are saved as CSV for analysis. Rows are capped, so
    aggregate in SQL. People are shown the SQL with your answer.
    """

    name = "query_database"

    sql: Words = Field(max_length=20_000)
    save_as: str | None = Field(None, pattern=r"^[\w-]{1,60}\.csv$", description="A file's name, in the workspace.")

    def describe(self) -> str:
        return f"Querying the database {one_line(self.database, 64)}"

    async def run(self, bench: Workbench) -> ToolResult:
        report, rows = await self._ask(bench, self.sql)
        if report.error:
            return self._failure(report)
        name = self.save_as or f"{self.database}-{hashlib.sha256(self.sql.encode()).hexdigest()[:6]}.csv"
        text = await asyncio.to_thread(_save, bench, path := f"{WORKSPACE}/{name}", rows)
        lines = [f"{counted(report.rows, 'row')}, saved in {path}"]
        if report.is_cut:
            limit = "rows" if report.rows == self._declared(bench).max_rows else size(MOST_BYTES)
            lines.append(
                f"CUT OFF: the query has more, past the limit of {limit}. A total or a chart from this would be wrong. "
                "Aggregate or filter in SQL, or else say that the data is partial."
            )
        if len(text) > (most := min(SHOWN_CHARACTERS, bench.result_tokens)):
            lines.append("It starts:")
            text = text[:most].rpartition("\n")[0]
        queried = Queried(self.database, self.sql, report.rows, report.is_cut)
        return ToolResult("\n".join([*lines, cleaned(text)]), effects=(queried, Private()))


def _save(bench: Workbench, path: str, rows: bytes) -> str:
    text = secrets.scrubbed(rows.decode())
    bench.folders.write(path, text.encode())
    return text[: SHOWN_CHARACTERS + 1]
