"""Getting Slack's two tokens, and checking them. No socket is opened: it would take events from a running server."""

import json
import re
import secrets
import time
from collections.abc import Sequence
from functools import partial
from http import HTTPStatus

import aiohttp
from pydantic import SecretStr
from slack_sdk.signature import SignatureVerifier

from adapters.slack.api import Api, once, signed_in
from adapters.slack.errors import Refused, TokenRejected
from adapters.slack.manifest import SCOPES, creation_link
from adapters.slack.settings import Settings, full_members, text_of
from adapters.slack.socket_mode import APP_TOKEN_HELP
from core.adapter import WEBHOOKS, Misconfigured, PlatformError
from core.checkup import Bot, Checkup, Finding, Recall, Token


def _bot_token(request_url: str | None = None) -> Token:
    directions = (
        f"Open this link, pick your workspace, and create the app:\n{creation_link(request_url)}",
        "Under Install App, install it to the workspace, and copy the Bot User OAuth Token.",
    )
    return Token("bot_token", "Bot token (xoxb-...)", directions)


TOKENS = (
    _bot_token(),
    Token(
        "app_token",
        "App-level token (xapp-...)",
        ("Under Basic Information, App-Level Tokens, generate a token with the scope connections:write.",),
    ),
)
BOT_TOKEN_HELP = "Set SLACK_BOT_TOKEN to the Bot User OAuth Token (xoxb-...), from the app's OAuth & Permissions."
NETWORK_HELP = "Check this machine's network and proxy, and SLACK_API_URL if you set it."
PATH = f"{WEBHOOKS}slack"
PROBE_SECONDS = 3
"""As long as Slack waits."""


def hooked_tokens(public_url: str | None) -> Sequence[Token]:
    secret = Token("signing_secret", "Signing secret", ("Under Basic Information, copy the Signing Secret.",))
    return _bot_token(public_url and public_url + PATH), secret


async def examine(settings: Settings, server: Recall | None) -> Checkup:
    if fault := _misshapen("bot_token", settings.bot_token, ("xoxb-", "xoxe.xoxb-"), BOT_TOKEN_HELP):
        return Checkup([fault])
    try:
        async with signed_in(text_of(settings.bot_token), settings.api_url) as api:
            if settings.has_webhook:
                way_in = [_signing_secret(settings), await _request_url(api, settings, is_served=server is not None)]
            else:
                way_in = [await _app_token(api, settings.app_token)]
    except Misconfigured as error:
        cause, _, remedy = str(error).partition(". ")
        return Checkup([Finding("slack.bot_token", "failure", f"{cause}.", remedy)])
    except PlatformError as error:
        return Checkup([Finding("slack.bot_token", "failure", str(error), NETWORK_HELP)])
    name, workspace = api.bot.user or api.bot.user_id, api.bot.team or api.bot.team_id
    signed = Finding("slack.bot_token", "ok", f"Signed in as @{name} in {workspace}.")
    team = {full_members(api.bot.team_id): f"every full member of {workspace} (no guests, no other organisations)"}
    first = "Under the app's Event Subscriptions, have Slack verify the Request URL now. " * settings.has_webhook
    bot = Bot(lambda _: f"{first}In Slack, search for {name}, open its Messages, and send it this code:", team)
    return Checkup([signed, _scopes(api), *way_in], bot)


def _scopes(api: Api) -> Finding:
    if api.missing:
        remedy = "Add that under OAuth & Permissions, Bot Token Scopes, and reinstall the app."
        return Finding("slack.scopes", "failure", f"The app lacks {', '.join(sorted(api.missing))}.", remedy)
    return Finding("slack.scopes", "ok", f"The app has the manifest's {len(SCOPES)} scopes.")


def _signing_secret(settings: Settings) -> Finding:
    """Slack has no call that would confirm it."""
    if re.fullmatch(r"[0-9a-f]{32}", text_of(settings.signing_secret)):
        detail = "Events come by HTTP. Slack tests the secret when it verifies the Request URL."
        return Finding("slack.signing_secret", "ok", detail)
    remedy = "Copy the Signing Secret from the app's Basic Information. For Socket Mode, set SLACK_APP_TOKEN."
    return Finding("slack.signing_secret", "warning", "SLACK_SIGNING_SECRET is not 32 hexadecimal digits.", remedy)


async def _request_url(api: Api, settings: Settings, *, is_served: bool) -> Finding:
    """Make Slack's own test, which stores nothing. Not every machine can reach its public address, so it only warns."""
    found, url = partial(Finding, "slack.request_url"), f"{settings.public_url}{PATH}"
    if not settings.public_url:
        return found("skipped", f"It ends in {PATH}. Set HARTLINE_PUBLIC_URL to have it tested.")
    if not is_served:
        return found("skipped", f"It is {url}, and can be tested while the server runs.")
    body = json.dumps({"type": "url_verification", "challenge": (challenge := secrets.token_hex(16))})
    verifier, now = SignatureVerifier(text_of(settings.signing_secret)), str(int(time.time() + api.skew))
    signature = str(verifier.generate_signature(timestamp=now, body=body))
    headers = {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": signature, "Content-Type": "application/json"}
    timeout, remedy = aiohttp.ClientTimeout(PROBE_SECONDS), f"Check that {PATH} is passed on to the role ingress."
    try:
        async with api.http.post(url, data=body, headers=headers, allow_redirects=False, timeout=timeout) as response:
            if await response.read() == challenge.encode():
                return found("ok", f"{url} passes Slack's test. Use it for events, interactivity and the command.")
    except (aiohttp.ClientError, TimeoutError) as error:
        return found("warning", f"{url} could not be reached from here ({type(error).__name__}).", remedy)
    if response.status == HTTPStatus.UNAUTHORIZED:
        remedy = "Restart the server if SLACK_SIGNING_SECRET has changed, and check its clock and any proxy's sign-in."
    return found("failure", f"{url} failed Slack's test, with HTTP {response.status}.", remedy)


async def _app_token(api: Api, token: SecretStr | None) -> Finding:
    if fault := _misshapen("app_token", token, ("xapp-",), APP_TOKEN_HELP):
        return fault
    try:
        await once("a Socket Mode connection", partial(api.client.apps_connections_open, app_token=text_of(token)))
    except PlatformError as error:
        remedy = APP_TOKEN_HELP if isinstance(error, TokenRejected | Refused) else NETWORK_HELP
        return Finding("slack.app_token", "failure", str(error), remedy)
    return Finding("slack.app_token", "ok", "Slack offers it a Socket Mode connection.")


def _misshapen(field: str, token: SecretStr | None, starts: tuple[str, ...], remedy: str) -> Finding | None:
    text = text_of(token)
    if text.startswith(starts) and len(text.split()) == 1:
        return None
    cause = f"is not one word that starts with {starts[0]}" if text else "is not set"
    return Finding(f"slack.{field}", "failure", f"SLACK_{field.upper()} {cause}.", remedy)
