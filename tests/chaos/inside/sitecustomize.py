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
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

TESTS = Path(__file__).parents[2]
FOR_GOOD = ExitStack()
WRITE = re.compile(r"\s*(INSERT|UPDATE)(?: INTO)? (\w+)")


def let_the_clock_be_set(orders):
    with (orders / "clock").open("rb") as file:
        offset, true_time = mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ), time.time
    time.time = lambda: true_time() + struct.unpack("d", offset)[0]


def watch_commits(orders):
    def passing(moment, writes):
        with suppress(FileNotFoundError):
            boundary, number = json.loads((orders / "aim").read_text())
            if boundary in {f"{moment} {write}" for write in writes}:
                # Of several replicas, only one can take the order.
                (orders / "aim").rename(orders / f"hit-{os.getpid()}")
                os.kill(os.getpid(), number)

    @contextmanager
    def around_commit(statements):
        found = (WRITE.match(sql) for sql, has_changed in statements if has_changed)
        if not (writes := {f"{match[1].lower()} {match[2]}" for match in found if match}):
            yield
            return
        passing("before", writes)
        yield
        passing("after", writes)

    FOR_GOOD.enter_context(runpy.run_path(str(TESTS / "transactions.py"))["watched"](around_commit))


def tell_of_tasks(orders):
    def tell(*_):
        (orders / "tasks").write_text(str(len(asyncio.all_tasks())))

    signal.signal(signal.SIGUSR1, tell)


runpy.run_path(str(TESTS / "guard" / "sitecustomize.py"), run_name="guard")
# Taken out, so that the server's own children are left alone.
if folder := os.environ.pop("CHAOS_ORDERS", None):
    for prepare in (let_the_clock_be_set, watch_commits, tell_of_tasks):
        prepare(Path(folder))
