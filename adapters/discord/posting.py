"""Posting and editing messages, and finding out afterwards whether a post arrived.

A nonce stops a duplicate for a few minutes only, and history does not show it. So each post is noted before it is
made, and its id after. A conversation's parts go out in order, so whatever looks like this one and is newer than the
last confirmed post is this one.
"""

import hashlib
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from json import dumps
from typing import TYPE_CHECKING

from discord.http import Route
from pydantic import BaseModel

from adapters.discord.ids import moment_of, snowflake
from adapters.discord.notes import Notes
from adapters.discord.payloads import content, submit
from adapters.discord.rest import Code, Refused, Rest
from core.adapter import OutcomeUnknown, PlatformError, Repost, RetryAfter
from core.cards import Card
from core.messages import File, Outgoing

if TYPE_CHECKING:
    from discord.types.message import Message as Posted

MESSAGES = "/channels/{channel_id}/messages"
MESSAGE = MESSAGES + "/{message_id}"
PAGE = 100
MOST_PAGES = 4
CLOCK_SLACK = 600
"""Seconds by which Discord's time for a post may differ from ours."""
PICTURES = (".jpg", ".jpeg", ".png", ".webp", ".gif")
"""Discord may rewrite their metadata, and so their size."""


@dataclass(frozen=True)
class Destination:
    channel: int
    reply_to: int = 0


class Attempt(BaseModel):
    """The newest post of a conversation."""

    key: str
    queued_at: float
    at: float
    after: int
    """Every earlier post that was confirmed has at most this id."""
    looks: set[str]
    """What each try looked like: a card moves on between tries, and a text may lose its markup or gain a mark."""
    rivals: set[str] = set()
    """The looks of earlier posts that were never confirmed, and so may lie beyond `after`."""
    posted: int = 0


class Poster:
    def __init__(self, rest: Rest, notes: Notes) -> None:
        self._rest, self._notes = rest, notes

    async def post(self, message: Outgoing, to: Destination) -> int:
        attempt = await self._begin(message)
        nonce, reply_to = message.key, to.reply_to
        while not attempt.posted:
            try:
                attempt.posted = await self._create(message, to.channel, nonce, reply_to)
            except Refused as refusal:
                if refusal.code == Code.REPLY_NEEDS_HISTORY and reply_to:
                    reply_to = 0
                elif refusal.code == Code.UNKNOWN_MESSAGE and nonce == message.key:
                    # The nonce still stands for an earlier post, which someone has deleted.
                    nonce = secrets.token_hex(12)
                else:
                    raise
        await self._notes.write(_lane(message), attempt)
        return attempt.posted

    async def edit(self, message: Outgoing, channel: int, message_id: str) -> None:
        try:
            await submit(self._rest, Route("PATCH", MESSAGE, channel_id=channel, message_id=message_id), message)
        except Refused as refusal:
            if refusal.code not in (Code.UNKNOWN_MESSAGE, Code.TOO_MANY_OLD_EDITS, Code.THREAD_ARCHIVED):
                raise
            if isinstance(message.part, Card) and refusal.code != Code.UNKNOWN_MESSAGE:
                # It would say "Working" for ever, beside its successor. Discord lets it be deleted.
                with suppress(PlatformError):
                    await self._rest.call(Route("DELETE", MESSAGE, channel_id=channel, message_id=message_id))
            elif refusal.code == Code.TOO_MANY_OLD_EDITS:
                raise RetryAfter(str(refusal)) from refusal
            raise Repost(str(refusal)) from refusal

    async def find(self, message: Outgoing, to: Destination) -> int | None:
        attempt = await self._notes.read(_lane(message), Attempt)
        if attempt and attempt.key != message.key and attempt.queued_at > message.queued_at:
            raise OutcomeUnknown("A later post has replaced the record of this one.")
        if attempt is None or attempt.key != message.key:
            return None
        if not attempt.posted:
            try:
                attempt.posted = await self._search(attempt, to)
            except Refused as refusal:
                raise OutcomeUnknown(str(refusal)) from refusal
            await self._notes.write(_lane(message), attempt)
        return attempt.posted or None

    async def _begin(self, message: Outgoing) -> Attempt:
        """Note what is about to be posted."""
        files = [(message.part.name, message.part.size)] if isinstance(message.part, File) else []
        attempt = Attempt(
            key=message.key,
            queued_at=message.queued_at,
            at=time.time(),
            after=max(int(message.conversation.thread or 0), moment_of(message.reply_to)),
            looks={_look(content(message), files)},
        )
        if last := await self._notes.read(_lane(message), Attempt):
            attempt.after = max(attempt.after, last.after, last.posted)
            if not last.posted and last.key == message.key:
                attempt.looks, attempt.rivals = attempt.looks | last.looks, last.rivals
            elif not last.posted:
                attempt.rivals = last.looks | last.rivals
        await self._notes.write(_lane(message), attempt)
        return attempt

    async def _create(self, message: Outgoing, channel: int, nonce: str, reply_to: int) -> int:
        route = Route("POST", MESSAGES, channel_id=channel)
        reference = {"message_id": str(reply_to), "fail_if_not_exists": False} if reply_to else None
        return await submit(self._rest, route, message, nonce=nonce, enforce_nonce=True, message_reference=reference)

    async def _search(self, attempt: Attempt, to: Destination) -> int:
        """The id of the attempt's message in history, or 0 if it is surely not there."""
        route = Route("GET", MESSAGES, channel_id=to.channel)
        after = max(attempt.after, snowflake(attempt.at - CLOCK_SLACK))
        for _ in range(MOST_PAGES):
            page: list[Posted] = await self._rest.call(route, params={"after": after, "limit": PAGE})
            # Without Read Message History, Discord does not refuse: it shows an empty channel.
            if not page and not await self._rest.call(route, params={"limit": 1}):
                raise OutcomeUnknown("The bot cannot read this channel's history. Give it Read Message History.")
            for posted in page:
                look = _look(posted["content"], ((file["filename"], file["size"]) for file in posted["attachments"]))
                if look in attempt.looks and self._could_be_ours(posted, to):
                    if look in attempt.rivals:
                        raise OutcomeUnknown("An earlier, unconfirmed post looked just the same.")
                    return int(posted["id"])
            after = max((int(posted["id"]) for posted in page), default=after)
            if len(page) < PAGE or after > snowflake(attempt.at + CLOCK_SLACK):
                return 0
        raise OutcomeUnknown("The channel was too busy to search.")

    def _could_be_ours(self, posted: "Posted", to: Destination) -> bool:
        """Conversations without a thread share a channel, where only what a post replies to tells them apart."""
        replies_to = int(posted.get("message_reference", {}).get("message_id", to.reply_to))
        by_us = posted["author"]["id"] == self._notes.account and "interaction_metadata" not in posted
        return by_us and replies_to == to.reply_to


def _lane(message: Outgoing) -> str:
    """The note for the newest post. Cards have their own, since they do not queue with the other parts."""
    kind = "card" if isinstance(message.part, Card) else "post"
    return f"{kind}:{message.conversation.channel}:{message.conversation.thread}"


def _look(content: str, files: Iterable[tuple[str, int]]) -> str:
    """A digest of what history will show. Discord trims white space and rewrites file names, so both are left out."""
    sizes = [None if name.lower().endswith(PICTURES) else size for name, size in files]
    return hashlib.sha256(dumps([content.split(), sizes]).encode()).hexdigest()[:16]
