"""Discord, as the gateway sees it."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import partial

import aiohttp
import discord
import structlog
from discord.http import Route

from adapters.discord.archive import Archive
from adapters.discord.attachments import Downloads
from adapters.discord.connection import Connection
from adapters.discord.history import ThreadHistory
from adapters.discord.incoming import Reception
from adapters.discord.notes import Notes
from adapters.discord.places import Places
from adapters.discord.posting import Poster
from adapters.discord.readable import Reader
from adapters.discord.render import render
from adapters.discord.replies import Replies, Token
from adapters.discord.rest import Rest
from adapters.discord.servers import Servers
from adapters.discord.settings import Settings
from adapters.discord.signs import Signs
from adapters.discord.threads import Threads
from core.adapter import Action, Inbox, Limits, Misconfigured, OutcomeUnknown, Place, Rate, RetryAfter
from core.archive import Opened, Patience, Wanted
from core.messages import Attachment, Conversation, Document, Incoming, Outgoing, Text

log = structlog.get_logger()

# Otherwise the SDK warns at each start that it cannot do voice.
discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False

BAD_TOKEN = (
    "Discord rejected DISCORD_BOT_TOKEN. In the Developer Portal, open your application's Bot page, "
    "choose Reset Token, and use the new one."
)
AUTHENTICATION_FAILED, SHARDING_REQUIRED, DISALLOWED_INTENTS = 4004, 4011, 4014


@dataclass(frozen=True)
class Online:
    poster: Poster
    threads: Threads
    downloads: Downloads
    replies: Replies
    signs: Signs
    history: ThreadHistory
    places: Places
    archive: Archive


class DiscordAdapter:
    platform = "discord"
    limits = Limits(upload_bytes=10 * 2**20, download_bytes=100 * 2**20, private_threads=True)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._message_content = True
        self._online: Online | None = None
        self._tokens: dict[str, Token] = {}

    def render(self, markdown: str) -> Sequence[Text | Document]:
        return render(markdown)

    def rates(self, conversation: Conversation, action: Action) -> Sequence[Rate]:
        route = "post" if action == "upload" else action
        return (
            # Of Discord's 50 requests a second, the rest is for opening threads and catching up.
            Rate(f"discord:{conversation.account}", 20, 1),
            Rate(f"discord:{route}:{conversation.thread or conversation.channel}", 5, 5),
        )

    async def receive(self, inbox: Inbox) -> None:
        # The SDK has no setting for this.
        Route.BASE = self._settings.api_url
        while True:
            try:
                await self._run(inbox)
            except discord.LoginFailure:
                raise Misconfigured(BAD_TOKEN) from None
            except discord.ConnectionClosed as closed:
                if closed.code == AUTHENTICATION_FAILED:
                    raise Misconfigured(BAD_TOKEN) from None
                if closed.code == SHARDING_REQUIRED:
                    raise Misconfigured("The Discord bot is in too many servers for one connection.") from None
                if closed.code != DISALLOWED_INTENTS or not self._message_content:
                    raise ConnectionError(f"Discord closed the connection with code {closed.code}.") from closed
                self._message_content = False
                log.warning(
                    "Discord hides messages that do not mention the bot, so follow-ups need a mention. To change "
                    "that, switch on Message Content Intent on the Developer Portal's Bot page, and restart"
                )
            except aiohttp.ClientHttpProxyError as error:
                # Its own words hold the proxy's address, and perhaps a password.
                raise ConnectionError(f"The proxy refused to connect to Discord, with HTTP {error.status}.") from None
            except (discord.DiscordException, aiohttp.ClientError) as error:
                raise ConnectionError(f"Could not reach Discord: {error}") from error

    async def _run(self, inbox: Inbox) -> None:
        connection = Connection(self._settings, message_content=self._message_content)
        session = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), proxy=self._settings.proxy())
        async with connection, session:
            await connection.login(self._settings.bot_token.get_secret_value())
            assert connection.user
            notes = Notes(inbox, str(connection.user.id))
            rest = Rest(session, self._settings, connection.http.user_agent)
            poster = Poster(rest, notes)
            threads = Threads(rest, notes, poster)
            reception = Reception(notes, threads, Reader(rest))
            replies = Replies(rest, notes, self._tokens)
            downloads = Downloads(session, rest, self._settings.api_url)
            history = ThreadHistory(connection, rest, threads, reception)
            places = Places(Servers(connection), rest, threads, notes.account)
            archive = Archive(connection, rest, threads)
            self._online = Online(poster, threads, downloads, replies, Signs(rest, threads), history, places, archive)
            try:
                await inbox.alone(notes.account, partial(connection.listen, notes, threads, reception, replies))
            finally:
                self._online = None

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        async for chunk in self._connected().downloads.stream(attachment):
            yield chunk

    async def send(self, message: Outgoing) -> str:
        online = self._connected()
        await online.threads.open(message)
        to = await online.threads.destination(message)
        return str(await online.replies.send(message, to.channel) or await online.poster.post(message, to))

    async def edit(self, message: Outgoing, message_id: str) -> None:
        online = self._connected()
        await online.poster.edit(message, await online.threads.channel_of(message.conversation), message_id)

    async def find(self, message: Outgoing) -> str | None:
        online = self._connected()
        if await online.replies.may_have_sent(message):
            raise OutcomeUnknown("Discord cannot be asked whether a command's reply arrived.")
        found = await online.poster.find(message, await online.threads.destination(message))
        return str(found) if found else None

    async def signal(self, conversation: Conversation, message_id: str, *, first: bool) -> float | None:
        return await self._connected().signs.show(conversation, message_id, first=first)

    async def unsignal(self, conversation: Conversation, message_id: str) -> None:
        await self._connected().signs.clear(conversation, message_id)

    async def earlier(self, conversation: Conversation, message_id: str, limit: int) -> Sequence[Incoming]:
        return await self._connected().history.earlier(conversation, message_id, limit)

    async def zone_of(self, person: str) -> str:
        return ""

    async def open(self, wanted: Wanted, patiently: Patience) -> Opened:
        return await self._connected().archive.open(wanted, patiently)

    async def place(self, near: Conversation, person: str, named: str = "") -> Place | None:
        return await self._connected().places.place(near, person, named)

    async def under(self, top: Conversation, message_id: str, title: str) -> Conversation:
        return await self._connected().places.under(top, message_id, title)

    async def direct(self, person: str) -> Conversation:
        return await self._connected().places.direct(person)

    def _connected(self) -> Online:
        if self._online is None:
            raise RetryAfter("Discord is not connected yet.")
        return self._online
