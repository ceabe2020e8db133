"""Bringing new messages, their files, and what else was said in the thread, from the inbox into a run."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count, groupby

import structlog

from core.adapter import Adapter, History, PlatformError, RetryAfter
from core.agent.context import Lead
from core.agent.journal import Journal
from core.attachments.receiving import Received
from core.gateway import parts, said
from core.gateway.said import Said
from core.gateway.signals import Signals, backoff
from core.messages import Attachment, Conversation, Incoming
from core.tools.effects import Aside, Attached, Effect, From
from core.wording import clip
from sandbox.folders import WORKSPACE, FolderError
from storage.database import Database
from storage.records import InboxRow

log = structlog.get_logger()

EARLIER_MESSAGES = 100
EARLIER_FILES = 10
EARLIER_CHARACTERS = 8000
"""Of other people's words at one time. If there are more, the model is told of a file that has them all."""
HISTORY_PATIENCE = 20.0
MOST_ROUNDS = 20
"""How often reading starts over because more has come meanwhile. What comes after that waits for the next step."""


@dataclass(frozen=True)
class _Message:
    text: str
    problems: tuple[str, ...] = ()
    principal: str = ""
    """Whose request it is, if it is one."""
    paths: tuple[str, ...] = ()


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
    _has_history: bool = False

    async def read(self) -> None:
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
            await asyncio.sleep(max(0.0, max(row.not_before for row in rows) - self.database.clock()))
            async with self.journal.transaction() as work:
                if (now := await work.inbox.unread(run, lock=True)) != rows and round_number < MOST_ROUNDS:
                    rows = now
                    continue
                await work.inbox.mark_read(run, rows)
                for message in messages:
                    meaning: list[Effect] = [From(message.principal) if message.principal else Aside()]
                    meaning += [Attached(message.paths)] * bool(message.paths)
                    await self.journal.append(work, {"role": "user", "content": message.text}, meaning)
                has_request = any(row.state != "overheard" for row in rows)
                closed = has_request and await work.outbox.close_questions(run.conversation_id)
                problems = [*self._problems, *(problem for each in messages for problem in each.problems)]
                if notice := parts.warnings(self.adapter, list(dict.fromkeys(problems))):
                    await work.outbox.add(run.conversation_id, notice, await work.runs.hold(run), run.id)
            self._received, self._problems = {}, []
            if notice or closed:
                self.signals.delivery.ring()
            return

    async def _fetch_history(self) -> None:
        """Keep the thread's earlier messages as overheard. One that was refused stays so, since its key is taken."""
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
            for message in earlier:
                await said.store(work, replace(message, linger=0), conversation_id, "overheard", Said.of(message))
        self._has_history = True

    async def _earlier(self, message_id: str) -> Sequence[Incoming]:
        if not isinstance(self.adapter, History):
            return ()
        conversation, waited, failures = Conversation(*self.journal.run.address), 0.0, 0
        while True:
            try:
                return await self.adapter.earlier(conversation, message_id, EARLIER_MESSAGES)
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
            request = said.load(row)
            files = await self._receive(request.files)
            # What it replies to is named in a few words if the thread's messages hold it whole.
            quotes = [replace(q, text=clip(q.text, 200)) if (q.author, q.text) in heard else q for q in request.quotes]
            body = replace(request, quotes=tuple(quotes)).body
            text = f"{request.header(row.sent_at)}\n{body}{files.listing}"
            messages.append(_Message(text, files.problems, row.principal, files.paths))
            if skill := self.lead.forced_skill(request.text):
                messages.append(_Message(skill))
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
        return _Message(text, files.problems, paths=files.paths)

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
