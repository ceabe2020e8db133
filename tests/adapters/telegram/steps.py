import time

from core.messages import Conversation, Outgoing, Text
from tests.emulators.base import until

TEXT = Text('See <a href="https://example.com/q3">this</a>', "See https://example.com/q3")


def answer(message, part=TEXT, **options):
    return Outgoing("key", message.conversation, part, time.time(), **{"reply_to": message.message_id} | options)


def to_room(room, part=TEXT):
    return Outgoing("key", Conversation("telegram", "1", str(room.id)), part, time.time())


async def accepted(telegram, inbox):
    """Everything that was accepted, once all that was said has been read."""
    await until(lambda: not telegram.updates.pending)
    return inbox.messages


def logged(logs, words):
    return [entry for entry in logs if words in entry["event"]]
