"""Showing the answer while the model writes it. The preview is an outbox row that is revised, like the card."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import asdict

from core.gateway.parts import Stored
from core.gateway.signals import Signals
from core.messages import Preview
from core.policy import secrets
from storage.database import Database, Work
from storage.records import LeaseLost, Run, StorageUnavailable

EVERY_SECONDS = 1.0
"""Also how long the model writes before anything is shown, so a quick answer or a remark before a tool has none."""
REPEAT_SECONDS = 12.0
"""Some previews fade, so one is sent again when the model pauses for this long."""
MOST_CHARACTERS = 16_000

_TO_A_WORDS_END = re.compile(r".*[\s。、，！？]", re.DOTALL)


class Previews:
    def __init__(self, database: Database, run: Run, signals: Signals, every: float | None) -> None:
        self._database = database
        self._run = run
        self._signals = signals
        self._every = every or EVERY_SECONDS
        self._text = ""
        self._since = 0.0
        self._writing = asyncio.Event()
        self._may_exist = run.fence > 1

    @property
    def is_writing(self) -> bool:
        return bool(self._text)

    def write(self, text: str) -> None:
        if text and not self._text:
            self._since = time.monotonic()
            self._writing.set()
        self._text = text

    async def keep_current(self) -> None:
        # The run meets these errors too, at its next write, and acts on them.
        with suppress(LeaseLost, StorageUnavailable):
            if self._may_exist:
                await self._show("")
            shown, shown_at = "", 0.0
            while await self._writing.wait():
                await asyncio.sleep(self._every)
                text = self._settled()
                if not text.startswith(shown):
                    text = ""
                if text != shown or (text and time.monotonic() - shown_at > REPEAT_SECONDS):
                    await self._show(text)
                    shown, shown_at = text, time.monotonic()
                if not (shown or self._text):
                    self._writing.clear()

    async def end(self, work: Work, parts: list[Stored], *, is_answer: bool) -> list[Stored]:
        """Turn the preview into the answer's first part, or discard it. Returns the parts still to be queued."""
        if self._may_exist:
            if is_answer and parts and await work.outbox.finalise_preview(self._run.id, parts[0][1]):
                return parts[1:]
            await work.outbox.discard_preview(self._run.id)
        return parts

    def _settled(self) -> str:
        """Without the last word, which may be half of an address or a mention."""
        words = _TO_A_WORDS_END.match(self._text, 0, MOST_CHARACTERS)
        if not words or not words[0].strip() or time.monotonic() - self._since < self._every:
            return ""
        return secrets.scrubbed_so_far(words[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

    async def _show(self, text: str) -> None:
        run, self._may_exist = self._run, True
        async with self._database.write() as work:
            reply_to = await work.runs.hold(run)
            payload = asdict(Preview(text, run.principal.partition(":")[2]))
            if not text:
                await work.outbox.discard_preview(run.id)
            elif not await work.outbox.revise_preview(run.id, payload):
                await work.outbox.add(run.conversation_id, [("preview", payload)], reply_to, run.id)
        self._signals.delivery.ring()
