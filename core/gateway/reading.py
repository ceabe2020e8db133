"""Bringing new messages, and their files, from the inbox into a run."""

from dataclasses import dataclass
from datetime import UTC, datetime

import structlog

from core.adapter import Adapter
from core.agent.journal import Journal
from core.attachments.receiving import Receiver
from core.gateway import parts
from core.gateway.signals import Signals
from core.messages import Attachment, literal
from core.tools.tool import Workbench
from core.wording import one_line
from storage.database import Database
from storage.records import InboxRow

log = structlog.get_logger()

DOWNLOAD_PATIENCE = 300.0
"""Seconds for which one file is waited for, over all attempts."""


@dataclass(frozen=True)
class Reader:
    database: Database
    adapter: Adapter
    receiver: Receiver
    bench: Workbench
    journal: Journal
    signals: Signals

    async def read(self) -> None:
        """Add what is unread to the transcript. A file that fails is named to the model and to the person."""
        run = self.journal.run
        async with self.database.read() as work:
            rows = await work.inbox.unread(run)
        if not rows:
            return
        problems: list[str] = []
        messages = [await self._message(row, problems) for row in rows]
        notice = "\n\n".join(literal(f"⚠️ {problem}") for problem in problems)
        async with self.journal.transaction() as work:
            await work.inbox.mark_read(run, rows)
            for message in messages:
                await self.journal.append(work, {"role": "user", "content": message})
            if notice:
                rendered = parts.texts(self.adapter.render(notice))
                await work.outbox.add(run.conversation_id, rendered, await work.runs.hold(run), run.id)
        if notice:
            self.signals.delivery.ring()

    async def _message(self, row: InboxRow, problems: list[str]) -> str:
        attachments = [Attachment(**stored) for stored in row.payload["attachments"]]
        received = await self.receiver.receive(attachments, self.adapter, self.bench)
        problems += received.problems
        header = f"[{datetime.fromtimestamp(row.sent_at, UTC):%Y-%m-%d %H:%M} UTC] {one_line(row.payload['name'], 80)}:"
        return f"{header}\n{row.payload['text']}{received.listing}"
