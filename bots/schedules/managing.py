"""Taking the operator's orders to the desk. A server on the same database sees each within a second."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from adapters.terminal.adapter import OPERATOR
from bots import logs, settings
from bots.current import Setup
from bots.database import open_storage
from bots.home import make_home, server_lock
from bots.problem import Problem
from bots.schedules.particulars import about, about_firing, kept
from core.gateway.leases import is_held
from core.schedules import showing
from core.schedules.declared import Declarations
from core.schedules.desk import Desk
from core.schedules.draft import Draft, Refusal
from core.schedules.orders import READING, Action, Caller, Order
from storage.blobs import Blobs
from storage.schedules import ScheduleRow

CALLER = Caller(OPERATOR, "the operator")


def order(
    action: Action,
    number: int | None = None,
    *,
    given: Mapping[str, object] = {},
    paths: Sequence[Path] | None = None,
    owner: str = "",
    as_json: bool = False,
) -> None:
    async def carry_out(desk: Desk, config: settings.Configuration) -> None:
        draft = Draft.of({name: value for name, value in given.items() if name in Draft.model_fields})
        files = None if paths is None else kept([(each.name, each) for each in paths], Blobs(config.home / "blobs"))
        prepared = await desk.prepared(Order(action, number, draft, files, owner), CALLER, None)
        async with desk.database.read() if action in READING else desk.database.write() as work:
            reply = await desk.carry_out(work, prepared, CALLER)
            row = await work.schedules.get(reply.id) if reply.id else None
            rows = await work.schedules.everything() if as_json and not row else []
        print(json.dumps(about(row) if row else list(map(about, rows)), indent=2) if as_json else reply.text)
        if row and action in ("create", "edit", "resume", "run"):
            _warn_if_unserved(row, config)

    _at_the_desk(carry_out)


def history(number: int, limit: int, *, as_json: bool) -> None:
    async def show(desk: Desk, config: settings.Configuration) -> None:
        async with desk.database.read() as work:
            row = await desk.target(work, Order("history", number), CALLER)
            firings = await work.firings.history(row.id, limit)
        described = [about_firing(each, showing.timing_of(row).zone) for each in firings]
        print(json.dumps(described, indent=2) if as_json else showing.history(row, firings, whole=True))

    _at_the_desk(show)


def resume_failed() -> None:
    async def resume(desk: Desk, config: settings.Configuration) -> None:
        async with desk.database.write() as work:
            lines = []
            for row in await work.schedules.everything():
                try:
                    if row.state == "paused" and row.reason:
                        lines.append((await desk.carry_out(work, Order("resume", row.id), CALLER)).line)
                except Refusal as refusal:
                    lines.append(f"Schedule {row.id} stays paused. {refusal}")
        print("\n".join(lines) or "No schedule is paused by a failure.")

    _at_the_desk(resume)


def _at_the_desk(job: Callable[[Desk, settings.Configuration], Awaitable[None]]) -> None:
    config = settings.load()
    logs.configure("warning", config.secrets)
    for warning in config.warnings:
        print(warning, file=sys.stderr)
    make_home(config)

    async def run() -> None:
        async with open_storage(config) as database:
            setup = Setup(config)
            # A server follows config.yaml itself, with its own variables.
            if not is_held(server_lock(config)):
                await Declarations(database, setup, config.home).follow()
            await job(Desk(database, setup), config)

    try:
        asyncio.run(run())
    except Refusal as refusal:
        raise Problem(str(refusal)) from None


def _warn_if_unserved(row: ScheduleRow, config: settings.Configuration) -> None:
    platform = row.address.platform
    if not is_held(server_lock(config)):
        print("\nNo server is running, and nothing runs without one. Start `hartline serve`.", file=sys.stderr)
    if row.address.channel and platform not in config.allowed:
        print(f"\n{platform.upper()}_BOT_TOKEN is not set here. The server needs it to run this.", file=sys.stderr)
