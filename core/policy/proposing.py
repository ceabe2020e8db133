"""Asking for a decision, in the transaction that ends the run which needs it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

from core.adapter import Adapter, Channels
from core.agent.journal import Journal
from core.current import Current
from core.gateway.parts import Stored
from core.policy import budgets, cards, deciding, gate, telling
from core.policy.access import EVERYONE, Access
from core.policy.budgets import OverBudget
from core.policy.cards import Arguments
from core.tools.effects import Proposed
from storage.blobs import Blobs
from storage.database import Work
from storage.records import Json, Person, Run


@dataclass(frozen=True)
class Requests:
    """What a run that has ended needs people to decide."""

    calls: Sequence[tuple[Proposed, Arguments]] = ()
    over: OverBudget | None = None
    has_goal: bool = False

    @classmethod
    def of(cls, adapter: Adapter, blobs: Blobs, journal: Journal, outcome: object) -> Self:
        """This blocks."""
        if isinstance(outcome, OverBudget):
            return cls(over=outcome, has_goal=bool(journal.goal))
        proposed = journal.proposed if isinstance(outcome, Proposed) else []
        return cls([(each, cards.arguments_of(adapter, blobs, each)) for each in proposed], None, bool(journal.goal))

    async def make(self, work: Work, current: Current, adapter: Adapter, run: Run) -> list[Stored]:
        """Returns the cards for the run's own thread."""
        proposer = _Proposer(work, current, adapter, run, self.has_goal)
        if self.over:
            return await proposer.more(self.over)
        return [part for each in self.calls for part in await proposer.call(*each)]


@dataclass(frozen=True)
class _Proposer:
    work: Work
    current: Current
    adapter: Adapter
    run: Run
    has_goal: bool

    async def call(self, proposed: Proposed, arguments: Arguments) -> list[Stored]:
        work, run, seconds = self.work, self.run, self.current.settings().approval_hours * 3600
        access, people = await self.current.access().with_grants(work), await self._people()
        # Two cards for one call would invite two approvals.
        for earlier in await work.approvals.shown_in(run.conversation_id):
            if (earlier.subject, earlier.details.get("arguments")) == (proposed.tool, proposed.arguments):
                await deciding.close(work, earlier, "cancelled", "A newer request has replaced this one.")
        number = await self._add(proposed.tool, asdict(proposed), people, work.now + seconds)
        await self._audit(proposed.tool, approval=number, arguments=gate.audited(proposed.arguments))
        deciders = cards.deciders(proposed.approver, access.least(people))
        markdown = cards.for_call(number, proposed, arguments, await self._name(), deciders, seconds)
        parts = [*arguments.files, self._card(number, markdown, cards.FOR_A_CALL)]
        if self._may_go_unseen and not deciding.may_approve(access, people[0], proposed.approver, people):
            # Only this platform is known to have room for the arguments.
            here = [admin for admin in access.reachable_admins if admin.startswith(f"{run.address.platform}:")]
            await telling.tell(work, [admin for admin in here if admin != run.principal], parts)
        return parts

    async def more(self, over: OverBudget) -> list[Stored]:
        work, run, cap, settings = self.work, self.run, over.cap, self.current.settings()
        subject = " ".join(filter(None, cap.account))
        await work.audit.add(run.principal, "refused", subject, run.address.place, run.id, reason=over.reason)
        if waiting := [each for each in await work.approvals.shown_in(run.conversation_id) if each.subject == subject]:
            return telling.plainly(f"An admin can still raise it, with approval {waiting[0].id} above.")
        access, people = await self.current.access().with_grants(work), await self._people()
        others = await work.approvals.pending(subject=subject)
        limit = cap.next_limit(over.used)
        expires_at = min(work.now + settings.approval_hours * 3600, cap.ends_at(settings.timezone) or float("inf"))
        details = {"kind": "budget", "account": cap.account, "limit": asdict(limit), "approver": "admin"}
        number = await self._add(subject, details, people, expires_at)
        await self._audit(subject, approval=number)
        markdown = cards.for_budget(number, cap.name, budgets.shown(limit), await self._name())
        card = self._card(number, markdown, cards.FOR_A_BUDGET)
        # Admins hear of a cap once, and of each request that they could not see.
        if not others or self._may_go_unseen:
            await telling.tell(work, self._absent(access), [card])
        return [card]

    async def _add(self, subject: str, details: Json, people: Sequence[Person], expires_at: float) -> int:
        details = details | {"has_goal": self.has_goal}
        return await self.work.approvals.add(self.run.id, subject, details, people, expires_at)

    @property
    def _may_go_unseen(self) -> bool:
        """In a direct message there is nobody else to decide, and a schedule may post in one."""
        return isinstance(self.adapter, Channels) and (self.run.is_scheduled or not self.run.address.thread)

    def _absent(self, access: Access) -> list[str]:
        return [admin for admin in access.reachable_admins if admin != self.run.principal or self.run.is_scheduled]

    def _card(self, number: int, markdown: str, buttons: Sequence[tuple[str, str]]) -> Stored:
        payload: Json = {"markdown": markdown, "buttons": buttons, "approval": number}
        return "panel", payload | {"printed": not isinstance(self.adapter, Channels)}

    async def _people(self) -> list[Person]:
        address = self.run.address
        from_before_roles = self.run.principal, address.place, f"{address.platform}:{EVERYONE}"
        return await self.work.inbox.people_of(self.run.id) or [from_before_roles]

    async def _name(self) -> str:
        return await self.work.inbox.name_of(self.run.principal) or self.run.principal

    async def _audit(self, subject: str, **detail: object) -> None:
        await self.work.audit.add(
            self.run.principal, "proposed", subject, self.run.address.place, self.run.id, **detail
        )
