"""The Socket Mode connection, and the Bolt app that its envelopes go to."""

import asyncio
import json
import logging
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

import aiohttp
import structlog
from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app, send_async_response
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from adapters.slack.api import Api, once
from adapters.slack.errors import Refused, TokenRejected
from adapters.slack.intake import Intake
from adapters.slack.interactions import Interactions
from adapters.slack.payloads import BlockActions, Channel, Command, read_post
from core.adapter import Inbox, Misconfigured, RetryAfter

log = structlog.get_logger()


def _hide_ticket(record: logging.LogRecord) -> bool:
    """The SDK logs a failed handshake with the socket's address, whose ticket would let anyone connect."""
    message, tickets = re.subn(r"ticket=[^&'\s]+", "ticket=hidden", record.getMessage())
    if tickets:
        record.msg, record.args, record.exc_info = message, None, None
    return True


# The SDKs warn of what is intended here, such as a token that is both in the environment and in the client.
sdk_log = logging.getLogger(__name__)
sdk_log.setLevel(logging.ERROR)
sdk_log.addFilter(_hide_ticket)

PING_SECONDS: float = 10
"""A socket that has been quiet this long is pinged, and is given up if half as long again brings no answer."""
CONNECT_SECONDS = 10
POLL_SECONDS = 0.2
FIRST_BACKOFF, LAST_BACKOFF = 0.25, 30.0
APP_TOKEN_HELP = (
    "Set SLACK_APP_TOKEN to an app-level token (xapp-...) with connections:write, from the app's Basic Information."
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


async def listen(api: Api, app_token: str, inbox: Inbox, intake: Intake, interactions: Interactions) -> None:
    """Keep one socket open. Failures are waited out here: returning would stop the sends, which need no socket."""
    app, backoff = _bolt_app(api, intake, interactions), FIRST_BACKOFF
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


def _bolt_app(api: Api, intake: Intake, interactions: Interactions) -> AsyncApp:
    # Bolt's own authorization calls Slack at the first event, and acknowledges that event if the call fails.
    async def authorize() -> AuthorizeResult:
        bot = api.bot
        return AuthorizeResult(
            enterprise_id=None,
            team_id=bot.team_id,
            bot_id=bot.bot_id,
            bot_user_id=bot.user_id,
            bot_token=api.client.token,
        )

    app = AsyncApp(
        name="hartline",
        logger=sdk_log,
        client=api.client,
        authorize=authorize,
        process_before_response=True,
        request_verification_enabled=False,
        ignoring_self_events_enabled=False,
    )

    @app.event("message")
    @app.event("app_mention")
    async def commit(event: Mapping[str, Any], body: Mapping[str, Any]) -> None:
        channel = Channel(id=event["channel"], is_ext_shared=body.get("is_ext_shared_channel") is not False)
        before = read_post(event["previous_message"]) if event.get("previous_message") else None
        match event:
            case {"subtype": "message_changed", "message": message}:
                if post := read_post(message):
                    await intake.changed(channel, post, before)
            case {"subtype": "message_deleted", "deleted_ts": str(ts)}:
                await intake.deleted(channel, ts, before)
            case _ if post := read_post(event):
                await intake.offer_live(channel, post)

    # Any name, since a second installation in one workspace has to choose another.
    @app.command(re.compile(""))
    async def command(ack: AsyncAck, body: Mapping[str, Any]) -> None:
        await interactions.command(Command.model_validate(body))
        await ack()

    @app.block_action(re.compile(""))
    async def click(ack: AsyncAck, body: Mapping[str, Any]) -> None:
        await interactions.click(BlockActions.model_validate(body))
        await ack()

    @app.event(re.compile(""))
    async def acknowledge() -> None:
        """Slack redelivers an event that has no listener, and in the end turns the app's events off."""

    @app.error
    async def leave_unacknowledged(error: Exception) -> None:
        log.error("Something from Slack was not stored. A message will be read again", exc_info=error)
        intake.open_gap()

    return app
