"""Markdown as Discord's own, smaller Markdown."""

import re
from collections.abc import Sequence
from dataclasses import replace

from adapters.markdown.layout import ZERO_WIDTH_SPACE, Layout, delimited, emboldened, plain, unfenced
from adapters.markdown.overflow import WIDEST_MONOSPACE, abridge
from adapters.markdown.parse import parse
from adapters.markdown.split import RESERVED, Draft, split
from adapters.markdown.tree import Block, Code, Mark, Prose, Span, merged
from adapters.markdown.urls import around_urls
from core.messages import Document, Text

ROOM = 2000 - RESERVED
SMALLEST_HEADING = 3

_SIGNS = {Mark.STRIKE: "~~", Mark.BOLD: "**", Mark.ITALIC: "*"}
_ESCAPES = str.maketrans({sign: f"\\{sign}" for sign in "\\*_~`|[]<"})
_LINE_MARKUP = re.compile(r"^[^\S\n]*+(?:(?=[>#]|[-+](?:[\s#]|$))|\d++(?=[.)](?:\s|$)))", re.MULTILINE)
# A backslash changes how a mention looks, but not whom it notifies.
_MENTION = re.compile(r"@(?:(?=everyone|here)|(?<=<@))")
# What is left of an address that is oddly written, or changes style midway. Discord might still embed it.
_SCHEME = re.compile(r"https?:(?=/|\Z)", re.IGNORECASE)


def render(markdown: str) -> list[Text | Document]:
    """An answer as messages, and then as files whatever is too large for them."""
    blocks, documents = abridge(markdown, WIDEST_MONOSPACE)
    return [*split(blocks, _draft, ROOM), *documents]


def messages(markdown: str) -> list[Text]:
    """All of it as messages, however many that takes."""
    return split(parse(markdown), _draft, ROOM)


def escape(text: str) -> str:
    """Make text read as itself. Discord has no switch that turns Markdown off."""
    return around_urls(text, _words, _url)


def _words(text: str) -> str:
    text = _MENTION.sub(f"@{ZERO_WIDTH_SPACE}", text)
    text = _SCHEME.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", text).translate(_ESCAPES)
    return _LINE_MARKUP.sub(lambda match: f"{match[0]}\\", text)


def _url(url: str) -> str:
    """Angle brackets keep neighbouring escapes out of the address, and ask for no preview."""
    return f"<{url.replace('@everyone', '%40everyone').replace('@here', '%40here')}>"


def _draft(blocks: Sequence[Block]) -> Draft:
    text = Text(Layout(_prose, _code, bullet="-", indent="  ").write(blocks), plain(blocks))
    return Draft(text, max(len(text.body), len(escape(text.plain))) / ROOM)


def _code(block: Code) -> str:
    return f"```{block.language}\n{unfenced(block.text)}\n```"


def _prose(block: Prose) -> str:
    native_heading = 0 < block.heading <= SMALLEST_HEADING and not block.depth
    pieces = ["#" * block.heading + " " if native_heading else ""]
    for span in merged(map(_possible, block.spans if native_heading else emboldened(block))):
        piece = delimited(_span(span), span.marks, _SIGNS)
        touching = piece[0] in "*~`" and pieces[-1].endswith(piece[0])
        pieces.append(ZERO_WIDTH_SPACE + piece if touching else piece)
    if native_heading and pieces[-1].endswith("#"):
        pieces.append(ZERO_WIDTH_SPACE)
    return "".join(pieces)


def _possible(span: Span) -> Span:
    """Give up what Discord would not show as meant."""
    # It links only web addresses, and only behind a label that needs no escape and is not an address itself.
    if span.href and span.text != span.href and escape(span.text) != span.text:
        span = Span(span.written_out, span.marks)
    if span.href and not span.href.startswith(("http://", "https://")):
        span = Span(span.written_out, span.marks)
    if not span.marks:
        return span
    # Nothing is escaped in code or in an address, where a sign would end the style around it.
    unescaped = span.text if span.code else span.href or around_urls(span.text, lambda _: "", str)
    return replace(span, marks=frozenset(mark for mark in span.marks if _SIGNS[mark][0] not in unescaped))


def _span(span: Span) -> str:
    if span.code and "`" in span.text:
        code = re.sub("`(?=`)", f"`{ZERO_WIDTH_SPACE}", span.text)
        return f"``{' ' * code.startswith('`')}{code}{' ' * code.endswith('`')}``"
    if span.code:
        return f"`{span.text}`"
    if span.href == span.text:
        return _url(span.href)
    if span.href:
        return f"[{span.text}]({_url(span.href.replace('(', '%28').replace(')', '%29'))})"
    if Mark.STRIKE in span.marks:
        # Two tildes end the strike even if the first is escaped.
        return escape(span.text).replace("~", f"~{ZERO_WIDTH_SPACE}")
    return escape(span.text)
