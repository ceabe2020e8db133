"""One reading of everything that was written since a given time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

import structlog
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack.api import Api, Request, once
from adapters.slack.errors import Refused
from adapters.slack.payloads import Channel, Post
from adapters.slack.words import mentions
from core.adapter import Inbox, PlatformError, RetryAfter

log = structlog.get_logger()

DAY = 86_400
ROOTS_WITHIN = 3 * DAY
"""History lists replies only as a note on their root, so it is read from this long before the gap."""
THREADS_WITHIN = 30 * DAY
"""The bot's older threads cost a call each, and are read if they were active this long before the gap."""
AHEAD_SECONDS = 2.0
"""A live message waits this long for its thread's history. Slack waits three seconds for the acknowledgement."""
TYPES = ("public_channel", "private_channel", "im", "mpim")

Place = tuple[str, str]
"""A channel, and a thread's root or ""."""


class Sweep:
    def __init__(self, api: Api, inbox: Inbox, offer: Callable[[Channel, Post], Awaitable[None]], since: float) -> None:
        self._api, self._inbox, self._offer, self._since = api, inbox, offer, since
        self._read: set[Place] = set()
        self._read_ahead: set[Place] = set()
        self._ours: set[Place] | None = None
        self._refusals: set[str] = set()
        self._complete = True
        self.abandoned = False
        """Set to stop at the next channel or thread."""
        self.reads_old_threads = True

    async def run(self) -> bool:
        """Offer what was missed, and say whether that was all. Called again, it reads only what is left."""
        self._complete = True
        recent = await self._inbox.conversations(self._api.bot.team_id, self._since - THREADS_WITHIN)
        listed = {channel.id: channel for channel in await self._channels()}
        # A channel that Slack did not list may be shared with outsiders, for all we know.
        active = {c.channel: listed.get(c.channel) or Channel(id=c.channel, is_ext_shared=True) for c in recent}
        await self._visit((channel, "") for channel in active.values())
        # Channels and threads have a rate each, so neither list waits for the other.
        await asyncio.gather(
            self._visit((channel, "") for channel in listed.values() if channel.id not in active),
            self._visit((active[c.channel], c.thread) for c in recent if c.thread and self.reads_old_threads),
        )
        return self._complete and not self.abandoned

    async def read_ahead(self, channel: Channel, live: Post, *, is_addressed: bool) -> None:
        """Offer what was missed where a live message was written, or that would be answered first."""
        place = channel.id, live.root if live.is_reply else ""
        if not (live.is_reply or channel.is_direct) or place in self._read or place in self._read_ahead:
            return
        if not (is_addressed or await self._is_ours(place)):
            return
        try:
            async with asyncio.timeout(AHEAD_SECONDS):
                posts = await self._api.posts(*place, after=0 if live.is_reply else self._since)
        except (PlatformError, TimeoutError):
            # Out of order is better than late: the sweep may be minutes from here.
            return
        await self._offer_all(channel, self._from_joining(channel, posts))
        self._read_ahead.add(place)

    async def _is_ours(self, place: Place) -> bool:
        if self._ours is None:
            recent = await self._inbox.conversations(self._api.bot.team_id, self._since - THREADS_WITHIN)
            self._ours = {(each.channel, each.thread) for each in recent}
        return place in self._ours

    async def _channels(self) -> list[Channel]:
        try:
            return await self._api.channels(",".join(TYPES), self._patiently)
        except Refused:
            # One missing scope refuses the whole list.
            return [channel for kind in TYPES for channel in await self._channels_of(kind)]
        except RetryAfter as error:
            self._postpone(error)
            return []

    async def _channels_of(self, kind: str) -> list[Channel]:
        try:
            return await self._api.channels(kind, self._patiently)
        except Refused as error:
            self._report(error)
            return []

    async def _visit(self, places: Iterable[tuple[Channel, str]]) -> None:
        for channel, thread in places:
            if self.abandoned:
                return
            if (channel.id, thread) in self._read:
                continue
            try:
                await (self._read_thread(channel, thread) if thread else self._read_channel(channel))
            except RetryAfter as error:
                self._postpone(error)
            except Exception:
                log.exception("Catching up on a Slack channel failed, and will be tried again", channel=channel.id)
                self._complete = False

    async def _read_channel(self, channel: Channel) -> None:
        top = await self._posts(channel, after=self._since - ROOTS_WITHIN)
        stirred = dict.fromkeys(post.root for post in top if self._has_news(post))
        missed = {post.ts: post for post in top if not post.is_reply or mentions(post, self._api.bot)}
        for root in stirred:
            missed |= {post.ts: post for post in await self._replies(channel, root)}
        await self._offer_all(channel, missed.values())
        quiet = [post.ts for post in top if post.latest_reply]
        self._read.update((channel.id, thread) for thread in ["", *stirred, *quiet])

    async def _read_thread(self, channel: Channel, root: str) -> None:
        await self._offer_all(channel, await self._replies(channel, root))
        self._read.add((channel.id, root))

    def _has_news(self, post: Post) -> bool:
        """Whether a message at the top level shows that somebody else has replied in its thread."""
        if post.is_reply:
            return post.time > self._since
        if post.reply_users == [self._api.bot.user_id]:
            return False
        return float(post.latest_reply) > self._since if post.latest_reply else post.reply_count > 0

    async def _replies(self, channel: Channel, root: str) -> list[Post]:
        return self._from_joining(channel, await self._posts(channel, root))

    def _from_joining(self, channel: Channel, posts: list[Post]) -> list[Post]:
        """A thread from where the bot came in. What was said before that would now pass for follow-ups."""
        bot = self._api.bot
        joins = (n for n, post in enumerate(posts) if channel.is_direct or mentions(post, bot) or post.is_by(bot))
        return posts[next(joins, len(posts)) :]

    async def _posts(self, channel: Channel, thread: str = "", after: float = 0) -> list[Post]:
        try:
            return await self._api.posts(channel.id, thread, after=after, call=self._patiently)
        except Refused as error:
            self._report(error)
            return []

    async def _offer_all(self, channel: Channel, posts: Iterable[Post]) -> None:
        for post in sorted(posts, key=lambda post: post.time):
            if post.time > self._since:
                await self._offer(channel, post)

    async def _patiently(self, what: str, request: Request) -> AsyncSlackResponse:
        while True:
            try:
                return await once(what, request)
            except RetryAfter as error:
                if error.seconds is None or self.abandoned:
                    raise
                await asyncio.sleep(max(error.seconds, 1))

    def _postpone(self, error: RetryAfter) -> None:
        if self._complete and not self.abandoned:
            log.warning("Catching up on Slack was interrupted, and will go on", reason=str(error))
        self._complete = False

    def _report(self, error: Refused) -> None:
        if str(error) not in self._refusals:
            self._refusals.add(str(error))
            log.warning("Some messages sent while Slack was disconnected may go unanswered", reason=str(error))
