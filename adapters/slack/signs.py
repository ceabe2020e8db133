"""Signs of life.

A thread has a status line, which needs no scope of its own and fades if the process dies. A DM has no thread to put
one in, so there the message gets a reaction.
"""

from contextlib import suppress

from adapters.slack.api import Api
from adapters.slack.errors import Refused, attempting
from adapters.slack.incoming import ts_of
from core.adapter import Rate, Repost
from core.messages import Conversation

STATUS = "is working…"
RENEW_SECONDS = 90.0
"""A status lasts two minutes."""
REACTION = "eyes"
AS_WANTED = {"already_reacted", "no_reaction"}


def sign_rate(conversation: Conversation) -> Rate:
    """Reactions are added no faster than they may be removed."""
    kind, calls = ("status", 600) if conversation.thread else ("reaction", 20)
    return Rate(f"slack:{conversation.account}:{kind}", calls, 60)


async def set_sign(api: Api, conversation: Conversation, message_id: str, *, shown: bool) -> None:
    client, channel = api.client, conversation.channel
    try:
        # A message that is gone needs no sign.
        with suppress(Repost), attempting("a sign of life"):
            if conversation.thread:
                await client.assistant_threads_setStatus(
                    channel_id=channel, thread_ts=conversation.thread, status=STATUS if shown else ""
                )
            elif (ts := ts_of(message_id)) and "reactions:write" not in api.missing:
                react = client.reactions_add if shown else client.reactions_remove
                await react(channel=channel, timestamp=ts, name=REACTION)
    except Refused as error:
        if error.code not in AS_WANTED:
            raise
