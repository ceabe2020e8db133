"""The API's routes for messages that did not arrive."""

import re
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from bots.api.shapes import Number, Page, Paging, moment
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from core.policy import secrets
from core.wording import cleaned, clip
from storage.database import Work
from storage.records import TO_CHANNEL, TO_PERSON, OutboxRow
from storage.undelivered import Stuck

routes = Routes("undelivered")

MOST_CHARACTERS = 2000
_LINK = re.compile(r"https?\\?:\S*", re.IGNORECASE)
Kind = Literal["message", "file", "question", "progress", "approval", "headline"]
_KINDS: dict[str, Kind] = {"file": "file", "question": "question", "card": "progress", "headline": "headline"}


class UndeliveredMessage(BaseModel):
    id: int
    state: Literal["failed", "waiting"] = Field(description="One that is waiting is still tried by itself.")
    kind: Kind = Field(description="A headline begins a scheduled run's post, and the rest of that waits for it.")
    text: str = Field(description="Its words, or a file's name. Links are hidden in one that belongs to no run.")
    channel: str = Field(description="As PLATFORM:ID.")
    to_person: bool = Field(description="Whether `channel` is a person, who is written to privately.")
    run: int | None
    error: str = Field(description="Why the last attempt failed.")
    created_at: datetime
    next_attempt_at: datetime | None
    may_have_arrived: bool = Field(description="An earlier attempt has an unknown outcome.")
    cannot_retry: str | None = Field(description="Why it cannot be retried, if so.")


@routes.on("GET /api/undelivered")
async def list_undelivered(call: Call, query: Paging) -> Page[UndeliveredMessage]:
    """Messages that failed, or that an error has kept waiting for five minutes, newest first."""
    async with call.database.read() as work:
        found = await work.undelivered.newest(query.asked, query.offset)
    return Page.of([_described(each, work.now) for each in found], query)


@routes.on("POST /api/undelivered/{number}/retry", status=202)
async def retry_undelivered(call: Call, number: Number) -> None:
    """Put a message back in line, to be sent now."""
    async with call.database.write() as work:
        stuck = await _stuck(work, number)
        if obstacle := _obstacle(stuck):
            raise Refused(409, obstacle)
        if not await work.undelivered.retry(stuck):
            raise Refused(409, f"Message {number} is on its way already.")
        await _audit(work, call, stuck, "retry")


@routes.on("DELETE /api/undelivered/{number}")
async def dismiss_undelivered(call: Call, number: Number) -> None:
    """Give a message up, and take it off the list."""
    async with call.database.write() as work:
        stuck = await _stuck(work, number)
        if not await work.undelivered.dismiss(number):
            raise Refused(409, f"Message {number} is being sent at this moment. Look again shortly.")
        await _audit(work, call, stuck, "dismiss")


async def _stuck(work: Work, number: int) -> Stuck:
    if not (stuck := await work.undelivered.get(number)):
        raise Refused(404, f"There is no undelivered message {number}. It may have been sent or dismissed.")
    return stuck


async def _audit(work: Work, call: Call, stuck: Stuck, order: str) -> None:
    subject = f"undelivered message {stuck.row.id}"
    await work.audit.add(call.caller.principal, "changed", subject, stuck.address.place, stuck.row.run_id, order=order)


def _obstacle(stuck: Stuck) -> str | None:
    row = stuck.row
    if stuck.state != "failed":
        return None
    if row.fallback_id:
        return "It was passed on to another conversation instead, so sending it again would double it."
    if "if_failed" in row.payload and row.kind == "headline":
        return "It would start a runbook, and whoever asked for that was told that it has not run."
    if "if_failed" in row.payload:
        return "It held a private link. Whoever asked for that was told to ask again."
    if row.kind == "headline" and not row.run_id and stuck.address.account != TO_CHANNEL:
        return "Its run has been removed, so the rest of the post has no thread to go to."
    return None


def _described(stuck: Stuck, now: float) -> UndeliveredMessage:
    row, has_failed = stuck.row, stuck.state == "failed"
    words = row.payload.get("plain") or row.payload.get("markdown") or row.payload.get("name", "")
    return UndeliveredMessage(
        id=row.id,
        state="failed" if has_failed else "waiting",
        kind="approval" if "approval" in row.payload else _KINDS.get(row.kind, "message"),
        text=_fit_to_show(row, words),
        channel=stuck.address.place,
        to_person=stuck.address.account == TO_PERSON,
        run=row.run_id,
        error=_fit_to_show(row, stuck.error),
        created_at=moment(row.created_at),
        next_attempt_at=None if has_failed else moment(max(stuck.not_before, now)),
        may_have_arrived=stuck.may_have_arrived,
        cannot_retry=_obstacle(stuck),
    )


def _fit_to_show(row: OutboxRow, text: str) -> str:
    """A reply to a command may hold a link that acts as its owner. Every link goes, so that no new kind slips by."""
    text = secrets.scrubbed(cleaned(text))
    return clip(text if row.run_id else _LINK.sub("[link hidden]", text), MOST_CHARACTERS)
