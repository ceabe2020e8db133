"""The gateway's parts, joined: what a process calls to receive, to work and to deliver."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from core.adapter import Adapter, Channels
from core.agent.context import Agent
from core.current import Current
from core.gateway import parts
from core.gateway.commands import Commands
from core.gateway.delivery import Delivery
from core.gateway.execution import Execution
from core.gateway.intake import Intake
from core.gateway.leases import Leases
from core.gateway.pacing import Pacer
from core.gateway.seat import Seat
from core.gateway.signals import IDLE_SECONDS, Signals
from core.gateway.signs import Signs
from core.gateway.stopping import stop
from core.gateway.thread_files import Fetcher
from core.gateway.vitals import Vitals
from core.gateway.waitlist import Waitlist
from core.gateway.worker import Worker
from core.knowledge.bank import Bank
from core.memory.learning import Learner
from core.messages import Conversation
from core.policy.retention import Pruner
from core.policy.warden import Warden
from core.schedules.chat import Counter
from core.schedules.closing import Closer
from core.schedules.declared import Declarations
from core.schedules.desk import Desk
from core.schedules.firing import Clockwork
from core.schedules.running import Unattended
from core.telemetry import observing
from core.workstation.visiting import Visits
from sandbox.folders import ThreadFolders
from storage.blobs import Blobs
from storage.database import Database
from storage.records import Ending, Run, Scope
from storage.relay import Relay

SEND_GRACE_SECONDS = 4.0
"""With the default for runs, this stays within the ten seconds that service managers commonly allow."""


class Gateway:
    """`work` and `deliver` run until they are cancelled, and then wind down in good order.

    With an `account`, they look after that account's conversations alone.
    """

    def __init__(
        self,
        database: Database,
        home: Path,
        current: Current,
        folders: Callable[[str], ThreadFolders],
        bank: Bank,
        relay: Relay | None,
    ) -> None:
        """`folders` is for commands, which are answered before the agent is ready."""
        self.blobs = Blobs(home / "blobs")
        self.bank = bank
        self.vitals = Vitals()
        self.intakes: dict[str, Intake] = {}
        self.folders = folders
        self.visits = Visits(database, current)
        self.database = database
        self.home = home
        self._current = current
        self.desk = Desk(database, current)
        self.relay = relay
        self.signals = Signals(relay.tell) if relay else Signals()
        self._leases = Leases(database, home / "processes", self.signals, self.vitals)
        self._pacers: dict[str, Pacer] = defaultdict(lambda: Pacer(database.clock, relay))
        self._signs = Signs(database, self._pacers, self.signals, self.vitals.elsewhere)
        self._commands = Commands(database, folders, current, Counter(self.desk))
        self._fetcher = Fetcher(database, self.blobs, folders)

    @asynccontextmanager
    async def alive(self) -> AsyncIterator[None]:
        """Keep this process's leases, and recover those of dead ones. `work` and `deliver` belong inside."""
        with self._leases.alive():
            tasks = [asyncio.create_task(self._leases.keep(), name="heartbeat")]
            if self.relay:
                tasks.append(asyncio.create_task(self.relay.keep(self.signals.hear), name="relay"))
            try:
                yield
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
                if self.relay:
                    await self.relay.close()

    def shares_files_with(self, owner: str) -> bool:
        return self._leases.has_lock_of(owner)

    def intake(self, adapter: Adapter) -> Intake:
        if isinstance(adapter, Channels):
            self.visits.chats[adapter.platform] = adapter
        seat = Seat(adapter.platform, self.database, self._leases.owner, self.signals, self.vitals)
        intake = Intake(adapter, self.database, self._current, self.signals, self._signs, self._commands, seat)
        self.intakes[adapter.platform] = intake
        return intake

    async def work(
        self,
        adapters: Sequence[Adapter],
        agent: Callable[[], Awaitable[Agent]],
        capacity: Callable[[], int],
        *,
        account: str | None = None,
        grace: float | None = None,
    ) -> None:
        by_platform = {adapter.platform: adapter for adapter in adapters}
        attended = Execution(
            self.database, self.blobs, by_platform, self.signals, self._signs, self.desk, self._current, agent
        )
        unattended = Unattended(self.database, self.blobs, by_platform, self.signals, self._current, agent)

        async def execute(run: Run) -> None:
            await observing.run(run, unattended if run.is_scheduled else attended)

        waitlist = Waitlist(self.database, by_platform, self.signals)
        worker = Worker(self.database, self._leases, self.signals, execute, capacity, waitlist)
        try:
            await worker.work(Scope(tuple(by_platform), account))
        finally:
            await worker.drain(self._current.settings().drain_seconds if grace is None else grace)

    async def keep_schedules(self, adapters: Sequence[Adapter]) -> None:
        """Queue the runs that are due on those platforms, until it is cancelled."""
        by_platform = {adapter.platform: adapter for adapter in adapters}
        declarations = Declarations(self.database, self._current, self.home)
        # First, or a schedule that was taken out of config.yaml during downtime would make up for that downtime.
        await declarations.follow()
        async with asyncio.TaskGroup() as group:
            group.create_task(declarations.keep(self.signals), name="declarations")
            group.create_task(Clockwork(self.database, self.signals, by_platform).keep(), name="clockwork")
            group.create_task(Closer(self.database, self.signals, by_platform, self._current).keep(), name="closer")

    async def keep_policy(self, adapters: Sequence[Adapter]) -> None:
        """Enforce each change of access on those platforms' work, and the ages of data, until it is cancelled."""
        warden = Warden(self.database, self._current, self.signals, [adapter.platform for adapter in adapters])
        async with asyncio.TaskGroup() as group:
            group.create_task(warden.keep_watch(), name="warden")
            group.create_task(Pruner(self.database, self.home, self._current.settings).keep(), name="pruner")

    async def keep_record(self) -> None:
        """Put each change of the settings in the audit log, until it is cancelled."""
        await Warden(self.database, self._current, self.signals, ()).keep_record()

    async def keep_learning(self, adapters: Sequence[Adapter]) -> None:
        """Learn from those platforms' conversations as they go quiet, until it is cancelled."""
        await Learner(self.database, self._current, [adapter.platform for adapter in adapters]).keep()

    async def deliver(
        self,
        adapters: Sequence[Adapter],
        *,
        account: str | None = None,
        poll: float = IDLE_SECONDS,
    ) -> None:
        delivery = Delivery(
            self.database,
            self.blobs,
            self._fetcher,
            adapters,
            self._pacers,
            self._leases,
            self.signals,
            self._current.settings,
            account,
            self.vitals.elsewhere,
        )
        signs = asyncio.create_task(self._signs.keep(adapters), name="signs")
        try:
            await delivery.deliver(poll)
        finally:
            await delivery.drain(SEND_GRACE_SECONDS)
            signs.cancel()
            await asyncio.wait([signs])

    async def stop(self, conversation: Conversation) -> None:
        """Stop the conversation's run, in whichever process it is."""
        async with self.database.write() as work:
            if row := await work.conversations.find(parts.address(conversation)):
                await stop(work, row.id)
        self.signals.everyone()

    async def unsettled(self, platform: str, channel: str) -> list[Conversation]:
        """That channel's conversations that are still owed something."""
        async with self.database.read() as work:
            return [Conversation(*address) for address in await work.conversations.unsettled(platform, channel)]

    async def last_ending(self, conversation: Conversation) -> Ending | None:
        async with self.database.read() as work:
            row = await work.conversations.find(parts.address(conversation))
            return await work.runs.last_ending(row.id) if row else None

    async def is_busy(self, conversation: Conversation) -> bool:
        """Whether it has a message to read or a run to finish."""
        async with self.database.read() as work:
            row = await work.conversations.find(parts.address(conversation))
            return row is not None and bool(await work.conversations.busy([row.id]))
