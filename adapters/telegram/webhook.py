"""Updates over HTTP, and the change to and from polling, which drops none of them."""

import hmac
import json
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NoReturn

import structlog
from telegram import Bot, User, WebhookInfo
from telegram.error import EndPointNotFound, InvalidToken, TelegramError

from adapters.telegram.errors import asked_wait
from adapters.telegram.settings import Settings
from adapters.telegram.updates import KINDS, MALFORMED, Updates, parsed
from core.adapter import Forged, Inbox, Unreadable

log = structlog.get_logger()

HEADER = "X-Telegram-Bot-Api-Secret-Token"
CHECK_SECONDS = 25.0
RETRY_SECONDS = 5.0
RECENT_SECONDS = 120


def check(settings: Settings, headers: Mapping[str, str], body: bytes) -> None:
    if not hmac.compare_digest(headers.get(HEADER, "").encode(errors="replace"), _secret_token(settings).encode()):
        raise Forged(f"{HEADER} is not the one that Hartline gave to Telegram.")
    try:
        int(json.loads(body)["update_id"])
    except MALFORMED:
        raise Unreadable("The body is not an update.") from None


async def listen(bot: Bot, me: User, settings: Settings, inbox: Inbox, updates: Updates) -> NoReturn:
    """Telegram's own faults are waited out here, as in polling."""
    await inbox.note(_note(me), settings.webhook_url)
    is_set, is_well, due = False, False, 0.0
    while True:
        if time.monotonic() >= due:
            try:
                fault = await _tend(bot, settings, is_set=is_set)
                is_set, wait = True, CHECK_SECONDS if is_well and not fault else RETRY_SECONDS
            except (InvalidToken, EndPointNotFound):
                raise
            except TelegramError as error:
                fault, wait = f"The webhook could not be set: {error.message}", asked_wait(error) or RETRY_SECONDS
            if fault:
                inbox.disconnected(fault)
            elif not is_well:
                inbox.connected(me.name)
            is_well, due = not fault, time.monotonic() + wait
        if not await inbox.posted(partial(_commit, bot, updates), due - time.monotonic()):
            await updates.commit([])


async def withdraw(bot: Bot, me: User, inbox: Inbox, updates: Updates) -> None:
    """Before polling, remove a webhook if it is ours, and read what it has brought."""
    if ours := await inbox.recall(_note(me)):
        if (await bot.get_webhook_info()).url == ours:
            await bot.delete_webhook(drop_pending_updates=False)
        while await inbox.posted(partial(_commit, bot, updates), 0):
            pass
        await inbox.note(_note(me), None)


def trouble(info: WebhookInfo) -> str:
    """Why updates are waiting. Telegram goes on naming its last error long after that is over."""
    is_recent = info.last_error_date and time.time() - info.last_error_date.timestamp() < RECENT_SECONDS
    is_stuck = is_recent and info.pending_update_count
    return f"Telegram cannot deliver to the webhook: {info.last_error_message}" if is_stuck else ""


async def _tend(bot: Bot, settings: Settings, *, is_set: bool) -> str:
    if is_set:
        if (info := await bot.get_webhook_info()).url == settings.webhook_url:
            return trouble(info)
        log.error("Another program has changed this Telegram bot's webhook, which is now set again. Stop that program.")
    # Telegram promises no order among several connections.
    await bot.set_webhook(
        settings.webhook_url,
        max_connections=1,
        allowed_updates=KINDS,
        drop_pending_updates=False,
        secret_token=_secret_token(settings),
    )
    return ""


async def _commit(bot: Bot, updates: Updates, bodies: Sequence[bytes]) -> None:
    await updates.commit([parsed(json.loads(body), bot) for body in bodies])


def _secret_token(settings: Settings) -> str:
    """Every replica works out the same, and it does not give the bot's token away."""
    return hmac.digest(settings.bot_token.get_secret_value().encode(), b"webhook", "sha256").hex()


def _note(me: User) -> str:
    return f"{me.id}:webhook"
