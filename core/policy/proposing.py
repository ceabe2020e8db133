"""Asking for a decision, in the transaction that ends the run which needs it."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from core.adapter import Adapter
from core.agent.journal import Journal
from core.current import Current
from core.gateway.parts import Stored
from core.policy import cards, deciding, gate, telling
from core.policy.access import Access
from core.policy.budgets import OverBudget
from core.policy.cards import Arguments
from core.policy.matters import Matter, Raise, Reach, Wanted, matter_of, schedule_of
from core.settings import AgentSettings
from core.tools.effects import Blocked, Proposed
from core.workstation.reach import HOST
from storage.approvals import thread_place
from storage.blobs import Blobs
from storage.database import Work
from storage.records import Person, Run

MOST_HOSTS = 3
"""Cards after one run."""


@dataclass(frozen=True)
class Requests:
    """What a run that has ended needs people to decide."""

    calls: Sequence[tuple[Proposed, Arguments]] = ()
    over: OverBudget | None = None
    has_goal: bool = False
    hosts: Sequence[str] = ()

    @classmethod
    async def of(cls, adapter: Adapter, blobs: Blobs, journal: Journal, outcome: object) -> Self:
        proposed = journal.proposed if isinstance(outcome, Proposed) else []
        calls = [(each, await asyncio.to_thread(cards.arguments_of, adapter, blobs, each)) for each in proposed]
        hosts = list(dict.fromkeys(effect.host for effect in journal.effects if isinstance(effect, Blocked)))[:100]
        return cls(calls, outcome if isinstance(outcome, OverBudget) else None, bool(journal.goal), hosts)

    async def make(self, work: Work, current: Current, adapter: Adapter, run: Run) -> list[Stored]:
        """Returns the cards for the run's own thread."""
        if not (self.calls or self.over or self.hosts):
            return []
        people = await work.inbox.people_of(run.id) or [(run.principal,)]
        # A colleague who asks about a card, or answers a question, must not turn its author into "someone else".
        earlier = [
            who for each in await work.approvals.shown_in(run.conversation_id) for who in matter_of(each).involved
        ]
        involved = [*(each[0] for each in (*people, *await work.inbox.people_questioned_before(run))), *earlier]
        proposer = _Proposer(
            work,
            current.settings(),
            await current.access_in(work),
            run,
            people,
            tuple(dict.fromkeys(involved)),
            self.has_goal,
            await work.inbox.name_of(run.principal) or run.principal,
            is_printed=adapter.limits.prints,
        )
        if self.over:
            return await proposer.more(self.over)
        calls = [part for each in self.calls for part in await proposer.call(*each)]
        return [*await proposer.hosts(self.hosts), *calls]


@dataclass(frozen=True)
class _Proposer:
    work: Work
    settings: AgentSettings
    access: Access
    run: Run
    people: Sequence[Person]
    involved: tuple[str, ...]
    has_goal: bool
    name: str
    is_printed: bool

    async def call(self, proposed: Proposed, arguments: Arguments) -> list[Stored]:
        work, run, seconds = self.work, self.run, self.settings.approval_hours * 3600
        # Two cards for one call would invite two approvals.
        for earlier in await work.approvals.shown_in(run.conversation_id):
            wanted = matter_of(earlier).wanted
            if isinstance(wanted, Proposed) and (wanted.tool, wanted.arguments) == (proposed.tool, proposed.arguments):
                await deciding.close(work, earlier, "cancelled", "A newer request has replaced this one.")
        number, matter = await self._add(proposed.tool, proposed, arguments=gate.audited(proposed.arguments))
        deciders = cards.deciders(proposed.approver, self.access.least(self.people))
        markdown = cards.for_call(number, proposed, arguments, self.name, deciders, seconds)
        return await self._seen([*arguments.files, self._card(number, markdown, cards.FOR_A_CALL)], matter)

    async def hosts(self, refused: Sequence[str]) -> list[Stored]:
        """Nobody is asked twice about one host for a thread, or for a schedule."""
        if not refused:
            return []
        work, run, parts = self.work, self.run, []
        settled = await work.allowances.subjects([run.address.place, thread_place(run.thread_id)], HOST)
        schedule_id = await schedule_of(work, run)
        for each in await work.approvals.ungranted([HOST + host for host in refused]):
            earlier = matter_of(each)
            is_the_threads = isinstance(earlier.wanted, Reach) and earlier.wanted.thread_id == run.thread_id
            if is_the_threads or (schedule_id and earlier.schedule_id == schedule_id):
                settled.append(each.subject)
        for host in [host for host in refused if HOST + host not in settled][:MOST_HOSTS]:
            number, matter = await self._add(HOST + host, Reach(host, run.thread_id))
            markdown = cards.for_host(number, host, self.name, self.settings.approval_hours * 3600)
            # Each run of a schedule has a new thread, so allowing it in this one would be of no use.
            kind, card = self._card(number, markdown, cards.FOR_A_HOST[run.is_scheduled :])
            parts += await self._seen([(kind, card | {"is_optional": True})], matter)
        return parts

    async def _seen(self, parts: list[Stored], matter: Matter) -> list[Stored]:
        work, run = self.work, self.run
        # In a direct message there is nobody else to decide, and a schedule may post in one.
        may_go_unseen = run.is_scheduled or not run.address.thread
        if may_go_unseen and not deciding.may_approve(self.access, self.people[0], matter, self.people):
            # Only this platform is known to have room for the arguments.
            here = [admin for admin in self.access.reachable_admins if admin.startswith(f"{run.address.platform}:")]
            await telling.tell(work, [admin for admin in here if admin != run.principal], parts)
        return parts

    async def more(self, over: OverBudget) -> list[Stored]:
        """Admins hear of a cap once, since one raise lets all the work that it has stopped go on."""
        work, run, cap = self.work, self.run, over.cap
        subject = " ".join(filter(None, cap.account))
        await work.audit.add(run.principal, "refused", subject, run.address.place, run.id, reason=over.reason)
        others = (matter_of(each).wanted for each in await work.approvals.pending(subject=subject))
        admins = [admin for admin in self.access.reachable_admins if admin != run.principal or run.is_scheduled]
        is_news = bool(admins) and not any(isinstance(each, Raise) and each.is_copied for each in others)
        wanted = Raise(cap.account, cap.next_limit(over.used), is_news)
        number, _ = await self._add(subject, wanted, until=cap.ends_at(self.settings.timezone) or math.inf)
        card = self._card(number, cards.for_budget(number, cap, wanted.limit, self.name), cards.FOR_A_BUDGET)
        await telling.tell(work, admins * is_news, [card])
        return [card]

    async def _add(self, subject: str, wanted: Wanted, until: float = math.inf, **detail: object) -> tuple[int, Matter]:
        work, run = self.work, self.run
        matter = Matter(wanted, self.involved, self.has_goal, await schedule_of(work, run))
        expires_at = min(work.now + self.settings.approval_hours * 3600, until)
        number = await work.approvals.add(run.id, subject, matter.details, self.people, expires_at)
        await work.audit.add(run.principal, "proposed", subject, run.address.place, run.id, approval=number, **detail)
        return number, matter

    def _card(self, number: int, markdown: str, buttons: Sequence[tuple[str, str]]) -> Stored:
        return "panel", {"markdown": markdown, "buttons": buttons, "approval": number, "printed": self.is_printed}
