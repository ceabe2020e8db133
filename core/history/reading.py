"""One run's way to its platform's history, and the bounds of each reading."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from core.adapter import Adapter, PlatformError, RetryAfter
from core.archive import Archive, Gap, NotForHere, Opened, Wanted, Written
from core.messages import Conversation
from storage.records import Address

if TYPE_CHECKING:
    from core.agent.journal import Journal
    from core.history.transcript import Transcript

MOST_MESSAGES = 2000
MOST_CHARACTERS = 2_000_000
MOST_CALLS = 150
MOST_SECONDS = 90.0
MOST_FAILURES = 3
"""Of one call, where the platform names no time to wait."""
NOT_FOR_HERE = (
    "I cannot read that here. Either I am in no such channel, or I cannot be sure that everyone who can read this "
    "conversation may read that one. The person can ask in that channel, or in a direct message if they are in it, "
    "and may need to invite me to it."
)

Result = TypeVar("Result")


class Unread(Exception):
    """Nothing was read. The message says why."""


@dataclass
class Excerpt:
    opened: Opened
    messages: dict[str, Written] = field(default_factory=dict)
    """By their links."""
    gaps: list[Gap] = field(default_factory=list)
    cut: str = ""
    """Why it ended early, as a sentence."""


class Bounds:
    """The calls and the time that one reading has left."""

    def __init__(self) -> None:
        self._calls, self._end = 0, time.monotonic() + MOST_SECONDS

    async def __call__(self, request: Callable[[], Awaitable[Result]]) -> Result:
        failures = 0
        while self._calls < MOST_CALLS:
            self._calls += 1
            try:
                return await request()
            except RetryAfter as error:
                failures += error.seconds is None
                wait = error.seconds or failures
                if failures == MOST_FAILURES or time.monotonic() + wait > self._end:
                    raise
                await asyncio.sleep(wait)
        raise PlatformError(f"One reading makes at most {MOST_CALLS} calls.")


@dataclass
class ChatHistory:
    adapter: Adapter
    journal: "Journal"
    zone: str = ""
    """A schedule's, which goes before its owner's."""
    destination: Address | None = None
    """A schedule's. It may have moved since the run was queued."""
    kept: dict[object, "Transcript"] = field(default_factory=dict)
    """What the run has read, so that a further page takes no calls, and follows on from the one before."""

    @property
    def exists(self) -> bool:
        return isinstance(self.adapter, Archive)

    @property
    def _archive(self) -> Archive:
        if not isinstance(self.adapter, Archive):
            raise Unread(
                f"There is no channel history to read here ({self.adapter.platform}): only Slack and Discord have "
                "one, and each only for requests that are made there. Tell the person so. They can paste or forward "
                "the messages, or attach an export."
            )
        return self.adapter

    async def now(self, default_zone: str) -> datetime:
        """Where the person is. Raises Unread."""
        archive, zone = self._archive, ZoneInfo(default_zone)
        platform, _, person = self.journal.run.principal.partition(":")
        with suppress(PlatformError, ZoneInfoNotFoundError, ValueError):
            theirs = self.zone or (await archive.zone_of(person) if platform == self.adapter.platform else "")
            zone = ZoneInfo(theirs or default_zone)
        return datetime.fromtimestamp(self.journal.database.clock(), zone)

    async def here(self) -> Wanted:
        """The channel in which the answer lands. The operator and a webhook are nobody there."""
        run = self.journal.run
        async with self.journal.database.read() as work:
            principals = {run.principal, *(each[0] for each in await work.inbox.people_of(run.id))}
        ours = f"{self.adapter.platform}:"
        askers = tuple(sorted(each.removeprefix(ours) for each in principals if each.startswith(ours)))
        return Wanted(Conversation(*(self.destination or run.address)), run.reply_to, askers)

    async def read(self, wanted: Wanted) -> Excerpt:
        """Raises Unread."""
        excerpt = None
        try:
            async with asyncio.timeout(MOST_SECONDS):
                excerpt = Excerpt(await self._archive.open(wanted, Bounds()))
                reason = await _fill(excerpt)
        except NotForHere:
            await self._audit_refusal()
            raise Unread(NOT_FOR_HERE) from None
        except TimeoutError:
            reason = f"One reading takes at most {MOST_SECONDS:.0f} seconds."
        except PlatformError as error:
            reason = str(error)
        if excerpt is None or (reason and not excerpt.messages):
            raise Unread(reason)
        excerpt.cut = reason
        return excerpt

    async def _audit_refusal(self) -> None:
        run, reason = self.journal.run, "not all who would see the answer are known to be able to read that channel"
        async with self.journal.transaction() as work:
            await work.audit.add(run.principal, "refused", "read_channel", run.address.place, run.id, reason=reason)


async def _fill(excerpt: Excerpt) -> str:
    characters = 0
    async with aclosing(excerpt.opened.messages) as found:
        async for each in found:
            if isinstance(each, Gap):
                excerpt.gaps.append(each)
            elif each.link not in excerpt.messages:
                if (
                    len(excerpt.messages) == MOST_MESSAGES
                    or (characters := characters + len(each.text)) > MOST_CHARACTERS
                ):
                    return f"One reading has at most {MOST_MESSAGES:,} messages and {MOST_CHARACTERS:,} characters."
                excerpt.messages[each.link] = each
    return ""
