"""Sub-agents' runs. Each belongs to one tool call of its parent, and has no lease but the parent's."""

from sqlalchemy import func, insert, select, update

from storage.queries import Queries, record
from storage.records import Child, Ending, Run
from storage.schema import runs, transcript


class Children(Queries):
    async def of_call(self, parent: Run, step: int, index: int) -> Child:
        """The one that this call started, which is new if it had started none."""
        call = {"parent_id": parent.id, "parent_step": step, "parent_index": index}
        if (row := (await self._db.execute(select(runs).filter_by(**call))).first()) is None:
            new = insert(runs).values(
                **call,
                thread_id=parent.thread_id,
                conversation_id=parent.conversation_id,
                principal=parent.principal,
                reply_to="",
                state="delegated",
                created_at=self._now,
            )
            row = (await self._db.execute(new.returning(runs))).one()
        return record(Child, row)

    async def note_time(self, child_id: int, worked: float) -> None:
        await self._db.execute(update(runs).where(runs.c.id == child_id).values(worked=worked))

    async def finish(self, child_id: int, ending: Ending) -> None:
        await self._db.execute(update(runs).where(runs.c.id == child_id).values(state=ending, finished_at=self._now))

    async def turns(self, parent_id: int) -> int:
        """How many replies all of them have had from a model."""
        mine = select(runs.c.id).where(runs.c.parent_id == parent_id)
        each = select(func.max(transcript.c.step)).where(transcript.c.run_id.in_(mine)).group_by(transcript.c.run_id)
        return sum(await self._db.scalars(each))
