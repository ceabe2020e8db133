"""On the path of the servers under chaos, for what cannot be done from outside: commits, the clock, and tasks.

The rig gives its orders as files in the folder that CHAOS_ORDERS names. Nothing here changes what the product does.
"""

import asyncio
import json
import mmap
import os
import re
import runpy
import signal
import struct
import time
from contextlib import suppress
from pathlib import Path

WRITE = re.compile(r"\s*(INSERT|UPDATE)(?: INTO)? (\w+)")


def let_the_clock_be_set(orders):
    with (orders / "clock").open("rb") as file:
        offset, true_time = mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ), time.time
    time.time = lambda: true_time() + struct.unpack("d", offset)[0]


def watch_commits(orders):
    from sqlalchemy import Engine, event
    from sqlalchemy.engine.default import DefaultDialect

    commit = DefaultDialect.do_commit

    @event.listens_for(Engine, "after_cursor_execute")
    def note(connection, cursor, statement, *_):
        if cursor.rowcount and (match := WRITE.match(statement)):
            connection.info.setdefault("chaos", set()).add(f"{match[1].lower()} {match[2]}")

    @event.listens_for(Engine, "begin")
    def forget(connection):
        connection.info.pop("chaos", None)

    def passing(moment, writes):
        with suppress(FileNotFoundError):
            boundary, number = json.loads((orders / "aim").read_text())
            if boundary in {f"{moment} {write}" for write in writes}:
                # Of several replicas, only one can take the order.
                (orders / "aim").rename(orders / f"hit-{os.getpid()}")
                os.kill(os.getpid(), number)

    def do_commit(dialect, connection):
        if not (writes := getattr(connection, "info", {}).pop("chaos", None)):
            return commit(dialect, connection)
        passing("before", writes)
        commit(dialect, connection)
        return passing("after", writes)

    DefaultDialect.do_commit = do_commit


def tell_of_tasks(orders):
    def tell(*_):
        (orders / "tasks").write_text(str(len(asyncio.all_tasks())))

    signal.signal(signal.SIGUSR1, tell)


runpy.run_path(str(Path(__file__).parents[2] / "guard" / "sitecustomize.py"), run_name="guard")
# Taken out, so that the server's own children are left alone.
if folder := os.environ.pop("CHAOS_ORDERS", None):
    for prepare in (let_the_clock_be_set, watch_commits, tell_of_tasks):
        prepare(Path(folder))
