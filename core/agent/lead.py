"""The agent as the gateway uses it: for each run, a lead made from the settings and skills of that moment."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from core.agent import checking, graph, skill_index
from core.agent.context import Lead, ReadInbox, Watcher
from core.agent.failures import RunFailed
from core.agent.job import Job, Shared
from core.agent.journal import Journal, Result
from core.agent.outfit import Outfit, Outfitter
from core.agent.subagents import Subagents
from core.agent.windows import Windows
from core.attachments.paid_speech import PaidTranscriber
from core.attachments.preparing import Preparer
from core.attachments.receiving import Receiver
from core.attachments.speech import Transcriber
from core.current import Current
from core.history.reading import ChatHistory
from core.inspection.covers import covers
from core.knowledge.bank import Bank
from core.knowledge.consulting import Consulting
from core.memory.likeness import Meanings
from core.memory.recollection import Recollection
from core.policy.authority import Authority
from core.policy.gate import Gate
from core.policy.matters import schedule_of
from core.policy.moderation import Moderator
from core.policy.purse import Lines, Purse
from core.settings import SpeechSettings
from core.sources import marks
from core.sources.ledger import Ledger
from core.tools.effects import Asked, Obeyed, Presented, Proposed
from core.tools.remote import RemoteTools
from core.tools.tool import Scheduling, Workbench
from core.wording import duration
from core.workstation.reach import Doorkeeper, binds_in, mounts_in, services_in
from sandbox.grant import Grant
from sandbox.pool import Sandboxes
from skills.library import Library
from storage.blobs import Blobs
from storage.database import Database
from storage.records import LeaseLost
from storage.spending import Payer

WITHHELD = "I have withheld my answer, because it did not pass moderation."
WAITING = "Waiting for a free sandbox"


class Harness:
    def __init__(
        self,
        current: Current,
        sandboxes: Sandboxes,
        library: Library,
        remote: RemoteTools,
        bank: Bank,
        transcriber: Callable[[SpeechSettings], Transcriber | None],
    ) -> None:
        self._current = current
        self._sandboxes = sandboxes
        self._library = library
        self._remote = remote
        self._bank = bank
        self._meanings = Meanings(bank.embedders)
        self._transcriber = transcriber
        self._windows = Windows()
        self._lines = Lines()
        self._prompts: set[str] = set()

    async def lead(
        self,
        journal: Journal,
        blobs: Blobs,
        upload_bytes: int,
        history: ChatHistory,
        schedules: Scheduling | None = None,
    ) -> Lead:
        run, settings = journal.run, self._current.settings()
        authority = Authority(self._current, run)
        async with journal.database.read() as work:
            rights = settings.rights(await authority.check(work))
            payer = Payer(run.id, run.principal, run.address.place, await schedule_of(work, run))
        shared = Shared(settings, self._windows, authority, Purse(authority, payer, self._lines), prompts=self._prompts)
        ledger = Ledger(journal.transaction, run.thread_id, self._sandboxes.folders(run.thread_id))
        bench = Workbench(run.thread_id, self._sandboxes, blobs, upload_bytes, ledger, settings, self._library)
        bench = replace(
            bench, schedules=None if payer.schedule_id else schedules, may_use_skill=authority.may_use_skill
        )
        paying = self._bank.paying(payer)
        memory = Recollection(journal, authority, partial(self._meanings.likeness, paying))
        bench = replace(bench, knowledge=Consulting(self._bank, memory, paying), authority=authority, history=history)
        bench = _with_reach(bench, authority, journal.database)
        skills = (await self._current.skills()).only(rights.skills)
        outfitter = Outfitter(shared, bench, skills, self._remote, run.address)
        outfit = await outfitter.lead(settings.chosen(run.model), is_scheduled=run.is_scheduled)
        if (transcriber := self._transcriber(settings)) and settings.transcription_model:
            reserving = partial(shared.purse.paying, journal)
            transcriber = PaidTranscriber(transcriber, settings.transcription_model, reserving)
        receiver = Receiver(Preparer(outfit.sees, transcriber), outfit.room * 4 // 3)
        return _Lead(outfitter, outfit, receiver, Moderator(shared, journal))


def _with_reach(bench: Workbench, authority: Authority, database: Database) -> Workbench:
    run, settings, place = authority.run, bench.settings, authority.run.address.place
    doorkeeper = Doorkeeper(
        authority.current, database, run.thread_id, place, run.principal, authority.standing, run.id
    )
    is_private = bool(mounts_in(settings, place) or services_in(settings, place, authority.role))
    return replace(bench, grant=Grant(binds_in(settings, place), doorkeeper), is_private=is_private)


@dataclass(frozen=True)
class _Lead:
    outfitter: Outfitter
    outfit: Outfit
    receiver: Receiver
    moderator: Moderator

    @property
    def bench(self) -> Workbench:
        return self.outfit.bench

    @property
    def gate(self) -> Gate:
        return self.outfitter.shared.gate

    def forced_skill(self, request: str) -> str:
        authority = self.gate.authority
        skills = self.outfitter.skills.only(authority.current.settings().rights(authority.role).skills)
        return skill_index.forced(request, skills, self.outfit.room)

    async def objection_to(self, text: str) -> str:
        return await self.moderator.objection(text, "input")

    async def answer(self, journal: Journal, read_inbox: ReadInbox | None, watcher: Watcher) -> Result:
        shared, outfit = self.outfitter.shared, self.outfit
        if journal.step:
            async with journal.database.read() as work:
                shared.turns = journal.step + await work.children.turns(journal.id)
        delegate = Subagents(self.outfitter).invocation
        grant = replace(self.bench.grant, waiting=partial(watcher.step, WAITING))
        bench = replace(self.bench, grant=grant, show_output=watcher.output)
        job = Job(shared, journal, bench, watcher, outfit.model, outfit.prompt, outfit.tools, read_inbox, delegate)
        try:
            if (outcome := await graph.work(job, shared.settings.max_run_seconds)) is None:
                limit = duration(shared.settings.max_run_seconds)
                raise RunFailed(f"I stopped at my limit of {limit} for one request.", "Tell me to go on if I should.")
        except RunFailed:
            await _finish_files(job, has_failed=True)
            raise
        except (asyncio.CancelledError, LeaseLost):
            bench.sandbox.kill_own_jobs()
            raise
        await _finish_files(job, has_failed=False)
        await self._moderate(journal, outcome)
        if isinstance(outcome, str) and marks.ids_in(outcome):
            return marks.resolved(outcome, await self.bench.ledger.sources())
        return outcome

    async def _moderate(self, journal: Journal, outcome: Result) -> None:
        """What does not pass is withheld with its files."""
        if isinstance(outcome, Asked):
            outcome = "\n".join([journal.remark, outcome.question, *outcome.choices])
        elif isinstance(outcome, Proposed) and journal.remark:
            outcome = journal.remark
        if not isinstance(outcome, str) or Obeyed() in journal.effects:
            return
        try:
            if not (objection := await self.moderator.objection(outcome, "output")):
                return
        except RunFailed:
            await _withhold(journal, "")
            raise
        await _withhold(journal, objection)
        raise RunFailed(WITHHELD)


async def _withhold(journal: Journal, objection: str) -> None:
    run = journal.run
    async with journal.transaction() as work:
        for file in await work.transcript.presented(run):
            await work.transcript.withdraw(run, file.path)
        if objection:
            await work.audit.add(run.principal, "refused", "output", run.address.place, run.id, reason=objection)


async def _finish_files(job: Job, *, has_failed: bool) -> None:
    """However the run ends, a goal's files are checked, and a document gets a picture of its first page."""
    journal = job.journal
    await checking.check_unfinished(job, has_failed=has_failed)
    if not any(isinstance(effect, Presented) and effect.paths for effect in journal.effects):
        return
    async with journal.database.read() as work:
        files = await work.transcript.presented(journal.run)
    if pictures := await covers(job.bench, files):
        async with journal.transaction() as work:
            for picture in pictures:
                await work.transcript.present(journal.run, picture)
