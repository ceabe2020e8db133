"""The one query that an idle server repeats."""

from sqlalchemy import text

from storage.queries import Queries

# Written out, since SQLite uses a partial index only for a condition without parameters.
_OUTLOOK = text(
    "SELECT EXISTS (SELECT 1 FROM inbox WHERE state = 'pending')"
    " OR EXISTS (SELECT 1 FROM runs WHERE state IN ('queued', 'running'))"
    " OR EXISTS (SELECT 1 FROM outbox WHERE state IN ('pending', 'sending')),"
    " EXISTS (SELECT 1 FROM schedules WHERE next_at < :soon)"
)


class Activity(Queries):
    async def outlook(self, within: float) -> tuple[bool, bool]:
        """Whether any process owes a message, a run or a post, and whether a schedule is due that soon."""
        is_owed, is_due = (await self._db.execute(_OUTLOOK, {"soon": self._now + within})).one()
        return bool(is_owed), bool(is_due)
