"""The one decision before any tool runs. It is taken, and audited, in the transaction that starts the call."""

import json
from dataclasses import dataclass, replace

from yarl import URL

from core.policy import leaks, secrets
from core.policy.authority import Authority
from core.policy.matters import matter_of
from core.policy.rules import NO_RETRY, Ruling
from core.policy.settings import Approver
from core.tools.effects import Proposed
from core.tools.tool import Intent, ToolResult
from core.wording import clip, one_line
from storage.database import Work
from storage.records import Json

AUDITED_CHARACTERS = 1000
MOST_CHARACTERS = 200_000
"""Of arguments that a person is asked to read."""
LEAK = "this thread has read private data, and the model composed this address itself"
WAITING = "Not run: it needs a person's approval, which has been asked for. If it is given, this same call is made."
FOR_THE_LEAD = (
    "Error: not run. It needs a person's approval, which only the lead can ask for. Do the rest of your task. "
    "The lead is told of this call."
)
_AS_STRICT: dict[Approver, tuple[Approver, ...]] = {
    "requester": ("requester", "other", "admin", "other_admin"),
    "other": ("other", "other_admin"),
    "admin": ("admin", "other_admin"),
    "other_admin": ("other_admin",),
}
"""What was approved or allowed for good does not outlast a rule that has become stricter."""


@dataclass(frozen=True)
class Gate:
    authority: Authority

    async def held(self, work: Work, intent: Intent, approval_id: int | None, *, is_lead: bool) -> ToolResult | None:
        """None lets the call run. Otherwise, this is its result. Raises Revoked."""
        ruling, subject = await self._ruling(work, intent)
        if intent.objection and ruling.verdict != "deny":
            await self._audit(work, intent, one_line(intent.objection, 300))
            return ToolResult(f"Error: {intent.objection}")
        exhibit = next((each.exhibit for each in intent.concerns if each.exhibit), None)
        exhibit = exhibit and replace(exhibit, text=secrets.scrubbed(exhibit.text))
        proposed = Proposed(intent.tool, intent.arguments, ruling.reason, ruling.approver, subject, exhibit)
        if ruling.verdict == "ask" and len(json.dumps([intent.arguments, exhibit and exhibit.text])) > MOST_CHARACTERS:
            ruling = Ruling("deny", "it needs approval, and its arguments are too long for a person to check")
        if approval_id and ruling.verdict != "deny" and await _use(work, approval_id, proposed):
            await self._audit(work, intent, approval=approval_id)
            return None
        if ruling.verdict == "allow":
            await self._audit(work, intent)
            return None
        if ruling.verdict == "deny":
            await self._audit(work, intent, ruling.reason)
            return ToolResult(f"Error: {intent.tool} was not run, because {ruling.reason}.{NO_RETRY}")
        if not is_lead:
            await self._audit(work, intent, "a sub-agent cannot ask for approval")
        return ToolResult(WAITING if is_lead else FOR_THE_LEAD, effects=(proposed,))

    async def objection_to(self, work: Work, command: str) -> str:
        """For a goal's or a schedule's command, which is a use of bash that nobody can be asked about."""
        intent = Intent("bash", {"command": command})
        ruling, _ = await self._ruling(work, intent)
        objections = {"allow": "", "ask": "bash needs approval here", "deny": "bash is not allowed here"}
        await self._audit(work, intent, objections[ruling.verdict])
        return objections[ruling.verdict]

    async def _ruling(self, work: Work, intent: Intent) -> tuple[Ruling, str]:
        """Also returns what "Always allow here" would be about."""
        run = self.authority.run
        await self.authority.check(work)
        ruling = self.authority.ruling(intent.tool, is_safe=intent.is_safe)
        may_leak = ruling.verdict != "deny" and await self._may_leak(work, intent)
        concerns = [(ruling, intent.tool)] if ruling.verdict == "ask" else []
        # A rule that allows the tool has a reason, and settles it.
        is_settled = ruling.verdict == "allow" and bool(ruling.reason)
        concerns += [
            (Ruling("ask", each.reason, each.approver or "requester"), f"{intent.tool} {each.about}")
            for each in intent.concerns
            if ruling.verdict != "deny" and (each.approver or not is_settled)
        ]
        if may_leak:
            concerns.append((Ruling("ask", LEAK), f"{intent.tool} {URL(intent.address).raw_host}"))
        # What an admin has allowed for good was for people's requests.
        covers = work.allowances.covers if self.authority.role != "webhook" else None
        left = [
            (concern, subject)
            for concern, subject in concerns
            if not (covers and await covers(run.address.place, subject, _AS_STRICT[concern.approver]))
        ]
        if not left:
            return ruling if ruling.verdict == "deny" else Ruling("allow"), intent.tool
        # One approval settles them all, so it takes someone who could give each.
        approver = next(each for each in _AS_STRICT if all(each in _AS_STRICT[asks.approver] for asks, _ in left))
        first, subject = left[0]
        return Ruling("ask", LEAK if may_leak else first.reason, approver), subject

    async def _may_leak(self, work: Work, intent: Intent) -> bool:
        thread_id, address = self.authority.run.thread_id, intent.address
        if not (
            address and self.authority.current.settings().leak_guard and await work.transcript.is_private(thread_id)
        ):
            return False
        digests = {leaks.digest(address), leaks.digest(address, in_sandbox=intent.in_sandbox)}
        return digests.isdisjoint(await leaks.known(work, thread_id))

    async def _audit(self, work: Work, intent: Intent, refusal: str = "", **more: object) -> None:
        arguments = audited(intent.arguments) if intent.is_audited else None
        run, detail = self.authority.run, {"arguments": arguments, "role": self.authority.role, **more}
        if refusal:
            detail["reason"] = refusal
        place = run.address.place
        await work.audit.add(run.principal, "refused" if refusal else "ran", intent.tool, place, run.id, **detail)


def audited(arguments: Json) -> str:
    return clip(json.dumps(arguments, ensure_ascii=False), AUDITED_CHARACTERS)


async def _use(work: Work, approval_id: int, now: Proposed) -> bool:
    """An approval is for one call, exactly as it was shown, under a rule no stricter than it was then."""
    approval = await work.approvals.get(approval_id)
    shown = matter_of(approval).wanted if approval else None
    holds = (
        isinstance(shown, Proposed)
        and (shown.tool, shown.arguments, shown.exhibit) == (now.tool, now.arguments, now.exhibit)
        and shown.approver in _AS_STRICT[now.approver]
    )
    return await work.approvals.move(approval_id, "approved", "used" if holds else "expired") and holds
