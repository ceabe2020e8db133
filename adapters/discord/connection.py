"""The gateway connection, which discord.py keeps alive and resumes."""

import asyncio
import time

import aiohttp
import discord
import structlog
from discord.gateway import DiscordWebSocket
from yarl import URL

from adapters.discord.commands import Commands
from adapters.discord.incoming import Reception
from adapters.discord.intake import Deletion, Edit, Intake, NewSession, ServerChanged
from adapters.discord.notes import Notes
from adapters.discord.replies import Replies
from adapters.discord.sdk_calls import guard
from adapters.discord.settings import DISCORD_GATEWAY, Settings
from adapters.discord.threads import Threads
from core.adapter import Misconfigured

log = structlog.get_logger()

IDENTIFY_EVERY = 5.0
SILENCE_SECONDS = 60.0
"""Discord answers a heartbeat about every 41 seconds, so a socket that is silent for this long is dead."""
LOOKUP_SECONDS = 10
FEW_IDENTIFIES = 50
SPARE_IDENTIFIES = 5


class Connection(discord.Client):
    """Handlers only queue their event: discord.py runs them side by side, which would lose the order."""

    def __init__(self, settings: Settings, *, message_content: bool) -> None:
        intents = discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=message_content)
        # Nothing here waits for the SDK's `ready`: each server is taken as it arrives.
        super().__init__(
            intents=intents,
            max_messages=None,
            guild_ready_timeout=0.1,
            heartbeat_timeout=SILENCE_SECONDS,
            proxy=settings.proxy(),
        )
        guard(self.http)
        self._settings = settings
        self._identified_at = 0.0
        self._listening = False

    async def listen(self, notes: Notes, threads: Threads, reception: Reception, replies: Replies) -> None:
        """Hand over messages and commands until the connection is lost beyond resuming."""
        self._inbox, self._intake = notes.inbox, Intake(self, notes, threads, reception)
        await self._intake.prepare()
        if wait := await self._ask_for_gateway():
            log.error(
                "Discord's daily limit on new connections is nearly used up, and passing it would reset the token. "
                "Look for what keeps restarting the bot",
                waiting_seconds=round(wait),
            )
            await asyncio.sleep(wait)
        self._commands = commands = Commands(self, notes.inbox, self._intake, reception, replies)
        # With reconnect=False the SDK still resumes a session, but leaves a failure to connect to our caller.
        essential = [asyncio.create_task(self.connect(reconnect=False)), asyncio.create_task(self._intake.run())]
        tasks = [*essential, asyncio.create_task(commands.register())]
        try:
            await next(asyncio.as_completed(essential))
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, commands.close(), return_exceptions=True)
        raise ConnectionError("Discord closed the connection.")

    async def _ask_for_gateway(self) -> float:
        """Point the SDK at the gateway. Returns the seconds to wait so that the day's identifies last the day."""
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                _, named, limit = await self.http.get_bot_gateway()
        except (discord.GatewayNotFound, aiohttp.ClientError, OSError, LookupError, TypeError) as error:
            if not (known := self._settings.gateway(DISCORD_GATEWAY)):
                raise ConnectionError("DISCORD_API_URL did not name a gateway. Set DISCORD_GATEWAY_URL.") from error
            log.warning("Discord did not name its gateway, so the usual one is used", why=type(error).__name__)
            DiscordWebSocket.DEFAULT_GATEWAY = URL(known)
            return 0
        if not (gateway := self._settings.gateway(named)):
            raise Misconfigured(
                f"DISCORD_API_URL is not Discord's, yet it names Discord's own gateway. If the token may go there, "
                f"set DISCORD_GATEWAY_URL to {named}."
            )
        DiscordWebSocket.DEFAULT_GATEWAY = URL(gateway)
        if limit["remaining"] > FEW_IDENTIFIES:
            return 0
        return limit["reset_after"] / 1000 / max(limit["remaining"] - SPARE_IDENTIFIES, 1)

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        if not initial:
            await asyncio.sleep(self._identified_at + IDENTIFY_EVERY - time.monotonic())
            if await self._ask_for_gateway():
                raise ConnectionError("Discord ended the session, and few new ones are left for today.")
        self._identified_at = time.monotonic()

    async def on_connect(self) -> None:
        self._intake.events.put_nowait(NewSession(tuple(guild.id for guild in self.guilds)))
        await self.on_resumed()

    async def on_resumed(self) -> None:
        self._listening = True
        self._inbox.connected(str(self.user))

    async def on_disconnect(self) -> None:
        if self._listening:
            self._listening = False
            self._inbox.disconnected("Discord's gateway closed the connection or went silent.")

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._intake.events.put_nowait(ServerChanged(guild.id))

    async def on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._intake.events.put_nowait(ServerChanged(guild.id))

    async def on_message(self, message: discord.Message) -> None:
        self._intake.events.put_nowait(message)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        # Discord also reports a link's preview arriving, which sets no time of editing.
        if event.message.edited_at:
            self._intake.events.put_nowait(Edit(event.channel_id, event.message))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._intake.events.put_nowait(Deletion(event.channel_id, (event.message_id,)))

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._intake.events.put_nowait(Deletion(event.channel_id, tuple(sorted(event.message_ids))))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if interaction.type is discord.InteractionType.component:
            self._commands.click(interaction)
