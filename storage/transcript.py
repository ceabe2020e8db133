"""A run's checkpoint: its messages, its journal of tool calls, and the files that it will deliver."""

from sqlalchemy import insert, select, update

from storage.queries import Queries, record
from storage.records import Blob, Deliverable, Entry, Run
from storage.schema import blobs, calls, deliverables, runs, transcript


class Transcript(Queries):
    async def recent(self, thread_id: str, run_count: int) -> list[Entry]:
        newest = select(runs.c.id).where(runs.c.thread_id == thread_id).order_by(runs.c.id.desc()).limit(run_count)
        query = select(transcript).where(transcript.c.run_id.in_(newest)).order_by(transcript.c.id)
        return [record(Entry, row) for row in await self._db.execute(query)]

    async def append(self, entry: Entry) -> int:
        values = {**vars(entry), "created_at": self._now}
        entry_id: int = (await self._db.execute(insert(transcript).returning(transcript.c.id), values)).scalar_one()
        return entry_id

    async def start_call(self, run: Run, step: int, index: int) -> bool:
        """Journal a call as started. False means that it had been started before."""
        query = self._insert(calls).values(run_id=run.id, step=step, index=index, started_at=self._now)
        return await self._db.scalar(query.on_conflict_do_nothing().returning(calls.c.step)) is not None

    async def finish_call(self, result: Entry, index: int) -> None:
        query = update(calls).where(
            calls.c.run_id == result.run_id, calls.c.step == result.step, calls.c.index == index
        )
        await self._db.execute(query.values(finished_at=self._now, result_id=await self.append(result)))

    async def finished_calls(self, run: Run) -> set[tuple[int, int]]:
        query = select(calls.c.step, calls.c.index).where(calls.c.run_id == run.id, calls.c.finished_at.is_not(None))
        return {(step, index) for step, index in await self._db.execute(query)}

    async def present(self, run: Run, file: Deliverable) -> None:
        """Add a file to the run's answer. Presenting a path again replaces its content."""
        blob = self._insert(blobs).values(digest=file.blob.digest, size=file.blob.size, created_at=self._now)
        await self._db.execute(blob.on_conflict_do_nothing())
        query = self._insert(deliverables).values(run_id=run.id, path=file.path, digest=file.blob.digest)
        await self._db.execute(
            query.on_conflict_do_update(index_elements=["run_id", "path"], set_={"digest": file.blob.digest})
        )

    async def presented(self, run: Run) -> list[Deliverable]:
        query = select(deliverables.c.path, blobs.c.digest, blobs.c.size).join(blobs)
        rows = await self._db.execute(query.where(deliverables.c.run_id == run.id).order_by(deliverables.c.id))
        return [Deliverable(path, Blob(digest, size)) for path, digest, size in rows]
