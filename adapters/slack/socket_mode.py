"""The Socket Mode connection, and the Bolt app that its envelopes go to."""

import asyncio
import json
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

import aiohttp
import structlog
from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app, send_async_response
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from adapters.slack.api import Api, once
from adapters.slack.errors import Refused, TokenRejected
from adapters.slack.intake import Intake
from adapters.slack.listeners import sdk_log
from core.adapter import Inbox, Misconfigured, RetryAfter

log = structlog.get_logger()


PING_SECONDS: float = 10
"""A socket that has been quiet this long is pinged, and is given up if half as long again brings no answer."""
CONNECT_SECONDS = 10
POLL_SECONDS = 0.2
FIRST_BACKOFF, LAST_BACKOFF = 0.25, 30.0
APP_TOKEN_HELP = (
    "Set SLACK_APP_TOKEN to an app-level token (xapp-...) with connections:write, from the app's Basic Information."
    " To receive by HTTP instead, leave it unset and set SLACK_SIGNING_SECRET."
)


class Socket(SocketModeClient):
    """One connection, read in order.

    Left alone, the SDK runs envelopes concurrently, and reconnects without telling anyone that there was a gap.
    """

    async def process_messages(self) -> None:
        """Leave the queue to `frames`."""

    async def frames(self) -> AsyncIterator[dict[str, Any]]:
        """Clicks go first: one that waits three seconds shows an error, and Stop should act at once."""
        queue = self.message_queue
        clicks: deque[dict[str, Any]] = deque()
        others: deque[dict[str, Any]] = deque()
        while clicks or others or not queue.empty() or await self.is_connected():
            if queue.empty() and (waiting := clicks or others):
                yield waiting.popleft()
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    text = await queue.get()
                if text.startswith("{"):
                    frame = json.loads(text)
                    (clicks if frame.get("type") == "interactive" else others).append(frame)

    async def aclose(self) -> None:
        await self.close()  # type: ignore[no-untyped-call]


async def listen(api: Api, app_token: str, app: AsyncApp, inbox: Inbox, intake: Intake) -> None:
    """Keep one socket open. Failures are waited out here: returning would stop the sends, which need no socket."""
    backoff = FIRST_BACKOFF
    while True:
        try:
            await _read_one_socket(api, app_token, app, inbox, intake)
        except RetryAfter as error:
            inbox.disconnected(str(error))
            log.warning("Not listening to Slack; will try again", reason=str(error))
            await asyncio.sleep(error.seconds or backoff)
            backoff = min(2 * backoff, LAST_BACKOFF)
        else:
            log.info("Reconnecting to Slack")
            backoff = FIRST_BACKOFF


async def _read_one_socket(api: Api, app_token: str, app: AsyncApp, inbox: Inbox, intake: Intake) -> None:
    url, opened_at = await _ticket(api, app_token)
    resumed = await intake.resume(opened_at)
    socket = Socket(app_token, sdk_log, api.client, auto_reconnect_enabled=False, ping_interval=PING_SECONDS)
    socket.wss_uri, greeted = url, False
    async with aclosing(socket):
        with suppress(TimeoutError):
            async with asyncio.timeout(CONNECT_SECONDS):
                await socket.connect()  # type: ignore[no-untyped-call]
        async for frame in socket.frames():
            match frame:
                case {"type": "hello"}:
                    greeted = True
                    if resumed:
                        intake.reconnected(opened_at)
                    inbox.connected(api.bot.user or api.bot.user_id)
                case {"type": "disconnect", "reason": "link_disabled"}:
                    raise Misconfigured("Socket Mode is off for this Slack app. Turn it on in the app's settings.")
                case {"type": "disconnect"}:
                    break
                case _ if request := SocketModeRequest.from_dict(frame):
                    started, response = time.time(), await run_async_bolt_app(app, request)
                    # An acknowledgement lost with its socket costs only a redelivery.
                    with suppress(ConnectionError, aiohttp.ClientError):
                        await send_async_response(socket, request, response, started)
        else:
            if greeted:
                inbox.disconnected("The connection to Slack broke or went silent.")
    if not greeted:
        raise RetryAfter("Slack's Socket Mode server did not accept the connection.")


async def _ticket(api: Api, app_token: str) -> tuple[str, float]:
    """A socket's address, and Slack's time."""
    try:
        response = await once(
            "a Socket Mode connection", partial(api.client.apps_connections_open, app_token=app_token)
        )
    except (TokenRejected, Refused) as error:
        raise Misconfigured(f"{error} {APP_TOKEN_HELP}") from None
    return response["url"], api.clock(response)
