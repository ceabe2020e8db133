"""The API's routes for approvals, and for what has been allowed for good."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from bots.api.shapes import Given, Number, Page, Paging, moment
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from core.policy import cards, deciding, secrets
from core.policy.matters import exhibit_of, matter_of, particulars
from core.policy.settings import Approver
from core.schedules.draft import Refusal
from core.tools.effects import Proposed
from storage.approvals import Approval, ApprovalState
from storage.database import Work

routes = Routes("approvals")

State = Literal["open", "approved", "denied", "expired", "withdrawn"]
_STATES: dict[ApprovalState, State] = {
    "pending": "open",
    "approved": "approved",
    "used": "approved",
    "denied": "denied",
    "expired": "expired",
    "cancelled": "withdrawn",
}


class ApprovalQuery(Paging):
    state: Literal["open", "past"] = "open"


class ApprovalRequest(BaseModel):
    id: int
    state: State
    kind: Literal["call", "budget", "host"] = Field(description="A tool's call, a raise, or a host for the sandbox.")
    subject: str = Field(description="The tool, the budget or the host.")
    arguments: str = Field(description="Exactly what is asked for, as JSON in which no character can hide.")
    exhibit: str | None = Field(description="What the call would do, such as a runbook's command or a push's diff.")
    reason: str | None = Field(description="Why a call needs approval.")
    always_covers: str | None = Field(description="What the choice `always` would allow. A budget has no such choice.")
    approver: Approver = Field(description="Who may approve, as the rule says.")
    requester: str
    requester_name: str
    channel: str
    run: int
    created_at: datetime
    expires_at: datetime
    decided_by: str | None


class Decision(Given):
    choice: Literal["approve", "deny", "always"] = Field(description="`always` also allows it for good in the channel.")


class StandingAllowance(BaseModel):
    id: int
    subject: str = Field(description="The tool or the host.")
    channel: str = Field(description="As PLATFORM:ID, or for a host that one thread may reach, thread:ID.")
    granted_by: str
    granted_at: datetime


@routes.on("GET /api/approvals")
async def list_approvals(call: Call, query: ApprovalQuery) -> Page[ApprovalRequest]:
    """Requests that wait for a decision, or past ones, newest first."""
    async with call.database.read() as work:
        found = await work.approvals.newest(query.asked, query.offset, is_open=query.state == "open")
        return Page.of([await _described(work, each) for each in found], query)


@routes.on("GET /api/approvals/{number}")
async def get_approval(call: Call, number: Number) -> ApprovalRequest:
    """One request."""
    async with call.database.read() as work:
        return await _numbered(work, number)


@routes.on("POST /api/approvals/{number}/decision")
async def decide_approval(call: Call, number: Number, body: Decision) -> ApprovalRequest:
    """Approve or deny a request, as the caller. A rule that needs a second person holds here too."""
    async with call.database.write() as work:
        access, who = await call.setup.access_in(work), call.caller
        try:
            await deciding.decide(work, access, number, body.choice, (who.principal,), who.name)
        except Refusal as refusal:
            is_open = (await _numbered(work, number)).state == "open"
            refused = Refused(403 if is_open and await work.outbox.of_approval(number) else 409, str(refusal))
        else:
            return await _numbered(work, number)
    # Only now, so that the audit log's entry on the refusal is committed.
    raise refused


@routes.on("GET /api/allowances")
async def list_allowances(call: Call, query: Paging) -> Page[StandingAllowance]:
    """What no longer asks for approval, and where."""
    async with call.database.read() as work:
        found = await work.allowances.everything(query.asked, query.offset)
    items = [
        StandingAllowance(
            id=each.id,
            subject=each.subject,
            channel=each.place,
            granted_by=each.granted_by,
            granted_at=moment(each.granted_at),
        )
        for each in found
    ]
    return Page.of(items, query)


@routes.on("DELETE /api/allowances/{number}")
async def remove_allowance(call: Call, number: Number) -> None:
    """Take an allowance back, so that it asks again."""
    async with call.database.write() as work:
        if not await deciding.take_back(work, number, call.caller.principal):
            raise Refused(404, f"There is no allowance {number}.")


async def _numbered(work: Work, number: int) -> ApprovalRequest:
    if not (approval := await work.approvals.get(number)):
        raise Refused(404, f"There is no approval {number}.")
    return await _described(work, approval)


async def _described(work: Work, approval: Approval) -> ApprovalRequest:
    kind, arguments = particulars(wanted := matter_of(approval).wanted)
    is_overdue, requester = approval.state == "pending" and approval.expires_at <= work.now, approval.people[0][0]
    covered = wanted.subject if isinstance(wanted, Proposed) else approval.subject
    return ApprovalRequest(
        id=approval.id,
        state="expired" if is_overdue else _STATES[approval.state],
        kind=kind,
        subject=approval.subject,
        arguments=cards.exactly(secrets.scrubbed(arguments)),
        exhibit=exhibit_of(wanted),
        reason=wanted.reason if isinstance(wanted, Proposed) else None,
        always_covers=None if kind == "budget" else covered,
        approver=wanted.approver,
        requester=requester,
        requester_name=await work.inbox.name_of(requester),
        channel=approval.address.place,
        run=approval.run_id,
        created_at=moment(approval.created_at),
        expires_at=moment(approval.expires_at),
        decided_by=approval.decided_by or None,
    )
