"""Filling a database with a long past, by copying the rows of the one turn that it holds."""

import sqlite3
from contextlib import closing

THREADS, TURNS = 100_000, 500_000
"""A turn is two messages."""
_THREAD, _CONVERSATION, _RUN = f"'old-' || (n % {THREADS})", f"1000 + n % {THREADS}", "1000 + n"
_OF_A_RUN = {"id": "NULL", "run_id": _RUN}
_PLACED = _OF_A_RUN | {"conversation_id": _CONVERSATION}
_COPIES = {
    "threads": (THREADS, {"id": _THREAD}),
    "conversations": (THREADS, {"id": _CONVERSATION, "channel": "n", "thread_id": _THREAD, "learn_at": "NULL"}),
    "runs": (TURNS, {"id": _RUN, "thread_id": _THREAD, "conversation_id": _CONVERSATION}),
    # One in ten is from the person who goes on writing.
    "inbox": (
        TURNS,
        _PLACED
        | {"key": "'old-' || n", "principal": "iif(n % 10, 'telegram:' || (n % 1000), principal)"}
        | {"sent_at": "sent_at - 3600", "received_at": "received_at - 3600"},
    ),
    "outbox": (TURNS, _PLACED | {"key": "'old-' || n"}),
    "links": (TURNS, {"conversation_id": _CONVERSATION, "message_id": "message_id || '-' || n"}),
    "transcript": (TURNS, _OF_A_RUN),
    "model_calls": (TURNS, _OF_A_RUN),
    "spending": (TURNS, _OF_A_RUN | {"caller_id": _RUN}),
    "tallies": (TURNS, {"scope": f"'run:' || ({_RUN})"}),
    "audit": (TURNS, {"id": "NULL"}),
}
_WHICH = {"tallies": "scope = 'run:1'", "audit": "action = 'asked'", "outbox": "kind = 'text'"}


def age(file):
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000; BEGIN")
        for table, (times, changes) in _COPIES.items():
            database.execute(f"CREATE TEMP TABLE first AS SELECT * FROM {table} WHERE {_WHICH.get(table, 'true')}")
            columns = [changes.get(row[1], f'"{row[1]}"') for row in database.execute(f"PRAGMA table_info({table})")]
            numbers = f"WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT {times})"
            database.execute(f"{numbers} INSERT INTO {table} SELECT {', '.join(columns)} FROM numbers CROSS JOIN first")
            database.execute("DROP TABLE first")
        database.execute("COMMIT")
        return [database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in ("threads", "transcript")]
