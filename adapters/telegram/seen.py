"""The newest messages of each group, in memory only. Telegram has no method to read history."""

from dataclasses import dataclass, replace

from telegram import Chat, Message, MessageOriginUser, User

from adapters.telegram.reading import TOPIC, parent_of, read
from core.messages import Conversation, Incoming

MESSAGES = 200
"""In each group."""
GROUPS = 100


@dataclass(frozen=True)
class Entry:
    thread: str
    """The topic, or the first known message of the reply chain."""
    message: Incoming


class Seen:
    def __init__(self) -> None:
        self._groups: dict[str, dict[int, Entry]] = {}

    def add(self, message: Message, me: User, *, placed: Incoming | None = None) -> None:
        """Keep a message, or its new text. `placed` is how it was read as a part of an act."""
        if message.chat.type == Chat.PRIVATE or not (incoming := placed or read(message, me)):
            return
        chat = str(message.chat.id)
        entries = self._groups[chat] = self._groups.pop(chat, {})
        # This is all that a bot in privacy mode sees of what others said, and all that any bot sees of most bots.
        if (parent := parent_of(message)) and parent.message_id not in entries:
            self.add(parent, me)
        if message.is_topic_message:
            thread = incoming.conversation.thread
        elif known := entries.get(message.message_id) or entries.get(int(incoming.continues or 0)):
            thread = known.thread
        else:
            thread = str(message.message_thread_id or incoming.continues or message.message_id)
        # What it replies to is here in its own right.
        forwards = tuple(quote for quote in incoming.quotes if quote.kind == "forward")
        entries[message.message_id] = Entry(thread, replace(incoming, quotes=forwards))
        if len(entries) > MESSAGES:
            del entries[next(iter(entries))]
        if len(self._groups) > GROUPS:
            del self._groups[next(iter(self._groups))]

    def earlier(self, conversation: Conversation, message_id: str, limit: int) -> list[Incoming]:
        entries = self._groups.get(conversation.channel, {})
        if not message_id.isdigit():
            return []
        thread, quoted = conversation.thread, None
        if not thread.startswith(TOPIC):
            if not (own := entries.get(int(message_id))):
                return []
            thread, quoted = own.thread, own.message.continues
        messages = [
            entry.message
            for number, entry in sorted(entries.items())
            if entry.thread == thread and number < int(message_id) and entry.message.sender.id != conversation.account
        ]
        # The message that it replies to has come with it as a quote.
        messages = [message for message in messages if message.message_id != quoted]
        return (messages[:1] + messages[max(1, len(messages) - limit + 1) :])[:limit]

    def find(self, chat: str, origin: MessageOriginUser) -> str | None:
        """The id of the message that this person sent in that second, unless they sent several in different chains."""
        found = {
            entry.thread: entry.message.message_id
            for entry in self._groups.get(chat, {}).values()
            if (entry.message.sender.id, entry.message.sent_at) == (str(origin.sender_user.id), origin.date.timestamp())
        }
        return next(iter(found.values())) if len(found) == 1 else None
