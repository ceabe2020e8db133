"""The desk as the agent reaches it. It acts for those who wrote in this run, and can do no more than they can."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from core.adapter import Adapter
from core.agent.journal import Journal
from core.gateway import said
from core.gateway.signals import Signals
from core.policy import leaks
from core.policy.access import rank
from core.schedules import chat
from core.schedules.belongings import Belongings
from core.schedules.desk import Desk
from core.schedules.draft import Refusal
from core.schedules.orders import READING, Caller, Order
from core.tools import effects
from core.tools.effects import Attached
from core.tools.tool import Workbench
from sandbox.folders import UPLOADS

SHOWN = "The people here have been shown this, so do not repeat it. Nor should you do the scheduled work now, unasked."


@dataclass(frozen=True)
class Asking:
    desk: Desk
    adapter: Adapter
    journal: Journal
    signals: Signals

    async def __call__(self, order: Order, paths: Sequence[str] | None, bench: Workbench) -> str:
        run, caller = self.journal.run, await self._caller(order)
        order = await self.desk.prepared(replace(order, given=await self._given()), caller, self.adapter)
        if paths is None and order.action == "create":
            paths = await self._attached(caller)
        if paths is not None and order.action in ("create", "edit"):
            whole = [path if "/" in path else f"{UPLOADS}/{path}" for path in paths]
            order = replace(order, files=await asyncio.to_thread(Belongings(bench.blobs, bench.folders).take, whole))
        # The change and its confirmation are one commit, so a run that is stopped next cannot hide it.
        async with self.journal.transaction() as work:
            reply = await self.desk.carry_out(work, order, caller)
            if reply.is_news:
                posts = chat.panel(self.adapter, reply, caller)
                await work.outbox.add(run.conversation_id, posts, await work.runs.hold(run), run.id)
        self.signals.everyone()
        return f"{reply.text}\n\n{SHOWN}" if reply.is_news else reply.text

    async def _caller(self, order: Order) -> Caller:
        run = self.journal.run
        async with self.journal.database.read() as work:
            requests, access = await work.inbox.requests_of(run.id), await self.desk.current.access_in(work)
            people = await work.inbox.people_of(run.id) or [(row.principal,) for row in requests]
        if not requests or (order.action not in READING and any(row.from_bot for row in requests)):
            raise Refusal("Only a person can make or change a schedule, and another bot has written in this request.")
        # The newest of those with the least authority, so that nobody's words come to run with another's.
        newest = requests[-1].principal
        who = min(reversed(people), key=lambda each: (rank(access.standing(each)), each[0] != newest))
        name = next((said.load(row).name for row in reversed(requests) if row.principal == who[0]), who[0])
        caller = replace(chat.caller_of(self.adapter, who, name, run.address), people=tuple(people))
        return replace(caller, conversation_id=run.conversation_id, is_alone=not run.address.thread)

    async def _given(self) -> frozenset[str] | None:
        thread_id = self.journal.run.thread_id
        async with self.journal.database.read() as work:
            is_private = await work.transcript.is_private(thread_id)
            return frozenset(await leaks.known(work, thread_id)) if is_private else None

    async def _attached(self, caller: Caller) -> list[str]:
        """A direct message runs on for months, so there only the last two requests' files count."""
        run = self.journal.run
        async with self.journal.database.read() as work:
            entries = await work.transcript.everything(run.thread_id)
        recent = sorted({entry.run_id for entry in entries if entry.message["role"] == "user"})
        return [
            path
            for entry in entries
            if not caller.is_alone or entry.run_id in (run.id, *recent[-2:])
            for effect in effects.load(entry.effects)
            if isinstance(effect, Attached)
            for path in effect.paths
        ]
