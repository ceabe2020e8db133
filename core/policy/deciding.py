"""Deciding a request for approval. Buttons, the terminal and the command line all come here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from core.gateway import said
from core.gateway.said import Said
from core.markdown import literal
from core.policy import cards
from core.policy.access import UNTRUSTED, Access, is_admitted
from core.policy.matters import Matter, Raise, Reach, matter_of
from core.schedules.draft import Refusal
from core.wording import one_line
from storage.approvals import Allowance, Approval, ApprovalState, thread_place
from storage.audit import AuditAction
from storage.database import Work
from storage.records import OutboxRow, Person

EXPIRED = "Nobody decided in time, so this has expired. Ask again if it is still wanted."
WITHDRAWN = "The work was stopped, so this is withdrawn."
NO_ACCESS = "Someone who asked for this no longer has access, so it is withdrawn."
_ENDED: dict[ApprovalState, str] = {
    "approved": "has already been approved",
    "used": "has already been approved",
    "denied": "has already been denied",
    "expired": "has expired",
    "cancelled": "was withdrawn",
}


def may_approve(access: Access, who: Person, matter: Matter, people: Sequence[Person]) -> bool:
    role, took_part, approver = access.standing(who), who[0] in matter.involved, matter.wanted.approver
    if role not in ("member", "admin") or (took_part and approver in ("other", "other_admin")):
        return False
    if approver in ("admin", "other_admin"):
        return role == "admin"
    return approver == "other" or role == "admin" or took_part or access.least(people) in UNTRUSTED


async def decide(work: Work, access: Access, number: int, choice: str, who: Person, name: str) -> str:
    """Returns a line for the one who decided. Raises Refusal, after an entry in the audit log at most."""
    card = await _locked_card(work, number)
    if not (approval := await work.approvals.get(number)):
        raise Refusal(f"There is no approval {number}.")
    if approval.state != "pending" or approval.expires_at <= work.now:
        raise Refusal(f"Approval {number} {_ENDED.get(approval.state, _ENDED['expired'])}.")
    if not card:
        raise Refusal(f"Approval {number} has not been posted yet. Try again in a moment.")
    if objection := _objection(access, approval, choice, who):
        await _audit(work, approval, who[0], "refused", reason=objection)
        raise Refusal(objection)
    wanted, is_denied = matter_of(approval).wanted, choice == cards.DENY
    if isinstance(wanted, Reach) and access.standing(who) != "admin":
        # Only an admin's denial keeps a host from being offered again.
        await close(work, approval, "cancelled", f"Withdrawn by {one_line(name, 40)}.")
        return "Withdrawn."
    if isinstance(wanted, Raise) and not is_denied:
        is_first = number in await work.approvals.approve_all(approval.subject, who[0])
    else:
        is_first = await work.approvals.move(number, "pending", "denied" if is_denied else "approved", who[0])
    if not is_first:
        raise Refusal(f"Approval {number} has just been decided.")
    await _audit(work, approval, who[0], "denied" if is_denied else "approved", always=choice == cards.ALWAYS or None)
    verdict = "Denied" if is_denied else "Raised" if isinstance(wanted, Raise) else "Approved"
    words = f"{verdict} by {one_line(name, 40)}"
    words += ", and always allowed here" * (choice == cards.ALWAYS)
    if isinstance(wanted, Reach):
        if not is_denied:
            place = approval.address.place if choice == cards.ALWAYS else thread_place(wanted.thread_id)
            await work.allowances.add(place, approval.subject, wanted.approver, who[0])
            await work.approvals.move(number, "approved", "used")
            await _resume(work, approval, card, words)
    elif not isinstance(wanted, Raise):
        if choice == cards.ALWAYS:
            await work.allowances.add(approval.address.place, wanted.subject, wanted.approver, who[0])
        await _resume(work, approval, card, words)
    elif not is_denied:
        await work.spending.lock()
        await work.spending.raise_to(wanted.account, wanted.limit)
        await go_on(work, approval, words)
        return f"{verdict}."
    await _show(work, approval, f"{'✗' if is_denied else '✓'} {words}.")
    return f"{verdict}."


async def go_on(work: Work, approval: Approval, words: str = "Raised by an admin") -> None:
    """Take up one thread's work whose budget was raised: all of it, so that it runs with the least of its roles."""
    if not (card := await _locked_card(work, approval.id)):
        await work.approvals.move(approval.id, "approved", "cancelled")
        return
    for each in await work.approvals.shown_in(card.conversation_id, "approved"):
        if each.subject == approval.subject and await work.approvals.move(each.id, "approved", "used"):
            await work.inbox.put_back(each.run_id)
            await _resume(work, each, card, words)
            await _show(work, each, f"✓ {words}.")


async def close(work: Work, approval: Approval, state: Literal["expired", "cancelled"], words: str) -> None:
    """End one that nobody has decided."""
    if await work.approvals.move(approval.id, "pending", state):
        await _audit(work, approval, "", "expired", reason=words)
        await _show(work, approval, words)


async def take_back(work: Work, number: int, by: str) -> Allowance | None:
    """Remove an allowance, if there is one with that number."""
    if gone := await work.allowances.remove(number):
        await work.audit.add(by, "changed", f"allowance {gone.subject}", gone.place, old="allowed", new="asks")
    return gone


async def withdraw_all(work: Work, run_id: int | None) -> None:
    for approval in await work.approvals.pending(run_id=run_id) if run_id else ():
        await close(work, approval, "cancelled", WITHDRAWN)


async def _locked_card(work: Work, number: int) -> OutboxRow | None:
    """The one in the thread, whose conversation is then locked."""
    card = next((row for row in await work.outbox.of_approval(number) if row.run_id), None)
    if card:
        await work.conversations.lock(card.conversation_id)
    return card


def _objection(access: Access, approval: Approval, choice: str, who: Person) -> str:
    matter, role = matter_of(approval), access.standing(who)
    if choice == cards.ALWAYS and isinstance(matter.wanted, Raise):
        return "A budget is raised for good in the settings. Nothing was changed."
    if choice == cards.ALWAYS and role != "admin" and not isinstance(matter.wanted, Reach):
        return "Only an admin can allow a tool for good. Nothing was changed."
    is_own_denial = choice == cards.DENY and who[0] in matter.involved and is_admitted(role)
    if is_own_denial or may_approve(access, who, matter, approval.people):
        return ""
    deciders = cards.deciders(matter.wanted.approver, access.least(approval.people))
    return f"That is for {deciders} to decide. Nothing was changed."


async def _resume(work: Work, approval: Approval, card: OutboxRow, verdict: str) -> None:
    """The decision comes in as a message, with the authority and the budget of those who had asked."""
    conversation, principal = await work.conversations.get(card.conversation_id), approval.people[0][0]
    words = Said(await work.inbox.name_of(principal), f"{verdict}: {approval.subject}", approval=approval.id)
    words = replace(words, is_command=said.are_commands(await work.inbox.requests_of(approval.run_id)))
    await work.inbox.add(
        conversation.address,
        f"approval:{approval.id}",
        conversation.id,
        state="pending",
        principal=principal,
        message_id=card.reply_to,
        payload=words.payload,
        sent_at=work.now,
        people=approval.people,
    )
    await work.conversations.touch(conversation.id)


async def _show(work: Work, approval: Approval, words: str) -> None:
    for row in await work.outbox.of_approval(approval.id):
        if not row.payload["printed"]:
            markdown = f"{row.payload['markdown']}\n\n**{literal(words)}**"
            await work.outbox.revise_panel(row.id, row.payload | {"markdown": markdown, "buttons": ()})


async def _audit(work: Work, approval: Approval, actor: str, action: AuditAction, **detail: object) -> None:
    place = approval.address.place
    await work.audit.add(actor, action, approval.subject, place, approval.run_id, approval=approval.id, **detail)
