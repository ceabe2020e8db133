"""Copies of a SQLite database as it was before a migration, which are the way back to an earlier release."""

import glob
import logging
import os
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

from storage.blobs import sync
from storage.records import StorageUnavailable

# Not structlog, which prints to standard output in the commands that have not set it up.
log = logging.getLogger(__name__)

KEPT = 2
"""Each still holds whatever has been erased since."""


def snapshots_of(file: Path) -> list[Path]:
    """The oldest first."""
    return sorted(file.parent.glob(f"{glob.escape(file.name)}.schema-{'[0-9]' * 4}"))


def take(file: Path, revision: str) -> None:
    """The caller holds the write lock, so the copy lacks nothing. This blocks, and raises StorageUnavailable."""
    partial, snapshot = (file.with_name(f"{file.name}.schema-{each}") for each in ("partial", revision))
    try:
        partial.unlink(missing_ok=True)
        partial.touch(0o600)
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("VACUUM INTO ?", [os.fspath(partial)])
        sync(partial)
        partial.replace(snapshot)
        sync(file.parent)
        for old in [each for each in snapshots_of(file) if each != snapshot][::-1][KEPT - 1 :]:
            old.unlink()
    except (OSError, sqlite3.Error) as error:
        raise StorageUnavailable(f"it was not upgraded, since no snapshot fits beside it: {error}") from error
    finally:
        if partial.is_file():
            partial.unlink()
    logs = shlex.join(f"{file}-{each}" for each in ("wal", "shm"))
    log.warning(
        "Upgrading the database from schema %s. To go back, which loses all that happens from now on, "
        "stop Hartline, install the earlier release, and run: rm -f %s && cp %s",
        revision,
        logs,
        shlex.join([str(snapshot), str(file)]),
    )
