"""Committing messages in order, from the live connection and from history.

Two kinds of note say what has been read. A channel's cursor is the last message offered from it. The floor is a
point before which every channel has been read. Neither moves past a gap, so a crash at any instant leaves the gap to
be found again.
"""

import asyncio
import math
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp
import discord
import structlog

from adapters.discord.ids import SECOND, snowflake
from adapters.discord.incoming import Channel, Reception
from adapters.discord.notes import Notes
from adapters.discord.posting import PAGE
from adapters.discord.rest import Code
from adapters.discord.threads import Threads
from core.adapter import Receipt

log = structlog.get_logger()

MINUTE = 60 * SECOND
"""In ids. The floor stays this far behind the newest event, since events of different channels overtake each other."""
ARCHIVED_THREAD_DAYS = 30
FIRST_RETRY = 0.5
READ_TIMEOUT = 15
PATIENCE_SECONDS = 30.0
"""A live message waits this long behind a gap that cannot be read. After that, out of order is better than late."""
READ_PAUSE = 0.05
"""Keeps catching up to 20 of the 50 requests that Discord allows each second."""


@dataclass(frozen=True)
class NewSession:
    """Discord replays nothing to a new session, so anything may have been missed."""

    servers: tuple[int, ...]


@dataclass(frozen=True)
class ServerChanged:
    """The server went down or came up. Nothing is delivered from it in between."""

    id: int


@dataclass(frozen=True)
class Edit:
    channel: int
    message: discord.Message


@dataclass(frozen=True)
class Deletion:
    channel: int
    messages: tuple[int, ...]


Event = discord.Message | Edit | Deletion


@dataclass
class Gap:
    """A channel that may hold messages beyond its cursor."""

    due: float = 0
    failures: int = 0
    held: list[Event] = field(default_factory=list)
    """Live events that wait for the gap, or whose commit failed. History may not show them to the bot."""
    waited_out: float = math.inf

    @property
    def holds_back(self) -> bool:
        return time.monotonic() < self.waited_out

    def postpone(self) -> None:
        now = time.monotonic()
        self.waited_out = min(self.waited_out, now + PATIENCE_SECONDS)
        self.due = now + min(FIRST_RETRY * 2 ** min(self.failures, 7), 60)
        self.due = min(self.due, self.waited_out) if self.holds_back else self.due
        self.failures += 1


class Intake:
    def __init__(self, client: discord.Client, notes: Notes, threads: Threads, reception: Reception) -> None:
        self.events: asyncio.Queue[Event | NewSession | ServerChanged] = asyncio.Queue()
        self._client, self._notes, self._threads, self._reception = client, notes, threads, reception
        self._floor = 0
        self._gaps: dict[int, Gap] = {}
        self._unlisted: set[int] = set()
        """Servers with a gap in every channel, whose channels Discord has yet to list."""
        self._offered: deque[int] = deque(maxlen=1000)
        """A message can come both live and from history, and what was ignored once must not count the second time."""

    async def prepare(self) -> None:
        """Load the floor. The very first start lays it, so that older history is never answered."""
        await self._reception.prepare()
        self._floor = await self._notes.read_id("floor")
        if not self._floor:
            self._floor = snowflake(time.time())
            await self._notes.write("floor", self._floor)

    async def run(self) -> None:
        """Take live events as they come, and fill one gap at a time between them, also in a flood."""
        has_filled = True
        while True:
            self._list_channels()
            now = time.monotonic()
            due = next((channel for channel, gap in self._gaps.items() if gap.due <= now), None)
            if due and (self.events.empty() or not has_filled):
                await self._fill(due)
                has_filled = True
                continue
            event = None
            with suppress(TimeoutError):
                async with asyncio.timeout(0.25 if self._gaps or self._unlisted else None):
                    event = await self.events.get()
            match event:
                case None:
                    continue
                case NewSession():
                    await self._expect_gaps(event)
                case ServerChanged():
                    self._unlisted.add(event.id)
                case discord.Message():
                    await self._take_live(event)
                    has_filled = False
                case Edit() | Deletion():
                    await self._take_change(event)
            self.events.task_done()

    async def _expect_gaps(self, session: NewSession) -> None:
        self._unlisted = set(session.servers)
        inbox, account = self._notes.inbox, self._notes.account
        # Discord lists neither direct conversations nor archived threads.
        for conversation in await inbox.conversations(account, 0):
            if not conversation.thread:
                self._gaps.setdefault(int(conversation.channel), Gap())
        since = discord.utils.snowflake_time(self._floor).timestamp() - ARCHIVED_THREAD_DAYS * 86_400
        for conversation in await inbox.conversations(account, since):
            # The wait lets the servers arrive first, which saves a request for each thread that is active.
            self._gaps.setdefault(await self._threads.channel_of(conversation), Gap(due=time.monotonic() + 1))

    def _list_channels(self) -> None:
        for server in list(self._unlisted):
            guild = self._client.get_guild(server)
            if guild and guild.unavailable:
                continue
            self._unlisted.remove(server)
            for channel in (*guild.channels, *guild.threads) if guild else ():
                if isinstance(channel, discord.abc.Messageable):
                    self._gaps.setdefault(channel.id, Gap()).due = 0

    async def _take_live(self, message: discord.Message) -> None:
        place = message.channel.id
        if self._reception.may_concern_us(message):
            self._list_channels()
            if (message.guild and message.guild.id in self._unlisted) or self._may_follow_a_gap(message.channel):
                self._gaps.setdefault(place, Gap())
            if place in self._gaps:
                await self._fill(place)
            if (gap := self._gaps.get(place)) and gap.holds_back and _is_one_conversation(message.channel):
                gap.held.append(message)
                return
            try:
                await self._offer(message, early=place in self._gaps)
                if place not in self._gaps and message.id > await self._notes.read_id(f"cursor:{place}"):
                    await self._notes.write(f"cursor:{place}", message.id)
            except Exception:
                log.exception("Could not commit a Discord message; it will be tried again", channel=place)
                self._hold(place, message)
        if not self._gaps and not self._unlisted and message.id > self._floor + 2 * MINUTE:
            self._floor = message.id - MINUTE
            try:
                await self._notes.write("floor", self._floor)
            except Exception:
                # An older floor costs only a longer catch-up. Ending the session would drop the queued events.
                log.exception("Could not note how far Discord has been read")

    async def _take_change(self, change: Edit | Deletion) -> None:
        if (gap := self._gaps.get(change.channel)) and gap.held:
            # It must not overtake the message that it changes.
            gap.held.append(change)
            return
        try:
            await self._commit(change)
        except Exception:
            log.exception("Could not commit a Discord edit or deletion; it will be tried again", channel=change.channel)
            self._hold(change.channel, change)

    def _hold(self, place: int, event: Event) -> None:
        gap = self._gaps.setdefault(place, Gap())
        gap.held.append(event)
        gap.postpone()

    def _may_follow_a_gap(self, channel: object) -> bool:
        """Whether this is a thread opened on a mention that may still be unread in its parent."""
        return isinstance(channel, discord.Thread) and channel.parent_id in self._gaps and channel.id > self._floor

    async def _fill(self, place: int) -> None:
        """Read a channel's gap, or leave it for later. One channel's trouble does not hold up the rest."""
        gap = self._gaps[place]
        try:
            try:
                channel = await self._channel(place)
                if isinstance(channel, discord.Thread) and self._may_follow_a_gap(channel):
                    await self._fill(channel.parent_id)
                if self._may_follow_a_gap(channel):
                    await self._put_off(gap)
                    return
                await self._read(channel)
            except discord.NotFound as error:
                if error.code == Code.UNKNOWN_CHANNEL:
                    gap.held.clear()
            except discord.Forbidden:
                log.warning("Discord refused a channel's history, so it is not caught up", channel=place)
            while gap.held:
                await self._commit(gap.held[0])
                del gap.held[0]
        except (discord.HTTPException, aiohttp.ClientError, TimeoutError) as error:
            log.warning("Could not read a Discord channel; it will be tried again", channel=place, why=str(error))
            await self._put_off(gap)
        except Exception:
            log.exception("Could not catch up on a Discord channel; it will be tried again", channel=place)
            await self._put_off(gap)
        else:
            del self._gaps[place]

    async def _put_off(self, gap: Gap) -> None:
        gap.postpone()
        try:
            while gap.held and not gap.holds_back:
                await self._commit(gap.held[0], early=True)
                del gap.held[0]
        except Exception:
            log.exception("Could not commit what Discord has sent; it will be tried again")

    async def _read(self, channel: Channel) -> None:
        if not isinstance(channel, discord.abc.Messageable) or not _may_hold_news(channel, self._floor):
            return
        cursor = f"cursor:{channel.id}"
        after = max(self._floor, await self._notes.read_id(cursor))
        more = _may_hold_news(channel, after)
        while more:
            async with asyncio.timeout(READ_TIMEOUT):
                page = [message async for message in channel.history(limit=PAGE, after=discord.Object(after))]
            for message in page:
                after = message.id
                if self._reception.may_concern_us(message):
                    await self._offer(message)
                elif message is not page[-1]:
                    continue
                await self._notes.write(cursor, after)
            more = len(page) == PAGE
            await asyncio.sleep(READ_PAUSE)

    async def _commit(self, event: Event, *, early: bool = False) -> None:
        match event:
            case discord.Message():
                await self._offer(event, early=early)
            case Edit():
                await self._reception.revise(event.message, await self._channel_of(event.message))
            case Deletion():
                for id in event.messages:
                    await self._notes.inbox.withdraw(self._notes.account, str(id))

    async def _offer(self, message: discord.Message, *, early: bool = False) -> None:
        """An `early` message overtakes a gap that may hold its mention. If it is ignored, history offers it again."""
        if message.id not in self._offered:
            receipt = await self._reception.accept_message(message, await self._channel_of(message))
            if receipt is not Receipt.IGNORED or not early:
                self._offered.append(message.id)

    async def _channel_of(self, message: discord.Message) -> Channel:
        channel = message.channel
        return await self._channel(channel.id) if isinstance(channel, discord.PartialMessageable) else channel

    async def _channel(self, id: int) -> Channel:
        if channel := self._client.get_channel(id):
            return channel
        await asyncio.sleep(READ_PAUSE)
        async with asyncio.timeout(READ_TIMEOUT):
            return await self._client.fetch_channel(id)


def _is_one_conversation(channel: object) -> bool:
    """At the top of a server's channel, each mention begins its own."""
    return isinstance(channel, discord.Thread | discord.DMChannel | discord.PartialMessageable)


def _may_hold_news(channel: discord.abc.Messageable, after: int) -> bool:
    """False where it is known without asking that history would show nothing."""
    if not isinstance(channel, discord.TextChannel | discord.VoiceChannel | discord.StageChannel | discord.Thread):
        return True
    if (channel.last_message_id or 0) <= after:
        return False
    governing = channel.parent if isinstance(channel, discord.Thread) else channel
    return not (governing and channel.guild.me) or governing.permissions_for(channel.guild.me).read_message_history
