"""What the operator's commands share: the database, and tables for a terminal."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import TypeVar
from zoneinfo import ZoneInfo

from bots import settings
from bots.current import Setup
from bots.database import open_storage
from bots.home import make_home
from bots.problem import Problem
from core.schedules.draft import Refusal
from storage.database import Database, Work

Found = TypeVar("Found")


def at_the_database(job: Callable[[Database, Setup], Awaitable[Found]]) -> Found:
    make_home(config := settings.load())

    async def run() -> Found:
        async with open_storage(config) as database:
            return await job(database, Setup(config))

    return asyncio.run(run())


def carry_out(order: Callable[[Work, Setup], Awaitable[str]]) -> None:
    """A refusal is committed too, since the audit log may have an entry on it."""

    async def job(database: Database, setup: Setup) -> str | Refusal:
        async with database.write() as work:
            try:
                return await order(work, setup)
            except Refusal as refusal:
                return refusal

    if isinstance(outcome := at_the_database(job), Refusal):
        raise Problem(str(outcome))
    print(outcome)


def table(rows: Sequence[Sequence[str]], sides: str) -> str:
    """`sides` has a < or a > for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (zip(row, sides, widths, strict=True) for row in rows)
    return "\n".join("  ".join(f"{cell:{side}{width}}" for cell, side, width in line).rstrip() for line in lines)


def when(moment: float, setup: Setup) -> str:
    return datetime.fromtimestamp(moment, ZoneInfo(setup.settings().timezone)).isoformat(timespec="seconds")
