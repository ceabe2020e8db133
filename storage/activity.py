"""The one query that an idle server repeats."""

from sqlalchemy import text

from storage.queries import Queries

# Written out, since SQLite uses a partial index only for a condition without parameters.
_OWED = text(
    "SELECT EXISTS (SELECT 1 FROM inbox WHERE state = 'pending')"
    " OR EXISTS (SELECT 1 FROM runs WHERE state IN ('queued', 'running'))"
    " OR EXISTS (SELECT 1 FROM outbox WHERE state IN ('pending', 'sending'))"
    " OR EXISTS (SELECT 1 FROM schedules WHERE next_at < :soon)"
)


class Activity(Queries):
    async def is_anything_owed(self, within: float) -> bool:
        """Whether any process has a message to read, a run to finish, a post to send, or a schedule due that soon."""
        return bool(await self._db.scalar(_OWED, {"soon": self._now + within}))
