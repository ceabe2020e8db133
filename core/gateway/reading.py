"""Bringing new messages, their files, and what else was said in the thread, from the inbox into a run."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count, groupby

import structlog

from core.adapter import Adapter, History, PlatformError, RetryAfter
from core.agent.context import Lead
from core.agent.failures import RunFailed
from core.agent.journal import Journal
from core.attachments.receiving import Received
from core.gateway import parts, run_command, said
from core.gateway.said import Said
from core.gateway.signals import Signals, backoff
from core.messages import Attachment, Conversation, Incoming
from core.policy import leaks, resuming
from core.policy.authority import Revoked
from core.tools.effects import Aside, Attached, Commanded, Effect, From
from core.wording import clip
from sandbox.folders import WORKSPACE, FolderError
from storage.database import Database, Work
from storage.records import InboxRow

log = structlog.get_logger()

EARLIER_FILES = 10
EARLIER_CHARACTERS = 8000
"""Of other people's words at one time. If there are more, the model is told of a file that has them all."""
HISTORY_PATIENCE = 20.0
NOT_PASSED = "I have not read that message, because it did not pass moderation."
MOST_ROUNDS = 20
"""How often reading starts over because more has come meanwhile. What comes after that waits for the next step."""


@dataclass(frozen=True)
class _Message:
    text: str
    problems: tuple[str, ...] = ()
    principal: str = ""
    """Whose request it is, if it is one."""
    paths: tuple[str, ...] = ()
    rows: Sequence[InboxRow] = ()
    """Those whose words it holds."""
    typed: str = ""
    """The request alone, which may start with a skill's name."""
    listing: str = ""
    """Its part about the files."""

    @property
    def is_command(self) -> bool:
        return any(said.load(row).is_command for row in self.rows)

    @property
    def meaning(self) -> list[Effect]:
        if self.is_command:
            return [From(self.principal), Commanded()]
        # A button, a quote and a quoted file can all be the model's own words.
        heard = list(map(said.load, self.rows))
        own = [each.text for each in heard if each.remark != "chosen with a button"]
        own += [self.listing] * (not any(quote.attachments for each in heard for quote in each.quotes))
        links = leaks.linked("\n".join(own), is_typed=True)
        return [From(self.principal) if self.principal else Aside(), *[Attached(self.paths)] * bool(self.paths), *links]


@dataclass
class Reader:
    database: Database
    adapter: Adapter
    lead: Lead
    journal: Journal
    signals: Signals
    step: Callable[[str], None]
    _received: dict[tuple[Attachment, ...], Received] = field(default_factory=dict)
    _problems: list[str] = field(default_factory=list)
    _objections: dict[str, str] = field(default_factory=dict)
    _has_history: bool = False

    async def read(self) -> None:
        await self._read()
        await run_command.conclude(self.journal)

    async def _read(self) -> None:
        """Add what is unread to the transcript, as it stands once every download is done and no more is expected."""
        run = self.journal.run
        if run.history_owed and not self._has_history:
            await self._fetch_history()
        async with self.database.read() as work:
            rows = await work.inbox.unread(run)
        for round_number in count(1):
            if not rows:
                return
            messages = [message for group in _grouped(rows) for message in await self._messages(group, rows)]
            for message in messages:
                if message.text not in self._objections and not message.is_command:
                    self._objections[message.text] = await self.lead.objection_to(message.text)
            await asyncio.sleep(max(0.0, max(row.not_before for row in rows) - self.database.clock()))
            async with self.journal.transaction() as work:
                if (now := await work.inbox.unread(run, lock=True)) != rows and round_number < MOST_ROUNDS:
                    rows = now
                    continue
                messages, rows = await self._passed(work, messages, rows)
                await work.inbox.mark_read(run, rows)
                # The role is now that of the new people too. If one has none, the next reservation ends the run.
                with suppress(Revoked):
                    await self.lead.gate.authority.check(work)
                for message in messages:
                    await self.journal.append(work, {"role": "user", "content": message.text}, message.meaning)
                    if skill := self.lead.forced_skill(message.typed):
                        await self.journal.append(work, {"role": "user", "content": skill}, [Aside()])
                heard = list(map(said.load, rows))
                decisions = [each for each in heard if each.approval]
                await resuming.resume(work, self.journal, decisions, run_command.calls_in(heard))
                is_empty = NOT_PASSED in self._problems and not await work.inbox.requests_of(run.id)
                has_request = any(row.state != "overheard" for row in rows)
                closed = has_request and await work.outbox.close_questions(run.conversation_id)
                problems = [*self._problems, *(problem for each in messages for problem in each.problems)]
                if notice := [] if is_empty else parts.warnings(self.adapter, list(dict.fromkeys(problems))):
                    await work.outbox.add(run.conversation_id, notice, await work.runs.hold(run), run.id)
            if is_empty:
                raise RunFailed(NOT_PASSED)
            self._received, self._problems, self._objections = {}, [], {}
            if notice or closed:
                self.signals.delivery.ring()
            return

    async def _passed(
        self, work: Work, messages: list[_Message], rows: list[InboxRow]
    ) -> tuple[list[_Message], list[InboxRow]]:
        """Without what moderation objects to, which is forgotten."""
        run, refused = self.journal.run, set()
        for message in messages:
            for row in message.rows if (objection := self._objections.get(message.text)) else ():
                refused.add(row.id)
                await work.inbox.refuse(row)
                await work.audit.add(row.principal, "refused", "input", run.address.place, run.id, reason=objection)
                self._problems += [NOT_PASSED] * bool(message.principal)
        kept = [message for message in messages if refused.isdisjoint(row.id for row in message.rows)]
        return kept, [row for row in rows if row.id not in refused]

    async def _fetch_history(self) -> None:
        earlier: Sequence[Incoming] = ()
        try:
            earlier = await self._earlier(self.journal.run.reply_to)
        except PlatformError as error:
            log.warning("A thread's earlier messages could not be read", reason=str(error))
            self._problems.append(f"I could not read this thread's earlier messages: {error}")
        conversation_id = self.journal.run.conversation_id
        async with self.database.write() as work:
            await work.conversations.owe_history(conversation_id, owed=False)
            await work.runs.hold(self.journal.run)
            await said.overhear(work, earlier, conversation_id)
        self._has_history = True

    async def _earlier(self, message_id: str) -> Sequence[Incoming]:
        if not isinstance(self.adapter, History):
            return ()
        conversation, waited, failures = Conversation(*self.journal.run.address), 0.0, 0
        while True:
            try:
                return await self.adapter.earlier(conversation, message_id, said.EARLIER_MESSAGES)
            except RetryAfter as error:
                wait = error.seconds or backoff(failures, longest=5)
                waited, failures = waited + wait, failures + 1
                if waited > HISTORY_PATIENCE:
                    raise
                await asyncio.sleep(wait)

    async def _messages(self, group: Sequence[InboxRow], rows: Sequence[InboxRow]) -> list[_Message]:
        if _is_others(group[0]):
            return [await self._overheard(group)]
        heard = {(each.name, each.text) for each in (said.load(row) for row in rows if row.state == "overheard")}
        messages = []
        for row in group:
            if (request := said.load(row)).approval:
                continue
            files = await self._receive(request.files)
            # What it replies to is named in a few words if the thread's messages hold it whole.
            quotes = [replace(q, text=clip(q.text, 200)) if (q.author, q.text) in heard else q for q in request.quotes]
            body = replace(request, quotes=tuple(quotes)).body
            text = f"{request.header(row.sent_at)}\n{body}{files.listing}"
            messages.append(
                _Message(text, files.problems, row.principal, files.paths, [row], request.text, files.listing)
            )
        return messages

    async def _overheard(self, rows: Sequence[InboxRow]) -> _Message:
        heard = [said.load(row) for row in rows]
        texts = [_with_file_names(each, row.sent_at) for each, row in zip(heard, rows, strict=True)]
        whole, note = "\n".join(texts), ""
        if len(whole) > EARLIER_CHARACTERS:
            path = f"{WORKSPACE}/thread-messages-{rows[0].id}.txt"
            with suppress(FolderError):
                await asyncio.to_thread(self.lead.bench.folders.write, path, whole.encode(errors="replace"))
                note = f"\n\nAll of it is in {path}"
        files = await self._receive(said.anothers(file for each in heard for file in each.files)[-EARLIER_FILES:])
        text = said.overheard(rows[0].sent_at, clip(whole, EARLIER_CHARACTERS)) + note + files.listing
        return _Message(text, files.problems, paths=files.paths, rows=rows)

    async def _receive(self, attachments: tuple[Attachment, ...]) -> Received:
        if not attachments:
            return Received()
        if attachments not in self._received:
            lead = self.lead
            self._received[attachments] = await lead.receiver.receive(attachments, self.adapter, lead.bench, self.step)
        return self._received[attachments]


def _grouped(rows: Sequence[InboxRow]) -> list[list[InboxRow]]:
    return [list(group) for _, group in groupby(rows, _is_others)]


def _is_others(row: InboxRow) -> bool:
    return row.state == "overheard" and said.load(row).remark != "correcting their message"


def _with_file_names(heard: Said, sent_at: float) -> str:
    names = "".join(f" [file: {file.name}]" for file in heard.attachments)
    return f"{heard.header(sent_at)} {heard.body}{names}"
