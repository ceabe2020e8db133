"""What one message holds, as a person would read it: its words, its file, and what it quotes."""

import re

from telegram import (
    ExternalReplyInfo,
    Message,
    MessageEntity,
    MessageOrigin,
    MessageOriginChannel,
    MessageOriginChat,
    MessageOriginHiddenUser,
    MessageOriginUser,
    User,
)

from adapters.telegram import rich
from core.messages import Attachment, Sender

_COMMAND = re.compile(r"/(\w+(?:-\w+)*)(?:@(\w+))?")
"""Telegram's own entity ends at a hyphen, which the name of a skill may hold."""


def sender_of(message: Message) -> Sender | None:
    # For an anonymous admin or someone posting as a channel, `from` is a stand-in bot that all of them share.
    if chat := message.sender_chat:
        return Sender(str(chat.id), message.author_signature or chat.effective_name or str(chat.id))
    return person(message.from_user) if message.from_user else None


def person(user: User) -> Sender:
    return Sender(str(user.id), user.full_name, user.is_bot)


def author_of(origin: MessageOrigin) -> str:
    match origin:
        case MessageOriginUser():
            return origin.sender_user.full_name
        case MessageOriginHiddenUser():
            return origin.sender_user_name
        case MessageOriginChat():
            return origin.author_signature or origin.sender_chat.effective_name or ""
        case MessageOriginChannel():
            return origin.chat.effective_name or ""
    return ""


def entities_of(message: Message) -> dict[MessageEntity, str]:
    return message.parse_entities() if message.text else message.parse_caption_entities()


def command_of(message: Message) -> tuple[str, str]:
    """The command that starts the message, and the bot that it names, in lower case. Either may be empty."""
    match = _command(message)
    return (match[1].lower(), (match[2] or "").lower()) if match else ("", "")


def _command(message: Message) -> re.Match[str] | None:
    if message.forward_origin:
        return None
    if tree := rich.tree_of(message):
        return _COMMAND.match(rich.words(tree)) if rich.starts_with_command(tree) else None
    starts = any(entity.type == MessageEntity.BOT_COMMAND and entity.offset == 0 for entity in entities_of(message))
    return _COMMAND.match(message.text or message.caption or "") if starts else None


def mentions(message: Message, bot: User) -> list[bool]:
    """For each mention in the message, whether it is of the bot."""
    if message.forward_origin:
        return []
    return rich.mentions(rich.tree_of(message), bot) + [
        _is_bot(entity, text, bot)
        for entity, text in entities_of(message).items()
        if entity.type in (MessageEntity.MENTION, MessageEntity.TEXT_MENTION)
    ]


def words_of(message: Message, *, without: User | None = None) -> str:
    """The text with hidden links shown. What is said to a bot is read `without` its name."""
    if tree := rich.tree_of(message):
        text = rich.words(tree, without=without)
        if without and (command := _command(message)):
            return (_spelled(command) + text.removeprefix(command[0])).strip()
        return text
    # Entities count UTF-16 units, which are two bytes here. Replacing from the end keeps earlier offsets true.
    units = bytearray((message.text or message.caption or described(message)).encode("utf-16-le"))
    untouched = len(units)
    for entity, text in sorted(entities_of(message).items(), key=lambda item: -item[0].offset):
        start, end = 2 * entity.offset, 2 * (entity.offset + entity.length)
        if end > untouched:
            continue
        if without and entity.type == MessageEntity.BOT_COMMAND and start == 0 and (command := _command(message)):
            replacement = _spelled(command)
            end = min(len(command[0].encode("utf-16-le")), untouched)
        elif without and _is_bot(entity, text, without):
            replacement = ""
            if start and units[start - 2 : start] == " ".encode("utf-16-le"):
                start -= 2
            elif units[end : end + 2].decode("utf-16-le", "replace") in (",", ":"):
                end += 2
        elif entity.type == MessageEntity.TEXT_LINK:
            replacement = f"{text} ({entity.url})"
        else:
            continue
        units[start:end] = replacement.encode("utf-16-le")
        untouched = 2 * entity.offset
    return units.decode("utf-16-le").strip()


def _spelled(command: re.Match[str]) -> str:
    return "" if command[1].lower() == "ask" else f"/{command[1].lower()}"


def _is_bot(entity: MessageEntity, text: str, bot: User) -> bool:
    if entity.type == MessageEntity.MENTION:
        return text.lower() == bot.name.lower()
    return entity.type == MessageEntity.TEXT_MENTION and entity.user == bot


def described(message: Message | ExternalReplyInfo) -> str:
    """A line for what is neither text nor a file."""
    if sticker := message.sticker:
        return f"[Sticker: {sticker.emoji}]" if sticker.emoji else "[Sticker]"
    if venue := message.venue:
        return f"[Place: {venue.title}, {venue.address}, at {venue.location.latitude}, {venue.location.longitude}]"
    if location := message.location:
        return f"[Location: {location.latitude}, {location.longitude}]"
    if contact := message.contact:
        return f"[Contact: {' '.join(filter(None, (contact.first_name, contact.last_name)))}, {contact.phone_number}]"
    if poll := message.poll:
        return f"[Poll: {poll.question} Options: {'; '.join(option.text for option in poll.options)}]"
    if checklist := message.checklist:
        return f"[Checklist: {checklist.title}: {'; '.join(task.text for task in checklist.tasks)}]"
    if dice := message.dice:
        return f"[Dice: {dice.emoji} {dice.value}]"
    for kind in ("story", "game", "invoice", "paid_media", "giveaway"):
        if getattr(message, kind):
            return f"[{kind.replace('_', ' ').capitalize()}, which a bot cannot open]"
    return ""


def files_of(message: Message | ExternalReplyInfo) -> tuple[Attachment, ...]:
    """Only a rich message has more than one."""
    number = f"-{message.message_id}" if message.message_id else ""
    sizes = message.photo or (message.live_photo and message.live_photo.photo) or ()
    for media, kind, suffix in (
        (message.document, "file", ""),
        (max(sizes, key=lambda size: size.width * size.height, default=None), "photo", ".jpg"),
        (message.audio, "audio", ".mp3"),
        (message.voice, "voice", ".ogg"),
        (message.video_note, "voice", ".mp4"),
        (message.video or message.animation, "video", ".mp4"),
    ):
        if media:
            name = getattr(media, "file_name", None) or f"{kind}{number}{suffix}"
            return (Attachment(name, media.file_id, media.file_size, voice=kind == "voice"),)
    return tuple(rich.files(rich.tree_of(message), number))
