"""Signs of life: typing where the answer will appear, or a reaction while its thread is not open yet.

Typing in the channel above would promise a message there, and would outlast an answer in the thread. So that is
only for where the reaction is refused.
"""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass, field

import structlog
from discord.http import Route

from adapters.discord.posting import MESSAGE
from adapters.discord.rest import Code, Refused, Rest
from adapters.discord.threads import Threads
from core.messages import Conversation

log = structlog.get_logger()

SEEN = "👀"
RENEW_SECONDS = 8.0
"""Typing shows for ten seconds, or until the bot posts."""
REACTION_GAP = 0.3
"""A channel takes one change of reactions each quarter of a second."""
STALE_SECONDS = 1.5


@dataclass
class Turns:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    free_at: float = 0


class Signs:
    def __init__(self, rest: Rest, threads: Threads) -> None:
        self._rest, self._threads = rest, threads
        self._turns: defaultdict[str, Turns] = defaultdict(Turns)
        self._explained = False

    async def show(self, conversation: Conversation, message_id: str, *, first: bool) -> float:
        opening = await self._threads.opening(conversation)
        if opening and not opening.target and message_id == conversation.thread:
            if first and not await self._react("PUT", conversation):
                await self._type(int(conversation.channel))
        else:
            # After /ask, the bot's first message is the request, in the channel itself.
            is_unposted = opening and not opening.root
            channel = int(conversation.channel) if is_unposted else await self._threads.channel_of(conversation)
            await self._type(channel)
        return RENEW_SECONDS

    async def clear(self, conversation: Conversation, message_id: str) -> None:
        """It needs no memory of the reaction, which may be an earlier process's."""
        if message_id == conversation.thread and await self._threads.opening(conversation):
            await self._react("DELETE", conversation)

    async def _type(self, channel: int) -> None:
        await self._call(Route("POST", "/channels/{channel_id}/typing", channel_id=channel))

    async def _react(self, method: str, conversation: Conversation) -> bool:
        """Reactions take turns, since a removal that met the rate limit would leave one there for good."""
        turns, asked_at = self._turns[conversation.channel], time.monotonic()
        path = MESSAGE + "/reactions/{emoji}/@me"
        route = Route(method, path, channel_id=conversation.channel, message_id=conversation.thread, emoji=SEEN)
        async with turns.lock:
            if method == "PUT" and time.monotonic() > asked_at + STALE_SECONDS:
                return True
            await asyncio.sleep(turns.free_at - time.monotonic())
            try:
                return await self._call(route)
            finally:
                turns.free_at = time.monotonic() + REACTION_GAP

    async def _call(self, route: Route) -> bool:
        """False if Discord refused."""
        try:
            await self._rest.call(route)
        except Refused as refusal:
            if route.method == "PUT" and refusal.code == Code.MISSING_PERMISSIONS and not self._explained:
                self._explained = True
                log.warning(
                    "The Discord bot cannot show that it has seen a mention. Give it Add Reactions and "
                    "Read Message History",
                    channel=route.channel_id,
                )
            return False
        return True
