"""Answering slash commands and clicks through their tokens.

Discord wants a response within three seconds, and then shows "thinking" until that response is filled in. A token
lets anyone post as the bot for 15 minutes, so it is kept only in memory. Without it, a reply is an ordinary message.
"""

import asyncio
import time
from collections.abc import Coroutine
from dataclasses import dataclass, field

import discord
import structlog
from discord.http import Route

from adapters.discord.ids import COMMAND
from adapters.discord.notes import Notes
from adapters.discord.payloads import EPHEMERAL, quiet, submit
from adapters.discord.rest import Code, Refused, Rest
from core.adapter import OutcomeUnknown, PlatformError, RetryAfter
from core.messages import File, Outgoing, Text

log = structlog.get_logger()

PATIENCE = 1.5
"""Seconds to wait for a commit before responding with "thinking"."""
LONGEST_THOUGHT = 10.0
RESPONSE_SECONDS = 5
TOKEN_LIFE = 15 * 60
NOTED = "Got it."
WEBHOOK = "/webhooks/{webhook_id}/{webhook_token}"
ORIGINAL = WEBHOOK + "/messages/@original"


@dataclass(frozen=True)
class Response:
    """What the adapter itself says to an interaction."""

    text: str
    private: bool = True
    final: bool = True
    """If not, a reply from the gateway takes its place."""


@dataclass
class Token:
    application: int
    secret: str = field(repr=False)
    channel: int | None
    private: bool
    expires: float = field(default_factory=lambda: time.monotonic() + TOKEN_LIFE)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Keeps a reply from overtaking the response."""
    first: str = ""
    """The key of the part that fills in the response."""

    def route(self, method: str, path: str) -> Route:
        return Route(method, path, webhook_id=self.application, webhook_token=self.secret)


class Replies:
    def __init__(self, rest: Rest, notes: Notes, tokens: dict[str, Token]) -> None:
        self._rest, self._notes, self._tokens = rest, notes, tokens

    async def respond(
        self,
        interaction: discord.Interaction,
        commit: Coroutine[None, None, Response | None],
        *,
        private: bool = True,
    ) -> None:
        """Respond in time, however long `commit` takes. It returns None if the gateway is going to reply."""
        for expired in [id for id, token in self._tokens.items() if token.expires < time.monotonic()]:
            del self._tokens[expired]
        id = f"{COMMAND}{interaction.id}"
        self._tokens[id] = token = Token(interaction.application_id, interaction.token, interaction.channel_id, private)
        async with token.turn, asyncio.TaskGroup() as group:
            committing = group.create_task(commit)
            await asyncio.wait([committing], timeout=PATIENCE)
            prompt = committing.result() if committing.done() else None
            await self._acknowledge(interaction.id, token, prompt)
            if (response := await committing) and not prompt:
                await self._say(token.route("PATCH", ORIGINAL), quiet(response.text))
            if response and response.final:
                self._tokens.pop(id, None)
        if not response:
            await asyncio.sleep(LONGEST_THOUGHT)
            async with token.turn:
                if not token.first:
                    await self._say(token.route("PATCH", ORIGINAL), quiet(NOTED))

    async def send(self, message: Outgoing, channel: int) -> int | None:
        """Send a command's reply through its token. Returns None if it is to be an ordinary message."""
        token = self._tokens.get(message.reply_to)
        # What will be edited later must outlive the token.
        is_final = isinstance(message.part, Text | File) and not message.buttons
        # A conversation that could get no thread shares the channel, and what is said in it is for everyone.
        is_threadless = message.conversation.thread and channel == int(message.conversation.channel)
        if token and message.buttons and not token.first:
            async with token.turn:
                token.first = message.key
                await self._say(token.route("PATCH", ORIGINAL), quiet(NOTED))
        if not (token and is_final and token.channel == channel and token.expires > time.monotonic()) or is_threadless:
            return None
        async with token.turn:
            is_first = token.first in ("", message.key)
            if message.reply_to not in self._tokens or not (is_first or token.private):
                return None
            await self._notes.write(_lane(message), message.key)
            try:
                if is_first:
                    return await self._fill_in(token, message)
                return await submit(self._rest, token.route("POST", WEBHOOK), message, private=True)
            except Refused as refusal:
                if refusal.code == Code.TOO_LARGE:
                    raise
                log.info("A command's reply will be an ordinary message", why=str(refusal))
        self._tokens.pop(message.reply_to, None)
        await self._notes.delete(_lane(message))
        return None

    async def may_have_sent(self, message: Outgoing) -> bool:
        """Whether it last went through a token, and so may be where history does not show it."""
        return message.reply_to.startswith(COMMAND) and await self._notes.read_text(_lane(message)) == message.key

    async def _fill_in(self, token: Token, message: Outgoing) -> int:
        try:
            id = await submit(self._rest, token.route("PATCH", ORIGINAL), message)
        except OutcomeUnknown as error:
            token.first = message.key
            raise RetryAfter(f"The reply was cut short, and can safely be made again. {error}") from error
        token.first = message.key
        return id

    async def _acknowledge(self, id: int, token: Token, response: Response | None) -> None:
        data: dict[str, object]
        if response:
            token.private = response.private
            kind, data = discord.InteractionResponseType.channel_message, quiet(response.text, private=token.private)
        else:
            kind, data = discord.InteractionResponseType.deferred_channel_message, {"flags": EPHEMERAL * token.private}
        path = "/interactions/{webhook_id}/{webhook_token}/callback"
        route = Route("POST", path, webhook_id=id, webhook_token=token.secret)
        await self._say(route, {"type": kind.value, "data": data})

    async def _say(self, route: Route, payload: dict[str, object]) -> None:
        try:
            async with asyncio.timeout(RESPONSE_SECONDS):
                await self._rest.call(route, json=payload)
        except (PlatformError, TimeoutError) as error:
            log.warning("Could not respond to a Discord command or click", why=str(error) or "It timed out.")


def _lane(message: Outgoing) -> str:
    return f"reply:{message.conversation.channel}:{message.conversation.thread}"
