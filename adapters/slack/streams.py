"""Showing an answer as it is written."""

from contextlib import suppress

from adapters.slack.api import Api
from adapters.slack.errors import Refused, attempting
from adapters.slack.incoming import thread_of
from adapters.slack.inert import inert_markdown
from adapters.slack.names import Names
from core.adapter import OutcomeUnknown, Reformat, Repost, RetryAfter, StreamEnded
from core.messages import Outgoing, Preview

ENDED = {"message_not_in_streaming_state", "stopped_by_user"}
REMEMBERED = 1000

Key = tuple[str, str]
"""A channel and a message."""


class Streams:
    """An append cannot be repeated or taken back, so a stream goes on only while its text is known exactly."""

    def __init__(self, api: Api, names: Names) -> None:
        self._api, self._names = api, names
        self._shown: dict[Key, str | None] = {}
        """Each stream's text, or None once it has ended."""

    async def open(self, message: Outgoing, preview: Preview) -> str:
        channel, text = message.conversation.channel, inert_markdown(preview.markdown)
        recipient = await self._names.get(preview.recipient)
        with attempting("the stream", visible=True):
            response = await self._api.client.chat_startStream(
                channel=channel,
                thread_ts=thread_of(message.conversation, message.reply_to),
                markdown_text=text or None,
                recipient_user_id=preview.recipient,
                recipient_team_id=recipient.team_id or self._api.bot.team_id,
            )
        self._remember((channel, ts := str(response["ts"])), text)
        return ts

    async def append(self, channel: str, ts: str, preview: Preview) -> None:
        key, text = (channel, ts), inert_markdown(preview.markdown)
        shown = self._shown.get(key)
        if shown is None or not text.startswith(shown) or not await self._extend(key, shown, text):
            await self.close(channel, ts)
            raise StreamEnded("The stream has ended.")

    async def close(self, channel: str, ts: str) -> None:
        # Slack allows few of these calls, and counts one that finds the stream ended.
        if self._shown.get((channel, ts), "") is None:
            return
        try:
            with suppress(Repost), attempting("the end of the stream"):
                await self._api.client.chat_stopStream(channel=channel, ts=ts)
        except Refused as error:
            if error.code not in ENDED:
                raise
        self._remember((channel, ts), None)

    async def _extend(self, key: Key, shown: str, text: str) -> bool:
        if not (more := text[len(shown) :]).strip():
            return True
        del self._shown[key]
        try:
            with attempting("the stream", visible=True):
                await self._api.client.chat_appendStream(channel=key[0], ts=key[1], markdown_text=more)
        except RetryAfter:
            self._remember(key, shown)
            raise
        except (Refused, Reformat, OutcomeUnknown) as error:
            if isinstance(error, Refused) and error.code in ENDED:
                self._remember(key, None)
            return False
        self._remember(key, text)
        return True

    def _remember(self, key: Key, text: str | None) -> None:
        self._shown[key] = text
        if len(self._shown) > REMEMBERED:
            del self._shown[next(iter(self._shown))]
