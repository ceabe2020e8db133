"""What an id stands for. The answer is optional, so it is never waited for long."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable

import structlog
from pydantic import ValidationError

from adapters.slack.api import Api
from adapters.slack.errors import Refused, attempting
from adapters.slack.payloads import Named
from core.adapter import PlatformError

log = structlog.get_logger()

LOOKUP_SECONDS = 1.0
KEEP_SECONDS = 3600
PAUSE_SECONDS = 30
MOST_AT_ONCE = 20
"""Slack gives 100 names a minute, which one pasted list should not use up."""
REMEMBERED = 5000
PRIVATE = "private-channel-"
"""With its id after this, a private channel can still be named as a place to post."""

Lookup = Callable[[str], Awaitable[object]]


class Names:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[str, tuple[Named, float]] = {}
        self._paused_until: dict[Lookup, float] = {}

    async def of(self, ids: Iterable[str]) -> dict[str, str]:
        """The names that Slack gives in time, by id."""
        distinct = list(dict.fromkeys(ids))[:MOST_AT_ONCE]
        found = await asyncio.gather(*map(self.get, distinct))
        return {each: named.shown_name for each, named in zip(distinct, found, strict=True) if named.shown_name}

    async def get(self, slack_id: str) -> Named:
        """A user, bot, channel or group, with empty fields if Slack does not say in time."""
        lookups: dict[str, Lookup] = {"B": self._bot, "C": self._channel, "G": self._channel, "S": self._group}
        lookup, now = lookups.get(slack_id[:1], self._user), time.monotonic()
        named, fresh_until = self._known.get(slack_id, (Named(), 0.0))
        if now < max(fresh_until, self._paused_until.get(lookup, 0)):
            return named
        try:
            with attempting("a name"):
                async with asyncio.timeout(LOOKUP_SECONDS):
                    named = Named.model_validate(await lookup(slack_id))
        except (Refused, ValidationError) as error:
            log.debug("No name for a Slack id", id=slack_id, reason=str(error))
        except PlatformError:
            # Slack is slow or limiting us, and the messages queued behind this one should not each wait too.
            self._paused_until[lookup] = now + PAUSE_SECONDS
            return named
        self._known[slack_id] = named, now + KEEP_SECONDS
        if len(self._known) > REMEMBERED:
            del self._known[next(iter(self._known))]
        return named

    async def _user(self, user_id: str) -> object:
        return (await self._api.client.users_info(user=user_id))["user"]

    async def _bot(self, bot_id: str) -> object:
        return (await self._api.client.bots_info(bot=bot_id))["bot"]

    async def _channel(self, channel_id: str) -> object:
        """A private channel's name stays hidden, as it is from readers who are not in it."""
        channel = (await self._api.client.conversations_info(channel=channel_id))["channel"] or {}
        return {"name": PRIVATE + channel_id} if channel.get("is_private") else channel

    async def _group(self, group_id: str) -> object:
        groups = (await self._api.client.usergroups_list(include_disabled=True))["usergroups"] or []
        return next(({"name": group.get("handle")} for group in groups if group.get("id") == group_id), None)
