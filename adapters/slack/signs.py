"""Signs of life.

A thread has a status line, which needs no scope of its own, may be set often, and fades if the process dies. A DM has
no thread to put one in, so there the message gets a reaction, as it does wherever the status line is refused.
"""

import warnings
from collections import deque
from contextlib import suppress

import structlog

from adapters.slack.api import Api
from adapters.slack.errors import Intercepted, Refused, attempting
from adapters.slack.incoming import ts_of
from core.adapter import Rate, Repost
from core.messages import Conversation

log = structlog.get_logger()

# Its successor is only for apps that are declared as agents. Once Slack retires it, reactions take over.
warnings.filterwarnings("ignore", message=r"assistant\.threads\.setStatus is deprecated")
RETIRED = {"method_deprecated", "deprecated_endpoint", "unknown_method", "missing_scope", "no_permission"}

STATUS = "is working…"
RENEW_SECONDS = 90.0
"""A status lasts two minutes."""
REACTION = "eyes"
AS_WANTED = {"already_reacted", "no_reaction"}


def sign_rate(conversation: Conversation) -> Rate:
    """Reactions are added no faster than they may be removed."""
    kind, calls = ("status", 600) if conversation.thread else ("reaction", 20)
    return Rate(f"slack:{conversation.account}:{kind}", calls, 60)


class Signs:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._has_status = True
        self._reacted: deque[tuple[Conversation, str]] = deque(maxlen=1000)
        """The messages in threads that got a reaction, although others may get a status line."""

    async def set(self, conversation: Conversation, message_id: str, *, shown: bool) -> float | None:
        """Returns the seconds until the sign needs renewing, if it does."""
        if conversation.thread and self._has_status and (conversation, message_id) not in self._reacted:
            if await self._set_status(conversation, STATUS if shown else ""):
                return RENEW_SECONDS
            self._reacted.append((conversation, message_id))
        if (ts := ts_of(message_id)) and "reactions:write" not in self._api.missing:
            await self._react(conversation.channel, ts, shown)
        return None

    async def _set_status(self, conversation: Conversation, status: str) -> bool:
        try:
            with attempting("the status line"):
                await self._api.client.assistant_threads_setStatus(
                    channel_id=conversation.channel, thread_ts=conversation.thread, status=status
                )
        except (Refused, Intercepted) as error:
            if isinstance(error, Refused) and error.code in RETIRED:
                log.warning("Slack threads get a reaction in place of a status line", reason=str(error))
                self._has_status = False
            return False
        return True

    async def _react(self, channel: str, ts: str, shown: bool) -> None:
        react = self._api.client.reactions_add if shown else self._api.client.reactions_remove
        try:
            # Here, Repost means that the message is gone.
            with suppress(Repost), attempting("the reaction"):
                await react(channel=channel, timestamp=ts, name=REACTION)
        except Refused as error:
            if error.code not in AS_WANTED:
                raise
