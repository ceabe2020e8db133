"""Channels with their servers' roles. Only the replica that listens has the gateway's cache, so the others ask."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import discord

from adapters.discord.incoming import Channel
from adapters.discord.rest import Refused
from core.adapter import RetryAfter

LOOKUP_SECONDS = 15


class Servers:
    """What is asked for is not kept, since nothing would say when it changes."""

    def __init__(self, client: discord.Client) -> None:
        self._client = client

    async def channel(self, id: int) -> Channel:
        channel = self._client.get_channel(id) or await self._client.fetch_channel(id)
        if isinstance(channel, discord.abc.GuildChannel | discord.Thread):
            channel.guild = await self._server(channel.guild.id)
        return channel

    async def around(self, id: int) -> Sequence[discord.Guild]:
        """The channel's server, or for a direct message, all of the bot's."""
        if isinstance(here := await self.channel(id), discord.abc.GuildChannel):
            return [here.guild]
        listed = self._client.guilds or [server async for server in self._client.fetch_guilds(with_counts=False)]
        return [await self._server(server.id) for server in listed]

    async def _server(self, id: int) -> discord.Guild:
        if (server := self._client.get_guild(id)) and server.me:
            return server
        assert self._client.user
        http = self._client.http
        data: Any = await http.get_guild(id, with_counts=False)
        data["channels"] = await http.get_all_guild_channels(id)
        data["members"] = [await http.get_member(id, self._client.user.id)]
        return discord.Guild(data=data, state=self._client._connection)


@asynccontextmanager
async def looking() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            yield
    except (discord.NotFound, discord.Forbidden) as error:
        raise Refused(error) from None
    except (discord.DiscordException, aiohttp.ClientError, OSError) as error:
        raise RetryAfter(f"Discord did not describe the channel ({type(error).__name__}).") from None
