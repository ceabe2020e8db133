"""Getting deleted text out of a SQLite file and its write-ahead log."""

import sqlite3
from contextlib import closing

from storage.records import StorageUnavailable

WRITER_SECONDS = 30
READER_SECONDS = 3
"""Writers wait while the log waits for its readers, so this is short."""


def scrub(path: str, *, rewrite: bool) -> None:
    """Empty the log, which holds pages as they were. This blocks, and raises StorageUnavailable.

    `secure_delete` zeroes what is deleted, but misses copies that were left when rows moved between pages. Those go
    only with a `rewrite` of the whole file, during which nobody else can write.
    """
    try:
        with closing(sqlite3.connect(path, timeout=WRITER_SECONDS, isolation_level=None)) as connection:
            if rewrite:
                # The full-text index keeps a deleted passage's words until its parts are merged.
                connection.execute("INSERT INTO fulltext (fulltext) VALUES ('optimize')")
                connection.execute("VACUUM")
            connection.execute(f"PRAGMA busy_timeout = {READER_SECONDS * 1000:.0f}")
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.Error as error:
        raise StorageUnavailable(str(error)) from error
    if is_busy:
        raise StorageUnavailable("another program is reading it")
