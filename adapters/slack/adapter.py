"""Slack, as the gateway sees it."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from adapters.slack import archive, socket_mode, webhook
from adapters.slack.api import Api, signed_in
from adapters.slack.content import content, has_links, metadata, without_links
from adapters.slack.downloads import download
from adapters.slack.errors import Refused, attempting
from adapters.slack.incoming import PLATFORM, Reader, is_person, thread_of
from adapters.slack.intake import Intake
from adapters.slack.interactions import COMMAND, Interactions
from adapters.slack.listeners import bolt_app
from adapters.slack.names import Names
from adapters.slack.payloads import Post, SharedFile
from adapters.slack.places import place
from adapters.slack.render import render
from adapters.slack.settings import Settings, text_of
from adapters.slack.signs import Signs, sign_rate
from adapters.slack.socket_mode import APP_TOKEN_HELP
from adapters.slack.streams import Streams
from adapters.slack.uploads import Sharing, find_upload, upload
from core.adapter import Action, Inbox, Limits, Misconfigured, OutcomeUnknown, Place, Rate, Reformat, Repost, RetryAfter
from core.archive import Opened, Patience, Wanted
from core.cards import Card
from core.messages import Attachment, Conversation, Document, File, Incoming, Outgoing, Preview, Text

LIMITS = Limits(upload_bytes=10**9, download_bytes=10**9, per_method=True)
PER_MINUTE: dict[Action, int] = {
    "post": 300,
    "upload": 100,
    "edit": 50,
    "open": 20,
    "append": 100,
    "close": 20,
    "delete": 50,
}
"""For the whole workspace."""
SETTLE_SECONDS = 2
"""How long after an unanswered post its absence from history proves nothing."""
SEARCH_MARGIN = 600
CLOCK_MARGIN = 3
QUESTION = "+question"
"""Ends the id of a text that was posted with both links and buttons, which is edited only to remove the buttons."""


@dataclass(frozen=True)
class Link:
    """What exists while the adapter is signed in."""

    api: Api
    inbox: Inbox
    reader: Reader
    interactions: Interactions
    streams: Streams
    signs: Signs
    sharing: Sharing


class SlackAdapter:
    platform = PLATFORM
    limits = LIMITS

    def __init__(self, settings: Settings) -> None:
        self.has_webhook, self.secret = settings.has_webhook, text_of(settings.bot_token)
        self._settings = settings
        self._signed_in: Link | None = None
        self._unsettled: dict[str, float] = {}

    def render(self, markdown: str) -> Sequence[Text | Document]:
        return render(markdown)

    def rates(self, conversation: Conversation, action: Action) -> Sequence[Rate]:
        if action == "signal":
            return [sign_rate(conversation)]
        workspace = f"slack:{conversation.account}"
        shared = Rate(f"{workspace}:{action}", PER_MINUTE[action], 60)
        return [Rate(f"{workspace}:post:{conversation.channel}", 1, 1), shared] if action == "post" else [shared]

    def check(self, headers: Mapping[str, str], body: bytes) -> str | None:
        return webhook.check(text_of(self._settings.signing_secret), headers, body)

    async def receive(self, inbox: Inbox) -> None:
        bot_token, app_token = _tokens(self._settings)
        try:
            async with signed_in(bot_token, self._settings.api_url) as api:
                await self._serve(api, app_token, inbox)
        except RetryAfter as error:
            raise ConnectionError(str(error)) from None

    async def _serve(self, api: Api, app_token: str, inbox: Inbox) -> None:
        names = Names(api)
        interactions = Interactions(api, inbox, names)
        link = self._signed_in = Link(
            api, inbox, Reader(api, names), interactions, Streams(api, names), Signs(api), Sharing(api)
        )
        try:
            await inbox.alone(f"{api.bot.team_id}:{api.bot.user_id}", partial(self._listen, link, app_token))
        finally:
            self._signed_in = None

    async def _listen(self, link: Link, app_token: str) -> None:
        api, inbox = link.api, link.inbox
        intake = Intake(api, inbox, link.reader)
        app = bolt_app(api, intake, link.interactions)
        catching_up = asyncio.create_task(intake.keep_up())
        try:
            async with aclosing(link.interactions):
                if self.has_webhook:
                    await webhook.listen(api, app, inbox, intake)
                else:
                    await webhook.finish(api, app, inbox, intake)
                    await socket_mode.listen(api, app_token, app, inbox, intake)
        finally:
            catching_up.cancel()
            await asyncio.wait([catching_up])

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        async for chunk in download(self._link.api, SharedFile.model_validate_json(attachment.ref)):
            yield chunk

    async def earlier(self, conversation: Conversation, message_id: str, limit: int) -> Sequence[Incoming]:
        return await self._link.reader.earlier(conversation, message_id, limit)

    async def zone_of(self, person: str) -> str:
        return await archive.zone_of(self._link.api, person)

    async def open(self, wanted: Wanted, patiently: Patience) -> Opened:
        return await archive.Reading(self._link.api, wanted, patiently).open()

    async def place(self, near: Conversation, person: str, named: str = "") -> Place | None:
        return await place(self._link.api, near, person, named)

    async def under(self, top: Conversation, message_id: str, title: str) -> Conversation:
        return replace(top, thread=message_id)

    async def direct(self, person: str) -> Conversation:
        """Slack takes a person's id in place of a channel's, which spares the app the scope to open one."""
        return Conversation(PLATFORM, self._link.api.bot.team_id, person)

    async def send(self, message: Outgoing) -> str:
        link, part = self._link, message.part
        if isinstance(part, Text | File):
            await link.sharing.wait(message.conversation)
            # The wait may have outlasted the connection.
            link = self._link
        if isinstance(part, File):
            link.sharing.began(message.conversation, file_id := await upload(link.api, link.inbox, message, part))
            return file_id
        if isinstance(part, Text) and await link.interactions.respond(message, part):
            return f"ephemeral-{message.key}"
        try:
            return await self._post(message, part)
        except Reformat:
            if not (message.plain and message.buttons and isinstance(part, Text)):
                raise
        # Buttons need blocks even when the text is plain. A question can also be answered in words.
        words = "\n".join([part.plain, *(f"• {button.label}" for button in message.buttons)])
        return await self._post(replace(message, buttons=()), replace(part, plain=words))

    async def _post(self, message: Outgoing, part: Text | Card | Preview) -> str:
        with self._settling(message), attempting("the message", visible=True):
            response = await self._link.api.client.chat_postMessage(
                channel=message.conversation.channel,
                thread_ts=thread_of(message.conversation, message.reply_to) or None,
                mrkdwn=not message.plain,
                metadata=metadata(message),
                unfurl_links=False,
                unfurl_media=False,
                **content(message, part),
            )
        where = f"{response['channel']}:" if is_person(message.conversation.channel) else ""
        return _id_of(message, where + response["ts"])

    async def edit(self, message: Outgoing, message_id: str) -> None:
        api, part = self._link.api, message.part
        if isinstance(part, File):
            raise Repost("A file cannot be edited.")
        if isinstance(part, Text) and has_links(part):
            if not message_id.endswith(QUESTION):
                raise Repost("Slack cannot edit in a link without the risk of unfurling it.")
            part = without_links(part)
        channel, _, ts = message_id.removesuffix(QUESTION).rpartition(":")
        with attempting("the edit", visible=True):
            await api.client.chat_update(
                channel=channel or message.conversation.channel,
                ts=ts,
                parse="none",
                metadata=None if isinstance(part, Preview) else metadata(message),
                **content(message, part, editing=True),
            )

    async def find(self, message: Outgoing) -> str | None:
        link, conversation = self._link, message.conversation
        if isinstance(message.part, File):
            return await find_upload(link.api, link.inbox, message)
        wait = self._unsettled.get(message.key, 0) - time.monotonic()
        after = message.queued_at + link.api.skew - SEARCH_MARGIN
        try:
            posts = await link.api.posts(conversation.channel, thread_of(conversation, message.reply_to), after=after)
        except Refused as error:
            raise OutcomeUnknown(str(error)) from None
        for post in posts:
            if _shows(link.api, post, message):
                return _id_of(message, post.ts)
        if message.reply_to.startswith(COMMAND) and isinstance(message.part, Text) and not conversation.thread:
            raise OutcomeUnknown("A reply that only one person sees is not in Slack's history.")
        if wait > 0:
            raise RetryAfter("Slack may still be storing the message.", wait)
        return None

    async def signal(self, conversation: Conversation, message_id: str, *, first: bool) -> float | None:
        return await self._link.signs.set(conversation, message_id, shown=True)

    async def unsignal(self, conversation: Conversation, message_id: str) -> None:
        await self._link.signs.set(conversation, message_id, shown=False)

    def streams(self, conversation: Conversation, reply_to: str) -> bool:
        return bool(thread_of(conversation, reply_to))

    async def stream(self, message: Outgoing, message_id: str | None) -> str:
        if not isinstance(message.part, Preview):
            raise TypeError("Only a preview can be streamed.")
        if message_id is None:
            with self._settling(message):
                return await self._link.streams.open(message, message.part)
        await self._link.streams.append(message.conversation.channel, message_id, message.part)
        return message_id

    async def close(self, message: Outgoing, message_id: str) -> None:
        await self._link.streams.close(message.conversation.channel, message_id)

    async def delete(self, message: Outgoing, message_id: str) -> None:
        # Here, Repost means that it is gone already.
        with suppress(Repost), attempting("the removal of a preview"):
            await self._link.api.client.chat_delete(
                channel=message.conversation.channel, ts=message_id.removesuffix(QUESTION)
            )

    @property
    def _link(self) -> Link:
        if self._signed_in is None:
            raise RetryAfter("Slack is not connected.")
        return self._signed_in

    @contextmanager
    def _settling(self, message: Outgoing) -> Iterator[None]:
        try:
            yield
        except OutcomeUnknown:
            now = time.monotonic()
            self._unsettled = {key: until for key, until in self._unsettled.items() if until > now}
            self._unsettled[message.key] = now + SETTLE_SECONDS
            raise


def _id_of(message: Outgoing, ts: str) -> str:
    return ts + QUESTION if message.buttons and isinstance(message.part, Text) and has_links(message.part) else ts


def _shows(api: Api, post: Post, message: Outgoing) -> bool:
    # Anyone in the workspace can read metadata, and another app could copy it.
    if not post.is_by(api.bot):
        return False
    if post.metadata:
        return metadata(message).items() <= post.metadata.items()
    # A stream starts without metadata, and it is the only text of the bot's that does.
    is_new = post.time > message.queued_at + api.skew - CLOCK_MARGIN
    return isinstance(message.part, Preview) and is_new and not post.files


def _tokens(settings: Settings) -> tuple[str, str]:
    bot, app = text_of(settings.bot_token), text_of(settings.app_token)
    if bot.startswith("xapp-") and app.startswith("xoxb-"):
        raise Misconfigured("SLACK_BOT_TOKEN and SLACK_APP_TOKEN are swapped. The bot token starts with xoxb-.")
    if bot.startswith("xapp-") or len(bot.split()) != 1:
        raise Misconfigured("Set SLACK_BOT_TOKEN to the Bot User OAuth Token (xoxb-...), under OAuth & Permissions.")
    if not (settings.has_webhook or (app.startswith("xapp-") and len(app.split()) == 1)):
        raise Misconfigured(APP_TOKEN_HELP)
    return bot, app
