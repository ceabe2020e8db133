"""One attempt to deliver one outbox row, and what follows from each way that it can end."""

import asyncio
import posixpath
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import structlog

from core.adapter import (
    Adapter,
    Channels,
    GiveUp,
    OutcomeUnknown,
    Place,
    PlatformError,
    Reformat,
    Repost,
    RetryAfter,
    StreamEnded,
    Streaming,
)
from core.cards import Card
from core.gateway import downloads, headlines, parts
from core.gateway.pacing import Pacer
from core.gateway.signals import backoff
from core.messages import Conversation, Outgoing
from core.policy import secrets
from core.settings import LinkSettings
from core.telemetry import observing
from core.wording import one_line
from storage.blobs import Blobs
from storage.database import Database, Work
from storage.records import TO_CHANNEL, TO_PERSON, OutboxRow, StorageUnavailable

log = structlog.get_logger()

CALL_SECONDS = 900.0
"""A last resort. Adapters have shorter timeouts of their own."""
MAX_DOUBTS = {"file": 7, "text": 20, "question": 20, "panel": 20, "headline": 20}
"""Each attempt with an unknown outcome may leave a copy, and holds up its conversation. So a file is tried for some
ten minutes, and a text for an hour."""
OTHER_DOUBTS = 4


@dataclass
class Attempt:
    database: Database
    blobs: Blobs
    adapter: Adapter
    pacer: Pacer
    conversation: Conversation
    row: OutboxRow
    links: LinkSettings
    _under: Conversation | None = None
    """The conversation that a headline has begun."""
    _place: Place | None = None

    async def make(self, returned: Callable[[], None]) -> None:
        is_linked = downloads.needs_link(self.row, self.adapter.limits, self.links)
        if is_linked and not await asyncio.to_thread(self._holds_a_secret):
            returned()
            async with self.database.write() as work:
                await work.outbox.recast(self.row, "text", await downloads.offer(work, self.row, self.links))
            return
        with observing.delivery(self.adapter.platform, self.row) as ended:
            ended(outcome := await self._outcome(), self.database.clock())
        returned()
        is_post = self.row.kind != "preview" and not self.row.message_id
        if isinstance(outcome, RetryAfter) and outcome.seconds and (is_post or not self.adapter.limits.per_method):
            self.pacer.pause(self.conversation.channel, outcome.seconds)
        async with self.database.write() as work:
            if isinstance(outcome, PlatformError):
                await self._act_on(work, outcome)
            elif not outcome:
                await work.outbox.close(self.row, "dropped")
            elif await work.outbox.sent(self.row, self.row.message_id):
                await self._link(work)
            elif self.row.kind == "card" and self.row.message_id:
                await work.outbox.overtaken(self.row)

    async def _outcome(self) -> bool | PlatformError:
        try:
            async with asyncio.timeout(CALL_SECONDS):
                return await self._call()
        except PlatformError as error:
            return error
        except StorageUnavailable:
            raise
        except Exception:
            log.exception("Delivery failed unexpectedly", platform=self.adapter.platform, outbox=self.row.id)
            return OutcomeUnknown("something went wrong on my side")

    async def _link(self, work: Work) -> None:
        """Let a reply to it find its conversation. A refusal, or a command's reply outside any, has none."""
        row = self.row
        if self._under:
            await headlines.open_thread(work, self.adapter, row, self._under, self._place)
        elif row.message_id and (row.run_id or (await work.conversations.get(row.conversation_id)).joined):
            await work.conversations.link(row.conversation_id, row.message_id)

    async def _call(self) -> bool:
        """Bring the platform in line with the row, noting in it what is learned. False if nothing is left to show."""
        if self.row.kind == "queued":
            async with self.database.read() as work:
                # A second copy would be worse than none.
                if self.row.unsure or not await work.waitlist.holds(self.row.conversation_id):
                    return False
        if self.conversation.account == TO_PERSON and isinstance(self.adapter, Channels):
            self.conversation = await self.adapter.direct(self.conversation.channel)
        if self.conversation.account == TO_CHANNEL and isinstance(self.adapter, Channels):
            self._place = await self.adapter.place(replace(self.conversation, account="", thread=""), "")
            if not self._place:
                raise GiveUp("I am in no such channel")
            self.conversation = self._place.top
        if self.row.kind == "file" and await asyncio.to_thread(self._holds_a_secret):
            raise GiveUp("it holds one of the keys or passwords that I am set up with")
        if self.row.unsure and await self._find() and self.row.kind in ("text", "file"):
            return True
        message = self._message()
        if self.row.kind == "headline" and isinstance(self.adapter, Channels):
            posted = self.row.message_id or await self.adapter.send(message)
            self.row = replace(self.row, message_id=posted)
            self._under = await self.adapter.under(self.conversation, posted, self.row.payload["title"])
            return True
        if isinstance(self.adapter, Streaming):
            if self.row.kind == "preview" and (self.row.streaming or not self.row.message_id):
                message_id = await self.adapter.stream(message, self.row.message_id)
                self.row = replace(self.row, message_id=message_id, streaming=message_id is not None)
                return True
            if self.row.kind in ("text", "discarded") and self.row.message_id:
                return await self._end_preview(self.adapter, message, self.row.message_id)
        # A card that comes only after the end is noise, unless it has a goal's checks to show.
        ended = isinstance(message.part, Card) and message.part.status != "working" and not message.part.goal
        if self.row.message_id:
            await self.adapter.edit(message, self.row.message_id)
        elif self.row.kind == "discarded" or (ended and self.adapter.limits.progress_after):
            return False
        else:
            self.row = replace(self.row, message_id=await self.adapter.send(message))
        return True

    def _holds_a_secret(self) -> bool:
        # The adapter says what is wrong with a file that cannot be read.
        with suppress(OSError):
            return secrets.are_in(self.blobs.path(self.row.payload["digest"]))
        return False

    async def _find(self) -> bool:
        previewed = self.row.kind in ("preview", "discarded")
        try:
            found = await self.adapter.find(self._message())
        except (OutcomeUnknown, GiveUp):
            self.row = replace(self.row, unsure=False, repeat=not previewed)
            return False
        self.row = replace(self.row, unsure=False, message_id=found, streaming=previewed and found is not None)
        return found is not None

    async def _end_preview(self, streams: Streaming, message: Outgoing, message_id: str) -> bool:
        """Edit it into the answer. Failing that it goes, so that half an answer does not stay beside the whole."""
        if self.row.streaming:
            with suppress(GiveUp, Repost):
                await streams.close(message, message_id)
            self.row = replace(self.row, streaming=False)
        if self.row.kind == "text":
            with suppress(GiveUp, Repost):
                await self.adapter.edit(message, message_id)
                return True
        with suppress(GiveUp, Repost):
            await streams.delete(message, message_id)
        if self.row.kind == "text":
            raise Repost("The preview could not become the answer.")
        return False

    def _message(self) -> Outgoing:
        row = self.row
        part, buttons = parts.load(self.adapter, row, self.blobs), parts.buttons(row)
        return Outgoing(row.key, self.conversation, part, row.created_at, row.reply_to, row.plain, row.repeat, buttons)

    async def _act_on(self, work: Work, error: PlatformError) -> None:
        row, reason = self.row, one_line(secrets.scrubbed(str(error)), 500)
        match error:
            case RetryAfter():
                row, wait = replace(row, failures=row.failures + 1), error.seconds or backoff(row.failures, longest=15)
            case _ if row.kind == "queued":
                await work.outbox.close(row, "dropped", reason)
                return
            case OutcomeUnknown() if row.doubts < MAX_DOUBTS.get(row.kind, OTHER_DOUBTS):
                wait = backoff(2 * row.doubts, longest=240)
                row = replace(row, doubts=row.doubts + 1, unsure=row.message_id is None)
            case StreamEnded() if row.streaming:
                row, wait = replace(row, streaming=False), 0
            case _ if row.kind in ("preview", "discarded") or (row.kind in ("answered", "panel") and row.message_id):
                log.info("A message stays as it is", platform=self.adapter.platform, reason=str(error))
                await work.outbox.close(row, "dropped", reason)
                return
            case Reformat() if row.kind != "file" and not row.plain:
                row, wait = replace(row, plain=True), 0
            case Repost() if row.message_id:
                row, wait = replace(row, message_id=None, repeat=False), 0
            case _:
                await self._give_up(work, error, reason)
                return
        log.info("Delivery will be tried again", platform=self.adapter.platform, wait=wait, reason=str(error))
        await work.outbox.retry(row, wait, reason, new_key=isinstance(error, Repost))

    async def _give_up(self, work: Work, error: PlatformError, reason: str) -> None:
        """Tell the thread. The notice belongs to no run, so that if it fails too, that is the end of it."""
        row = self.row
        log.error(
            f"Could not deliver a {row.kind}: {reason}",
            platform=self.adapter.platform,
            channel=self.conversation.channel,
        )
        if not await work.outbox.close(row, "failed", reason):
            return
        if row.fallback_id:
            await work.outbox.add(row.fallback_id, [(row.kind, row.payload)], "")
        elif row.kind not in ("card", "headline") and row.run_id is not None:
            what = f"the file “{one_line(row.payload['name'])}”" if row.kind == "file" else "a message of my answer"
            verb = "confirm the delivery of" if isinstance(error, OutcomeUnknown) else "send"
            name = posixpath.basename(row.payload.get("path", ""))
            again = f"\nTo try again, write: !files {name}" if name else ""
            notice = parts.warnings(self.adapter, [f"I could not {verb} {what}: {reason}{again}"])
            await work.outbox.add(row.conversation_id, notice, row.reply_to)
