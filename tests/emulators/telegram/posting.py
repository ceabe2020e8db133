"""The methods that make or change a message, with Telegram's checks and its wording."""

import html
import re
import time
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from tests.emulators import markup
from tests.emulators.base import Post
from tests.emulators.markup import telegram, telegram_rich
from tests.emulators.telegram.chats import BOT
from tests.emulators.telegram.wire import Upload, malformed, refused

MAX_STEM = 64
MAX_ENTITIES = 100
MAX_BUTTONS = 100
_BARE_ADDRESS = re.compile(r"(?<![\w@./-])(?:[\w-]+\.)+[A-Za-z]{2,}(?![\w-])\S*")


@dataclass
class TelegramPost(Post):
    reply_to: str = ""
    entities: tuple = ()
    silent: bool = False
    callbacks: dict = field(default_factory=dict)
    """The data of each button that it has had, by label."""

    def show(self, shown, reply_markup=None):
        self.text, self.pings, self.entities = shown.text, list(shown.pings), shown.entities
        self.tables = list(shown.tables)
        self.previews += shown.fetchable
        buttons = _buttons(reply_markup)
        self.buttons = [button["text"] for button in buttons]
        self.callbacks |= {button["text"]: button["callback_data"] for button in buttons}


class Posting:
    def __init__(self):
        super().__init__()
        self._posted = {}

    def _send_message(self, text="", parse_mode=None, link_preview_options=None, **target):
        shown = _show_text(text, parse_mode, link_preview_options)
        return self._post({"text": shown.text}, shown, **target)[0]

    def _send_rich_message(self, rich_message=None, **target):
        shown = _show_rich(rich_message)
        return self._post(_rich_content(shown), shown, **target)[0]

    def _send_document(
        self, document=None, caption="", parse_mode=None, disable_content_type_detection=False, **target
    ):
        if not isinstance(document, Upload):
            raise malformed(
                "wrong remote file identifier specified" if document else "there is no document in the request"
            )
        if not document.content:
            raise malformed("file must be non-empty")
        shown = replace(show(caption, parse_mode, 1024, "message caption is too long"), fetchable=())
        path = PurePosixPath(document.name)
        name = path.stem[:MAX_STEM] + path.suffix
        content = {"document": self.document(name, document.content)} | ({"caption": shown.text} if caption else {})
        message, post = self._post(content, shown, **target)
        post.files[name] = document.content
        return message

    def _post(
        self,
        content,
        shown,
        chat_id=None,
        message_thread_id=0,
        reply_parameters=None,
        disable_notification=False,
        reply_markup=None,
    ):
        room, topic, reply_to = self._room(chat_id, message_thread_id), message_thread_id, None
        content |= _keyboard(reply_markup)
        if reply_parameters:
            if "message_id" not in reply_parameters:
                raise malformed('can\'t find field "message_id"')
            if room.has(int(reply_parameters["message_id"])):
                reply_to = int(reply_parameters["message_id"])
                topic = topic or room.topic_of(reply_to)
            elif not reply_parameters.get("allow_sending_without_reply"):
                raise refused("message to be replied not found")
        if topic in room.closed_topics:
            raise refused("TOPIC_CLOSED")
        self._pace_messages(room)
        message = room.append(BOT, content, reply_to=reply_to, topic=topic)
        key = room.id, message["message_id"]
        post = TelegramPost(
            str(key[1]), room.chat_of(key[1]), reply_to=str(reply_to or ""), silent=disable_notification
        )
        post.show(shown, reply_markup)
        self._posted[key] = post
        self.posts.append(post)
        return message, post

    def _edit_message_text(
        self,
        chat_id=None,
        message_id=0,
        text="",
        parse_mode=None,
        link_preview_options=None,
        rich_message=None,
        reply_markup=None,
    ):
        if "sendRichMessage" in self.lacking and rich_message and not text:
            raise refused("message text is empty")  # An older server ignores the argument.
        shown = _show_rich(rich_message) if rich_message else _show_text(text, parse_mode, link_preview_options)
        content = (_rich_content(shown) if rich_message else {"text": shown.text}) | _keyboard(reply_markup)
        room = self._room(chat_id)
        if not room.has(message_id):
            raise refused("message to edit not found")
        if not (post := self._posted.get((room.id, message_id))):
            raise refused("message can't be edited")
        if post.files:
            raise malformed("there is no text in the message to edit")
        self._pace_messages(room)
        old = room.messages[message_id]
        if (shown.text, shown.entities, content.get("reply_markup")) == (
            post.text,
            post.entities,
            old.get("reply_markup"),
        ):
            raise refused(
                "message is not modified: specified new message content and reply markup are exactly the same as a "
                "current content and reply markup of the message"
            )
        post.earlier.append(post.text)
        post.show(shown, reply_markup)
        kept = {name: old[name] for name in old.keys() - {"text", "rich_message", "reply_markup"}}
        room.messages[message_id] = kept | content | {"edit_date": int(time.time())}
        return room.messages[message_id]

    def _pace_messages(self, room):
        # Telegram says only that a chat's one message a second allows short bursts. Five in a burst is our reading.
        self._pace(("bot", 30, 1), (f"chat:{room.id}", 5, 5), *([] if room.private else [(f"group:{room.id}", 20, 60)]))


def show(text, parse_mode, limit=4096, too_long="message is too long"):
    if len(text.encode()) > 32_768:
        raise malformed("text is too long")
    shown = _parsed(telegram.show, text, parse_mode)
    if shown.length > limit:
        raise malformed(too_long)
    # Telegram also previews an address that has no scheme. `shown.text` has lost the characters that would break one.
    bare = _BARE_ADDRESS.findall(html.unescape(re.sub("<[^>]*>", "", text)) if parse_mode else text)
    return replace(shown, entities=shown.entities[:MAX_ENTITIES], fetchable=(*shown.fetchable, *bare))


def _show_text(text, parse_mode, link_preview_options):
    if not text:
        raise malformed("message text is empty")
    shown = show(text, parse_mode)
    if not shown.text.strip():
        raise malformed("text must be non-empty")
    return replace(shown, fetchable=()) if (link_preview_options or {}).get("is_disabled") else shown


def _show_rich(rich_message):
    return _parsed(telegram_rich.show, rich_message)


def _parsed(parser, *arguments):
    try:
        return parser(*arguments)
    except markup.BadMarkup as error:
        raise malformed(str(error).removeprefix("Bad Request: ")) from None


def _rich_content(shown):
    """The message as bots get it back, in simple form: its prose, and then its tables."""
    rows = {"\t".join(row) for table in shown.tables for row in table}
    blocks = [{"type": "paragraph", "text": line} for line in shown.text.splitlines() if line not in rows]
    for table in shown.tables:
        cells = [[{"text": text, "align": "left", "valign": "top"} for text in row] for row in table]
        blocks.append({"type": "table", "cells": cells})
    return {"rich_message": {"blocks": blocks}}


def _buttons(reply_markup):
    return [button for row in (reply_markup or {}).get("inline_keyboard", []) for button in row]


def _keyboard(reply_markup):
    """The message's field for a keyboard that passes the checks."""
    buttons = _buttons(reply_markup)
    for button in buttons:
        if not button.get("text"):
            raise malformed('can\'t parse inline keyboard button: Field "text" must be a non-empty String')
        if "callback_data" not in button:
            raise malformed("text buttons are unallowed in the inline keyboard")
        if not 1 <= len(button["callback_data"].encode()) <= 64:
            raise malformed("BUTTON_DATA_INVALID")
        if button.get("style", "primary") not in ("danger", "success", "primary"):
            raise malformed("can't parse inline keyboard button: invalid button style specified")
    if len(buttons) > MAX_BUTTONS:
        raise malformed("reply markup is too long")
    return {"reply_markup": reply_markup} if buttons else {}
