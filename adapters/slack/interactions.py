"""Slash commands and clicks, and the replies that only their sender sees."""

import hashlib
import time
from dataclasses import dataclass, field
from http import HTTPStatus

import structlog
from yarl import URL

from adapters.background import Background
from adapters.slack.api import Api
from adapters.slack.content import content, literal
from adapters.slack.errors import attempting, failure
from adapters.slack.incoming import PLATFORM
from adapters.slack.inert import inert_text
from adapters.slack.names import Names
from adapters.slack.payloads import BlockActions, Channel, Command
from adapters.slack.render import escape
from adapters.slack.standing import Standing, channel_now, readers_of, standing_in
from adapters.slack.words import readable, unlabelled_ids
from core.adapter import COMMANDS, GiveUp, Inbox, PlatformError, RetryAfter
from core.messages import Click, Conversation, Incoming, Outgoing, Sender, Text

log = structlog.get_logger()

COMMAND = "command-"
RESPONSE_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
RESPONSE_SECONDS, RESPONSE_USES = 1800, 5


@dataclass
class Responder:
    """Anyone who has the address can post with it, so it is never stored or logged."""

    url: URL = field(repr=False)
    until: float
    uses: int = 0


class Interactions:
    def __init__(self, api: Api, inbox: Inbox, names: Names) -> None:
        self._api, self._inbox, self._names = api, inbox, names
        self._responders: dict[str, Responder] = {}
        self._telling = Background()

    async def command(self, command: Command) -> None:
        names = await self._names.of([command.user_id, *unlabelled_ids(command.text)])
        standing = await self._standing(command)
        shown_name = names.get(command.user_id) or command.user_name or command.user_id
        word, *argument = readable(command.text, names).split(maxsplit=1) or [""]
        name = word.lower().lstrip("/!")
        message_id = COMMAND + hashlib.sha256(command.trigger_id.encode()).hexdigest()[:24]
        is_direct = Channel(id=command.channel_id).is_direct
        conversation = Conversation(PLATFORM, self._api.bot.team_id, command.channel_id)
        # In a DM, the words after these or after a skill's name are a request, whose answer has to stay in the chat.
        is_request = is_direct and argument and (name in ("new", "retry", "schedule") or name not in COMMANDS)
        if not is_request:
            self._keep(message_id, URL(command.response_url.get_secret_value()))
        # A command does not say whether its channel is shared.
        is_asked = name in ("memory", "forget") and not is_direct
        channel = await channel_now(self._api, command.channel_id) if is_asked else Channel(id=command.channel_id)
        await self._inbox.accept(
            Incoming(
                key=f"{command.channel_id}:{message_id}",
                conversation=conversation,
                message_id=message_id,
                sender=Sender(command.user_id, shown_name, is_outsider=standing.is_outsider),
                text=" ".join([f"/{name}", *argument]) if name in COMMANDS or is_request else "/help",
                sent_at=time.time() + self._api.skew,
                addressed=True,
                places=standing.places,
                origin=None if is_direct else conversation,
                readers=readers_of(channel, standing) if is_asked or is_direct else None,
            )
        )

    async def respond(self, message: Outgoing, text: Text) -> bool:
        """Show a command's reply to its sender alone. False if it is no such reply, or that way is closed."""
        responder = self._responders.get(message.reply_to)
        if not responder or responder.uses >= RESPONSE_USES or time.monotonic() > responder.until:
            return False
        if message.conversation.thread or message.buttons:
            return False
        options = {"response_type": "ephemeral", "mrkdwn": not message.plain}
        body = content(message, text) | options | {"unfurl_links": False, "unfurl_media": False}
        try:
            with attempting("a command's reply", visible=True):
                async with self._api.http.post(
                    responder.url, json=body, allow_redirects=False, proxy=self._api.client.proxy
                ) as response:
                    if response.status != HTTPStatus.OK:
                        raise failure("a command's reply", response.status, response.headers, {}, visible=True)
        except (GiveUp, RetryAfter) as error:
            if isinstance(error, RetryAfter) and error.seconds:
                raise
            log.warning("A command's reply will be an ordinary message", reason=str(error))
            return False
        responder.uses += 1
        return True

    async def click(self, click: BlockActions) -> None:
        user = click.user
        named = await self._names.get(user.id)
        name = named.shown_name or user.username or user.id
        standing = await standing_in(self._api, click.channel_id, named, user_team=user.team_id)
        sender = Sender(user.id, name, is_outsider=standing.is_outsider)
        pressed = click.actions[0]
        key = pressed.action_ts and f"{click.channel_id}:{pressed.action_ts}"
        if reply := await self._inbox.click(Click(pressed.value, sender, standing.places, key)):
            self._telling.start(self._tell(click, reply))

    async def aclose(self) -> None:
        await self._telling.aclose()

    async def _standing(self, command: Command) -> Standing:
        """A command names the workspace that it was given in. Only another than ours proves whose its sender is."""
        person, team = await self._names.get(command.user_id), command.team_id
        elsewhere = None if team == self._api.bot.team_id else team
        return await standing_in(self._api, command.channel_id, person, user_team=elsewhere, team=team)

    def _keep(self, message_id: str, url: URL) -> None:
        if not self._api.owns(url, RESPONSE_HOSTS):
            log.warning("Slack named a host for a command's reply that is not its own", host=url.host)
            return
        now = time.monotonic()
        self._responders = {key: kept for key, kept in self._responders.items() if kept.until > now}
        self._responders.setdefault(message_id, Responder(url, now + RESPONSE_SECONDS))

    async def _tell(self, click: BlockActions, reply: str) -> None:
        try:
            with attempting("the reply to a click"):
                await self._api.client.chat_postEphemeral(
                    channel=click.channel_id,
                    thread_ts=click.thread_ts,
                    user=click.user.id,
                    text=escape(inert_text(reply)),
                    blocks=[literal(inert_text(reply))],
                )
        except PlatformError as error:
            log.warning("A click was handled, but its reply was not shown", reason=str(error))
