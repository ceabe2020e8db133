"""Messages into the inbox, live or from history, and the cursor that says how far that has surely come."""

import asyncio
import math
from collections import deque
from contextlib import suppress

import structlog

from adapters.slack.api import Api
from adapters.slack.incoming import Reader, key_of
from adapters.slack.payloads import Channel, Post
from adapters.slack.sweep import Sweep
from adapters.slack.words import written
from core.adapter import Inbox, Receipt
from core.messages import Conversation, Incoming

log = structlog.get_logger()

OVERLAP = 120
"""Events arrive late and out of order, so the cursor stays this many seconds behind the newest."""
LEAST_STEP = 30
LONGEST_PAUSE = 120
MOST_UNHEARD = 1000


class Intake:
    """The cursor is one time on Slack's clock: everything before it has been offered.

    A gap opens with each connection and each failed commit. Until a sweep has read it, the cursor stands still.
    """

    def __init__(self, api: Api, inbox: Inbox, reader: Reader) -> None:
        self._api, self._inbox, self._reader = api, inbox, reader
        self._note = f"{api.bot.team_id}:cursor"
        self._cursor = 0.0
        self._connected_at = 0.0
        self._sweep: Sweep | None = None
        """The sweep of the open gap, if there is one."""
        self._gap_opened = asyncio.Event()
        self._early: deque[Incoming] = deque()
        """Live replies during a gap. The gateway ignores one whose thread's mention is still unread."""
        self._unheard: deque[Incoming] = deque(maxlen=MOST_UNHEARD)
        """Replies that were ignored. Slack may yet deliver, or deliver again, a mention that came before one."""
        self._joined: dict[Conversation, float] = {}
        """When the first message that a sweep found in each of the bot's conversations was sent."""

    async def resume(self, now: float) -> bool:
        """Load the cursor, and say whether there was one. The very first start sets it to `now`."""
        if stored := await self._inbox.recall(self._note):
            self._cursor = float(stored)
        else:
            await self._advance(now)
        return bool(stored)

    def reconnected(self, at: float) -> None:
        """Call once a socket is listening, before its first event. `at` is no later than that."""
        self._connected_at = at
        self.open_gap()

    def doubt_silence(self, until: float) -> None:
        """It is seldom a gap, so older threads are left out. Reading those would use up a rate that runs need."""
        if self._sweep is None:
            self._connected_at = until
            self.open_gap(with_old_threads=False)

    def open_gap(self, *, with_old_threads: bool = True) -> None:
        if self._sweep:
            self._sweep.abandoned = True
        self._sweep = Sweep(self._api, self._inbox, self._offer_missed, self._cursor)
        self._sweep.reads_old_threads = with_old_threads
        self._gap_opened.set()

    async def offer_live(self, channel: Channel, post: Post) -> None:
        if message := await self._reader.read(channel, post):
            if self._sweep:
                await self._sweep.read_ahead(channel, post, is_addressed=message.addressed)
            if self._sweep and not message.addressed:
                self._early.append(message)
            receipt = await self._inbox.accept(message)
            if receipt is Receipt.IGNORED and not message.addressed:
                self._unheard.append(message)
            elif receipt in (Receipt.ACCEPTED, Receipt.DUPLICATE) and message.addressed:
                await self._offer_overtakers(message)
        if self._sweep is None:
            await self._advance(post.time - OVERLAP)

    async def _offer_overtakers(self, mention: Incoming) -> None:
        for reply in [each for each in self._unheard if each.conversation == mention.conversation]:
            if reply.sent_at > mention.sent_at:
                await self._inbox.accept(reply)
            self._unheard.remove(reply)

    def _forget(self, key: str) -> None:
        self._unheard = deque((each for each in self._unheard if each.key != key), MOST_UNHEARD)

    async def changed(self, channel: Channel, post: Post, before: Post | None) -> None:
        """Slack also calls it a change when a link unfurls or a thread grows."""
        if post.subtype == "tombstone":
            await self.deleted(channel, post.ts, before)
            return
        is_edit = before is None or _wording(before) != _wording(post)
        if is_edit and (message := await self._reader.read(channel, post, before)):
            self._forget(message.key)
            await self._inbox.revise(message)

    async def deleted(self, channel: Channel, ts: str, before: Post | None) -> None:
        if not (before and before.is_by(self._api.bot)):
            self._forget(key_of(channel, ts))
            await self._inbox.withdraw(self._api.bot.team_id, key_of(channel, ts))

    async def keep_up(self) -> None:
        """Read each gap as it opens, until cancelled."""
        pause: float | None = None
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._gap_opened.wait()
            self._gap_opened.clear()
            try:
                await self._close_gap()
            except Exception:
                log.exception("Catching up on Slack failed, and will be tried again")
            pause = None if self._sweep is None else min(2 * (pause or 0.25), LONGEST_PAUSE)

    async def _close_gap(self) -> None:
        sweep, until = self._sweep, self._connected_at - OVERLAP
        if sweep and await sweep.run():
            await self._advance(until)
            while self._early:
                message = self._early[0]
                if message.sent_at > self._joined.get(message.conversation, math.inf):
                    await self._inbox.accept(message)
                self._early.popleft()
            if self._sweep is sweep:
                self._sweep = None
                self._joined.clear()
                log.info("Caught up on Slack")

    async def _offer_missed(self, channel: Channel, post: Post) -> None:
        message = await self._reader.read(channel, post)
        if message and await self._inbox.accept(message) in (Receipt.ACCEPTED, Receipt.DUPLICATE):
            self._joined.setdefault(message.conversation, message.sent_at)

    async def _advance(self, to: float) -> None:
        if to > self._cursor + LEAST_STEP:
            await self._inbox.note(self._note, f"{to:.6f}")
            self._cursor = to


def _wording(post: Post) -> tuple[str, list[str]]:
    return written(post), [file.id for file in post.files or []]
