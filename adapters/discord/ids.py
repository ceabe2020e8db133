"""Discord's ids, which are also times, and the message ids that the gateway is given."""

from datetime import UTC, datetime

import discord

SECOND = 1000 << 22
"""In ids."""
COMMAND = "command:"
"""A slash command leaves no message, so its message id is this and the interaction's id."""


def snowflake(seconds: float) -> int:
    """The lowest id that Discord could give out at that time."""
    return discord.utils.time_snowflake(datetime.fromtimestamp(seconds, UTC))


def message_of(message_id: str) -> int:
    """The message that can be replied to, or 0."""
    return int(message_id) if message_id.isdigit() else 0


def moment_of(message_id: str) -> int:
    """Where a message or a command stands in history, or 0."""
    return message_of(message_id.removeprefix(COMMAND))
