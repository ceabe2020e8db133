"""Turning Discord's messages and commands into the gateway's, and committing them."""

from collections import deque
from dataclasses import replace
from datetime import datetime

import discord

from adapters.discord import pastes
from adapters.discord.attachments import describe
from adapters.discord.ids import COMMAND
from adapters.discord.notes import Notes
from adapters.discord.readable import Reader, words_of
from adapters.discord.threads import Opening, Threads, thread_name
from core.adapter import Receipt
from core.messages import Conversation, Incoming, Quote, Readers, Sender, Text

Channel = discord.abc.GuildChannel | discord.abc.PrivateChannel | discord.Thread
WRITTEN = (
    discord.MessageType.default,
    discord.MessageType.reply,
    discord.MessageType.chat_input_command,
    discord.MessageType.context_menu_command,
)


class Reception:
    def __init__(self, notes: Notes, threads: Threads, reader: Reader) -> None:
        self._account, self._inbox, self._threads, self._reader = int(notes.account), notes.inbox, threads, reader
        self._pastes = pastes.Pastes(notes)
        self._revised: deque[tuple[int, datetime | None]] = deque(maxlen=1000)
        """Once a message has been edited, each preview or pin that follows looks like that edit again."""

    async def prepare(self) -> None:
        await self._pastes.load()

    def is_anothers(self, message: discord.Message) -> bool:
        """False for the bot's own messages and system messages."""
        return message.author.id != self._account and message.type in WRITTEN

    def may_concern_us(self, message: discord.Message) -> bool:
        """False for a channel's chatter too."""
        if not self.is_anothers(message):
            return False
        if self._is_addressed(message):
            return True
        if is_empty(message):
            return False
        at_the_top = isinstance(message.channel, discord.abc.GuildChannel)
        return not at_the_top or bool(self._continues(message) or self._pastes.before(message))

    async def accept_message(self, message: discord.Message, channel: Channel) -> Receipt:
        incoming = await self._incoming(message, channel)
        receipt = await self._threads.accept(incoming, self._thread_for(message, incoming, channel))
        if incoming.linger and receipt in (Receipt.ACCEPTED, Receipt.DUPLICATE):
            await self._pastes.expect_more(message, incoming)
        return receipt

    async def revise(self, message: discord.Message, channel: Channel) -> None:
        if not self.is_anothers(message) or (message.id, message.edited_at) in self._revised:
            return
        # The edit may have taken the mention out.
        began_a_thread = await self._threads.opening(await self._conversation(channel, message.id))
        if not (self.may_concern_us(message) or (began_a_thread and not is_empty(message))):
            return
        incoming = await self._incoming(message, channel)
        await self._threads.revise(incoming, self._thread_for(message, incoming, channel))
        self._revised.append((message.id, message.edited_at))

    async def accept_ask(
        self, command: discord.Interaction, channel: Channel, goal: str, file: discord.Attachment | None, request: Text
    ) -> Receipt:
        incoming = await self._command(command, channel, goal)
        incoming = replace(incoming, attachments=(describe(file),) if file else ())
        if not isinstance(channel, discord.abc.GuildChannel):
            return await self._inbox.accept(incoming)
        return await self._threads.accept(incoming, _opening(incoming, channel, request=request))

    async def accept_command(self, command: discord.Interaction, channel: Channel, text: str) -> Receipt:
        """At the top of a channel it begins no conversation, so no thread is ever opened for it."""
        incoming = await self._command(command, channel, text)
        return await self._inbox.accept(replace(incoming, conversation=incoming.origin or incoming.conversation))

    async def readable(self, text: str, guild: discord.Guild | None) -> str:
        return await self._reader.read(text, guild, omit=self._our_ids(guild))

    async def read(self, message: discord.Message, conversation: Conversation, places: tuple[str, ...]) -> Incoming:
        """What a message is, whether it comes live or from history."""
        ours = self._our_ids(message.guild)
        replied_to = _replied_to(message)
        named = _mentioned(message) | ({replied_to.author.id} if replied_to else set())
        return Incoming(
            key=str(message.id),
            conversation=conversation,
            message_id=str(message.id),
            sender=sender_of(message.author, is_webhook=bool(message.webhook_id)),
            text=await self._reader.read(words_of(message), message.guild, message.mentions, omit=ours),
            sent_at=message.created_at.timestamp(),
            addressed=self._is_addressed(message),
            attachments=tuple(describe(file, message) for file in message.attachments),
            places=places,
            quotes=(*await self._forwards(message), *(await self._reply(replied_to) if replied_to else ())),
            to_others=message.mention_everyone or bool(named - ours - {message.author.id}),
        )

    async def _incoming(self, message: discord.Message, channel: Channel) -> Incoming:
        incoming = await self.read(message, await self._conversation(channel, message.id), places_of(channel))
        incoming = replace(_placed(incoming, channel, message.id), continues=self._continues(message))
        if not incoming.addressed and (piece := self._pastes.before(message)):
            incoming = replace(
                incoming,
                addressed=True,
                conversation=piece.conversation,
                message_id=piece.message_id if incoming.origin else incoming.message_id,
                continues=piece.continues,
            )
        return replace(incoming, linger=pastes.LINGER if pastes.is_full(message) else 0)

    def _thread_for(self, message: discord.Message, incoming: Incoming, channel: Channel) -> Opening | None:
        if isinstance(channel, discord.abc.GuildChannel) and self._is_addressed(message):
            return _opening(incoming, channel, root=message.id)
        return None

    async def _command(self, command: discord.Interaction, channel: Channel, text: str) -> Incoming:
        incoming = Incoming(
            key=str(command.id),
            conversation=await self._conversation(channel, command.id),
            message_id=f"{COMMAND}{command.id}",
            sender=sender_of(command.user),
            text=await self.readable(text, command.guild),
            sent_at=command.created_at.timestamp(),
            addressed=True,
            places=places_of(channel),
        )
        return _placed(incoming, channel, command.id)

    async def _reply(self, earlier: discord.Message) -> list[Quote]:
        """A forward can mention nobody, so in a channel people show one to the bot by replying to it."""
        text = await self._reader.read(words_of(earlier), earlier.guild, earlier.mentions)
        files = tuple(describe(file, earlier) for file in earlier.attachments)
        own = [Quote("reply", earlier.author.display_name, text, files)] if text or files else []
        return own + await self._forwards(earlier)

    async def _forwards(self, message: discord.Message) -> list[Quote]:
        """Discord does not say who wrote what is forwarded."""
        return [
            Quote(
                "forward",
                "",
                await self._reader.read(words_of(snapshot), message.guild),
                tuple(describe(file, message) for file in snapshot.attachments),
            )
            for snapshot in message.message_snapshots
        ]

    async def _conversation(self, channel: Channel, began_with: int) -> Conversation:
        if isinstance(channel, discord.Thread):
            return await self._threads.conversation_in(channel.parent_id, channel.id)
        thread = str(began_with) if isinstance(channel, discord.abc.GuildChannel) else ""
        return Conversation("discord", str(self._account), str(channel.id), thread)

    def _our_ids(self, guild: discord.Guild | None) -> set[int]:
        """The bot, and the role of the same name that people often pick in its place."""
        return {self._account, guild.self_role.id} if guild and guild.self_role else {self._account}

    def _is_addressed(self, message: discord.Message) -> bool:
        is_direct = isinstance(message.channel, discord.DMChannel)
        return is_direct or bool(_mentioned(message) & self._our_ids(message.guild))

    def _continues(self, message: discord.Message) -> str | None:
        """The id of the bot's own message that this one replies to."""
        earlier = _replied_to(message)
        return str(earlier.id) if earlier and earlier.author.id == self._account else None


def is_empty(message: discord.Message) -> bool:
    """Without the Message Content intent, whatever does not address the bot arrives so."""
    shown: list[discord.Message | discord.MessageSnapshot] = [message, *message.message_snapshots]
    return not any(words_of(each) or each.attachments for each in shown)


def sender_of(user: discord.User | discord.Member, *, is_webhook: bool = False) -> Sender:
    return Sender(str(user.id), user.display_name, user.bot or is_webhook)


def places_of(channel: Channel) -> tuple[str, ...]:
    if isinstance(channel, discord.Thread):
        return str(channel.id), str(channel.parent_id), str(channel.guild.id)
    if isinstance(channel, discord.abc.GuildChannel):
        return str(channel.id), str(channel.guild.id)
    return (str(channel.id),)


def readers_of(channel: Channel) -> Readers:
    if isinstance(channel, discord.Thread) and channel.is_private():
        return Readers("anyone", apart=str(channel.id))
    return Readers("sender" if isinstance(channel, discord.DMChannel) else "anyone")


def _placed(incoming: Incoming, channel: Channel, id: int) -> Incoming:
    incoming = replace(incoming, readers=readers_of(channel))
    if isinstance(channel, discord.abc.GuildChannel):
        return replace(incoming, origin=replace(incoming.conversation, thread=""))
    # A forum post's first message has the thread's own id.
    return replace(incoming, midway=isinstance(channel, discord.Thread) and id != channel.id)


def _opening(
    incoming: Incoming, channel: discord.abc.GuildChannel, root: int = 0, request: Text | None = None
) -> Opening:
    # Discord lets a bot open a thread that it may not then write in.
    is_barred = channel.guild.me and not channel.permissions_for(channel.guild.me).send_messages_in_threads
    return Opening(name=thread_name(incoming), root=root, request=request, target=channel.id if is_barred else 0)


def _mentioned(message: discord.Message) -> set[int]:
    return {user.id for user in message.mentions} | {role.id for role in message.role_mentions}


def _replied_to(message: discord.Message) -> discord.Message | None:
    earlier = message.reference.resolved if message.reference else None
    return earlier if isinstance(earlier, discord.Message) else None
