"""What a thread held before the bot was called into it."""

from typing import TYPE_CHECKING

import discord
from discord.http import Route

from adapters.discord.ids import moment_of
from adapters.discord.incoming import Reception, is_empty
from adapters.discord.posting import MESSAGE, MESSAGES, MOST_PAGES, PAGE
from adapters.discord.rest import Refused, Rest
from adapters.discord.servers import Servers, looking
from adapters.discord.threads import Threads
from core.adapter import GiveUp
from core.messages import Conversation, Incoming

if TYPE_CHECKING:
    from discord.types.message import Message as Posted


class ThreadHistory:
    def __init__(self, client: discord.Client, rest: Rest, threads: Threads, reception: Reception) -> None:
        self._client, self._rest, self._threads, self._reception = client, rest, threads, reception

    async def earlier(self, conversation: Conversation, message_id: str, limit: int) -> list[Incoming]:
        thread = await self._threads.channel_of(conversation)
        if thread == int(conversation.channel) or limit < 1:
            return []
        async with looking():
            parent = await Servers(self._client).channel(int(conversation.channel))
        if not isinstance(parent, discord.abc.GuildChannel):
            return []
        # Discord would not refuse: it would show an empty thread.
        if not parent.permissions_for(parent.guild.me).read_message_history:
            raise GiveUp("The bot cannot read this thread's earlier messages. Give it Read Message History.")
        route, end = Route("GET", MESSAGES, channel_id=thread), moment_of(message_id) or 2**63 - 1
        first = self._readable(await self._rest.call(route, params={"after": thread - 1, "limit": 1}), parent.guild)
        if all(message.id != thread for message in first) and isinstance(parent, discord.TextChannel):
            first = await self._starter(parent, thread) or first
        found = {message.id: message for message in first if message.id < end}
        for _ in range(MOST_PAGES):
            page: list[Posted] = await self._rest.call(route, params={"before": end, "limit": PAGE})
            for message in self._readable(page, parent.guild):
                if len(found) < limit:
                    found[message.id] = message
            if len(page) < PAGE or len(found) == limit:
                break
            end = int(page[-1]["id"])
        places = str(thread), conversation.channel, str(parent.guild.id)
        return [await self._reception.read(found[id], conversation, places) for id in sorted(found)]

    async def _starter(self, parent: discord.TextChannel, thread: int) -> list[discord.Message]:
        """History need not bring the message that a thread was begun from. A thread need not have one."""
        try:
            posted = await self._rest.call(Route("GET", MESSAGE, channel_id=parent.id, message_id=thread))
        except Refused:
            return []
        return self._readable([posted], parent.guild)

    def _readable(self, page: "list[Posted]", guild: discord.Guild) -> list[discord.Message]:
        messages = []
        for posted in page:
            # A thread begun from a message holds only a pointer to it.
            is_pointer = posted["type"] == discord.MessageType.thread_starter_message.value
            if data := posted.get("referenced_message") if is_pointer else posted:
                channel = self._client.get_partial_messageable(int(data["channel_id"]), guild_id=guild.id)
                messages.append(discord.Message(state=guild._state, channel=channel, data=data))
        return [message for message in messages if self._reception.is_anothers(message) and not is_empty(message)]
