"""A signed-in Web API client, and the ways to read from it."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import partial

import aiohttp
import structlog
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from adapters.slack.errors import Intercepted, Refused, TokenRejected, attempting
from adapters.slack.manifest import SCOPES
from adapters.slack.payloads import Channel, Identity, Post, read_post
from core.adapter import Misconfigured

log = structlog.get_logger()

TIMEOUT = aiohttp.ClientTimeout(total=30, connect=10)
PAGE = 999

Request = Callable[[], Awaitable[AsyncSlackResponse]]
Caller = Callable[[str, Request], Awaitable[AsyncSlackResponse]]


async def once(what: str, request: Request) -> AsyncSlackResponse:
    with attempting(what):
        return await request()


@dataclass
class Api:
    client: AsyncWebClient
    http: aiohttp.ClientSession
    bot: Identity
    missing: frozenset[str] = frozenset()
    """The scopes that the app was known to lack at sign-in."""
    skew: float = 0
    """How far Slack's clock is ahead of this machine's, to within a second or two."""

    def clock(self, response: AsyncSlackResponse) -> float:
        """Slack's own time at a response, rounded down to the second."""
        now: float = parsedate_to_datetime(response.headers["Date"]).timestamp()
        self.skew = now - time.time()
        return now

    def owns(self, url: URL, hosts: Iterable[str]) -> bool:
        """Whether an address is on one of these hosts of Slack's, or on the configured server."""
        configured = URL(self.client.base_url)
        trusted = {(configured.scheme, configured.host, configured.port), *(("https", host, 443) for host in hosts)}
        return (url.scheme, url.host, url.port) in trusted and url.user is None

    async def channels(self, types: str, call: Caller) -> list[Channel]:
        method = partial(self.client.users_conversations, types=types, exclude_archived=True)
        return [Channel.model_validate(item) for item in await _pages("the list of channels", method, "channels", call)]

    async def members(self, channel: str) -> list[object]:
        method = partial(self.client.conversations_members, channel=channel)
        return await _pages("the list of a channel's members", method, "members", once)

    async def posts(self, channel: str, thread: str = "", *, after: float = 0, call: Caller = once) -> list[Post]:
        """A channel's top level, or one thread with its root, oldest first."""
        client = self.client
        read = partial(client.conversations_replies, ts=thread) if thread else partial(client.conversations_history)
        method = partial(read, channel=channel, oldest=f"{after:.6f}" if after > 0 else None, include_all_metadata=True)
        posts = filter(None, map(read_post, await _pages("the reading of history", method, "messages", call)))
        return sorted({post.ts: post for post in posts}.values(), key=lambda post: post.time)


async def _pages(
    what: str, method: Callable[..., Awaitable[AsyncSlackResponse]], field: str, call: Caller
) -> list[object]:
    items: list[object] = []
    cursor = None
    while True:
        page = await call(what, partial(method, cursor=cursor, limit=PAGE))
        items += page[field] or []
        if not (cursor := (page["response_metadata"] or {}).get("next_cursor")):
            return items


@asynccontextmanager
async def signed_in(token: str, url: str) -> AsyncIterator[Api]:
    async with aiohttp.ClientSession(timeout=TIMEOUT, cookie_jar=aiohttp.DummyCookieJar()) as http:
        # The SDK's default handler sends a call again when its connection drops, which would post twice.
        client = AsyncWebClient(token, base_url=url, session=http, retry_handlers=[])
        try:
            response = await once("the sign-in", client.auth_test)
        except TokenRejected as error:
            raise Misconfigured(f"{error} Set SLACK_BOT_TOKEN to the token under OAuth & Permissions.") from None
        except (Refused, Intercepted) as error:
            raise Misconfigured(f"{error} Check SLACK_BOT_TOKEN, and SLACK_API_URL if you set it.") from None
        bot = Identity.model_validate(response.data)
        if bot.bot_id is None:
            raise Misconfigured("SLACK_BOT_TOKEN is a person's token. Use the Bot User OAuth Token (xoxb-...).")
        granted = response.headers.get("X-OAuth-Scopes")
        missing = frozenset() if granted is None else SCOPES - {scope.strip() for scope in granted.split(",")}
        if missing:
            log.warning("The Slack app lacks scopes. Add them and reinstall it.", missing=sorted(missing))
        api = Api(client, http, bot, missing)
        api.clock(response)
        yield api
