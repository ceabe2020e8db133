"""A channel with its threads, or one thread, as the agent reads it."""

import re
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack.api import Api
from adapters.slack.directory import Directory, Person, next_cursor
from adapters.slack.errors import Refused, attempting
from adapters.slack.incoming import SLACK_ITSELF, is_person, thread_of
from adapters.slack.names import Names
from adapters.slack.payloads import WRITTEN, Post, read_post
from adapters.slack.words import boxed, readable, unlabelled_ids, written
from core.adapter import GiveUp, PlatformError
from core.archive import Gap, Opened, Patience, Wanted, Written
from core.messages import Sender

ROOT_DAYS, ROOT_PAGES = 30, 3
"""History lists replies only as a note on their root, so it is read on for this far before the period."""
CLOCK_MARGIN = 60
LIMITED = Gap("Slack's plan for this workspace hides its older messages.")
NO_MESSAGE = "Slack has no such message. It may have been deleted."
_LINK = re.compile(r"https://[^/\s]+/archives/([CGD][A-Z0-9]+)/p([0-9]{10})([0-9]{6})\b")
_ROOT = re.compile(r"[?&;]thread_ts=([0-9]{10}\.[0-9]{6})\b")


async def zone_of(api: Api, person: str) -> str:
    with attempting("a person's details"):
        return Person.model_validate((await api.client.users_info(user=person))["user"]).tz or ""


class Reading:
    def __init__(self, api: Api, wanted: Wanted, patiently: Patience) -> None:
        self._api, self._wanted = api, wanted
        # Names of its own, so that a pause in them does not hold for intake.
        self._directory, self._names = Directory(api, patiently), Names(api)
        self._channel = self._link = ""
        # Without `latest`, Slack's first page is the one nearest to `oldest`.
        self._until = wanted.until or time.time() + api.skew + CLOCK_MARGIN

    async def open(self) -> Opened:
        named, root = self._target()
        here = await self._directory.room(self._wanted.here.channel)
        room = await self._directory.readable(here, self._wanted.askers, named)
        self._channel, self._link = room.id, f"{self._api.bot.url.rstrip('/')}/archives/{room.id}"
        name = "this direct message" if room.is_direct or room.is_mpim else f"#{room.name or room.id}"
        if root:
            return Opened(f"a thread of {name}", self._permalink(Post(ts=root)), self._thread(root))
        return Opened(name, self._link, self._everything())

    def _target(self) -> tuple[str, str]:
        """A channel's name or id, and a message in it."""
        wanted = self._wanted
        if wanted.link:
            if not (link := _LINK.search(wanted.link)):
                raise GiveUp("That is not a link to a Slack message, such as https://NAME.slack.com/archives/C…/p….")
            return link[1], root[1] if (root := _ROOT.search(wanted.link)) else f"{link[2]}.{link[3]}"
        if not wanted.thread:
            return wanted.channel, ""
        if not (thread := thread_of(wanted.here, wanted.reply_to)):
            raise GiveUp("This conversation is not a thread. Read the channel instead.")
        return "", thread

    async def _everything(self) -> AsyncGenerator[Written | Gap, None]:
        since, stirred, early_pages = self._wanted.since, dict[str, float](), 0
        gap = Gap(
            f"Replies to threads that began over {ROOT_DAYS} days before the period are not found.", is_usual=True
        )
        method, period = self._api.client.conversations_history, self._period(since - ROOT_DAYS * 86_400)
        async with aclosing(self._directory.pages("the reading of history", method, **period)) as pages:
            async for page in pages:
                posts = _posts(page)
                for each in await self._written([post for post in posts if post.time >= since]):
                    yield each
                for post in posts:
                    # A reply that is also sent to the channel shows its thread, however old that is.
                    last = post.time if post.is_reply else float(post.latest_reply or self._until)
                    if (post.is_reply or post.reply_count) and last >= since:
                        stirred[post.root] = max(last, stirred.get(post.root, 0))
                early_pages += any(post.time < since for post in posts)
                if early_pages == ROOT_PAGES and next_cursor(page):
                    days = (since - min(post.time for post in posts)) // 86_400
                    gap = Gap(f"Replies to threads that began over {days:.0f} days before the period may be missing.")
                    break
        yield gap
        # The look back may reach what is hidden, when the period does not.
        if page["is_limited"] and not early_pages:
            yield LIMITED
        for root in sorted(stirred, key=stirred.__getitem__, reverse=True):
            with suppress(_Gone):
                async for each in self._thread(root):
                    yield each

    async def _thread(self, ts: str) -> AsyncGenerator[Written, None]:
        """Its first message comes whatever the period, if there is anything else."""
        wanted, first = self._wanted, list[Post]()
        method, period = self._api.client.conversations_replies, self._period(wanted.since)
        try:
            async with aclosing(self._directory.pages("the reading of a thread", method, ts=ts, **period)) as pages:
                async for page in pages:
                    posts = _posts(page)
                    if posts and posts[0].root != ts:
                        async for each in self._thread(posts[0].root):
                            yield each
                        return
                    first = first or [post for post in posts if not post.is_reply]
                    if (replies := [post for post in posts if post.is_reply]) or wanted.link or wanted.thread:
                        for each in await self._written([*first, *replies]):
                            yield each
        except Refused as refusal:
            if refusal.code == "thread_not_found":
                raise _Gone(NO_MESSAGE) from None
            raise

    def _period(self, since: float) -> dict[str, object]:
        """Slack leaves out both ends."""
        oldest = f"{since - 1e-6:.6f}" if since > 1 else None
        return {"channel": self._channel, "oldest": oldest, "latest": f"{self._until:.6f}"}

    async def _written(self, posts: Sequence[Post]) -> list[Written]:
        said = [(post, _markup(post)) for post in posts if post.subtype in WRITTEN and post.author]
        ids = [each for post, markup in said for each in (*[post.author] * (not _app(post)), *unlabelled_ids(markup))]
        names = await self._names.of(each for each in ids if not is_person(each))
        # An id is better than no message.
        with suppress(PlatformError):
            await self._directory.look_up(list(filter(is_person, ids)))
        names |= {each: person.shown_name for each, person in self._directory.known(ids).items() if person.shown_name}
        return [
            Written(
                self._permalink(post),
                post.time,
                Sender(post.author, _app(post) or names.get(post.author, post.author), _is_bots(post)),
                "\n".join(filter(None, [readable(markup, names, post.blocks or []), *_files(post)])),
                post.root,
                post.is_reply,
            )
            for post, markup in said
        ]

    def _permalink(self, post: Post) -> str:
        """As chat.getPermalink gives it, which would take a call for each message."""
        thread = f"?thread_ts={post.root}&cid={self._channel}" * post.is_reply
        return f"{self._link}/p{post.ts.replace('.', '')}{thread}"


class _Gone(GiveUp):
    """The thread has been deleted."""


def _posts(page: AsyncSlackResponse) -> list[Post]:
    return list(filter(None, map(read_post, page["messages"] or [])))


def _markup(post: Post) -> str:
    shares = [f"[Forwarded] {boxed(box)}" for box in post.attachments or [] if box.is_share]
    return "\n".join([written(post), *shares])


def _files(post: Post) -> list[str]:
    return [f"[File: {file.name or file.id}]" for file in post.files or []]


def _app(post: Post) -> str | None:
    return post.bot_id and (post.username or (post.bot_profile.name if post.bot_profile else None))


def _is_bots(post: Post) -> bool:
    return post.bot_id is not None or post.author in SLACK_ITSELF
