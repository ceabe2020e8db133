"""Several messages that are one act: an album, a paste that the client split, or a comment with forwards.

Telegram marks no act's end, so each part is handed over at once, and the gateway is asked to linger for the next.
"""

import json
import time
from dataclasses import dataclass, field, replace

from telegram import Chat, Message, User

from adapters.telegram.content import command_of, sender_of
from adapters.telegram.reading import read
from core.adapter import Inbox
from core.messages import Incoming

ALBUM_LINGER = 2.0
TEXT_LINGER = 1.0
"""For a paste and for forwards, whose next part needs no upload."""
LONG_TEXT = 3000
"""Clients split a paste at a line or a word some way short of 4,096 UTF-16 units."""
GAP_SECONDS = 2
"""Between the dates of two parts, which are whole seconds."""
OPEN_SECONDS = 10.0
MOST_PARTS = 100
WORDLESS = {"message_id", "date", "chat", "from", "sender_chat", "message_thread_id", "is_topic_message"}
WORDLESS |= {"media_group_id", "photo", "video", "audio", "document"}


@dataclass
class Act:
    parts: dict[int, tuple[Message, Incoming]] = field(default_factory=dict)
    closes_at: float = 0.0

    @property
    def last(self) -> Message:
        return next(reversed(self.parts.values()))[0]

    @property
    def addressed(self) -> bool:
        return any(incoming.addressed for _, incoming in self.parts.values())

    @property
    def at_risk(self) -> list[dict[str, object]]:
        """The parts to note. In a group, a later part may need these to be heard, or these may need it.

        Until it addresses the bot, an act may be a stranger's, so only an album is noted, and without its words.
        """
        if self.last.chat.type == Chat.PRIVATE:
            return []
        parts = [message.to_dict() for message, _ in self.parts.values()]
        if self.addressed:
            return parts
        return [{name: part[name] for name in part if name in WORDLESS} for part in parts if "media_group_id" in part]

    def joined(self) -> list[Incoming]:
        """The parts in the first one's conversation, all addressed if any is."""
        first, *rest = (replace(incoming, addressed=self.addressed) for _, incoming in self.parts.values())
        chained = first.continues or first.origin
        return [first] + [
            replace(
                part,
                conversation=first.conversation,
                continues=first.message_id if chained else None,
                origin=first.origin,
                quotes=tuple(quote for quote in part.quotes if quote.kind == "forward" or quote not in first.quotes),
                to_others=first.to_others or part.to_others,
                midway=first.midway,
            )
            for part in rest
        ]


class Acts:
    """The acts that may get another part. Those at risk are also in a note, since Telegram never repeats a part."""

    def __init__(self, me: User, inbox: Inbox) -> None:
        self._me, self._inbox, self._key = me, inbox, f"open-acts:{me.id}"
        self._open: list[Act] = []
        self._noted: str | None = None

    async def restore(self) -> None:
        self._noted = await self._inbox.recall(self._key)
        for raw in json.loads(self._noted or "[]"):
            if incoming := read(message := Message.de_json(raw), self._me):
                self.add(message, incoming, None)

    def add(self, message: Message, incoming: Incoming, following: Message | None) -> list[Incoming]:
        """What to offer now: this part, after the earlier ones if it is the first to address the bot.

        `following` is the next message, if that has come already.
        """
        if command_of(message)[0] not in ("", "ask"):
            return [incoming]
        act = next((act for act in reversed(self._open) if _belongs(message, act)), None)
        if not act:
            self._open.append(act := Act())
        newly_addressed = incoming.addressed and not act.addressed
        linger = _linger(message) or (TEXT_LINGER if following and _follows(following, message) else 0)
        act.parts[message.message_id] = message, replace(incoming, linger=linger)
        act.closes_at = time.monotonic() + OPEN_SECONDS
        return [part for part in act.joined() if newly_addressed or part.key == incoming.key]

    def drop(self, message: Message) -> None:
        """Keep nothing of the act that this message is in."""
        self._open = [act for act in self._open if act.last.chat != message.chat or message.id not in act.parts]

    async def save(self) -> None:
        """Call after each poll and before its offset moves, so that no act closes while its next part is unread."""
        self._open = [act for act in self._open if act.closes_at > time.monotonic()]
        parts = [part for act in self._open for part in act.at_risk]
        if (note := json.dumps(parts) if parts else None) != self._noted:
            await self._inbox.note(self._key, note)
            self._noted = note


def _belongs(message: Message, act: Act) -> bool:
    if message.chat != act.last.chat:
        return False
    return message.message_id in act.parts or (len(act.parts) < MOST_PARTS and _follows(message, act.last))


def _follows(message: Message, earlier: Message) -> bool:
    if _writer(message) != _writer(earlier):
        return False
    if message.media_group_id and message.media_group_id == earlier.media_group_id:
        return True
    soon = (message.date - earlier.date).total_seconds() <= GAP_SECONDS
    return soon and bool(message.forward_origin or (message.text and _is_long(earlier)))


def _writer(message: Message) -> object:
    return message.chat.id, message.message_thread_id if message.is_topic_message else None, sender_of(message)


def _is_long(message: Message) -> bool:
    return len((message.text or "").encode("utf-16-le")) >= 2 * LONG_TEXT and not message.forward_origin


def _linger(message: Message) -> float:
    if message.media_group_id:
        return ALBUM_LINGER
    return TEXT_LINGER if message.forward_origin or _is_long(message) else 0.0
