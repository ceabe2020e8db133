"""Events, commands and clicks over HTTP."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from http import HTTPStatus

from slack_bolt.async_app import AsyncApp
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_sdk.signature import SignatureVerifier

from adapters.slack.api import Api
from adapters.slack.intake import Intake
from core.adapter import Forged, Inbox, Unreadable

SILENCE_SECONDS = 240.0
"""Nothing says that Slack cannot reach us, and it gives an event up after five minutes."""


def check(secret: str, headers: Mapping[str, str], body: bytes) -> str | None:
    try:
        is_signed = SignatureVerifier(secret).is_valid_request(body, headers)
    except OverflowError:
        is_signed = False
    if not is_signed:
        raise Forged("The signature is not by SLACK_SIGNING_SECRET, or is more than five minutes from our clock.")
    try:
        payload = _request(body).body
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unreadable("The body is not an event, a command or a click.") from None
    return str(payload.get("challenge", "")) if payload.get("type") == "url_verification" else None


async def listen(api: Api, app: AsyncApp, inbox: Inbox, intake: Intake) -> None:
    await _catch_up(api, intake)
    inbox.connected(api.bot.user or api.bot.user_id)
    while True:
        if not await inbox.posted(partial(_dispatch, app), SILENCE_SECONDS):
            intake.doubt_silence(time.time() + api.skew)


async def finish(api: Api, app: AsyncApp, inbox: Inbox, intake: Intake) -> None:
    """Read what came before a change to Socket Mode."""

    async def take(bodies: Sequence[bytes]) -> None:
        # Otherwise these would move the cursor past what has been missed since.
        await _catch_up(api, intake)
        await _dispatch(app, bodies)

    while await inbox.posted(take, 0):
        pass


async def _catch_up(api: Api, intake: Intake) -> None:
    if await intake.resume(now := time.time() + api.skew):
        intake.reconnected(now)


async def _dispatch(app: AsyncApp, bodies: Sequence[bytes]) -> None:
    """Clicks go first, so that Stop acts at once."""
    for request in sorted(map(_request, bodies), key=lambda each: each.body.get("type") != "block_actions"):
        if (await app.async_dispatch(request)).status == HTTPStatus.INTERNAL_SERVER_ERROR:
            raise ConnectionError("A listener failed.")


def _request(body: bytes) -> AsyncBoltRequest:
    return AsyncBoltRequest(body=body.decode())
