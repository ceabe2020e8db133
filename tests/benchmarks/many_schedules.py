"""With 10,000 schedules stored: the server's CPU while idle, and how soon a due one is queued.

It drives the installed command, with the three platforms connected. HARTLINE_DATABASE_URL may name an empty
PostgreSQL database. It reads /proc, so it needs Linux. Exit status 1 is a miss.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path

from core.schedules.terms import Terms
from core.schedules.timing import Timing
from storage.database import open_database
from storage.records import Address
from tests.emulators.model import ScriptedModel
from tests.installed import Installation
from tests.platforms import PLATFORMS, new_emulator
from tests.sql import connection

STORED, IDLE_SECONDS, SINGLES, TOGETHER = 10_000, 60, 20, 100
ZONES = ("America/New_York", "Europe/Berlin", "Asia/Kolkata", "Australia/Sydney", "UTC")
URL = os.environ.get("HARTLINE_DATABASE_URL", "")


async def store(home, timings):
    async with open_database(URL, home, time.time) as database, database.write() as work:
        for timing in timings:
            terms = Terms(goal="Report", timing=timing).model_dump_json()
            await work.schedules.add(
                "terminal:local", Address("terminal", "", "", ""), "", terms, timing.after(work.now)
            )


def weekly(count):
    """On a day that is today in no zone."""
    day = (datetime.now(UTC).isoweekday() + 2 + count % 4) % 7
    return Timing(zone=ZONES[count % len(ZONES)], cron=f"{count % 60} {count % 24} * * {day}")


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


async def delays(home, offsets):
    """Seconds from each due time until another process can see its row in the inbox."""
    start, seen = int(time.time()) + 4, {}
    await store(
        home, [Timing(zone="UTC", at=datetime.fromtimestamp(start + each, UTC).isoformat()) for each in offsets]
    )
    async with connection(URL, home) as sql, asyncio.timeout(max(offsets) + 60):
        while len(seen) < len(offsets):
            for number, due in await sql.exec_driver_sql(f"SELECT id, sent_at FROM inbox WHERE sent_at >= {start}"):
                seen.setdefault(number, time.time() - due)
            await asyncio.sleep(0.01)
    return list(seen.values())


async def main():
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(ScriptedModel())
        emulators = [await stack.enter_async_context(new_emulator(platform)) for platform in PLATFORMS]
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        hartline = Installation(folder, model.env | {"HARTLINE_DATABASE_URL": URL})
        hartline.home.mkdir()
        await store(hartline.home, map(weekly, range(STORED)))
        server = await hartline.serve(*emulators)
        stack.push_async_callback(server.kill)
        await asyncio.sleep(10)
        before = cpu_seconds(server.process.pid)
        await asyncio.sleep(IDLE_SECONDS)
        idle = (cpu_seconds(server.process.pid) - before) / IDLE_SECONDS
        print(f"{STORED:,} schedules. Idle for {IDLE_SECONDS} s: {idle:.2%} of a core")
        singles = await delays(hartline.home, range(SINGLES))
        print(
            f"{SINGLES} due a second apart: queued after {statistics.median(singles):.3f} s, at most {max(singles):.3f}"
        )
        crowd = await delays(hartline.home, [0] * TOGETHER)
        print(f"{TOGETHER} due at once: the first queued after {min(crowd):.3f} s, the last after {max(crowd):.3f}")
        return idle < 0.01 and max(singles) <= 1


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
