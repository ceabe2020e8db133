"""The API's routes for schedules. Each change is an order to the desk, from the caller."""

import asyncio
import posixpath
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from bots.api.shapes import Given, Number, Page, Paging
from bots.http import uploads
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from bots.schedules import particulars
from core.schedules import showing
from core.schedules.draft import Draft, Line, Refusal
from core.schedules.orders import Caller, Order
from core.schedules.terms import Damaged, Terms
from core.wording import one_line
from storage.records import FiringOutcome
from storage.schedules import ScheduleRow

routes = Routes("schedules")

State = Literal["active", "paused", "ended"]


class Schedule(BaseModel):
    """If its stored terms are damaged, `reason` says so, and those fields are empty."""

    id: int
    name: str | None = Field(description="Its key in config.yaml. Such a one is edited and deleted only there.")
    label: str = Field(description="Its title, or else the start of its goal.")
    state: State
    reason: str = Field(description="Why it paused itself, if it did.")
    running: bool = Field(description="A run of it is going, or waits for a decision.")
    failures: int = Field(description="How many of its last runs have failed in a row.")
    warning: str = Field(description="What keeps this server from running it, if anything does.")
    owner: str = Field(description="Whose authority its runs have.")
    owner_name: str = ""
    channel: str | None = Field(description="Without one, its results are only in its history.")
    place: str = Field(description="What people call that channel.")
    goal: str = ""
    title: str = ""
    when: str = Field("", description="Its times, in words.")
    cron: str | None = None
    every_seconds: int | None = None
    at: str | None = None
    timezone: str = ""
    next: list[datetime] = Field([], description="Its next three times.")
    deadline_seconds: int | None = Field(None, description="How late a run may start. With null, however late.")
    skill: str = ""
    criteria: list[str] = []
    min_charts: int = 0
    check: str = ""
    files: list[str] = []


class Firing(BaseModel):
    due: datetime
    until: datetime = Field(description="Of several times in a row that were missed, the last.")
    times: int
    outcome: FiringOutcome | Literal["running"]
    detail: str = Field(description="The start of its result, or why it has none.")
    asked_by: str | None = Field(description="Who had it run out of turn.")
    run: int | None = Field(description="The number of its run.")


class ScheduleChanges(Draft):
    """What is left out stays as it was. An empty value takes away a title, a channel, a skill, a check or criteria."""


class NewSchedule(Draft):
    """It needs a goal, and one of `cron`, `every` and `at`."""

    owner: Line = Field(
        "", description="A person on the channel's platform, such as slack:U012. By default, the caller."
    )


class ScheduleFiles(Given):
    files: list[uploads.FileField]


class Listing(Paging):
    state: State | None = None
    owner: Line = ""


@routes.on("GET /api/schedules")
async def listing(call: Call, query: Listing) -> Page[Schedule]:
    """Everyone's schedules, the newest first."""
    async with call.database.read() as work:
        rows = await work.schedules.listed(query.state, query.owner, query.asked, query.offset)
    return Page[Schedule].of(await _described(call, rows), query)


@routes.on("POST /api/schedules", status=201)
async def create(call: Call, body: NewSchedule) -> Schedule:
    """Make a schedule."""
    draft = Draft.of(body.model_dump(exclude={"owner"}))
    return await show(call, await _carry_out(call, Order("create", draft=draft, owner=body.owner), 400))


@routes.on("GET /api/schedules/{id}")
async def show(call: Call, id: Number) -> Schedule:
    """One schedule, with its next times."""
    return (await _described(call, [await _stored(call, id)]))[0]


@routes.on("GET /api/schedules/{id}/history")
async def history(call: Call, id: Number, query: Paging) -> Page[Firing]:
    """What came of each due time, the newest first."""
    zone = showing.timing_of(await _stored(call, id)).zone
    async with call.database.read() as work:
        firings = await work.firings.history(id, query.asked, query.offset)
    return Page[Firing].of([Firing.model_validate(particulars.about_firing(each, zone)) for each in firings], query)


@routes.on("PATCH /api/schedules/{id}")
async def edit(call: Call, id: Number, body: ScheduleChanges) -> Schedule:
    """Change what the body names."""
    before, changes = await show(call, id), body.model_dump(exclude_none=True)
    # A form sends these back as they were. Set anew, a channel would lose its topic and have its run stopped, a goal's
    # addresses would count as the caller's own, and a skill that has gone would be refused.
    for name in ("channel", "goal", "skill"):
        if changes.get(name) == (getattr(before, name) or ""):
            del changes[name]
    if changes.get("channel") == "":
        changes["channel"] = "here"
    return await _change(call, Order("edit", id, Draft.of(changes))) if changes or before.name else before


@routes.on("PUT /api/schedules/{id}/files", form=ScheduleFiles)
async def give_files(call: Call, id: Number) -> Schedule:
    """Replace the files that each run is given."""
    await _stored(call, id)
    async with uploads.received(call) as form:
        named = [(one_line(posixpath.basename(each.name), 255) or "file", each.path) for each in form.files]
        files = await asyncio.to_thread(particulars.kept, named, call.gateway.blobs)
    return await _change(call, Order("edit", id, files=files))


@routes.on("DELETE /api/schedules/{id}/files")
async def take_files(call: Call, id: Number) -> Schedule:
    """Take its files away."""
    return await _change(call, Order("edit", id, files=()))


@routes.on("POST /api/schedules/{id}/pause")
async def pause(call: Call, id: Number) -> Schedule:
    """Pause a schedule, and stop its run."""
    return await _change(call, Order("pause", id))


@routes.on("POST /api/schedules/{id}/resume")
async def resume(call: Call, id: Number) -> Schedule:
    """Go on from now. The times that passed are not made up."""
    return await _change(call, Order("resume", id))


@routes.on("POST /api/schedules/{id}/run", status=202)
async def run(call: Call, id: Number) -> Schedule:
    """Start a run now, besides its own times. Its history gets the outcome."""
    return await _change(call, Order("run", id))


@routes.on("DELETE /api/schedules/{id}")
async def delete(call: Call, id: Number) -> None:
    """Delete a schedule, and stop its run."""
    await _stored(call, id)
    await _carry_out(call, Order("delete", id), 409)


async def _stored(call: Call, number: int) -> ScheduleRow:
    try:
        async with call.database.read() as work:
            return await call.gateway.desk.target(work, Order("show", number), _caller(call))
    except Refusal as refusal:
        raise Refused(404, str(refusal)) from None


async def _change(call: Call, order: Order) -> Schedule:
    """Only an edit can be at fault itself. Otherwise it is the schedule that does not allow the order."""
    assert order.id
    row = await _stored(call, order.id)
    return await show(call, await _carry_out(call, order, 400 if order.action == "edit" and not row.name else 409))


async def _carry_out(call: Call, order: Order, refused_with: int) -> int:
    """Returns the schedule's number."""
    desk, caller = call.gateway.desk, _caller(call)
    try:
        prepared = await desk.prepared(order, caller, None)
        async with call.database.write() as work:
            reply = await desk.carry_out(work, prepared, caller)
    except Refusal as refusal:
        raise Refused(refused_with, str(refusal)) from None
    assert reply.id
    return reply.id


def _caller(call: Call) -> Caller:
    return Caller(call.caller.principal, call.caller.name)


async def _described(call: Call, rows: Sequence[ScheduleRow]) -> list[Schedule]:
    async with call.database.read() as work:
        going = await work.firings.going([row.id for row in rows])
    on = {platform.name for platform in call.setup.config.platforms}
    return await asyncio.to_thread(lambda: [_schedule(row, on, is_running=row.id in going) for row in rows])


def _schedule(row: ScheduleRow, platforms: Collection[str], *, is_running: bool) -> Schedule:
    about, platform = particulars.about(row), row.address.platform
    with suppress(Damaged):
        # Its own title, and not what stands in for one, so that what is read can be sent back.
        about |= Terms.of(row).model_dump(include={"title", "owner_name"})
    is_off = row.address.channel and platform not in platforms
    return Schedule(
        **about,
        label=showing.name_of(row),
        running=is_running,
        failures=row.failures,
        place=row.place if row.address.channel else "",
        warning=f"It cannot run, since this server has no working {platform.upper()}_BOT_TOKEN." if is_off else "",
    )
