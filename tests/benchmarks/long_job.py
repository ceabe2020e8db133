"""Jobs of 30, 150 and 300 steps, in a small window and a large one: each finishes, and the database grows linearly.

It drives the installed command. Each step is a real command in a sandbox, which prints about 2 KB. The model's server
refuses any request that is larger than the window. Exit status 1 is a miss.
"""

import asyncio
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.core.agent.scripts import is_summary, long_job, size, within
from tests.emulators.model import ScriptedModel, call
from tests.installed import Installation

WINDOWS = (8000, 200_000)
SHORT, MIDDLE, LONG = 30, 150, 300
SLACK = 1.15
"""How much more a late step may take, on disk, than an early one. Quadratic growth would make it 2.5."""


def step(number):
    """Every step prints as much, however many digits its number has."""
    return call("bash", command=f"seq {number + 100}000 {number + 100}290 | tee page-{number}.txt")


async def measure(window, steps):
    """Returns the bytes that the database has, once its log is written back."""
    async with ScriptedModel() as model:
        with tempfile.TemporaryDirectory() as folder:
            model.script = within(window, long_job(steps, step)) if steps else lambda request: "All 0 pages"
            env = {"HARTLINE_MODEL_CONTEXT_TOKENS": str(window), "HARTLINE_SANDBOX": "auto"}
            hartline, start = Installation(Path(folder), model.env | env), time.monotonic()
            asked = await hartline.start("ask", f"Write {steps} pages.")
            await asked.process.wait()
            took, pages = time.monotonic() - start, len(list(hartline.home.glob("threads/*/workspace/page-*")))
            with closing(sqlite3.connect(hartline.home / "hartline.db")) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            stored, largest = (hartline.home / "hartline.db").stat().st_size, max(map(size, model.requests))
            if f"All {steps} pages" not in asked.out or pages != steps or largest > window or model.violations:
                sys.exit(f"Missed: {pages} of {steps} pages, a request of {largest}. {asked.out} {model.violations}")
    summaries = sum(map(is_summary, model.requests))
    print(
        f"window {window:>7,}, {steps:>3} steps: {stored / 1024:>5,.0f} KB, {summaries:>2} summaries, "
        f"largest request {largest:>7,} tokens, {took:.0f} s"
    )
    return stored


async def main():
    met = True
    for window in WINDOWS:
        _, short, middle, long = [await measure(window, steps) for steps in (0, SHORT, MIDDLE, LONG)]
        early, late = (middle - short) / (MIDDLE - SHORT), (long - middle) / (LONG - MIDDLE)
        print(f"  a step takes {early / 1024:.1f} KB up to step {MIDDLE}, and {late / 1024:.1f} KB after that")
        met &= late <= early * SLACK
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
