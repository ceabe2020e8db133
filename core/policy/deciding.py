"""Deciding a request for approval. Buttons, the terminal and the command line all come here."""

from collections.abc import Sequence
from typing import Literal

from core.gateway import said
from core.gateway.said import Said
from core.messages import literal
from core.policy import cards
from core.policy.access import Access, is_admitted
from core.policy.settings import Approver
from core.schedules.draft import Refusal
from core.wording import one_line
from storage.database import Work
from storage.records import Account, Amount, Approval, ApprovalState, OutboxRow, Person

EXPIRED = "Nobody decided in time, so this has expired. Ask again if it is still wanted."
_ENDED: dict[ApprovalState, str] = {
    "approved": "has already been approved",
    "used": "has already been approved",
    "denied": "has already been denied",
    "expired": "has expired",
    "cancelled": "was withdrawn",
    "pending": "has just been decided",
}


def may_approve(access: Access, who: Person, approver: Approver, people: Sequence[Person]) -> bool:
    role, took_part = access.standing(who), any(each[0] == who[0] for each in people)
    if role not in ("member", "admin") or (took_part and approver in ("other", "other_admin")):
        return False
    if approver in ("admin", "other_admin"):
        return role == "admin"
    return approver == "other" or role == "admin" or took_part or access.least(people) == "guest"


async def decide(work: Work, access: Access, number: int, choice: str, who: Person, name: str) -> str:
    """Returns a line for the one who decided. Raises Refusal, after an entry in the audit log at most."""
    card = next((row for row in await work.outbox.of_approval(number) if row.run_id), None)
    if card:
        await work.conversations.lock(card.conversation_id)
    if not (approval := await work.approvals.get(number)):
        raise Refusal(f"There is no approval {number}.")
    if approval.state != "pending" or approval.expires_at <= work.now:
        raise Refusal(f"Approval {number} {_ENDED[approval.state if approval.state != 'pending' else 'expired']}.")
    if not card:
        raise Refusal(f"Approval {number} has not been posted yet. Try again in a moment.")
    if objection := _objection(access, approval, choice, who):
        await _audit(work, approval, who[0], "refused", reason=objection)
        raise Refusal(objection)
    is_budget, name = approval.is_budget, one_line(name, 40)
    state: ApprovalState = "denied" if choice == cards.DENY else "used" if is_budget else "approved"
    if not await work.approvals.move(number, "pending", state, who[0]):
        raise Refusal(f"Approval {number} {_ENDED['pending']}.")
    always = choice == cards.ALWAYS or None
    await _audit(work, approval, who[0], "denied" if state == "denied" else "approved", always=always)
    verdict = "Denied" if state == "denied" else "Raised" if is_budget else "Approved"
    if choice == cards.ALWAYS:
        details, verdict = approval.details, "Approved, and always allowed here,"
        await work.allowances.add(approval.address.place, details["subject"], details["approver"], who[0])
    await _show(work, approval, f"{'✗' if state == 'denied' else '✓'} {verdict} by {name}.")
    if state == "used":
        await work.spending.lock()
        await work.spending.raise_to(Account(*approval.details["account"]), Amount(**approval.details["limit"]))
        await work.inbox.put_back(approval.run_id)
    if not (is_budget and state == "denied"):
        await _resume(work, approval, card, f"{verdict.rstrip(',')} by {name}")
    return f"{verdict.rstrip(',')}."


def _objection(access: Access, approval: Approval, choice: str, who: Person) -> str:
    approver, people = approval.details["approver"], approval.people
    took_part = any(each[0] == who[0] for each in people) and is_admitted(access.standing(who))
    if choice == cards.ALWAYS and (approval.is_budget or access.standing(who) != "admin"):
        return "Only an admin can allow a tool for good. Nothing was changed."
    if may_approve(access, who, approver, people) or (choice == cards.DENY and took_part):
        return ""
    return f"That is for {cards.deciders(approver, access.least(people))} to decide. Nothing was changed."


async def _resume(work: Work, approval: Approval, card: OutboxRow, verdict: str) -> None:
    """The decision comes in as a message, with the authority and the budget of those who had asked."""
    conversation, principal = await work.conversations.get(card.conversation_id), approval.people[0][0]
    words = Said(await work.inbox.name_of(principal), f"{verdict}: {approval.subject}", approval=approval.id)
    await work.inbox.add(
        conversation.address,
        said.decision_key(approval.id),
        conversation.id,
        state="pending",
        principal=principal,
        message_id=card.reply_to,
        payload=words.payload,
        sent_at=work.now,
        people=approval.people,
    )
    await work.conversations.touch(conversation.id)


async def close(work: Work, approval: Approval, state: Literal["expired", "cancelled"], words: str) -> None:
    """End one that nobody has decided."""
    if await work.approvals.move(approval.id, "pending", state):
        await _audit(work, approval, "", "expired", reason=words)
        await _show(work, approval, words)


async def _show(work: Work, approval: Approval, words: str) -> None:
    for row in await work.outbox.of_approval(approval.id):
        if not row.payload["printed"]:
            markdown = f"{row.payload['markdown']}\n\n**{literal(words)}**"
            await work.outbox.revise_panel(row, row.payload | {"markdown": markdown, "buttons": ()})


async def _audit(
    work: Work,
    approval: Approval,
    actor: str,
    action: Literal["refused", "approved", "denied", "expired"],
    **detail: object,
) -> None:
    place = approval.address.place
    await work.audit.add(actor, action, approval.subject, place, approval.run_id, approval=approval.id, **detail)
