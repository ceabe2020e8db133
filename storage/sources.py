"""What a thread has read, and the findings that were noted. Write only behind a run's hold, which keeps the order."""

from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import insert, select

from storage.queries import Queries, record
from storage.records import Finding, Json, SourceRow
from storage.schema import findings, sources


class Sources(Queries):
    async def of_thread(self, thread_id: str) -> list[SourceRow]:
        query = select(sources).where(sources.c.thread_id == thread_id).order_by(sources.c.number)
        return [record(SourceRow, row) for row in await self._db.execute(query)]

    async def keep(self, thread_id: str, number: int, details: Json) -> None:
        query = self._insert(sources).values(thread_id=thread_id, number=number, details=details, read_at=self._now)
        await self._db.execute(
            query.on_conflict_do_update(index_elements=["thread_id", "number"], set_={"details": details})
        )

    async def findings(self, thread_id: str) -> list[Finding]:
        query = select(findings).where(findings.c.thread_id == thread_id).order_by(findings.c.id)
        return [record(Finding, row) for row in await self._db.execute(query)]

    async def note(self, thread_id: str, new: Sequence[Finding]) -> None:
        if rows := [{**asdict(finding), "thread_id": thread_id, "noted_at": self._now} for finding in new]:
            await self._db.execute(insert(findings), rows)
