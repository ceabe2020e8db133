"""Reading traces from the configured database."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from bots import settings
from bots.database import open_storage
from bots.problem import Problem
from core import trace
from core.policy import secrets
from core.wording import one_line
from storage.database import Work
from storage.records import Json
from storage.traces import TracedRun

Found = TypeVar("Found")


def newest(limit: int, states: Sequence[str]) -> list[Json]:
    return secrets.scrubbed([trace.overview(run) for run in _read(lambda work: work.traces.newest(limit, states))])


def whole(name: str) -> Json:
    async def read(work: Work) -> Json:
        return await trace.trace(work, await named(work, name))

    return secrets.scrubbed(_read(read))


async def named(work: Work, name: str) -> TracedRun:
    """The lead's run that someone means."""
    number = name.removeprefix("#")
    if name == "last":
        run = next(iter(await work.traces.newest(1)), None)
    else:
        run = await work.traces.run(int(number)) if number.isdecimal() and len(number) < 19 else None
    if run is None:
        raise Problem(f"There is no run {one_line(name, 40)!r}. `hartline runs` lists them.")
    if run.parent_id:
        raise Problem(f"That is a sub-agent of run {run.parent_id}, whose trace includes it.")
    return run


def configuration() -> settings.Configuration:
    config = settings.load()
    if not config.home.is_dir():
        raise Problem(f"There is no data folder at {config.home}, so nothing has run there. Check HARTLINE_HOME.")
    return config


def _read(query: Callable[[Work], Awaitable[Found]]) -> Found:
    config = configuration()

    async def read() -> Found:
        async with open_storage(config) as database, database.read(snapshot=True) as work:
            return await query(work)

    return asyncio.run(read())
