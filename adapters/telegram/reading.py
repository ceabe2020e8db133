"""Turn Telegram's messages into the gateway's: who wrote what, to whom, in which conversation."""

from collections.abc import Iterator

from telegram import Chat, Message, User

from adapters.telegram.content import author_of, command_of, described, files_of, mentions, sender_of, words_of
from core.messages import Conversation, Incoming, Quote, Readers

PLATFORM = "telegram"
TOPIC = "topic:"
"""Starts the `thread` of a topic. A reply chain's is the bare id of its first message."""
UNNAMED = ("ask", "help", "stop")
"""Commands that count in a group without the bot's name. Any other may be another bot's, and could cost or erase."""


def read(message: Message, bot: User) -> Incoming | None:
    """None if there is nothing in it for this bot."""
    sender, (command, target) = sender_of(message), command_of(message)
    if not sender or message.is_automatic_forward or target not in ("", (bot.username or "").lower()):
        return None
    if not (words_of(message) or files_of(message)):
        return None

    chat, parent = str(message.chat.id), parent_of(message)
    private, answered = message.chat.type == Chat.PRIVATE, sender_of(parent) if parent else None
    to_bot = bool(answered and answered.id == str(bot.id))
    to_another = answered is not None and not to_bot and answered.id != sender.id
    to_another_bot = answered is not None and to_another and answered.is_bot
    named = bool(target) or any(mentions(message, bot))
    chained = not (private or message.is_topic_message)
    if chained:
        # The gateway never learnt the id of a post whose outcome was unknown. Supergroups name its chain's root.
        thread = str(message.message_thread_id if to_bot and message.message_thread_id else message.message_id)
    else:
        thread = f"{TOPIC}{message.message_thread_id}" if message.is_topic_message else ""

    text = "" if message.forward_origin else words_of(message, without=bot)
    # The Start button sends /start, with one more word if the person came by a link.
    if command == "start" and len(text.split()) <= 2:
        text = " ".join(["/help", *text.split()[1:]])
    return Incoming(
        key=f"{chat}:{message.message_id}",
        conversation=Conversation(PLATFORM, str(bot.id), chat, thread),
        message_id=str(message.message_id),
        sender=sender,
        text=text,
        sent_at=message.date.timestamp(),
        addressed=private or named or to_bot or command == "ask" or (command in UNNAMED and not to_another_bot),
        attachments=() if message.forward_origin else files_of(message),
        places=(chat,),
        continues=str(parent.message_id) if parent and (chained or to_bot) else None,
        origin=Conversation(PLATFORM, str(bot.id), chat) if chained and not parent else None,
        # In a reply chain, replying to the bot is merely how one goes on.
        quotes=tuple(_quotes(message, whole_parent=not (chained and to_bot))),
        to_others=to_another or not all(mentions(message, bot)),
        midway=not private and bool(parent or message.is_topic_message),
        readers=Readers("sender" if private else "anyone"),
    )


def parent_of(message: Message) -> Message | None:
    # Whatever is said in a topic arrives as a reply to the topic's creation.
    parent = message.reply_to_message
    return None if parent and parent.forum_topic_created else parent


def _quotes(message: Message, *, whole_parent: bool) -> Iterator[Quote]:
    piece = message.quote.text if message.quote else ""
    if external := message.external_reply:
        yield Quote("reply", author_of(external.origin), piece or described(external), files_of(external))
    elif (parent := parent_of(message)) and (piece or whole_parent):
        sender = sender_of(parent)
        author = author_of(parent.forward_origin) if parent.forward_origin else sender.name if sender else ""
        if (text := piece or words_of(parent)) or files_of(parent):
            yield Quote("reply", author, text, files_of(parent))
    if message.forward_origin:
        yield Quote("forward", author_of(message.forward_origin), words_of(message), files_of(message))
