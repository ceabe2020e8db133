"""A group that becomes a supergroup gets a new id, and numbers its messages afresh."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

import structlog
from telegram import Chat

from core.adapter import Inbox
from core.messages import Conversation, Incoming

log = structlog.get_logger()


class Moves:
    def __init__(self, account: str, inbox: Inbox) -> None:
        self._account, self._inbox = account, inbox
        self._other_ids: dict[int, str | None] = {}
        # A send may learn of the move while the old group's last messages are still being read.
        self._moving = asyncio.Lock()

    async def record(self, old: int, new: int) -> None:
        async with self._moving:
            await self._inbox.moved(self._account, str(old), str(new))
            await self._inbox.note(f"upgraded-from:{new}", str(old))
            await self._inbox.note(f"upgraded-to:{old}", str(new))
            if self._other_ids.get(old) != str(new):
                log.info("A Telegram group became a supergroup, with a new id", old=old, new=new)
            self._other_ids |= {old: str(new), new: str(old)}

    async def other_id(self, chat: Chat) -> str | None:
        """The id that a supergroup had, or that a group has now."""
        if chat.type == Chat.PRIVATE:
            return None
        # Another replica may learn at any time that a group has moved.
        if chat.id not in self._other_ids or (chat.type == Chat.GROUP and not self._other_ids[chat.id]):
            noted = await self._inbox.recall(f"upgraded-{'to' if chat.type == Chat.GROUP else 'from'}:{chat.id}")
            self._other_ids[chat.id] = self._other_ids.get(chat.id) or noted
        return self._other_ids[chat.id]

    async def places(self, chat: Chat) -> tuple[str, ...]:
        """An allow-list may name either id."""
        other = await self.other_id(chat)
        return (str(chat.id), other) if other else (str(chat.id),)

    @asynccontextmanager
    async def placed(self, chat: Chat, message: Incoming) -> AsyncIterator[Incoming]:
        """The message where its conversation is now, and stays until the block ends."""
        async with self._moving:
            message = replace(message, places=await self.places(chat))
            if chat.type == Chat.GROUP and (new := await self.other_id(chat)):
                message = _moved(message, new)
            yield message


def from_before(old: str, message_id: str) -> str:
    """The id under which the gateway keeps a message of the old group."""
    return f"{old}/{message_id}"


def _moved(message: Incoming, new: str) -> Incoming:
    old = message.conversation.channel

    def there(conversation: Conversation) -> Conversation:
        return replace(conversation, channel=new, thread=from_before(old, conversation.thread))

    return replace(
        message,
        conversation=there(message.conversation),
        message_id=from_before(old, message.message_id),
        continues=message.continues and from_before(old, message.continues),
        origin=message.origin and replace(message.origin, channel=new),
    )
