"""The text of a draft. Drafts have no switch for link previews, so they hold no link and nothing that reads as one."""

import html
import re

from telegram.constants import MessageLimit

from adapters.telegram.render import RAW_BYTES, messages

_LINK_TAG = re.compile(r"<a [^>]*>|</a>")
_TAG = re.compile(r"<[^>]*>")
_IN_ADDRESS = re.compile(r"\.(?=\S)|:(?=[/<])|@(?=[\w<])")


def draft(markdown: str) -> str:
    """HTML for the newest message's worth."""
    parts = messages(markdown)
    body = _broken(_LINK_TAG.sub("", parts[-1].body)) if parts else ""
    shown = html.unescape(_TAG.sub("", body))
    if len(shown) <= MessageLimit.MAX_TEXT_LENGTH and len(body.encode()) <= RAW_BYTES:
        return body
    return html.escape(shown[-MessageLimit.MAX_TEXT_LENGTH :], quote=False)


def _broken(text: str) -> str:
    """A word joiner cannot be seen, and ends an address or a mention."""
    return _IN_ADDRESS.sub("\\g<0>\u2060", text)
