"""A channel with its public threads, or one thread, as the agent reads it."""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

import discord
from discord.abc import GuildChannel
from discord.http import Route

from adapters.discord.audience import Audiences, may_read
from adapters.discord.ids import snowflake
from adapters.discord.incoming import WRITTEN, Channel, sender_of
from adapters.discord.posting import MESSAGE, MESSAGES, PAGE
from adapters.discord.readable import UNKNOWN_CHANNEL, Reader, words_of
from adapters.discord.rest import Code, Refused, Rest
from adapters.discord.servers import Servers, looking
from adapters.discord.threads import Threads
from core.adapter import GiveUp, PlatformError
from core.archive import Gap, NotForHere, Opened, Patience, Wanted, Written

NO_INTENT = (
    "Discord hides what people wrote, since Message Content Intent is off. Whoever runs Hartline can switch it on on "
    "the Developer Portal's Bot page, and restart."
)
NO_PERMISSION = "The bot cannot read that channel. Give it View Channel and Read Message History there."
NOT_FOR_ALL = "Some who can see this channel may lack Read Message History in it, so its history is not read here."
_LINK = re.compile(r"https://(?:\w+\.)?discord(?:app)?\.com/channels/(?:[0-9]+|@me)/([0-9]{1,20})(?:/([0-9]{1,20}))?")

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Thread:
    id: int
    name: str


@dataclass(frozen=True)
class Archive:
    client: discord.Client
    rest: Rest
    threads: Threads

    async def open(self, wanted: Wanted, patiently: Patience) -> Opened:
        finder = _Finder(self.client, Audiences(self.rest, patiently), wanted, patiently)
        ours = await self.threads.channel_of(wanted.here)
        channel, thread, message = await finder.find(ours)
        if isinstance(channel, GuildChannel):
            self._check(channel)
        reading = _Reading(self.client, self.rest, channel, wanted, patiently)
        name = f"#{channel.name}" if isinstance(channel, GuildChannel) else "this direct message"
        if thread:
            messages = reading.thread(_Thread(thread.id, thread.name), is_alone=True)
            return Opened(f"a thread of {name}", reading.link(thread.id), messages)
        if message:
            return Opened(name, reading.link(channel.id, message), reading.single(message))
        return Opened(name, reading.link(channel.id), reading.everything())

    def _check(self, channel: GuildChannel) -> None:
        """Discord would not refuse: it would show no messages, or empty ones."""
        assert self.client.application
        flags = self.client.application.flags
        if not (flags.gateway_message_content or flags.gateway_message_content_limited):
            raise GiveUp(NO_INTENT)
        if not may_read(channel, channel.guild.me):
            raise GiveUp(NO_PERMISSION)


class _Finder:
    def __init__(self, client: discord.Client, audiences: Audiences, wanted: Wanted, patiently: Patience) -> None:
        self._servers, self._audiences, self._wanted, self._patiently = Servers(client), audiences, wanted, patiently

    async def find(self, ours: int) -> tuple[Channel, discord.Thread | None, int]:
        """A channel, and perhaps a thread or a message in it. `ours` is the thread that the answer lands in."""
        wanted = self._wanted
        here = await self._look(partial(self._servers.channel, int(wanted.here.channel)))
        named, message = wanted.channel.removeprefix("#").removeprefix(UNKNOWN_CHANNEL).casefold(), 0
        if wanted.link:
            if not (link := _LINK.search(wanted.link)):
                raise GiveUp("That is not a link to a Discord message, such as https://discord.com/channels/1/2/3.")
            named, message = link[1], int(link[2] or 0)
        elif wanted.thread:
            if ours == here.id:
                raise GiveUp("This conversation is not a thread. Read the channel instead.")
            message = ours
        found = [here] if not named else await self._named(here, named)
        # A thread has the id of the message that it began from.
        if found and message and isinstance(begun := await self._channel(message), discord.Thread):
            found = [begun] if begun.parent_id == found[0].id else found
        allowed = [each for each in found if await self._may_be_told(here, ours, each)]
        if not allowed:
            raise GiveUp(NOT_FOR_ALL) if not named else NotForHere
        if len(allowed) > 1:
            raise GiveUp("Several channels have that name. Give the id of the one that you mean, or a link.")
        if isinstance(there := allowed[0], discord.Thread):
            assert there.parent
            return there.parent, there, 0
        return there, None, message

    async def _named(self, here: Channel, named: str) -> list[Channel]:
        if re.fullmatch("[0-9]{15,20}", named):
            return [found] if (found := await self._channel(int(named))) else []
        servers = await self._look(partial(self._servers.around, here.id))
        return [
            each
            for server in servers
            for each in (*server.channels, *server.threads)
            if each.name.casefold() == named and not isinstance(each, discord.CategoryChannel)
        ]

    async def _may_be_told(self, here: Channel, ours: int, there: Channel) -> bool:
        if not isinstance(there, GuildChannel | discord.Thread):
            return there.id == here.id
        channel = there.parent if isinstance(there, discord.Thread) else there
        if channel is None or isinstance(channel, discord.CategoryChannel):
            return False
        is_apart = isinstance(there, discord.Thread) and there.is_private() and there.id != ours
        askers, audiences = self._wanted.askers, self._audiences
        try:
            if isinstance(here, discord.DMChannel) and here.recipient:
                return await audiences.may_read({str(here.recipient.id), *askers}, channel, there.id * is_apart)
            # Whoever can read a thread can see its channel, so the channel stands for it.
            if is_apart or not isinstance(here, GuildChannel) or not await audiences.covers(here, channel):
                return False
            return channel.id == here.id or await audiences.may_read(askers, channel)
        except PlatformError:
            # Any other answer would show that a private channel exists.
            if there.id in (here.id, ours):
                raise
            return False

    async def _channel(self, id: int) -> Channel | None:
        with suppress(Refused):
            return await self._look(partial(self._servers.channel, id)) if id < 2**63 else None
        return None

    async def _look(self, request: Callable[[], Awaitable[Result]]) -> Result:
        async def once() -> Result:
            async with looking():
                return await request()

        return await self._patiently(once)


class _Reading:
    def __init__(
        self, client: discord.Client, rest: Rest, channel: Channel, wanted: Wanted, patiently: Patience
    ) -> None:
        self._client, self._rest, self._channel, self._patiently = client, rest, channel, patiently
        self._guild = channel.guild if isinstance(channel, GuildChannel) else None
        self._reader, self._since = Reader(rest), wanted.since
        self._first = max(1, snowflake(wanted.since))
        self._end = min(max(1, snowflake(wanted.until)), 2**63 - 1) if wanted.until else 2**63 - 1

    def link(self, *ids: int) -> str:
        return "/".join(map(str, ["https://discord.com/channels", self._guild.id if self._guild else "@me", *ids]))

    async def everything(self) -> AsyncGenerator[Written | Gap, None]:
        before, seen = self._end, set[int]()
        while before > self._first and not isinstance(self._channel, discord.ForumChannel):
            page = await self._get(MESSAGES, self._channel.id, before=before, limit=PAGE)
            for posted in page:
                if int(posted["id"]) >= self._first and (found := await self._written(posted)):
                    seen.add(int(posted["id"]))
                    yield found
            before = int(page[-1]["id"]) if len(page) == PAGE else 0
        for thread in await self._stirred():
            try:
                async for each in self.thread(thread, has_start=thread.id in seen):
                    yield each
            except Refused as refusal:
                if refusal.code != Code.UNKNOWN_CHANNEL:
                    raise

    async def single(self, message: int) -> AsyncGenerator[Written, None]:
        if not (found := await self._message(self._channel.id, message)):
            raise GiveUp("Discord has no such message. It may have been deleted.")
        yield found

    async def thread(
        self, thread: _Thread, *, has_start: bool = False, is_alone: bool = False
    ) -> AsyncGenerator[Written, None]:
        """Its first message comes whatever the period, if there is anything else."""
        after, title = max(thread.id, self._first) - 1, f"[Thread: {thread.name}]\n"
        while after < self._end:
            page = await self._get(MESSAGES, thread.id, after=after, limit=PAGE)
            found = [await self._written(each, thread.id) for each in reversed(page) if int(each["id"]) < self._end]
            if not has_start and (any(found) or is_alone):
                has_start = True
                holder = thread.id if isinstance(self._channel, discord.ForumChannel) else self._channel.id
                if all(each.is_reply for each in filter(None, found)):
                    found.insert(0, await self._message(holder, thread.id))
            for each in filter(None, found):
                yield replace(each, text=title + each.text) if title else each
                title = ""
            after = int(page[0]["id"]) if len(page) == PAGE else self._end

    async def _stirred(self) -> list[_Thread]:
        """The public threads that may have messages in the period, the last active first."""
        if not (self._guild and isinstance(self._channel, discord.TextChannel | discord.ForumChannel)):
            return []
        active = Route("GET", "/guilds/{guild_id}/threads/active", guild_id=self._guild.id)
        threads, before = (await self._patiently(partial(self._rest.call, active)))["threads"], dict[str, str]()
        while True:
            page = await self._get(
                "/channels/{channel_id}/threads/archived/public", self._channel.id, limit=PAGE, **before
            )
            threads += page["threads"]
            if not (page["has_more"] and page["threads"]):
                break
            before = {"before": page["threads"][-1]["thread_metadata"]["archive_timestamp"]}
            if datetime.fromisoformat(before["before"]).timestamp() < self._since:
                break
        last = {
            _Thread(int(each["id"]), each["name"]): int(each.get("last_message_id") or 0)
            for each in threads
            if each["parent_id"] == str(self._channel.id) and each["type"] != discord.ChannelType.private_thread.value
        }
        stirred = (thread for thread in last if last[thread] >= self._first and thread.id < self._end)
        return sorted(stirred, key=last.__getitem__, reverse=True)

    async def _message(self, channel: int, message: int) -> Written | None:
        route = Route("GET", MESSAGE, channel_id=channel, message_id=message)
        try:
            return await self._written(await self._patiently(partial(self._rest.call, route)))
        except Refused as refusal:
            if refusal.code != Code.UNKNOWN_MESSAGE:
                raise
        return None

    async def _get(self, path: str, channel: int, **params: int | str) -> Any:
        return await self._patiently(partial(self._rest.call, Route("GET", path, channel_id=channel), params=params))

    async def _written(self, posted: Any, thread: int = 0) -> Written | None:
        guild = self._guild
        channel = self._client.get_partial_messageable(int(posted["channel_id"]), guild_id=guild.id if guild else None)
        message = discord.Message(state=self._client._connection, channel=channel, data=posted)
        if message.type not in WRITTEN:
            return None
        lines = [words_of(message), *(f"[Forwarded] {words_of(each)}" for each in message.message_snapshots)]
        lines += (f"[File: {file.filename}]" for file in message.attachments)
        if message.reference and isinstance(earlier := message.reference.resolved, discord.Message):
            lines.insert(0, f"[In reply to {earlier.author.display_name}]")
        return Written(
            self.link(channel.id, message.id),
            message.created_at.timestamp(),
            sender_of(message.author, is_webhook=bool(message.webhook_id)),
            await self._reader.read("\n".join(filter(None, lines)), guild, message.mentions),
            str(thread or message.id),
            is_reply=thread not in (0, message.id),
        )
