"""The channels in which the bot may post unasked, and who may write in them."""

import discord
from discord.http import Route

from adapters.discord.incoming import Channel, places_of, readers_of
from adapters.discord.readable import UNKNOWN_CHANNEL
from adapters.discord.rest import Rest
from adapters.discord.servers import Servers, looking
from adapters.discord.threads import Threads
from core.adapter import GiveUp, OutcomeUnknown, Place, RetryAfter
from core.messages import Conversation, Readers

CANNOT_POST = "The bot cannot post in the channel. Give it View Channel and Send Messages."


class Places:
    def __init__(self, servers: Servers, rest: Rest, threads: Threads, account: str) -> None:
        self._servers, self._rest, self._threads, self._account = servers, rest, threads, account

    async def place(self, near: Conversation, person: str, named: str) -> Place | None:
        async with looking():
            channel = await self._named(near, person, named) if named else await self._top(near)
            if channel is None:
                return None
            if not isinstance(channel, discord.abc.GuildChannel | discord.Thread):
                is_theirs = str(getattr(getattr(channel, "recipient", None), "id", None)) == person
                readers = Readers("sender" if is_theirs else "outsiders")
                return Place(self._conversation(channel), "a direct message", places_of(channel), True, readers=readers)
            if not isinstance(channel, discord.abc.Messageable) or not _may_post(channel, channel.guild.me):
                raise GiveUp(CANNOT_POST)
            # One that is named has been found among that person's own.
            is_member = (bool(named) or await _is_member(channel, person)) if person else None
        return Place(
            self._conversation(channel), f"#{channel.name}", places_of(channel), is_member, readers=readers_of(channel)
        )

    async def direct(self, person: str) -> Conversation:
        try:
            channel = await self._rest.call(Route("POST", "/users/@me/channels"), json={"recipient_id": person})
        except OutcomeUnknown as error:
            raise RetryAfter(str(error)) from error
        return Conversation("discord", self._account, channel["id"])

    async def under(self, top: Conversation, message_id: str, title: str) -> Conversation:
        async with looking():
            channel = await self._servers.channel(int(top.thread or top.channel))
        # Discord lets a bot open a thread that it may not then write in.
        has_threads = isinstance(channel, discord.TextChannel) and (
            channel.permissions_for(channel.guild.me).send_messages_in_threads
        )
        conversation = Conversation(top.platform, top.account, top.channel, message_id)
        await self._threads.expect(conversation, title, target=0 if has_threads else int(top.thread or top.channel))
        return conversation

    async def _top(self, near: Conversation) -> Channel:
        """A forum has no top level, and what is asked in a private thread stays there."""
        parent = await self._servers.channel(int(near.channel))
        if near.thread and not await self._threads.began_at_the_top(near):
            parent = await self._servers.channel(await self._threads.channel_of(near))
        if isinstance(parent, discord.Thread) and not parent.is_private():
            above = await self._servers.channel(parent.parent_id)
            return above if isinstance(above, discord.TextChannel) else parent
        return parent

    async def _named(self, near: Conversation, person: str, named: str) -> Channel | None:
        """From a server, one of its channels. From a direct message, one of any server."""
        servers = await self._servers.around(int(near.channel))
        wanted = named.removeprefix("#").removeprefix(UNKNOWN_CHANNEL).casefold()
        channels = (channel for server in servers for channel in server.text_channels)
        found = [channel for channel in channels if wanted in (str(channel.id), channel.name.casefold())]
        # No refusal may show that a channel exists to someone who is kept out of it.
        found = [channel for channel in found if not person or await _is_member(channel, person)]
        if len(found) > 1:
            raise GiveUp("Several channels have that name. Give the id of the one that you mean.")
        return found[0] if found else None

    def _conversation(self, channel: Channel) -> Conversation:
        if isinstance(channel, discord.Thread):
            return Conversation("discord", self._account, str(channel.parent_id), str(channel.id))
        return Conversation("discord", self._account, str(channel.id))


async def _is_member(channel: discord.abc.GuildChannel | discord.Thread, person: str) -> bool:
    try:
        return _may_post(channel, await channel.guild.fetch_member(int(person)))
    except discord.NotFound:
        return False


def _may_post(channel: discord.abc.GuildChannel | discord.Thread, member: discord.Member) -> bool:
    may = channel.permissions_for(member)
    is_thread = isinstance(channel, discord.Thread)
    return may.view_channel and (may.send_messages_in_threads if is_thread else may.send_messages)
