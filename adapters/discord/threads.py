"""Where a conversation's messages go, and opening its thread when the first one is sent.

A conversation that starts in a channel is named for the mention or the /ask that began it. A mention's thread gets
that same id from Discord. An /ask leaves no message, so the bot posts the request and opens the thread on that.
"""

import asyncio
import textwrap
from dataclasses import replace
from weakref import WeakValueDictionary

import structlog
from discord.http import Route
from pydantic import BaseModel

from adapters.discord.ids import message_of
from adapters.discord.notes import Notes
from adapters.discord.posting import CLOCK_SLACK, Destination, Poster
from adapters.discord.rest import Code, Refused, Rest
from core.adapter import OutcomeUnknown, Receipt, RetryAfter
from core.messages import Conversation, Incoming, Outgoing, Text
from core.policy.secrets import scrubbed

log = structlog.get_logger()


class Opening(BaseModel):
    """How far the thread of a conversation that began in a channel has come."""

    name: str = ""
    request: Text | None = None
    """What to post, where there is no message yet to open the thread on."""
    root: int = 0
    """The message that the thread is opened on, whose id it shares."""
    target: int = 0
    """Where messages go, once that is settled: the thread, or the channel if there can be no thread."""

    @property
    def wordless(self) -> "Opening":
        """What is noted until the gateway has taken the message, whose sender may be a stranger."""
        request = self.request and Text("A request by /ask", "A request by /ask")
        return Opening(name="Request", request=request, root=self.root, target=self.target)


def thread_name(message: Incoming) -> str:
    subject = scrubbed(message.text.strip() or ", ".join(file.name for file in message.attachments))
    return _fitted(" ".join(subject.split()) or f"Chat with {message.sender.name}")


def _fitted(subject: str) -> str:
    # 50 characters fit Discord's 100 however it counts them.
    name = textwrap.wrap(subject, 50)[0]
    # JSON can carry half of an emoji, which could be neither noted nor sent back.
    return name.encode(errors="replace").decode()


class Threads:
    def __init__(self, rest: Rest, notes: Notes, poster: Poster) -> None:
        self._rest, self._notes, self._poster = rest, notes, poster
        self._locks: WeakValueDictionary[Conversation, asyncio.Lock] = WeakValueDictionary()

    async def accept(self, message: Incoming, opening: Opening | None) -> Receipt:
        """Commit a message, having first noted the thread that it needs, so that no crash can come between."""
        inbox, key = self._notes.inbox, _key(message.conversation)
        if not opening:
            return await inbox.accept(message)
        async with self._locks.setdefault(message.conversation, asyncio.Lock()):
            if await self._notes.read(key, Opening) not in (None, opening.wordless):
                return await inbox.accept(message)
            await self._notes.write(key, opening.wordless)
            if (receipt := await inbox.accept(message)) in (Receipt.REFUSED, Receipt.IGNORED):
                await self._notes.delete(key)
            else:
                await self._notes.write(key, opening)
        return receipt

    async def opening(self, conversation: Conversation) -> Opening | None:
        """None unless the conversation began at the top of a channel."""
        return await self._notes.read(_key(conversation), Opening) if conversation.thread else None

    async def expect(self, conversation: Conversation, title: str, target: int) -> None:
        """Note a conversation that a post of ours begins. With no `target`, a thread will be opened on that post."""
        opening = Opening(name=_fitted(title), root=int(conversation.thread), target=target)
        await self._notes.write(_key(conversation), opening)

    async def began_at_the_top(self, conversation: Conversation) -> bool:
        """If so, its thread is public, and may not be open yet."""
        opening = await self.opening(conversation)
        return opening is not None and opening.target in (0, opening.root)

    async def revise(self, edited: Incoming, opening: Opening | None) -> None:
        """Commit an edit. It renames a thread that is not open yet, and needs one noted if it adds the mention."""
        inbox, key = self._notes.inbox, _key(edited.conversation)
        if not opening:
            await inbox.revise(edited)
            return
        async with self._locks.setdefault(edited.conversation, asyncio.Lock()):
            if not (noted := await self._notes.read(key, Opening)):
                await self._notes.write(key, opening.wordless)
            await inbox.revise(edited)
            since = edited.sent_at - CLOCK_SLACK
            if not noted and edited.conversation not in await inbox.conversations(self._notes.account, since):
                await self._notes.delete(key)
            elif not (noted and noted.target):
                await self._notes.write(key, opening)

    async def conversation_in(self, parent: int, thread: int) -> Conversation:
        began_with = await self._notes.read_id(f"asked:{thread}") or thread
        return Conversation("discord", self._notes.account, str(parent), str(began_with))

    async def channel_of(self, conversation: Conversation) -> int:
        """The thread or channel that holds the conversation, as far as is known. It opens nothing."""
        opening = await self.opening(conversation)
        return (opening and (opening.target or opening.root)) or int(conversation.thread or conversation.channel)

    async def destination(self, message: Outgoing) -> Destination:
        """Where the message goes, or went. It opens nothing."""
        conversation = message.conversation
        channel = await self.channel_of(conversation)
        if channel != int(conversation.channel):
            return Destination(channel)
        opening = await self.opening(conversation)
        return Destination(channel, message_of(message.reply_to) or (opening.root if opening else 0))

    async def open(self, message: Outgoing) -> None:
        """Open the conversation's thread, if it still needs one. Any step may be repeated after a crash."""
        conversation = message.conversation
        if not conversation.thread:
            return
        async with self._locks.setdefault(conversation, asyncio.Lock()):
            opening = await self._notes.read(_key(conversation), Opening)
            if opening is None or (opening.root and opening.target):
                return
            try:
                if not opening.root:
                    opening.root = await self._post_request(message, opening)
                    await self._notes.write(f"asked:{opening.root}", int(conversation.thread))
                    await self._notes.write(_key(conversation), opening)
                target = opening.target or await self._start(int(conversation.channel), opening)
            except OutcomeUnknown as error:
                raise RetryAfter(f"Opening the thread was cut short. {error}") from error
            await self._notes.write(_key(conversation), Opening(root=opening.root, target=target))

    async def _post_request(self, first: Outgoing, opening: Opening) -> int:
        ask, channel = first.conversation.thread, Destination(int(first.conversation.channel))
        assert opening.request, "an opening has a root or a request"
        request = Outgoing(f"ask{ask}", first.conversation, opening.request, queued_at=0)
        try:
            found = await self._poster.find(request, channel)
        except OutcomeUnknown:
            return await self._poster.post(replace(request, repeat=True), channel)
        # The same person may have asked the same thing twice, and each needs a thread.
        if found and await self._notes.read_id(f"asked:{found}") in (0, int(ask)):
            return found
        return await self._poster.post(request, channel)

    async def _start(self, channel: int, opening: Opening) -> int:
        path = "/channels/{channel_id}/messages/{message_id}/threads"
        try:
            await self._rest.call(
                Route("POST", path, channel_id=channel, message_id=opening.root), json={"name": opening.name}
            )
        except Refused as refusal:
            if refusal.code != Code.THREAD_EXISTS and not await self._exists(opening.root):
                log.warning("Could not open a Discord thread; replying instead", channel=channel, why=str(refusal))
                return channel
        return opening.root

    async def _exists(self, thread: int) -> bool:
        try:
            await self._rest.call(Route("GET", "/channels/{channel_id}", channel_id=thread))
        except Refused:
            return False
        return True


def _key(conversation: Conversation) -> str:
    return f"opening:{conversation.thread}"
