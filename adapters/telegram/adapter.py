"""The gateway's Adapter for Telegram."""

import zlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

import structlog
from telegram import User
from telegram.constants import ChatAction, ParseMode, ReactionEmoji
from telegram.error import BadRequest, ChatMigrated, EndPointNotFound, InvalidToken, TelegramError

from adapters.telegram import places, webhook
from adapters.telegram.drafts import draft
from adapters.telegram.errors import says, translate
from adapters.telegram.moves import Moves
from adapters.telegram.polling import poll
from adapters.telegram.reading import PLATFORM
from adapters.telegram.render import render
from adapters.telegram.seen import Seen
from adapters.telegram.sending import UPLOAD_BYTES, Sending, is_group, topic_of
from adapters.telegram.settings import Settings
from adapters.telegram.transport import Transport
from adapters.telegram.updates import Updates
from core.adapter import Action, GiveUp, Inbox, Limits, Misconfigured, OutcomeUnknown, Place, Rate, RetryAfter
from core.messages import Attachment, Conversation, Document, File, Incoming, Outgoing, Preview, Text

log = structlog.get_logger()

# A group's 20 calls a minute include edits.
LIMITS = Limits(upload_bytes=UPLOAD_BYTES, download_bytes=20 * 2**20, progress_every=6.0, remembers=True)
TOO_BIG_TO_DOWNLOAD = "Telegram lets bots download files of up to 20 MB. Compress or split this one, and send it again."
TYPING_SECONDS = 4.0
"""Typing shows for five."""


@dataclass(frozen=True)
class Connection:
    transport: Transport
    me: User
    sending: Sending
    moves: Moves


class TelegramAdapter:
    platform = PLATFORM
    limits = LIMITS

    def __init__(self, settings: Settings) -> None:
        self.has_webhook, self.secret = settings.webhook, settings.bot_token.get_secret_value()
        self._settings = settings
        self._connection: Connection | None = None
        self._seen = Seen()
        self._privacy_explained = False
        self._has_drafts = True
        self._without_reactions: set[str] = set()

    def render(self, markdown: str) -> Sequence[Text | Document]:
        return render(markdown)

    def rates(self, conversation: Conversation, action: Action) -> Sequence[Rate]:
        chat = conversation.channel
        if action == "signal" and is_group(conversation) and chat not in self._without_reactions:
            # Telegram names no rate for reactions. This one lets a group's whole minute of requests have one at once.
            return [Rate(f"telegram:reactions:{chat}", 40, 10)]
        if action not in ("post", "upload", "edit"):
            # Typing and drafts share these, and are not messages.
            return [Rate(f"telegram:typing:{chat}", 20, 5), Rate(f"telegram:typing-longer:{chat}", 40, 30)]
        # A chat's one call a second allows short bursts, so it is counted over five.
        rates = [Rate("telegram", 30, 1), Rate(f"telegram:chat:{chat}", 5, 5)]
        if is_group(conversation):
            rates.append(Rate(f"telegram:group:{chat}", 20, 60))
        return rates

    def check(self, headers: Mapping[str, str], body: bytes) -> None:
        webhook.check(self._settings, headers, body)

    async def receive(self, inbox: Inbox) -> None:
        try:
            async with Transport(self._settings) as transport:
                bot = transport.bot
                me = await bot.get_me()
                self._explain_privacy(me)
                moves = Moves(str(me.id), inbox)
                self._connection = Connection(transport, me, Sending(bot), moves)
                await inbox.alone(str(me.id), partial(self._listen, self._connection, inbox))
        except (InvalidToken, EndPointNotFound):
            raise Misconfigured(
                f"{self._settings.api_url.host} refused TELEGRAM_BOT_TOKEN. Copy the current token from @BotFather, "
                "and check that TELEGRAM_API_URL, if set, is the server's root."
            ) from None
        except TelegramError as error:
            raise ConnectionError(f"Could not connect to Telegram: {error.message}") from None
        finally:
            self._connection = None

    async def _listen(self, connection: Connection, inbox: Inbox) -> None:
        bot, me = connection.transport.bot, connection.me
        async with Updates(bot, me, inbox, self._seen, connection.moves) as updates:
            if self.has_webhook:
                await webhook.listen(bot, me, self._settings, inbox, updates)
            else:
                await webhook.withdraw(bot, me, inbox, updates)
                await poll(bot, me, inbox, updates)

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        if (attachment.size or 0) > LIMITS.download_bytes:
            raise GiveUp(TOO_BIG_TO_DOWNLOAD)
        transport = self._connected().transport
        try:
            file = await transport.bot.get_file(attachment.ref)
            if not file.file_path:
                raise GiveUp("Telegram no longer has this file. Send it again.")
            async with aclosing(transport.stream(file.file_path, file.file_size)) as chunks:
                async for chunk in chunks:
                    yield chunk
        except TelegramError as error:
            if says(error, ("file is too big",)):
                raise GiveUp(TOO_BIG_TO_DOWNLOAD) from None
            failure = translate(error)
            # Reading changes nothing, so it is always safe to try again.
            raise (RetryAfter(error.message) if isinstance(failure, OutcomeUnknown) else failure) from None

    async def send(self, message: Outgoing) -> str:
        async with self._calling(message.conversation, formatted=_is_formatted(message)) as connection:
            sent = await connection.sending.post(message)
        self._seen.add(sent, connection.me)
        return str(sent.message_id)

    async def edit(self, message: Outgoing, message_id: str) -> None:
        async with self._calling(message.conversation, formatted=_is_formatted(message)) as connection:
            await connection.sending.edit(message, message_id)

    async def find(self, message: Outgoing) -> str | None:
        raise OutcomeUnknown("Telegram gives a bot no way to look up what it sent")

    async def signal(self, conversation: Conversation, message_id: str, *, first: bool) -> float | None:
        async with self._calling(conversation) as connection:
            bot = connection.transport.bot
            # A group's typing does not say whose request is meant. Its admins may have turned reactions off.
            if first and is_group(conversation) and message_id.isdigit():
                with suppress(BadRequest, EndPointNotFound):
                    await bot.set_message_reaction(conversation.channel, int(message_id), ReactionEmoji.EYES)
                    self._without_reactions.discard(conversation.channel)
                    return None
            if is_group(conversation):
                self._without_reactions.add(conversation.channel)
            await bot.send_chat_action(conversation.channel, ChatAction.TYPING, topic_of(conversation))
        return TYPING_SECONDS

    async def unsignal(self, conversation: Conversation, message_id: str) -> None:
        if is_group(conversation) and message_id.isdigit():
            async with self._calling(conversation) as connection:
                with suppress(BadRequest, ChatMigrated):
                    await connection.transport.bot.set_message_reaction(conversation.channel, int(message_id))

    def streams(self, conversation: Conversation, reply_to: str) -> bool:
        return self._has_drafts and not is_group(conversation)

    async def stream(self, message: Outgoing, message_id: str | None) -> str | None:
        conversation = message.conversation
        if not (isinstance(message.part, Preview) and self.streams(conversation, message.reply_to)):
            raise GiveUp("Telegram shows no draft here.")
        async with self._calling(conversation) as connection:
            try:
                await connection.transport.bot.send_message_draft(
                    int(conversation.channel),
                    zlib.crc32(message.key.encode()) >> 1 or 1,
                    draft(message.part.markdown),
                    topic_of(conversation),
                    ParseMode.HTML,
                )
            except EndPointNotFound:
                self._has_drafts = False
                log.warning("This Bot API server has no drafts, so answers are shown only once they are whole")
        return None

    async def close(self, message: Outgoing, message_id: str) -> None:
        """A draft is no message: the next post replaces it, or it fades."""

    async def delete(self, message: Outgoing, message_id: str) -> None:
        """As for `close`."""

    async def earlier(self, conversation: Conversation, message_id: str, limit: int) -> Sequence[Incoming]:
        return self._seen.earlier(conversation, message_id, limit)

    async def place(self, near: Conversation, person: str, named: str = "") -> Place | None:
        try:
            async with self._calling(near) as connection:
                return await places.place(
                    connection.transport.bot, connection.me, connection.moves, near, person, named
                )
        except OutcomeUnknown as error:
            raise RetryAfter(str(error)) from None

    async def under(self, top: Conversation, message_id: str, title: str) -> Conversation:
        return places.under(top, message_id)

    async def direct(self, person: str) -> Conversation:
        return Conversation(PLATFORM, str(self._connected().me.id), person)

    def _connected(self) -> Connection:
        if not self._connection:
            raise RetryAfter("Telegram is not connected")
        return self._connection

    @asynccontextmanager
    async def _calling(self, conversation: Conversation, *, formatted: bool = False) -> AsyncIterator[Connection]:
        """Lend the connection for calls to one chat, and turn the SDK's errors into the gateway's."""
        connection = self._connected()
        try:
            yield connection
        except ChatMigrated as moved:
            await connection.moves.record(int(conversation.channel), moved.new_chat_id)
            raise RetryAfter("The group has become a supergroup", 0) from None
        except TelegramError as error:
            raise translate(error, formatted=formatted) from None

    def _explain_privacy(self, me: User) -> None:
        if not me.can_read_all_group_messages and not self._privacy_explained:
            self._privacy_explained = True
            log.warning(
                f"Telegram's privacy mode is on: in groups, the bot gets /ask{me.name} and replies to itself, "
                "but may miss @mentions and follow-ups. To change that, make it an admin of the group, or "
                "send /setprivacy to @BotFather, choose Disable, and add the bot to the group again."
            )


def _is_formatted(message: Outgoing) -> bool:
    return not message.plain and not isinstance(message.part, File)
