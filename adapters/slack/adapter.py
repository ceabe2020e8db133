"""Slack, as the gateway sees it."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence

from pydantic import SecretStr

from adapters.slack.api import Api, signed_in
from adapters.slack.downloads import download
from adapters.slack.errors import Refused, attempting
from adapters.slack.incoming import PLATFORM, thread_of
from adapters.slack.intake import Intake
from adapters.slack.payloads import SharedFile
from adapters.slack.render import escape, render
from adapters.slack.settings import Settings
from adapters.slack.socket_mode import APP_TOKEN_HELP, listen
from adapters.slack.uploads import find_upload, upload
from core.adapter import Action, Inbox, Limits, Misconfigured, OutcomeUnknown, Rate, Repost, RetryAfter
from core.messages import Attachment, Card, Conversation, File, Outgoing, Text

LIMITS = Limits(upload_bytes=10**9, download_bytes=10**9)
PER_MINUTE: dict[Action, int] = {
    "post": 300,
    "upload": 100,
    "edit": 50,
    "signal": 20,
    "open": 20,
    "append": 100,
    "close": 20,
    "delete": 50,
}
"""For the whole workspace."""
SETTLE_SECONDS = 2
"""How long after an unanswered post its absence from history proves nothing."""
SEARCH_MARGIN = 600


class SlackAdapter:
    platform = PLATFORM
    limits = LIMITS

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._link: tuple[Api, Inbox] | None = None
        self._unsettled: dict[str, float] = {}

    def render(self, markdown: str) -> Sequence[Text]:
        return render(markdown)

    def rates(self, conversation: Conversation, action: Action) -> Sequence[Rate]:
        workspace = f"slack:{conversation.account}"
        shared = Rate(f"{workspace}:{action}", PER_MINUTE[action], 60)
        return [Rate(f"{workspace}:post:{conversation.channel}", 1, 1), shared] if action == "post" else [shared]

    async def receive(self, inbox: Inbox) -> None:
        bot_token, app_token = _tokens(self._settings)
        try:
            async with signed_in(bot_token, self._settings.api_url) as api:
                await self._serve(api, app_token, inbox)
        except RetryAfter as error:
            raise ConnectionError(str(error)) from None

    async def _serve(self, api: Api, app_token: str, inbox: Inbox) -> None:
        self._link = api, inbox
        intake = Intake(api, inbox)
        catching_up = asyncio.create_task(intake.keep_up())
        try:
            await listen(api, app_token, intake, lambda: inbox.connected(api.bot.user or api.bot.user_id))
        finally:
            self._link = None
            catching_up.cancel()
            await asyncio.wait([catching_up])

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        api, _ = self._connection()
        async for chunk in download(api, SharedFile.model_validate_json(attachment.ref)):
            yield chunk

    async def send(self, message: Outgoing) -> str:
        api, inbox = self._connection()
        if isinstance(message.part, File):
            return await upload(api, inbox, message, message.part)
        try:
            with attempting("the message", visible=True):
                response = await api.client.chat_postMessage(
                    channel=message.conversation.channel,
                    thread_ts=thread_of(message) or None,
                    text=_text(message, message.part),
                    mrkdwn=not message.plain,
                    metadata=_metadata(message),
                    unfurl_links=False,
                    unfurl_media=False,
                )
        except OutcomeUnknown:
            now = time.monotonic()
            self._unsettled = {key: until for key, until in self._unsettled.items() if until > now}
            self._unsettled[message.key] = now + SETTLE_SECONDS
            raise
        return str(response["ts"])

    async def edit(self, message: Outgoing, message_id: str) -> None:
        api, _ = self._connection()
        if isinstance(message.part, File):
            raise Repost("A file cannot be edited.")
        with attempting("the edit", visible=True):
            await api.client.chat_update(
                channel=message.conversation.channel, ts=message_id, text=_text(message, message.part), parse="none"
            )

    async def find(self, message: Outgoing) -> str | None:
        api, inbox = self._connection()
        if isinstance(message.part, File):
            return await find_upload(api, inbox, message)
        wait = self._unsettled.get(message.key, 0) - time.monotonic()
        after = message.queued_at + api.skew - SEARCH_MARGIN
        try:
            posts = await api.posts(message.conversation.channel, thread_of(message), after=after)
        except Refused as error:
            raise OutcomeUnknown(str(error)) from None
        for post in posts:
            # Anyone in the workspace can read metadata, and another app could copy it.
            if post.is_by(api.bot) and _metadata(message).items() <= (post.metadata or {}).items():
                return post.ts
        if wait > 0:
            raise RetryAfter("Slack may still be storing the message.", wait)
        return None

    def _connection(self) -> tuple[Api, Inbox]:
        if self._link is None:
            raise RetryAfter("Slack is not connected.")
        return self._link


def _tokens(settings: Settings) -> tuple[str, str]:
    bot, app = (
        (token or SecretStr("")).get_secret_value().strip() for token in (settings.bot_token, settings.app_token)
    )
    if bot.startswith("xapp-") and app.startswith("xoxb-"):
        raise Misconfigured("SLACK_BOT_TOKEN and SLACK_APP_TOKEN are swapped. The bot token starts with xoxb-.")
    if bot.startswith("xapp-") or len(bot.split()) != 1:
        raise Misconfigured("Set SLACK_BOT_TOKEN to the Bot User OAuth Token (xoxb-...), under OAuth & Permissions.")
    if not app.startswith("xapp-") or len(app.split()) != 1:
        raise Misconfigured(APP_TOKEN_HELP)
    return bot, app


def _text(message: Outgoing, part: Text | Card) -> str:
    text = render(part.markdown)[0] if isinstance(part, Card) else part
    body = escape(text.plain) if message.plain else text.body
    return message.marked(body)


def _metadata(message: Outgoing) -> dict[str, object]:
    return {"event_type": "hartline_part", "event_payload": {"key": message.key}}
