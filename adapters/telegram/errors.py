"""What the gateway should do about each of Telegram's errors."""

import re
from datetime import timedelta

from telegram import error as sdk

from adapters.telegram.transport import NotSent
from core.adapter import GiveUp, OutcomeUnknown, PlatformError, Reformat, Repost, RetryAfter

# Telegram has no error codes beyond the HTTP status, so its wording is all there is to go on.
BAD_MARKUP = ("entities", "entity", "message is too long", "text is empty", "must be non-empty")
GONE = ("message to edit not found", "message can't be edited", "message_id_invalid")
UNCHANGED = ("message is not modified",)
# What goes wrong between the Bot API server and Telegram's file storage comes back as a 400.
PASSING = ("too many requests", "temporarily unavailable")
FAULT = ("internal server error",)


def says(error: sdk.TelegramError, phrases: tuple[str, ...]) -> bool:
    return isinstance(error, sdk.BadRequest) and any(phrase in error.message.lower() for phrase in phrases)


def asked_wait(error: sdk.TelegramError) -> float | None:
    """The seconds that a rate limit named."""
    if isinstance(error, sdk.BadRequest) and (named := re.search(r"retry after ([0-9]+)", error.message)):
        return int(named[1])
    if not isinstance(error, sdk.RetryAfter):
        return None
    wait = error.retry_after
    return wait.total_seconds() if isinstance(wait, timedelta) else wait


def translate(error: sdk.TelegramError, *, formatted: bool = False) -> PlatformError:
    match error:
        case sdk.RetryAfter() | NotSent():
            return RetryAfter(error.message, asked_wait(error))
        case _ if says(error, PASSING):
            return RetryAfter(error.message, asked_wait(error))
        case _ if says(error, FAULT):
            return OutcomeUnknown(error.message)
        case sdk.InvalidToken():
            # The message can still be delivered once the operator has set the new token.
            return RetryAfter("Telegram refused TELEGRAM_BOT_TOKEN")
        case _ if formatted and says(error, BAD_MARKUP):
            return Reformat(error.message)
        case _ if says(error, GONE):
            return Repost(error.message)
        case sdk.BadRequest() | sdk.Forbidden() | sdk.EndPointNotFound():
            return GiveUp(f"Telegram refused: {error.message}")
        case _:
            return OutcomeUnknown(error.message)
