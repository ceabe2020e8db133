"""Markdown as Slack's mrkdwn, and as blocks where a message has a table.

mrkdwn has no escapes. A sign such as * counts only at the edge of a word, so invisible characters move that edge:
a zero-width space makes one, and a soft hyphen hides one. Both are used only where needed, as they get copied too.
"""

import html
import json
import re
from collections.abc import Sequence
from dataclasses import replace

from adapters.markdown.layout import ZERO_WIDTH_SPACE, Layout, delimited, emboldened, plain, unfenced
from adapters.markdown.overflow import WIDEST_NATIVE, abridge
from adapters.markdown.parse import parse
from adapters.markdown.split import RESERVED, Draft, split
from adapters.markdown.tables import around_tables
from adapters.markdown.tree import Block, Cell, Code, Mark, Prose, Span, Table, merged
from adapters.markdown.urls import around_urls
from core.messages import Document, Text

ROOM = 3900 - RESERVED
"""chat.update takes 4,000 characters and does not say how it counts them, so this is in bytes, the largest count."""
SECTION_ROOM = 3000
BLOCKS = 50 - 2
"""The repeat mark and buttons each need one. ROOM keeps a message's cells well under their 10,000 characters."""

_SOFT_HYPHEN = "\u00ad"
_SIGNS = {Mark.BOLD: "*", Mark.ITALIC: "_", Mark.STRIKE: "~"}
_STYLES = {Mark.BOLD: "bold", Mark.ITALIC: "italic", Mark.STRIKE: "strike"}
_OPENS = {sign: re.compile(rf"[{sign}](?<![^\W_].)") for sign in "*_~`"}
_CLOSES = {sign: re.compile(rf"[{sign}](?:(?![^\W_])|(?=https?://))") for sign in "*_~`"}
_FENCES = re.compile("`(?=``)")
_QUOTES = re.compile(r"^(?=[ \t]*&gt;)", re.MULTILINE)


def render(markdown: str) -> list[Text | Document]:
    """An answer as messages, and then as files whatever is too large for them."""
    blocks, documents = abridge(markdown, WIDEST_NATIVE)
    return [*split(blocks, _draft, ROOM), *documents]


def messages(markdown: str) -> list[Text]:
    """All of it as messages, however many that takes."""
    return split(parse(markdown), _draft, ROOM)


def escape(text: str) -> str:
    """Make text safe for Slack, which reads these three characters even with mrkdwn turned off."""
    return html.escape(text, quote=False)


def _draft(blocks: Sequence[Block]) -> Draft:
    write = Layout(_prose, _code).write
    text = Text(write(blocks), plain(blocks))
    fullness = max(len(text.body.encode()), len(escape(text.plain).encode())) / ROOM
    if not any(isinstance(block, Table) for block in blocks):
        return Draft(text, fullness)
    pieces = [piece if isinstance(piece, Table) else write(piece) for piece in around_tables(blocks)]
    longest = max(len(piece.encode()) if isinstance(piece, str) else 0 for piece in pieces)
    rich = json.dumps([_section(piece) if isinstance(piece, str) else _table(piece) for piece in pieces])
    return Draft(replace(text, rich=rich), max(fullness, longest / SECTION_ROOM, len(pieces) / BLOCKS))


def _section(mrkdwn: str) -> dict[str, object]:
    """Unless it is verbatim, Slack makes a mention of a bare @here. Unless it expands, a long one is folded."""
    return {"type": "section", "text": {"type": "mrkdwn", "text": mrkdwn, "verbatim": True}, "expand": True}


def _table(table: Table) -> dict[str, object]:
    return {
        "type": "table",
        "column_settings": [{"align": alignment, "is_wrapped": True} for alignment in table.alignments],
        "rows": [[_cell(cell, header=not index) for cell in row] for index, row in enumerate(table.rows)],
    }


def _cell(cell: Cell, header: bool) -> dict[str, object]:
    """Slack reads no markup in these elements, and refuses an empty one."""
    elements = []
    for span in cell or [Span(" ")]:
        marks = span.marks | {Mark.BOLD} if header else span.marks
        style = {name: True for mark, name in _STYLES.items() if mark in marks} | ({"code": True} if span.code else {})
        kind = {"type": "link", "url": span.href} if span.href else {"type": "text"}
        elements.append({**kind, "text": span.text, **({"style": style} if style else {})})
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}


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
