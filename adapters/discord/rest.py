"""Calls to Discord's API that are tried once, and fail with an error that says what to do.

discord.py's own client cannot serve the outbox: it repeats a post after a 5xx, and sleeps out rate limits of up
to 30 seconds inside the call, even after the call has succeeded.
"""

import time
from enum import IntEnum
from typing import Any

import aiohttp
import discord
from discord.http import Route, json_or_text

from adapters.discord.settings import Settings
from core.adapter import GiveUp, OutcomeUnknown, RetryAfter

TIMEOUT = aiohttp.ClientTimeout(total=120, connect=10, sock_read=30)
EVERY_ROUTE = "global"


class Code(IntEnum):
    UNKNOWN_CHANNEL = 10003
    UNKNOWN_MESSAGE = 10008
    TOO_MANY_OLD_EDITS = 30046
    TOO_MANY_DIRECT_CONVERSATIONS = 40003
    SENDING_PAUSED = 40004
    TOO_LARGE = 40005
    BLOCKED_BY_CLOUDFLARE = 40333
    MISSING_ACCESS = 50001
    CANNOT_MESSAGE_USER = 50007
    MISSING_PERMISSIONS = 50013
    INVALID_WEBHOOK_TOKEN = 50027
    INVALID_FORM = 50035
    THREAD_ARCHIVED = 50083
    REPLY_NEEDS_HISTORY = 160002
    THREAD_EXISTS = 160004
    THREAD_LOCKED = 160005


PASSING = (Code.TOO_MANY_DIRECT_CONVERSATIONS, Code.SENDING_PAUSED, Code.BLOCKED_BY_CLOUDFLARE)
REASONS: dict[int, str] = {
    Code.UNKNOWN_CHANNEL: "The Discord channel or thread no longer exists.",
    Code.TOO_LARGE: "The file is larger than Discord accepts here.",
    Code.MISSING_ACCESS: "The bot cannot see this Discord channel. Give it the View Channel permission.",
    Code.CANNOT_MESSAGE_USER: "Discord does not let the bot write to this person directly.",
    Code.MISSING_PERMISSIONS: (
        "The bot lacks a Discord permission here. It needs Send Messages, Send Messages in Threads and Attach Files."
    ),
    Code.THREAD_LOCKED: "The Discord thread is locked.",
}


class Refused(GiveUp):
    """Discord said no, and nothing happened. A caller that knows the code may have a way round it."""

    def __init__(self, error: discord.HTTPException) -> None:
        self.code = Code.TOO_LARGE if error.status == 413 else error.code
        super().__init__(REASONS.get(self.code) or f"Discord refused: {error.text[:200]} (error {error.code}).")


class Rest:
    def __init__(self, session: aiohttp.ClientSession, settings: Settings, user_agent: str) -> None:
        self._session = session
        self._agent = {"User-Agent": user_agent}
        self._as_bot = {"Authorization": f"Bot {settings.bot_token.get_secret_value()}"} | self._agent
        self._spent: dict[str, float] = {}
        """When each exhausted rate limit ends. Discord blocks an address that keeps running into them."""

    async def call(self, route: Route, **request: Any) -> Any:
        """Make one request, and return its JSON. `request` is aiohttp's `json`, `data` or `params`."""
        bucket = f"{route.key} {route.major_parameters}"
        # An interaction's routes have a token of their own, and are exempt from the bot's overall limit.
        headers, limits = (self._agent, [bucket]) if route.webhook_token else (self._as_bot, [bucket, EVERY_ROUTE])
        if (wait := max(self._spent.get(limit, 0) for limit in limits) - time.monotonic()) > 0:
            raise RetryAfter("Discord's rate limit is used up.", wait)
        if self._session.closed:
            raise RetryAfter("Discord is not connected.")
        uncertain = RetryAfter if route.method == "GET" else OutcomeUnknown
        try:
            async with self._session.request(
                route.method, route.url, headers=headers, timeout=TIMEOUT, allow_redirects=False, **request
            ) as response:
                body = "" if response.status == 204 else await json_or_text(response)
        # These errors' own words may hold the address, and so a token or the proxy's password.
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError) as error:
            raise RetryAfter(f"Could not connect to Discord ({type(error).__name__}).") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise uncertain(f"Discord did not answer ({type(error).__name__}).") from None

        if response.headers.get("X-RateLimit-Remaining") == "0":
            self._spend(bucket, float(response.headers.get("X-RateLimit-Reset-After", 1)))
        match response.status, body:
            case (200 | 201, dict() | list()) | (204, _):
                return body
            case (_, {"code": Code.TOO_MANY_OLD_EDITS | Code.INVALID_WEBHOOK_TOKEN}) | (413, _):
                raise Refused(discord.HTTPException(response, body))
            case 429, {"retry_after": int(seconds) | float(seconds), **details}:
                self._spend(EVERY_ROUTE if details.get("global") else bucket, seconds)
                raise RetryAfter("Discord asked to slow down.", seconds)
            case 429, _:
                # Cloudflare's ban, as HTML or as JSON.
                self._spend(EVERY_ROUTE, blocked := float(response.headers.get("Retry-After", 60)))
                raise RetryAfter("Discord has blocked this address for a while.", blocked)
            case 401, _:
                # The work is kept for when the operator has put in a new token.
                raise RetryAfter("Discord no longer accepts DISCORD_BOT_TOKEN.", 60)
            case _, {"code": code} if code in PASSING:
                raise RetryAfter(f"Discord refused for now (error {code}).", 60)
            case 503, _:
                raise RetryAfter("Discord is unavailable.")
            case status, str() if 400 <= status < 500:
                raise RetryAfter(f"A server in front of Discord answered with HTTP {status}.", 60)
            case status, _ if 400 <= status < 500:
                raise Refused(discord.HTTPException(response, body))
        raise uncertain(f"Discord answered with HTTP {response.status} and no result.")

    def _spend(self, bucket: str, seconds: float) -> None:
        now = time.monotonic()
        self._spent = {name: end for name, end in self._spent.items() if end > now} | {bucket: now + seconds}
