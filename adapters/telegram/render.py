"""Markdown as Telegram's HTML."""

import html
import re
from collections.abc import Sequence

from adapters.markdown.layout import Layout, emboldened, plain
from adapters.markdown.parse import parse
from adapters.markdown.split import RESERVED, Draft, split
from adapters.markdown.tree import Block, Code, Mark, Prose, Span, merged
from core.messages import Text

ROOM = 4096 - RESERVED
RAW_BYTES = 32_768 - RESERVED
ENTITIES = 100

_TAGS = {Mark.BOLD: "b", Mark.ITALIC: "i", Mark.STRIKE: "s"}
_TAG = re.compile(r"<[^>]*>")
_WORD_JOINER = "\u2060"
_ADDRESS_OR_MENTION = re.compile(
    r"\bhttps?://(?:[a-z0-9]+(?:-[a-z0-9]+)*\.){1,5}[a-z]{2,6}/[\w/.~%=&?#@+-]*|(?P<at>(?<!\w)@(?=[A-Za-z0-9_]|\Z))"
)


def render(markdown: str) -> list[Text]:
    return messages(markdown)


def messages(markdown: str) -> list[Text]:
    """All of it as messages, however many that takes."""
    return split(parse(markdown), _draft, ROOM)


def _draft(blocks: Sequence[Block]) -> Draft:
    body = Layout(_prose, _code, lambda text: f"<blockquote>{text}</blockquote>").write(blocks)
    text = Text(body, _without_mentions(plain(blocks)))
    shown = html.unescape(_TAG.sub("", body))
    entities = body.count("</") - body.count("</code></pre>")
    return Draft(
        text, max(len(shown) / ROOM, len(text.plain) / ROOM, len(body.encode()) / RAW_BYTES, entities / ENTITIES)
    )


def _without_mentions(text: str) -> str:
    """Telegram finds @name by itself, except in code, in an e-mail address and in a well-formed web address."""
    return _ADDRESS_OR_MENTION.sub(lambda match: f"@{_WORD_JOINER}" if match["at"] else match[0], text)


def _code(block: Code) -> str:
    code = html.escape(block.text, quote=False)
    if block.language:
        return f'<pre><code class="language-{block.language}">{code}</code></pre>'
    return f"<pre>{code}</pre>"


def _prose(block: Prose) -> str:
    return "".join(map(_span, merged(emboldened(block))))


def _span(span: Span) -> str:
    if span.code:
        # Code may not be inside bold, italic or struck text.
        return f"<code>{html.escape(span.text, quote=False)}</code>"
    text = html.escape(_without_mentions(span.text), quote=False)
    if span.href:
        text = f'<a href="{html.escape(span.href)}">{text}</a>'
    for mark, tag in _TAGS.items():
        if mark in span.marks:
            text = f"<{tag}>{text}</{tag}>"
    return text
