"""How much is waiting, for the metrics. Each query reads only unfinished rows, through an index."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import text

from storage.queries import Queries

Pile = Literal["unread", "startable", "interrupted", "running", "unsent", "undelivered", "overdue", "undecided"]

# Written out, since with a parameter for the state, a cached plan may read the whole table.
# Looking each conversation up keeps a planner from hashing all of them.
_PLATFORM = "(SELECT platform FROM conversations WHERE id = conversation_id)"
_PILES: dict[Pile, str] = {
    "unread": "SELECT CAST('' AS TEXT) AS platform, received_at AS since FROM arrivals",
    "startable": (
        "SELECT platform, min(received_at) AS since FROM inbox WHERE state = 'pending' AND conversation_id NOT IN"
        " (SELECT conversation_id FROM runs WHERE state IN ('queued', 'running')) GROUP BY conversation_id, platform"
    ),
    "interrupted": f"SELECT {_PLATFORM} AS platform, created_at AS since FROM runs WHERE state = 'queued'",
    "running": f"SELECT {_PLATFORM} AS platform, created_at AS since FROM runs WHERE state = 'running'",
    # A preview that has become the answer was last sent a moment before that.
    "unsent": (
        f"SELECT {_PLATFORM} AS platform, coalesce(sent_at, created_at) AS since FROM outbox"
        " WHERE state IN ('pending', 'sending')"
        " AND (kind = 'text' OR message_id IS NULL AND kind NOT IN ('card', 'preview', 'discarded', 'queued'))"
    ),
    "undelivered": (
        f"SELECT {_PLATFORM} AS platform, created_at AS since FROM outbox"
        " WHERE state = 'failed' AND NOT dismissed AND kind != 'preview'"
    ),
    # With `|| ''`, SQLite goes by the index of times, and not by that of platforms.
    "overdue": (
        "SELECT platform || '' AS platform, next_at AS since FROM schedules WHERE next_at < :now"
        " AND id NOT IN (SELECT schedule_id FROM firings WHERE closed_at IS NULL)"
    ),
    "undecided": (
        f"SELECT (SELECT {_PLATFORM} FROM runs WHERE id = run_id) AS platform, created_at AS since FROM approvals"
        " WHERE state = 'pending'"
    ),
}
_ALL = text(
    " UNION ALL ".join(
        f"SELECT '{pile}', platform, count(*), min(since) FROM ({query}) AS pile GROUP BY platform"
        for pile, query in _PILES.items()
    )
)


@dataclass(frozen=True)
class Waited:
    rows: int = 0
    longest: float = 0
    """In seconds."""


class Backlog(Queries):
    async def piles(self) -> dict[tuple[Pile, str], Waited]:
        """By pile and platform. An empty one is left out."""
        found = await self._db.execute(_ALL, {"now": self._now})
        return {(pile, platform): Waited(rows, max(self._now - since, 0)) for pile, platform, rows, since in found}
