"""Posts, files and edits."""

import json
import re
from dataclasses import dataclass
from typing import Any

import structlog
from telegram import (
    Bot,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    InputFile,
    LinkPreviewOptions,
    Message,
    ReplyParameters,
)
from telegram.constants import ParseMode
from telegram.error import BadRequest, EndPointNotFound

from adapters.telegram.errors import GONE, UNCHANGED, says
from adapters.telegram.reading import TOPIC
from adapters.telegram.render import messages
from core.adapter import GiveUp, Repost
from core.cards import Card
from core.messages import REPEAT_MARK, Conversation, File, Outgoing, Text

log = structlog.get_logger()

UPLOAD_BYTES = 50_000_000
"""This leaves room under 50 MiB for the rest of the request."""
UPLOAD_REPLY_SECONDS = 300
"""The Bot API server answers only once it has passed the whole file on."""
NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


@dataclass
class Sending:
    bot: Bot
    rich: bool = True
    """The server has rich messages, for all we know."""

    async def post(self, message: Outgoing) -> Message:
        target = _target(message)
        if isinstance(message.part, File):
            return await self._upload(message, message.part, target)
        return await self._rich("sendRichMessage", message, target) or await self.bot.send_message(
            **target, **_text(message), disable_notification=isinstance(message.part, Card)
        )

    async def edit(self, message: Outgoing, message_id: str) -> None:
        if not message_id.isdigit():
            raise Repost("The message is from before the group became a supergroup")
        target: dict[str, Any] = {"chat_id": message.conversation.channel, "message_id": int(message_id)}
        try:
            # The SDK's method lacks rich_message. This spelling spares us its advice to use that all the same.
            if not await self._rich("editmessagetext", message, target):
                await self.bot.edit_message_text(**target, **_text(message))
        except BadRequest as error:
            if not says(error, UNCHANGED):
                raise

    async def _rich(self, method: str, message: Outgoing, target: dict[str, Any]) -> Message | None:
        """None if nothing was sent, and the ordinary form should be. Only that one has room for the repeat mark."""
        part = message.part
        if not (self.rich and isinstance(part, Text) and part.rich) or message.plain or message.repeat:
            return None
        arguments = target | {"rich_message": json.loads(part.rich), "reply_markup": _keyboard(message)}
        try:
            return Message.de_json(await self.bot.do_api_request(method, arguments), self.bot)
        except EndPointNotFound:
            self.rich = False
            log.warning("This Bot API server has no rich messages, so tables are sent as monospace text")
        except BadRequest as error:
            if says(error, UNCHANGED + GONE):
                raise
            log.info("Telegram refused a rich message; sending its tables as monospace text", reason=error.message)
        return None

    async def _upload(self, message: Outgoing, file: File, target: dict[str, Any]) -> Message:
        if not file.size:
            raise GiveUp("Telegram does not take empty files.")
        if file.size > UPLOAD_BYTES:
            raise GiveUp("Telegram lets bots send files of up to 50 MB.")
        # The name travels in a header, where these would end it or be misread.
        name = re.sub(r'[\x00-\x1f\x7f"\\;]', "_", file.name)
        with file.path.open("rb") as content:
            # Never as a photo, which Telegram would recompress.
            return await self.bot.send_document(
                **target,
                document=InputFile(content, name, read_file_handle=False),
                caption=REPEAT_MARK if message.repeat else None,
                # Or Telegram turns a GIF into a video.
                disable_content_type_detection=True,
                read_timeout=UPLOAD_REPLY_SECONDS,
            )


def is_group(conversation: Conversation) -> bool:
    return conversation.channel.startswith("-")


def topic_of(conversation: Conversation) -> int | None:
    return int(conversation.thread.split(":")[1]) if conversation.thread.startswith(TOPIC) else None


def _target(message: Outgoing) -> dict[str, Any]:
    conversation, reply = message.conversation, None
    # Outside a topic, replying is all that keeps a message in its chain. An id from before a move is no number.
    parent = message.reply_to or conversation.thread
    if parent.isdigit() and (is_group(conversation) or conversation.thread.isdigit()):
        reply = ReplyParameters(int(parent), allow_sending_without_reply=True)
    return {"chat_id": conversation.channel, "message_thread_id": topic_of(conversation), "reply_parameters": reply}


def _text(message: Outgoing) -> dict[str, Any]:
    part = message.part
    if not isinstance(part, Text | Card):
        raise GiveUp("Only a text or a card can be posted as text.")
    text = messages(part.markdown)[0] if isinstance(part, Card) else part
    return {
        "text": message.marked(text.plain if message.plain else text.body),
        "parse_mode": None if message.plain else ParseMode.HTML,
        "link_preview_options": NO_PREVIEW,
        "reply_markup": _keyboard(message),
    }


def _keyboard(message: Outgoing) -> InlineKeyboardMarkup | None:
    """One button to a row, since a phone cuts off labels that share one."""
    buttons = [
        InlineKeyboardButton(button.label, callback_data=button.action, style="danger" if button.danger else None)
        for button in message.buttons
    ]
    return InlineKeyboardMarkup.from_column(buttons) if buttons else None
