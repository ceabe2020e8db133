"""The long poll. Telegram forgets an update once a later one is asked for, so each is committed before that."""

import asyncio
import time
from typing import NoReturn

import structlog
from telegram import Bot, Update, User
from telegram.error import Conflict, EndPointNotFound, InvalidToken, TelegramError

from adapters.telegram.errors import asked_wait
from adapters.telegram.updates import KINDS, Updates, parsed
from core.adapter import Inbox

log = structlog.get_logger()

POLL_SECONDS = 25
GRACE_SECONDS = 10.0
"""Telegram ends even an empty poll on time. One that is this late has gone silent, and is replaced."""
BATCH = 100
FIRST_BACKOFF, LAST_BACKOFF = 0.1, 30.0


async def poll(bot: Bot, me: User, inbox: Inbox, updates: Updates) -> NoReturn:
    """Poll until the token is refused or a commit fails.

    Telegram's own faults are waited out here: returning would close the connections of sends in flight.
    """
    offset, rival, backoff = None, False, FIRST_BACKOFF
    listening: bool | None = None
    while True:
        try:
            # A poll that does not wait shows at once that the connection works.
            batch = await _fetch(bot, offset, POLL_SECONDS if listening else 0)
        except (InvalidToken, EndPointNotFound):
            raise
        except TelegramError as error:
            # The SDK reports a timeout for a cancellation that came with one. Another poll would end our successor's.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            _explain(error)
            # Also if the very first poll fails, or this replica would never give way to another.
            if listening is not False:
                inbox.disconnected(error.message)
            listening, rival = False, isinstance(error, Conflict)
            if rival and "webhook" not in error.message.lower():
                await inbox.note(rival_note(me), str(time.time()))
            await asyncio.sleep(asked_wait(error) or backoff)
            backoff = min(2 * backoff, LAST_BACKOFF)
            continue
        # Only a poll that waits can meet another poller.
        if listening or not rival:
            backoff = FIRST_BACKOFF
        if not listening:
            inbox.connected(me.name)
        listening = True
        await updates.commit(batch)
        # An offset is not kept once it has been sent: after an idle week, ids start again at random.
        offset = batch[-1].update_id + 1 if batch else None


def rival_note(me: User) -> str:
    """When another poller was last met. `hartline doctor` cannot poll beside us, and reads this."""
    return f"{me.id}:rival"


async def _fetch(bot: Bot, offset: int | None, seconds: int) -> list[Update]:
    # Bot.get_updates fails a whole batch over one update that it cannot parse, and would for ever.
    # Method names ignore case, and this spelling spares us the SDK's advice to use that.
    batch = await bot.do_api_request(
        "getupdates",
        {"offset": offset, "limit": BATCH, "timeout": seconds, "allowed_updates": KINDS},
        read_timeout=seconds + GRACE_SECONDS,
    )
    return [parsed(raw, bot) for raw in batch]


def _explain(error: TelegramError) -> None:
    if not isinstance(error, Conflict):
        log.warning("Could not poll Telegram; trying again", reason=error.message)
    elif "webhook" in error.message.lower():
        log.error(
            "This Telegram bot has a webhook, so its messages go elsewhere. Remove it with the Bot API's deleteWebhook "
            "method, or set TELEGRAM_BOT_TOKEN to another bot's."
        )
    else:
        log.error(
            "Another program is polling this Telegram bot, and takes some of its messages. Stop that program, "
            "or set TELEGRAM_BOT_TOKEN to another bot's."
        )
