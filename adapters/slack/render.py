"""Markdown as Slack's mrkdwn.

mrkdwn has no escapes. A sign such as * counts only at the edge of a word, so invisible characters move that edge:
a zero-width space makes one, and a soft hyphen hides one. Both are used only where needed, as they get copied too.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import replace

from adapters.markdown.layout import ZERO_WIDTH_SPACE, Layout, delimited, emboldened, plain, unfenced
from adapters.markdown.parse import parse
from adapters.markdown.split import RESERVED, Draft, split
from adapters.markdown.tree import Block, Code, Mark, Prose, Span, merged
from adapters.markdown.urls import around_urls
from core.messages import Text

ROOM = 3900 - RESERVED
"""chat.update takes 4,000 characters and does not say how it counts them, so this is in bytes, the largest count."""

_SOFT_HYPHEN = "\u00ad"
_SIGNS = {Mark.BOLD: "*", Mark.ITALIC: "_", Mark.STRIKE: "~"}
_OPENS = {sign: re.compile(rf"[{sign}](?<![^\W_].)") for sign in "*_~`"}
_CLOSES = {sign: re.compile(rf"[{sign}](?:(?![^\W_])|(?=https?://))") for sign in "*_~`"}
_FENCES = re.compile("`(?=``)")
_QUOTES = re.compile(r"^(?=[ \t]*&gt;)", re.MULTILINE)


def render(markdown: str) -> list[Text]:
    return messages(markdown)


def messages(markdown: str) -> list[Text]:
    """All of it as messages, however many that takes."""
    return split(parse(markdown), _draft, ROOM)


def escape(text: str) -> str:
    """Make text safe for Slack, which reads these three characters even with mrkdwn turned off."""
    return html.escape(text, quote=False)


def _draft(blocks: Sequence[Block]) -> Draft:
    text = Text(Layout(_prose, _code).write(blocks), plain(blocks))
    return Draft(text, max(len(text.body.encode()), len(escape(text.plain).encode())) / ROOM)


def _code(block: Code) -> str:
    return f"```\n{unfenced(escape(block.text))}\n```"


def _prose(block: Prose) -> str:
    spans = merged(map(_with_possible_marks, emboldened(block)))
    unguarded = _joined(spans, "")
    paired = "".join(
        sign
        for sign, opens in _OPENS.items()
        if (first := opens.search(unguarded)) and _CLOSES[sign].search(unguarded, first.end())
    )
    return _QUOTES.sub(_SOFT_HYPHEN, _joined(spans, paired) if paired else unguarded)


def _with_possible_marks(span: Span) -> Span:
    """Give up a style that the text itself would end early."""
    if span.code and "`" in span.text:
        return replace(span, marks=frozenset())
    lost = {mark for mark in span.marks if _CLOSES[_SIGNS[mark]].search(span.text)}
    return replace(span, marks=span.marks - lost) if lost else span


def _joined(spans: Sequence[Span], guarded: str) -> str:
    pieces = []
    before, styled_before = " ", False
    for span in spans:
        piece = delimited(_span(span, guarded), span.marks, _SIGNS)
        styled = span.code or bool(span.marks)
        spaced = before.isspace() or piece[0].isspace()
        if not spaced and ((styled and before != "(") or (styled_before and piece[0] not in ".,:;!?)")):
            pieces.append(ZERO_WIDTH_SPACE)
        pieces.append(piece)
        before, styled_before = piece[-1], styled
    return "".join(pieces)


def _span(span: Span, guarded: str) -> str:
    def words(text: str) -> str:
        for sign in guarded:
            text = _OPENS[sign].sub(_SOFT_HYPHEN + sign, text)
        return escape(_FENCES.sub(f"`{_SOFT_HYPHEN}", text))

    if span.code:
        code = escape(span.text)
        return f"``` {unfenced(code)} ```" if "`" in code else f"`{code}`"
    if span.href:
        return _link(span.href, span.text)
    return around_urls(span.text, words, lambda url: _link(url, url))


def _link(href: str, label: str) -> str:
    href = href.replace("|", "%7C")
    return f"<{escape(href)}>" if label == href else f"<{escape(href)}|{unfenced(escape(label))}>"
