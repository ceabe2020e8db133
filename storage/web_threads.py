"""Threads that were begun in the console or through the API. Each has a conversation whose channel is its id."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import insert, select, update

from storage.conversations import Conversations
from storage.queries import Queries, record
from storage.records import Address, Json
from storage.schema import conversations, threads
from storage.web_schema import web_threads


@dataclass(frozen=True)
class WebThread:
    id: str
    conversation_id: int
    owner: str
    """The principal who began it. Nobody else writes in it."""
    details: Json
    """A client's own metadata."""
    unsent: Sequence[str]
    """The sandbox paths of the uploads that will go with the next message."""
    created_at: float


class WebThreads(Queries):
    async def add(self, address: Address, owner: str, details: Json) -> bool:
        """False means that a thread has that id already."""
        thread_id = address.channel
        query = self._insert(threads).values(id=thread_id, created_at=self._now).on_conflict_do_nothing()
        if not await self._db.scalar(query.returning(threads.c.id)):
            return False
        conversation = await Conversations(self._db, self._now).add(address)
        mine = update(conversations).where(conversations.c.id == conversation.id)
        await self._db.execute(mine.values(thread_id=thread_id, active_at=self._now))
        await self._db.execute(insert(web_threads).values(id=thread_id, owner=owner, details=details, unsent=[]))
        return True

    async def get(self, thread_id: str, *, lock: bool = False) -> WebThread | None:
        query = select(web_threads, threads.c.created_at, conversations.c.id.label("conversation_id"))
        query = query.join_from(web_threads, threads).join(conversations).where(web_threads.c.id == thread_id)
        row = (await self._db.execute(query.with_for_update(of=web_threads) if lock else query)).first()
        return record(WebThread, row) if row else None

    async def change_unsent(self, thread_id: str, *, add: Sequence[str] = (), drop: Sequence[str] = ()) -> None:
        if thread := await self.get(thread_id, lock=True):
            paths = [path for path in dict.fromkeys([*thread.unsent, *add]) if path not in drop]
            await self._db.execute(update(web_threads).where(web_threads.c.id == thread_id).values(unsent=paths))
