"""A run's checkpoint: its messages, its journal of tool calls, and the files that it will deliver."""

from collections.abc import Sequence

from sqlalchemy import Executable, bindparam, delete, insert, select, update

from storage.queries import Queries, record, upsert
from storage.records import Blob, Deliverable, Entry, Json, Run
from storage.schema import blobs, calls, deliverables, runs, threads, transcript

_ENTRIES = select(transcript).order_by(transcript.c.id)
_SINCE = select(threads.c.since_run_id).where(threads.c.id == bindparam("thread")).scalar_subquery()
_LEADS = select(runs.c.id).where(
    runs.c.thread_id == bindparam("thread"), runs.c.parent_id.is_(None), runs.c.id >= _SINCE
)
_OF_THREAD = _ENTRIES.where(transcript.c.run_id.in_(_LEADS))
_APPEND = insert(transcript).returning(transcript.c.id)
_START_CALL = upsert(calls, lambda new: new.on_conflict_do_nothing().returning(calls.c.step))
_OF_RUN = calls.c.run_id == bindparam("run")
_SET_CALL = update(calls).where(_OF_RUN, calls.c.step == bindparam("at_step"), calls.c.index == bindparam("at_index"))
_FINISHED_CALLS = select(calls.c.step, calls.c.index).where(_OF_RUN, calls.c.finished_at.is_not(None))
_PRESENTED = (
    select(deliverables.c.path, blobs.c.digest, blobs.c.size)
    .join(blobs)
    .where(deliverables.c.run_id == bindparam("run"))
    .order_by(deliverables.c.id)
)


class Transcript(Queries):
    async def of_thread(self, thread_id: str) -> list[Entry]:
        """The lead's messages, from the oldest run that the thread's summary has not wholly replaced."""
        return await self._entries(_OF_THREAD, thread=thread_id)

    async def of_run(self, run_id: int) -> list[Entry]:
        return await self._entries(_ENTRIES.where(transcript.c.run_id == run_id))

    async def everything(self, thread_id: str, *, after: int = 0) -> list[Entry]:
        """Of leads and sub-agents, summarised or not."""
        which = select(runs.c.id).where(runs.c.thread_id == thread_id)
        return await self._entries(_ENTRIES.where(transcript.c.run_id.in_(which), transcript.c.id > after))

    async def _entries(self, query: Executable, **values: object) -> list[Entry]:
        return [record(Entry, row) for row in await self._db.execute(query, values)]

    async def append(self, run_id: int, step: int, message: Json, effects: Sequence[Json] = ()) -> Entry:
        values = {"run_id": run_id, "step": step, "message": message, "effects": effects, "created_at": self._now}
        entry_id = (await self._db.execute(_APPEND, values)).scalar_one()
        return Entry(entry_id, run_id, step, message, effects, self._now)

    async def summarised_before(self, thread_id: str, run_id: int) -> None:
        await self._db.execute(update(threads).where(threads.c.id == thread_id).values(since_run_id=run_id))

    async def mark_private(self, thread_id: str) -> None:
        await self._db.execute(update(threads).where(threads.c.id == thread_id).values(is_private=True))

    async def is_private(self, thread_id: str) -> bool:
        """Whether the thread has had a file from a person, or anything from a system of the team's."""
        return bool(await self._db.scalar(select(threads.c.is_private).where(threads.c.id == thread_id)))

    async def start_call(self, run_id: int, step: int, index: int) -> bool:
        """Journal a call as started. False means that it had been started before."""
        call = {"run_id": run_id, "step": step, "index": index, "started_at": self._now}
        return await self._db.scalar(_START_CALL[self._dialect], call) is not None

    async def finish_call(self, result: Entry, index: int, tokens: int) -> None:
        which = {"run": result.run_id, "at_step": result.step, "at_index": index}
        await self._db.execute(_SET_CALL, {**which, "finished_at": self._now, "result_id": result.id, "tokens": tokens})

    async def finished_calls(self, run_id: int) -> set[tuple[int, int]]:
        return {(step, index) for step, index in await self._db.execute(_FINISHED_CALLS, {"run": run_id})}

    async def present(self, run: Run, file: Deliverable) -> None:
        """Add a file to the run's answer. Presenting a path again replaces its content."""
        blob = self._insert(blobs).values(digest=file.blob.digest, size=file.blob.size, created_at=self._now)
        await self._db.execute(blob.on_conflict_do_nothing())
        query = self._insert(deliverables).values(run_id=run.id, path=file.path, digest=file.blob.digest)
        await self._db.execute(
            query.on_conflict_do_update(index_elements=["run_id", "path"], set_={"digest": file.blob.digest})
        )

    async def withdraw(self, run: Run, path: str) -> None:
        await self._db.execute(delete(deliverables).where(deliverables.c.run_id == run.id, deliverables.c.path == path))

    async def presented(self, run: Run) -> list[Deliverable]:
        rows = await self._db.execute(_PRESENTED, {"run": run.id})
        return [Deliverable(path, Blob(digest, size)) for path, digest, size in rows]
