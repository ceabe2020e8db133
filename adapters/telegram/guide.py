"""Getting Telegram's token, and checking the bot. No call here names an offset, so none confirms an update."""

import asyncio
import time
from functools import partial
from urllib.parse import urlsplit

import telegram
from telegram.error import Conflict, EndPointNotFound, InvalidToken, TelegramError

from adapters.telegram.polling import rival_note
from adapters.telegram.settings import Settings
from adapters.telegram.transport import Transport
from adapters.telegram.webhook import trouble
from core.adapter import WEBHOOKS, Misconfigured
from core.checkup import Bot, Checkup, Finding, Recall, Token

TOKENS = (
    Token(
        "bot_token",
        "Bot token",
        (
            "Send /newbot to @BotFather, and copy the token:\nhttps://t.me/BotFather",
            "For use in groups, also send it /setprivacy, pick the bot, and choose Disable.",
        ),
    ),
)
WATCH_SECONDS = 4
"""Our poll ends a rival's, and this is how long the rival is given to come back and end ours."""
RECENT_SECONDS = 120
PORTS = (443, 80, 88, 8443)
TOKEN_HELP = "Set TELEGRAM_BOT_TOKEN to the token that @BotFather shows under /mybots, API Token."


async def examine(settings: Settings, server: Recall | None) -> Checkup:
    try:
        async with Transport(settings) as transport:
            me, info = await transport.bot.get_me(), await transport.bot.get_webhook_info()
            if settings.webhook:
                delivery = _own_webhook(settings, info, is_served=server is not None)
            else:
                delivery = _webhook(info.url) if info.url else await _pollers(transport.bot, me, server)
    except Misconfigured:
        return _failed("TELEGRAM_BOT_TOKEN is not a bot token, which is digits, a colon and a secret.", TOKEN_HELP)
    except (InvalidToken, EndPointNotFound):
        return _failed(f"{settings.api_url.host} does not accept the token.", TOKEN_HELP)
    except TelegramError as error:
        remedy = "Check this machine's network and proxy, and TELEGRAM_API_URL if you set it."
        return _failed(f"Telegram could not be reached: {error.message.rstrip('.')}.", remedy)
    signed = Finding("telegram.bot_token", "ok", f"Signed in as {me.name}.")
    bot = Bot(lambda code: f"Open this link and press Start:\n{me.link}?start={code}\nOr send {me.name} this code:", {})
    return Checkup([signed, _privacy(me), delivery], bot)


def _failed(detail: str, remedy: str) -> Checkup:
    return Checkup([Finding("telegram.bot_token", "failure", detail, remedy)])


def _privacy(me: telegram.User) -> Finding:
    if me.can_read_all_group_messages:
        return Finding("telegram.privacy", "ok", "Privacy mode is off.")
    return Finding(
        "telegram.privacy",
        "warning",
        "Privacy mode is on, so in groups the bot may miss @mentions and follow-ups.",
        "Make it a group's admin. Or send /setprivacy to @BotFather, choose Disable, and add it to the group again.",
    )


def _own_webhook(settings: Settings, info: telegram.WebhookInfo, *, is_served: bool) -> Finding:
    url, found = urlsplit(settings.webhook_url), partial(Finding, "telegram.webhook")
    remedy = f"Check that {settings.webhook_url} reaches Hartline from the internet, with a valid certificate."
    if info.url == settings.webhook_url:
        if fault := trouble(info):
            return found("failure" if is_served else "warning", f"{fault}.", remedy)
        return found("ok", f"Telegram delivers to {info.url}. Updates waiting: {info.pending_update_count}.")
    is_telegrams = settings.api_url.host == "api.telegram.org"
    if is_telegrams and not (url.scheme == "https" and (url.port or 443) in PORTS):
        detail = "Telegram delivers only by https, and only to port 443, 80, 88 or 8443."
        return found("failure", detail, "Change HARTLINE_PUBLIC_URL, or turn TELEGRAM_WEBHOOK off.")
    if info.url:
        detail = f"The bot has a webhook at {urlsplit(info.url).hostname}, which Hartline replaces with its own."
        return found("warning", detail, "If another program needs that one, use another bot.")
    if is_served:
        return found("failure", "The running server has set no webhook.", f"Restart it, and read its log. {remedy}")
    return found("ok", f"The webhook is set to {settings.webhook_url} at the next start.")


def _webhook(url: str) -> Finding:
    """The rest of its address is commonly a secret."""
    if urlsplit(url).path == f"{WEBHOOKS}telegram":
        return Finding(
            "telegram.webhook",
            "warning",
            f"The bot has Hartline's webhook at {urlsplit(url).hostname}, but TELEGRAM_WEBHOOK is off.",
            "If this installation set it, its next start removes it. If another did, use another bot.",
        )
    return Finding(
        "telegram.webhook",
        "failure",
        f"The bot has a webhook, so its messages go to {urlsplit(url).hostname} and not to Hartline.",
        "Open https://api.telegram.org/botTOKEN/deleteWebhook with the bot's token for TOKEN, or use another bot.",
    )


async def _pollers(bot: telegram.Bot, me: telegram.User, server: Recall | None) -> Finding:
    if server:
        has_rival = time.time() - float(await server(rival_note(me)) or 0) < RECENT_SECONDS
    else:
        has_rival = await _meets_rival(bot)
    if has_rival:
        return Finding(
            "telegram.pollers",
            "failure",
            "Another program is polling this bot, and takes some of its messages.",
            "Stop that program, or have @BotFather /revoke the token and give the new one to Hartline alone.",
        )
    detail = "The running server has met no other poller lately." if server else "No other program is polling this bot."
    return Finding("telegram.pollers", "ok", detail)


async def _meets_rival(bot: telegram.Bot) -> bool:
    """A poll does not wait while an update is unconfirmed. A rival then shows by confirming it."""

    async def oldest(seconds: int) -> list[int]:
        waiting = await bot.do_api_request("getupdates", {"limit": 1, "timeout": seconds})
        return [update["update_id"] for update in waiting]

    try:
        if not (first := await oldest(WATCH_SECONDS)):
            return False
        await asyncio.sleep(WATCH_SECONDS)
        return await oldest(0) != first
    except Conflict:
        return True
